//! Tool calls from their fragments.
//!
//! By the specification `index` says which call a fragment belongs to. In practice it may be
//! missing or always 0, and ids and names may be missing, or repeated on every fragment.

use paddock_agent::ToolCall;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::wire::{
    AttemptError,
    json::{self, text},
    reply::{ReplyItem, check_item_count},
};

#[derive(Deserialize)]
pub(super) struct CallFragment<'a> {
    index: Option<i64>,
    id: Option<String>,
    #[serde(borrow)]
    function: Option<FunctionFragment<'a>>,
    /// Gemini's signature.
    extra_content: Option<Value>,
}

#[derive(Deserialize, Default)]
struct FunctionFragment<'a> {
    name: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

#[derive(Default)]
pub(super) struct PartialCalls(Vec<PartialCall>);

#[derive(Default)]
struct PartialCall {
    index: Option<i64>,
    id: String,
    name: String,
    arguments: String,
    extra_content: Option<Value>,
}

impl PartialCalls {
    /// `is_whole` says that the fragment is a whole call, as in a reply that was not streamed.
    pub fn add(&mut self, fragment: CallFragment, is_whole: bool) -> Result<(), AttemptError> {
        let function = fragment.function.unwrap_or_default();
        let (index, id, name) = (fragment.index, text(&fragment.id), text(&function.name));
        let arguments = json::arguments(function.arguments)?;
        let at_index = |call: &PartialCall| index.is_none() || call.index == index;
        let calls = || self.0.iter();
        let known = (calls().rposition(|d| !id.is_empty() && d.id == id && at_index(d)))
            .or_else(|| calls().rposition(at_index))
            .filter(|known| !is_whole && !self.0[*known].is_followed_by(id, name, &arguments));
        let position = known.unwrap_or_else(|| {
            self.0.push(PartialCall { index, ..PartialCall::default() });
            self.0.len() - 1
        });
        let call = &mut self.0[position];
        if call.id.is_empty() {
            call.id += id;
        }
        if call.name != name {
            call.name += name;
        }
        if call.arguments == "{}" && !arguments.trim().is_empty() {
            // Some servers open a call with an empty object, then stream the real one.
            call.arguments.clear();
        }
        call.arguments += &arguments;
        call.extra_content = fragment.extra_content.or(call.extra_content.take());
        check_item_count(self.0.len())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn last_is_unfinished(&self) -> bool {
        self.0.last().is_some_and(|call| !json::is_object(&call.arguments))
    }

    pub fn into_items(self) -> impl Iterator<Item = ReplyItem> {
        let is_padding = |call: &PartialCall| call.name.is_empty() && call.arguments.is_empty();
        self.0.into_iter().filter(move |call| !is_padding(call)).map(|call| ReplyItem::Call {
            call: ToolCall { id: call.id, name: call.name, arguments: call.arguments },
            fields: call.extra_content.map(|extra| json!({ "extra_content": extra })),
        })
    }
}

impl PartialCall {
    /// Whether a fragment at this call's index starts another call.
    fn is_followed_by(&self, id: &str, name: &str, arguments: &str) -> bool {
        if name.is_empty() || self.name.is_empty() {
            false
        } else if !id.is_empty() && !self.id.is_empty() && id != self.id {
            true
        } else if name != self.name {
            // Until its arguments start, a name may come in pieces too.
            !self.arguments.is_empty()
        } else {
            arguments.trim_start().starts_with('{') && json::is_object(&self.arguments)
        }
    }
}
