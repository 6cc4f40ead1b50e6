//! Output of many lines, bounded in size.

use std::fmt::{Display, Write};
use std::ops::ControlFlow;

const MAX_BYTES: usize = 50_000;
const MAX_SKIPPED_NAMED: usize = 5;

pub struct Page {
    text: String,
    /// Lines that earlier pages showed.
    offset: usize,
    lines: usize,
    is_cut: bool,
    skipped: usize,
    notes: String,
}

impl Page {
    pub fn new(offset: Option<u32>) -> Self {
        let offset = offset.unwrap_or(0) as usize;
        Self {
            text: String::new(),
            offset,
            lines: 0,
            is_cut: false,
            skipped: 0,
            notes: String::new(),
        }
    }

    /// Adds a line, or breaks when the page is full.
    pub fn push(&mut self, line: impl Display) -> ControlFlow<()> {
        if self.text.len() >= MAX_BYTES {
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
            let _ = write!(self.notes, "\n[skipped {what}: {why}]");
        }
    }

    pub fn finish(self, if_empty: &str) -> String {
        let mut text = self.text;
        if text.pop().is_none() {
            text = match self.lines {
                0 => format!("[{if_empty}]"),
                lines => format!("[nothing more: the result ends at offset={lines}]"),
            };
        }
        text += &self.notes;
        if self.skipped > MAX_SKIPPED_NAMED {
            let _ = write!(text, "\n[skipped {} more]", self.skipped - MAX_SKIPPED_NAMED);
        }
        if self.is_cut {
            let _ = write!(text, "\n[cut: go on with offset={}]", self.lines);
        }
        text
    }
}
