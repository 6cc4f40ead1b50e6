//! Anthropic Messages.
//!
//! The last message is left open, since tool results and user text that follow each other are
//! blocks of one message.

mod reply;

use serde_json::{Value, json};

use super::{
    Dialect, Entry, Reader, Role, Transcript, Wire, names, turn::Segment, valid_arguments,
};
use crate::providers::CallIds;

const CACHE_MARK: &str = r#","cache_control":{"type":"ephemeral"}"#;
/// The end of this request is marked to write the cache, and the end of the one before to read
/// it: by itself the server looks back only 20 blocks, fewer than a turn of ten calls has.
const MESSAGE_MARKS: usize = 2;
const CALL_IDS: CallIds = CallIds::Plain(64);

pub(super) struct Messages;

impl Wire for Messages {
    fn path(&self) -> &'static str {
        "/messages"
    }

    fn usual_fields(&self, _: &Dialect) -> Value {
        json!({})
    }

    fn tool(&self, name: &str, description: &str, schema: Value) -> Value {
        json!({ "name": name, "description": description, "input_schema": schema })
    }

    fn no_calls(&self) -> Value {
        json!({ "type": "none" })
    }

    fn limit(&self, _: &Dialect) -> (&'static str, u64) {
        ("max_tokens", 1)
    }

    fn append(&self, transcript: &mut Transcript, entry: Entry, dialect: &Dialect) {
        let out = &mut transcript.out;
        if let Entry::System(text) = entry {
            // Marked by itself, so that agents with the same tools and prompt share it.
            out.raw(r#""system":[{"type":"text","text":"#).value(text);
            out.raw(if dialect.prompt_caching { CACHE_MARK } else { "" }).raw("}],");
            return;
        }
        let is_assistant = matches!(entry, Entry::Assistant { .. });
        let opening = match transcript.role {
            None | Some(Role::System) => Some(r#""messages":[{"role":"#),
            Some(role) => (is_assistant != (role == Role::Assistant)).then_some(r#"]},{"role":"#),
        };
        if let Some(opening) = opening {
            out.raw(opening).value(if is_assistant { "assistant" } else { "user" });
            out.raw(r#","content":["#);
        }
        match entry {
            Entry::System(text) | Entry::User(text) => {
                out.element().raw(r#"{"type":"text","text":"#).value(text).raw("}");
            }
            Entry::Tool { call_id, content, is_error } => {
                out.element().raw(r#"{"type":"tool_result","tool_use_id":"#);
                out.value(&names::call_id(call_id, CALL_IDS)).raw(r#","content":"#).value(content);
                out.raw(if is_error { r#","is_error":true}"# } else { "}" });
            }
            Entry::Assistant { segments, .. } => {
                for segment in segments {
                    out.element();
                    match segment {
                        Segment::Reasoning(block) => out.raw(block),
                        Segment::Text(text, _) => {
                            out.raw(r#"{"type":"text","text":"#).value(text).raw("}")
                        }
                        Segment::Call(call, _) => {
                            out.raw(r#"{"type":"tool_use","id":"#);
                            out.value(&names::call_id(&call.id, CALL_IDS));
                            out.raw(r#","name":"#).value(&names::tool_name(&call.name));
                            out.raw(r#","input":"#).raw(valid_arguments(call)).raw("}")
                        }
                    };
                }
            }
        }
    }

    /// Moves only the bytes of the last two turns.
    fn mark_for_caching(&self, transcript: &mut Transcript) {
        let Transcript { out, cache_marks, .. } = transcript;
        if cache_marks.len() == MESSAGE_MARKS {
            let oldest = cache_marks.remove(0);
            out.0.drain(oldest..oldest + CACHE_MARK.len());
            cache_marks.iter_mut().for_each(|start| *start -= CACHE_MARK.len());
        }
        // Reopens the last block.
        out.0.pop();
        cache_marks.push(out.0.len());
        out.raw(CACHE_MARK).raw("}");
    }

    fn closing(&self) -> &'static str {
        "]}]"
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<reply::Reply>::default()
    }
}
