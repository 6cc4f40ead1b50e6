//! From a prompt to a request's bytes, and from a turn to an answer, for any protocol.

use std::{
    io,
    sync::{Arc, Mutex, PoisonError},
};

use bytes::Bytes;
use paddock_agent::{Bodies, Message, ModelReply, ModelRequest, Prompt, Text, ToolSpec};
use serde_json::{Map, Value, value::to_raw_value};

use super::{
    Dialect, Entry, Reader, Role, Transcript, Turn, Wire, anthropic, chat, names, responses,
    schema,
    turn::{Carried, EMPTY, Item, Part, Stop},
};
use crate::{Answer, ModelConfig, Protocol, SetupError, config::Server};

/// How many different tool lists are kept encoded for agents yet to start.
const KEPT_TOOL_SETS: usize = 32;
/// Fields that providers refuse in a request without tools.
const TOOL_FIELDS: [&str; 2] = ["tool_choice", "parallel_tool_calls"];

pub(crate) struct Codec {
    wire: &'static dyn Wire,
    dialect: Dialect,
    origin: String,
    /// The start of every request, up to its messages.
    head: String,
    /// Those of the user's [`TOOL_FIELDS`], as an object.
    tool_fields: String,
    /// Anthropic's `thinking` field with its budget, which must be below the output limit.
    thinking: Option<(u64, Value)>,
    tool_sets: Mutex<Vec<Arc<ToolSet>>>,
}

struct ToolSet {
    specs: Vec<Arc<ToolSpec>>,
    json: String,
}

/// An agent's messages so far, in one epoch.
pub(crate) struct Encoded {
    epoch: u64,
    messages: usize,
    /// Where the last message ends.
    length: usize,
    transcript: Arc<Transcript>,
    tools: Arc<ToolSet>,
}

/// Shares its bytes with the conversation, which reuses them once the request is dropped.
pub(crate) struct Request {
    transcript: Arc<Transcript>,
    tools: Arc<ToolSet>,
    pub max_output_tokens: u64,
}

impl Request {
    pub fn bytes(&self) -> Bytes {
        struct Owner(Arc<Transcript>);
        impl AsRef<[u8]> for Owner {
            fn as_ref(&self) -> &[u8] {
                &self.0.out.0
            }
        }
        Bytes::from_owner(Owner(self.transcript.clone()))
    }
}

/// Refuses fields of the user's `body` that would break the loop or its budget.
pub(crate) fn check_extra_fields(body: &Map<String, Value>) -> Result<(), SetupError> {
    for field in body.keys() {
        let instead = match field.as_str() {
            "model" => "set name instead",
            "max_tokens" | "max_completion_tokens" | "max_output_tokens" => {
                "set max_output_tokens beside name instead, so that budgets know of it"
            }
            "messages" | "input" | "system" | "tools" => "Paddock writes it for each agent",
            _ => continue,
        };
        return Err(SetupError(format!("the model's body may not set `{field}`: {instead}")));
    }
    Ok(())
}

impl Codec {
    pub fn new(config: &ModelConfig, server: &Server) -> Self {
        let wire: &dyn Wire = match server.protocol {
            Protocol::OpenaiChat => &chat::Chat,
            Protocol::OpenaiResponses => &responses::Responses,
            Protocol::Anthropic => &anthropic::Messages,
        };
        let dialect = Dialect {
            model: server.model.to_owned(),
            quirks: server.provider.quirks,
            prompt_caching: config.prompt_caching.unwrap_or(true),
        };
        let mut fields = Map::new();
        fields.insert("model".into(), server.model.into());
        fields.insert("stream".into(), true.into());
        fields.extend(wire.usual_fields(&dialect).as_object().cloned().unwrap_or_default());
        fields.extend(config.body.clone());
        if fields["stream"] == false {
            fields.shift_remove("stream_options");
        }
        let tool_fields = TOOL_FIELDS.iter().filter_map(|name| fields.shift_remove_entry(*name));
        let tool_fields = Value::Object(tool_fields.collect()).to_string();
        let budget = fields.get("thinking").and_then(|field| field["budget_tokens"].as_u64());
        let thinking = budget.and_then(|budget| Some((budget, fields.shift_remove("thinking")?)));
        let mut head = Value::Object(fields).to_string();
        head.replace_range(head.len() - 1.., ",");
        let origin = format!("{} {}", wire.path(), server.model);
        Self { wire, dialect, origin, head, tool_fields, thinking, tool_sets: Mutex::default() }
    }

