//! A successful response's body, which is a stream of events or, from some servers, one object.

use super::{characters::CharacterJoiner, sse};
use crate::wire::{AttemptError, ErrorCause, Flow, OnText, Reply, ReplyReader};

/// How much is kept of a body that is no reply. An error shows less, so it never shows half a key.
const EXCERPT_BYTES: usize = 8192;

pub(super) struct ResponseBody {
    reader: Box<dyn ReplyReader>,
    format: BodyFormat,
    events: sse::SseDecoder,
    characters: CharacterJoiner,
    /// All of a whole reply; of a stream, what came before its first event.
    kept: Vec<u8>,
    has_events: bool,
}

#[derive(PartialEq)]
enum BodyFormat {
    Unknown,
    Whole,
    Stream,
}

impl ResponseBody {
    pub fn new(reader: Box<dyn ReplyReader>) -> Self {
        let (events, characters) = Default::default();
        Self {
            reader,
            format: BodyFormat::Unknown,
            events,
            characters,
            kept: Vec::new(),
            has_events: false,
        }
    }

    pub fn feed(&mut self, mut bytes: &[u8], on_text: OnText) -> Result<Flow, AttemptError> {
        if self.format == BodyFormat::Unknown {
            // The first byte is more reliable than Content-Type. Non-ASCII ones are a BOM.
            let Some(start) = bytes.iter().position(u8::is_ascii_graphic) else {
                return Ok(Flow::More);
            };
            bytes = &bytes[start..];
            self.format = if matches!(bytes[0], b'{' | b'[') {
                BodyFormat::Whole
            } else {
                BodyFormat::Stream
            };
        }
        if self.format == BodyFormat::Whole {
            self.kept.extend_from_slice(bytes);
            return Ok(Flow::More);
        }
        let all = bytes;
        while let Some(event) = self.events.next(&mut bytes) {
            self.has_events = true;
            let data = self.characters.join(event.data.trim_ascii());
            let flow = match &*data {
                _ if event.is_error => return Err(AttemptError::reported(None, &data)),
                "[DONE]" => self.reader.done(),
                json if json.starts_with('{') => self.reader.event(json, on_text)?,
                _keep_alive => Flow::More,
            };
            if flow == Flow::End {
                return Ok(flow);
            }
        }
        if !self.has_events {
            self.kept.extend(all.iter().take(EXCERPT_BYTES.saturating_sub(self.kept.len())));
        }
        Ok(Flow::More)
    }

    /// The server has sent all that it will, perhaps without ending its last event.
    pub fn close(&mut self, on_text: OnText) -> Result<(), AttemptError> {
        match self.format {
            BodyFormat::Whole if self.kept.starts_with(b"[") => {
                Err(AttemptError::unexpected(&String::from_utf8_lossy(&self.kept)))
            }
            BodyFormat::Whole => self.reader.whole(&self.characters.join(&self.kept)),
            BodyFormat::Stream if self.kept.starts_with(b"<") && !self.has_events => {
                Err(AttemptError::not_a_reply(&String::from_utf8_lossy(&self.kept)))
            }
            BodyFormat::Stream | BodyFormat::Unknown => match self.feed(b"\n\n", on_text) {
                // Half an event: the reader decides whether the reply is whole without it.
                Err(failure) if failure.is_unreadable() => Ok(()),
                other => other.map(drop),
            },
        }
    }

    /// The reply, if the server said that it was over. `read` is how the reading ended: with a
    /// failure, or else perhaps with an interruption.
    pub fn finish(
        self,
        read: Result<Option<AttemptError>, AttemptError>,
    ) -> Result<Reply, AttemptError> {
        let billed = self.reader.has_begun().then(Default::default);
        let failure = match (read, self.reader.finish()) {
            // An interruption after the finish signal costs only the usage, which is then estimated.
            (Ok(_), Some(reply)) => return Ok(reply),
            (Ok(None), None) => AttemptError::new(ErrorCause::Dropped, "the reply ended half-way"),
            (Ok(Some(failure)), None) | (Err(failure), _) => failure,
        };
        Err(AttemptError { billed, ..failure })
    }
}
