//! A successful response's body, which is a stream of events or, from some servers, one object.

use super::sse;
use crate::wire::{Cause, Failure, Flow, OnText, Reader, Turn};

/// Of a body that is no reply. More than an error shows, so a key cut in two here is never seen.
const EXCERPT_BYTES: usize = 8192;

pub(super) struct Body {
    reader: Box<dyn Reader>,
    form: Form,
    events: sse::Decoder,
    /// All of a whole reply; of a stream, what came before its first event.
    kept: Vec<u8>,
    has_events: bool,
}

#[derive(PartialEq)]
enum Form {
    Unknown,
    Whole,
    Stream,
}

impl Body {
    pub fn new(reader: Box<dyn Reader>) -> Self {
        let events = sse::Decoder::default();
        Self { reader, form: Form::Unknown, events, kept: Vec::new(), has_events: false }
    }

    pub fn feed(&mut self, mut bytes: &[u8], on_text: OnText) -> Result<Flow, Failure> {
        if self.form == Form::Unknown {
            // The first byte is more reliable than Content-Type. Non-ASCII ones are a BOM.
            let Some(start) = bytes.iter().position(u8::is_ascii_graphic) else {
                return Ok(Flow::More);
            };
            bytes = &bytes[start..];
            self.form = if matches!(bytes[0], b'{' | b'[') { Form::Whole } else { Form::Stream };
        }
        if self.form == Form::Whole {
            self.kept.extend_from_slice(bytes);
            return Ok(Flow::More);
        }
        let all = bytes;
        while let Some(event) = self.events.next(&mut bytes) {
            self.has_events = true;
            let data = String::from_utf8_lossy(event.data.trim_ascii());
            let flow = match &*data {
                _ if event.is_error => return Err(Failure::reported(None, &data)),
                "[DONE]" => self.reader.done(),
                json if json.starts_with('{') => self.reader.event(json, on_text)?,
                _keep_alive => Flow::More,
            };
            if flow == Flow::End {
                return Ok(flow);
            }
            event.clear();
        }
        if !self.has_events {
            self.kept.extend(all.iter().take(EXCERPT_BYTES.saturating_sub(self.kept.len())));
        }
        Ok(Flow::More)
    }

    /// The server has sent all that it will, perhaps without ending its last event.
    pub fn close(&mut self, on_text: OnText) -> Result<(), Failure> {
        match self.form {
            Form::Whole if self.kept.starts_with(b"[") => {
                Err(Failure::unexpected(&String::from_utf8_lossy(&self.kept)))
            }
            Form::Whole => self.reader.whole(&String::from_utf8_lossy(&self.kept)),
            Form::Stream if self.kept.starts_with(b"<") && !self.has_events => {
                Err(Failure::not_a_reply(&String::from_utf8_lossy(&self.kept)))
            }
            Form::Stream | Form::Unknown => match self.feed(b"\n\n", on_text) {
                // Half an event: whether it was needed is for the reader to say.
                Err(failure) if failure.is_unreadable() => Ok(()),
                other => other.map(drop),
            },
        }
    }

    /// The turn, if the reply said that it was over. `read` is how the reading ended: with a
    /// failure, or else perhaps with an interruption.
    pub fn finish(self, read: Result<Option<Failure>, Failure>) -> Result<Turn, Failure> {
        let billed = self.reader.has_begun().then(Default::default);
        let failure = match (read, self.reader.finish()) {
            // An interruption after the finish signal costs only the usage, which is then estimated.
            (Ok(_), Some(turn)) => return Ok(turn),
            (Ok(None), None) => Failure::new(Cause::Dropped, "the reply ended half-way"),
            (Ok(Some(failure)), None) | (Err(failure), _) => failure,
        };
        Err(Failure { billed, ..failure })
    }
}