    pub fn path(&self) -> &'static str {
        self.wire.path()
    }

    pub fn reader(&self) -> Box<dyn Reader> {
        self.wire.reader()
    }

    /// On an error `slot` is left empty, so that no half-written message stays.
    pub fn encode(
        &self,
        slot: &mut Option<Encoded>,
        request: &ModelRequest,
        prompt: Prompt<'_>,
        bodies: &dyn Bodies,
    ) -> io::Result<Request> {
        let mut encoded = (slot.take())
            .filter(|old| old.epoch == prompt.epoch && old.messages <= prompt.messages.len())
            .unwrap_or_else(|| self.begin(prompt));
        let transcript = Arc::make_mut(&mut encoded.transcript);
        transcript.out.0.truncate(encoded.length);
        let new = &prompt.messages[encoded.messages..];
        for message in new {
            self.append(transcript, message, bodies)?;
        }
        if self.dialect.prompt_caching && !new.is_empty() {
            self.wire.mark_for_caching(transcript);
        }
        (encoded.messages, encoded.length) = (prompt.messages.len(), transcript.out.0.len());
        self.end(transcript, &encoded.tools, request);
        let Encoded { transcript, tools, .. } = slot.insert(encoded);
        let max_output_tokens = request.max_output_tokens;
        Ok(Request { transcript: transcript.clone(), tools: tools.clone(), max_output_tokens })
    }

    fn begin(&self, prompt: Prompt<'_>) -> Encoded {
        let mut transcript = Transcript::default();
        transcript.out.raw(&self.head);
        Encoded {
            epoch: prompt.epoch,
            messages: 0,
            length: self.head.len(),
            transcript: Arc::new(transcript),
            tools: self.tool_set(prompt.tools),
        }
    }

    fn append(
        &self,
        to: &mut Transcript,
        message: &Message,
        bodies: &dyn Bodies,
    ) -> io::Result<()> {
        let load = |text: &Text| {
            text.resolve(bodies)
                .map(|text| if text.trim().is_empty() { EMPTY.into() } else { text })
        };
        let (content, carried, segments);
        let (role, entry) = match message {
            Message::System(text) => {
                content = load(text)?;
                (Role::System, Entry::System(&content))
            }
            Message::User(text) => {
                content = load(text)?;
                (Role::User, Entry::User(&content))
            }
            Message::Tool { call_id, content: text, is_error, .. } => {
                content = load(text)?;
                (Role::Tool, Entry::Tool { call_id, content: &content, is_error: *is_error })
            }
            Message::Assistant { text, calls, reasoning } => {
                let stored = reasoning.as_ref().map(|body| bodies.load(body.id)).transpose()?;
                carried = (stored.and_then(|json| serde_json::from_str::<Carried>(&json).ok()))
                    .filter(|carried| carried.origin == self.origin)
                    .unwrap_or_default();
                segments = carried.weave(text, calls);
                let fields = carried.fields.as_ref().map(|fields| fields.get());
                (Role::Assistant, Entry::Assistant { segments: &segments, fields })
            }
        };
        // Only a system message that leads the conversation is one to every provider.
        let (role, entry) = match entry {
            Entry::System(text) if to.role.is_some() => (Role::User, Entry::User(text)),
            entry => (role, entry),
        };
        self.wire.append(to, entry, &self.dialect);
        to.role = Some(role);
        Ok(())
    }

    fn end(&self, transcript: &mut Transcript, tools: &ToolSet, request: &ModelRequest) {
        let out = transcript.out.raw(self.wire.closing());
        // A wrap-up keeps its tools where it can: the cached prompt starts with them, and some
        // providers refuse calls in a history without them.
        if !tools.specs.is_empty() && (request.tools_allowed || self.dialect.quirks.tool_choice) {
            out.raw(r#","tools":"#).raw(&tools.json);
            if request.tools_allowed {
                out.members(Some(&self.tool_fields));
            } else {
                out.raw(r#","tool_choice":"#).value(&self.wire.no_calls());
            }
        }
        let (field, least) = self.wire.limit(&self.dialect);
        let limit = request.max_output_tokens.max(least);
        if let Some((_, thinking)) = self.thinking.as_ref().filter(|(budget, _)| *budget < limit) {
            out.raw(r#","thinking":"#).value(thinking);
        }
        out.raw(",").value(field).raw(":").value(&limit).raw("}");
    }

    fn tool_set(&self, specs: &[Arc<ToolSpec>]) -> Arc<ToolSet> {
        let mut kept = self.tool_sets.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same = |set: &&Arc<ToolSet>| {
            set.specs.len() == specs.len()
                && set.specs.iter().zip(specs).all(|(a, b)| Arc::ptr_eq(a, b) || a == b)
        };
        if let Some(set) = kept.iter().rfind(is_same) {
            return set.clone();
        }
        let tools = specs.iter().map(|spec| {
            let schema = schema::adapt(&spec.input_schema, self.dialect.quirks.schemas);
            self.wire.tool(&names::tool_name(&spec.name), &spec.description, schema)
        });
        let set =
            Arc::new(ToolSet { specs: specs.to_vec(), json: Value::from_iter(tools).to_string() });
        if kept.len() == KEPT_TOOL_SETS {
            kept.remove(0);
        }
        kept.push(set.clone());
        set
    }

    pub fn answer(&self, turn: Turn, request: &Request) -> Answer {
        let raw = |value: Option<Value>| value.and_then(|value| to_raw_value(&value).ok());
        let cut_off = turn.stop == Stop::CutOff;
        // Zeros are how some servers say that they did not count.
        let usage = turn.usage.filter(|usage| usage.total > 0);
        let mut reply = ModelReply { cut_off, usage, ..ModelReply::default() };
        let mut carried = Carried { fields: raw(turn.fields), ..Carried::default() };
        for item in turn.items {
            match item {
                Item::Text { text, fields } => {
                    carried.parts.push(Part::Text { bytes: text.len(), fields: raw(fields) });
                    reply.text += &text;
                }
                Item::Call { .. } if cut_off => {}
                Item::Call { mut call, fields } => {
                    let mut specs = request.tools.specs.iter();
                    if let Some(spec) = specs.find(|s| names::tool_name(&s.name) == call.name) {
                        call.name.clone_from(&spec.name);
                    }
                    if matches!(call.arguments.trim(), "" | "null") {
                        call.arguments = "{}".into();
                    }
                    carried.parts.push(Part::Call { fields: raw(fields) });
                    reply.calls.push(call);
                }
                Item::Reasoning(block) => {
                    carried.parts.extend(raw(Some(block)).map(Part::Reasoning))
                }
            }
        }
        let reasoning = carried.is_needed().then(|| {
            serde_json::to_string(&Carried { origin: self.origin.clone(), ..carried }).ok()
        });
        Answer { reply, reasoning: reasoning.flatten() }
    }
}
