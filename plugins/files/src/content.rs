//! Results that may be one piece of a longer text.

use crate::Content;
use crate::paddock::host::types::{More, Part};

/// The most that `max_bytes` can ask for, which is within a call's default `max_output`.
pub const LARGEST_PIECE: u32 = 8_000_000;

/// `next` is a JSON object of the arguments that fetch what follows `text`, if anything does.
pub fn piece(text: String, notes: Vec<String>, next: Option<String>) -> Content {
    let more = next.map(|next| More {
        reason: String::new(),
        next: Some(next),
        largest: Some(format!(r#"{{"max_bytes":{LARGEST_PIECE}}}"#)),
    });
    Content { parts: vec![Part::Text(text)], notes, more }
}
