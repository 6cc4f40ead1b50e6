//! OpenAI Responses, used without state on the server.

mod reply;

use serde_json::{Value, json};

use super::{Dialect, Entry, Reader, Transcript, Wire, names, turn::Segment, valid_arguments};

/// Models without reasoning, which refuse a request for it.
const WITHOUT_REASONING: [&str; 3] = ["gpt-3", "gpt-4", "chatgpt-"];

pub(super) struct Responses;

impl Wire for Responses {
    fn path(&self) -> &'static str {
        "/responses"
    }

    fn usual_fields(&self, dialect: &Dialect) -> Value {
        let mut fields = json!({ "store": false });
        let model = dialect.model.trim_start_matches("ft:");
        if !WITHOUT_REASONING.iter().any(|prefix| model.starts_with(prefix)) {
            fields["include"] = json!(["reasoning.encrypted_content"]);
        }
        fields
    }

    fn tool(&self, name: &str, description: &str, schema: Value) -> Value {
        // Strict mode, the default here, would make every optional parameter required.
        json!({
            "type": "function",
            "name": name,
            "description": description,
            "parameters": schema,
            "strict": false,
        })
    }

    fn limit(&self, _: &Dialect) -> (&'static str, u64) {
        ("max_output_tokens", 16)
    }

    fn append(&self, transcript: &mut Transcript, entry: Entry, dialect: &Dialect) {
        let out = &mut transcript.out;
        if transcript.role.is_none() {
            out.raw(r#""input":["#);
        }
        let id = |id| names::call_id(id, dialect.quirks.call_ids);
        let mut message = |role: &str, text: &str| {
            out.element().raw(r#"{"type":"message","role":"#).value(role);
            out.raw(r#","content":"#).value(text).raw("}");
        };
        match entry {
            Entry::System(text) => message("system", text),
            Entry::User(text) => message("user", text),
            Entry::Tool { call_id, content, .. } => {
                out.element().raw(r#"{"type":"function_call_output","call_id":"#);
                out.value(&id(call_id)).raw(r#","output":"#).value(content).raw("}");
            }
            Entry::Assistant { segments, .. } => {
                for segment in segments {
                    out.element();
                    match segment {
                        Segment::Reasoning(item) => out.raw(item),
                        Segment::Text(text, fields) => {
                            out.raw(r#"{"type":"message","role":"assistant","content":"#);
                            out.value(text).members(*fields).raw("}")
                        }
                        Segment::Call(call, _) => {
                            out.raw(r#"{"type":"function_call","call_id":"#).value(&id(&call.id));
                            out.raw(r#","name":"#).value(&names::tool_name(&call.name));
                            out.raw(r#","arguments":"#).value(valid_arguments(call)).raw("}")
                        }
                    };
                }
            }
        }
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<reply::Reply>::default()
    }
}
