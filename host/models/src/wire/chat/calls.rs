//! Tool calls from their fragments.
//!
//! By the specification `index` says which call a fragment belongs to. In practice it may be
//! missing or always 0, and ids and names may be missing, or repeated on every fragment.

use paddock_agent::ToolCall;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::wire::{
    Failure,
    json::{self, Str, text},
    turn::{Item, check_item_count},
};

#[derive(Deserialize)]
pub(super) struct Fragment<'a> {
    index: Option<i64>,
    #[serde(borrow)]
    id: Option<Str<'a>>,
    #[serde(borrow)]
    function: Option<Function<'a>>,
    /// Gemini's signature.
    extra_content: Option<Value>,
}

#[derive(Deserialize, Default)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<Str<'a>>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

#[derive(Default)]
pub(super) struct Calls(Vec<Draft>);

#[derive(Default)]
struct Draft {
    index: Option<i64>,
    id: String,
    name: String,
    arguments: String,
    extra_content: Option<Value>,
}

impl Calls {
    /// `is_whole` says that the fragment is a whole call, as in a reply that was not streamed.
    pub fn add(&mut self, fragment: Fragment, is_whole: bool) -> Result<(), Failure> {
        let function = fragment.function.unwrap_or_default();
        let (index, id, name) = (fragment.index, text(&fragment.id), text(&function.name));
        let arguments = json::arguments(function.arguments)?;
        let at_index = |draft: &Draft| index.is_none() || draft.index == index;
        let drafts = || self.0.iter();
        let known = (drafts().rposition(|d| !id.is_empty() && d.id == id && at_index(d)))
            .or_else(|| drafts().rposition(at_index))
            .filter(|known| !is_whole && !self.0[*known].is_followed_by(id, name, &arguments));
        let position = known.unwrap_or_else(|| {
            self.0.push(Draft { index, ..Draft::default() });
            self.0.len() - 1
        });
        let draft = &mut self.0[position];
        if draft.id.is_empty() {
            draft.id += id;
        }
        if draft.name != name {
            draft.name += name;
        }
        if draft.arguments == "{}" && !arguments.trim().is_empty() {
            // Some servers open a call with an empty object, then stream the real one.
            draft.arguments.clear();
        }
        draft.arguments += &arguments;
        draft.extra_content = fragment.extra_content.or(draft.extra_content.take());
        check_item_count(self.0.len())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn last_is_unfinished(&self) -> bool {
        self.0.last().is_some_and(|draft| !json::is_object(&draft.arguments))
    }

    pub fn into_items(self) -> impl Iterator<Item = Item> {
        let is_padding = |draft: &Draft| draft.name.is_empty() && draft.arguments.is_empty();
        self.0.into_iter().filter(move |draft| !is_padding(draft)).map(|draft| Item::Call {
            call: ToolCall { id: draft.id, name: draft.name, arguments: draft.arguments },
            fields: draft.extra_content.map(|extra| json!({ "extra_content": extra })),
        })
    }
}

impl Draft {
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
