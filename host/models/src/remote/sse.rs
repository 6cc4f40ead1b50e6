//! Server-sent events, from bytes that arrive in any pieces. Each byte is looked at once.
//!
//! Libraries keep to the standard and skip the `error:` field that older llama.cpp servers send,
//! after which their `[DONE]` would pass a failed reply off as a finished one.

#[derive(Default)]
pub(super) struct SseDecoder {
    /// The start of a line whose end has not arrived.
    partial: Vec<u8>,
    /// The last line ended in CR, so an LF that follows belongs to it.
    after_cr: bool,
    event: SseEvent,
}

#[derive(Default)]
pub(super) struct SseEvent {
    pub data: Vec<u8>,
    pub is_error: bool,
}

impl SseDecoder {
    /// Consumes `input` up to the end of the next event.
    pub fn next(&mut self, input: &mut &[u8]) -> Option<SseEvent> {
        loop {
            if !input.is_empty() && std::mem::take(&mut self.after_cr) {
                *input = input.strip_prefix(b"\n").unwrap_or(input);
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', input) else {
                self.partial.extend_from_slice(std::mem::take(input));
                return None;
            };
            let mut line = &input[..end];
            self.after_cr = input[end] == b'\r';
            *input = &input[end + 1..];
            if !self.partial.is_empty() {
                self.partial.extend_from_slice(line);
                line = &self.partial;
            }
            if line.is_empty() && !self.event.data.is_empty() {
                return Some(std::mem::take(&mut self.event));
            }
            self.event.add(line);
            self.partial.clear();
        }
    }
}

impl SseEvent {
    fn add(&mut self, line: &[u8]) {
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.is_error = name.trim_ascii() == b"error";
        } else if let Some(data) = line.strip_prefix(b"error:") {
            self.data.extend_from_slice(data);
            self.is_error = true;
        } else if line.is_empty() {
            *self = Self::default();
        }
    }
}
