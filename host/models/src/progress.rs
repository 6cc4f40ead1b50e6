//! What a driver is told while a request is under way.

use std::time::Duration;

use paddock_agent::TokenUsage;

/// An update on a request that is under way.
#[derive(Debug, Clone, PartialEq)]
pub enum Progress<'a> {
    /// More of the answer.
    Text(&'a str),
    /// The request will be sent after `delay`. Any text so far must be discarded.
    Retrying { delay: Duration, reason: String, billed: Option<TokenUsage> },
}

pub(crate) type OnProgress<'a> = dyn FnMut(Progress<'_>) + Send + 'a;

/// Reports the text of one reply, so that all of it is shown even if not all was streamed.
pub(crate) struct TextStream<'a, 'b> {
    progress: &'a mut OnProgress<'b>,
    shown_bytes: usize,
}

impl<'a, 'b> TextStream<'a, 'b> {
    pub fn new(progress: &'a mut OnProgress<'b>) -> Self {
        Self { progress, shown_bytes: 0 }
    }

    pub fn show(&mut self, text: &str) {
        if !text.is_empty() {
            self.shown_bytes += text.len();
            (self.progress)(Progress::Text(text));
        }
    }

    pub fn show_rest(mut self, whole: &str) {
        self.show(whole.get(self.shown_bytes..).unwrap_or_default());
    }
}
