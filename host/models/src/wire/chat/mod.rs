//! OpenAI chat completions, which most providers imitate.

mod calls;
mod reply;

use serde_json::{Value, json};

use super::{
    Dialect, Entry, Reader, Role, Transcript, Wire,
    json::Writer,
    names,
    turn::{EMPTY, Segment},
    valid_arguments,
};
use crate::providers::Quirks;

pub(super) struct Chat;

impl Wire for Chat {
    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn usual_fields(&self, dialect: &Dialect) -> Value {
        let mut fields = json!({});
        if dialect.quirks.ask_for_usage {
            fields["stream_options"] = json!({ "include_usage": true });
        }
        let prefix = dialect.quirks.cache_on_request.filter(|_| dialect.prompt_caching);
        if prefix.is_some_and(|prefix| dialect.model.starts_with(prefix)) {
            fields["cache_control"] = json!({ "type": "ephemeral" });
        }
        fields
    }

    fn tool(&self, name: &str, description: &str, schema: Value) -> Value {
        let function = json!({ "name": name, "description": description, "parameters": schema });
        json!({ "type": "function", "function": function })
    }

    fn limit(&self, dialect: &Dialect) -> (&'static str, u64) {
        (dialect.quirks.limit_field, 1)
    }

    fn append(&self, transcript: &mut Transcript, entry: Entry, dialect: &Dialect) {
        let Transcript { out, role, .. } = transcript;
        let quirks = &dialect.quirks;
        if let (Entry::User(text), Some(Role::User)) = (&entry, &role) {
            // Many chat templates refuse two user messages in a row, so this joins the one before.
            out.0.truncate(out.0.len() - r#""}"#.len());
            let opening_quote = out.raw(r"\n\n").0.len();
            out.value(text).raw("}").0.remove(opening_quote);
            return;
        }
        out.raw(if role.is_none() { r#""messages":["# } else { "," });
        match entry {
            Entry::System(text) => out.raw(r#"{"role":"system","content":"#).value(text),
            Entry::User(text) => {
                if *role == Some(Role::Tool) && !quirks.user_after_tool {
                    out.raw(r#"{"role":"assistant","content":"#).value(EMPTY).raw("},");
                }
                out.raw(r#"{"role":"user","content":"#).value(text)
            }
            Entry::Assistant { segments, fields } => assistant(out, segments, fields, quirks),
            Entry::Tool { call_id, content, .. } => {
                let id = names::call_id(call_id, quirks.call_ids);
                out.raw(r#"{"role":"tool","tool_call_id":"#).value(&id);
                out.raw(r#","content":"#).value(content)
            }
        }
        .raw("}");
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<reply::Reply>::default()
    }
}

fn assistant<'a>(
    out: &'a mut Writer,
    segments: &[Segment],
    fields: Option<&str>,
    quirks: &Quirks,
) -> &'a mut Writer {
    let (mut text, mut thinking, mut calls) = (String::new(), None, Vec::new());
    for segment in segments {
        match segment {
            Segment::Text(words, _) => text += words,
            Segment::Reasoning(block) => thinking = Some(block),
            Segment::Call(call, fields) => calls.push((call, *fields)),
        }
    }
    out.raw(r#"{"role":"assistant","content":"#);
    match thinking {
        Some(block) if text.is_empty() => out.raw("[").raw(block).raw("]"),
        Some(block) => {
            out.raw("[").raw(block).raw(r#",{"type":"text","text":"#).value(&text).raw("}]")
        }
        None if text.is_empty() => out.raw("null"),
        None => out.value(&text),
    };
    if calls.is_empty() {
        return out.members(fields);
    }
    out.members(fields.or(quirks.reasoning_stand_in)).raw(r#","tool_calls":["#);
    let mut stand_in = quirks.signature_stand_in;
    for (call, fields) in calls {
        out.element().raw(r#"{"id":"#).value(&names::call_id(&call.id, quirks.call_ids));
        out.raw(r#","type":"function","function":{"name":"#).value(&names::tool_name(&call.name));
        out.raw(r#","arguments":"#).value(valid_arguments(call)).raw("}");
        out.members(fields.or(stand_in.take())).raw("}");
    }
    out.raw("]")
}
