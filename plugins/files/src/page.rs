//! Output of many lines, bounded in size.

use std::fmt::{Display, Write};
use std::ops::ControlFlow;

use crate::Content;
use crate::content::{LARGEST_PIECE, piece};

const DEFAULT_BYTES: u32 = 50_000;
const MAX_SKIPPED_NAMED: usize = 5;

pub struct Page {
    text: String,
    max_bytes: usize,
    /// Lines that earlier pages showed.
    offset: usize,
    lines: usize,
    is_cut: bool,
    skipped: usize,
    notes: Vec<String>,
}

impl Page {
    pub fn new(offset: Option<u32>, max_bytes: Option<u32>) -> Self {
        let offset = offset.unwrap_or(0) as usize;
        // Small models fill optional numbers with 0.
        let max_bytes = max_bytes.filter(|bytes| *bytes > 0).unwrap_or(DEFAULT_BYTES);
        Self {
            text: String::new(),
            max_bytes: max_bytes.min(LARGEST_PIECE) as usize,
            offset,
            lines: 0,
            is_cut: false,
            skipped: 0,
            notes: Vec::new(),
        }
    }

    /// Adds a line, or breaks when the page is full.
    pub fn push(&mut self, line: impl Display) -> ControlFlow<()> {
        if self.text.len() >= self.max_bytes {
            self.is_cut = true;
            return ControlFlow::Break(());
        }
        if self.lines >= self.offset {
            let _ = writeln!(self.text, "{line}");
        }
        self.lines += 1;
        ControlFlow::Continue(())
    }

    /// Records something that could not be looked at, so that its absence is not taken as a fact.
    pub fn skip(&mut self, what: impl Display, why: impl Display) {
        self.skipped += 1;
        if self.skipped <= MAX_SKIPPED_NAMED {
            self.notes.push(format!("skipped {what}: {why}"));
        }
    }

    pub fn finish(self, if_empty: &str) -> Content {
        let Self { mut text, mut notes, lines, skipped, is_cut, .. } = self;
        // A page that is cut keeps its last line break, so that pages join into the whole.
        if !is_cut && text.pop().is_none() {
            let note = match lines {
                0 => if_empty.to_owned(),
                _ => format!("nothing more: the result ends at offset={lines}"),
            };
            notes.insert(0, note);
        }
        if skipped > MAX_SKIPPED_NAMED {
            notes.push(format!("skipped {} more", skipped - MAX_SKIPPED_NAMED));
        }
        piece(text, notes, is_cut.then(|| format!(r#"{{"offset":{lines}}}"#)))
    }
}
