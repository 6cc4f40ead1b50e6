//! The wire protocols. Nothing here does I/O.

mod anthropic;
mod chat;
mod codec;
mod failure;
mod json;
mod names;
mod responses;
mod schema;
mod turn;

use paddock_agent::ToolCall;
use serde_json::Value;

pub(crate) use self::{
    codec::{Codec, Encoded, Request, check_extra_fields},
    failure::{Cause, Failure},
    turn::Turn,
};
use self::{json::Writer, turn::Segment};
use crate::providers::Quirks;

/// How one protocol writes a request. A request is an object: first the fields that never
/// change, then the messages, then the tools and the output limit.
trait Wire: Send + Sync {
    /// What follows the base URL.
    fn path(&self) -> &'static str;
    /// An object of the fields that the user's `body` may add to or replace.
    fn usual_fields(&self, dialect: &Dialect) -> Value;
    fn tool(&self, name: &str, description: &str, schema: Value) -> Value;
    /// The `tool_choice` that forbids calls.
    fn no_calls(&self) -> Value {
        "none".into()
    }
    /// The name of the output limit, and its least value.
    fn limit(&self, dialect: &Dialect) -> (&'static str, u64);
    /// Writes one more message, and before the first opens their list.
    fn append(&self, transcript: &mut Transcript, entry: Entry, dialect: &Dialect);
    /// Called once a request's new messages are written.
    fn mark_for_caching(&self, _transcript: &mut Transcript) {}
    /// What ends the list of messages.
    fn closing(&self) -> &'static str {
        "]"
    }
    fn reader(&self) -> Box<dyn Reader>;
}

/// How one protocol reads a reply.
pub(crate) trait Reader: Send {
    /// Takes one event of a stream.
    fn event(&mut self, json: &str, on_text: OnText) -> Result<Flow, Failure>;
    /// Takes the `[DONE]` that ends some streams.
    fn done(&mut self) -> Flow {
        Flow::End
    }
    /// Takes the one object of a server that did not stream.
    fn whole(&mut self, json: &str) -> Result<(), Failure>;
    /// Whether the model has written anything: text, reasoning or a call.
    fn has_begun(&self) -> bool;
    /// `None` if nothing said that the turn was over.
    fn finish(self: Box<Self>) -> Option<Turn>;
}

pub(crate) type OnText<'a> = &'a mut (dyn FnMut(&str) + Send);

#[derive(PartialEq)]
pub(crate) enum Flow {
    More,
    End,
}

/// What a protocol must know of the model that it writes for.
struct Dialect {
    model: String,
    quirks: Quirks,
    prompt_caching: bool,
}

/// A message, with its stored text loaded.
enum Entry<'a> {
    System(&'a str),
    User(&'a str),
    Assistant { segments: &'a [Segment<'a>], fields: Option<&'a str> },
    Tool { call_id: &'a str, content: &'a str, is_error: bool },
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    System,
    User,
    Assistant,
    Tool,
}

/// The body of an agent's latest request, which the next one extends in place.
#[derive(Clone, Default)]
struct Transcript {
    out: Writer,
    /// Of the last message written.
    role: Option<Role>,
    /// Where the cache markers of the last requests start, oldest first.
    cache_marks: Vec<usize>,
}

/// Providers refuse a history whose arguments are not an object. The tool's error has told the
/// model what was wrong with them.
fn valid_arguments(call: &ToolCall) -> &str {
    if json::is_object(&call.arguments) { &call.arguments } else { "{}" }
}
