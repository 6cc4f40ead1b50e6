//! From a prompt to a request's bytes, and from a reply to an answer, for any protocol.

use std::{
    io,
    sync::{Arc, Mutex, PoisonError},
};

use bytes::Bytes;
use paddock_agent::{Bodies, ModelReply, ModelRequest, Prompt, ToolSpec};
use serde::Serialize;
use serde_json::{
    Map, Value,
    value::{RawValue, to_raw_value},
};

use super::{
    Dialect, Reply, ReplyReader, RequestBody, WireFormat, anthropic, chat,
    conversation::EncodedMessages,
    names,
    replay::{Replay, ReplayPolicy},
    reply::{Fields, FinishReason, ProviderData, ReplyItem, StoredItem},
    responses, schema, thinking,
};
use crate::{Answer, ModelConfig, Protocol, SetupError, config::Endpoint};

/// How many different tool lists are kept encoded for agents yet to start.
/// Saves 5% to 7% of starting 100 sub-agents.
const KEPT_TOOL_SETS: usize = 32;
/// Fields that providers refuse in a request without tools.
const TOOL_FIELDS: [&str; 2] = ["tool_choice", "parallel_tool_calls"];

pub(crate) struct Codec {
    dialect: Dialect,
    /// The fields that come before the messages in every request.
    first_fields: Fields,
    /// Those of the [`TOOL_FIELDS`] that the user has set.
    tool_fields: Fields,
    /// Anthropic's `thinking` field with its budget, which must be below the output limit.
    thinking: Option<(u64, Value)>,
    tool_sets: Mutex<Vec<Arc<ToolSet>>>,
    replay: ReplayPolicy,
}

struct ToolSet {
    specs: Vec<Arc<ToolSpec>>,
    json: Box<RawValue>,
}

/// The fields that come after the messages, since they may differ between requests.
#[derive(Serialize)]
struct LastFields<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<&'a RawValue>,
    #[serde(flatten)]
    others: Fields,
}

/// An agent's messages and tools so far, in one epoch.
pub(crate) struct EncodedConversation {
    epoch: u64,
    messages: EncodedMessages,
    tools: Arc<ToolSet>,
}

/// Shares its bytes with the conversation, which reuses them once the request is dropped.
pub(crate) struct EncodedRequest {
    body: Arc<RequestBody>,
    tools: Arc<ToolSet>,
    replay: Replay,
    /// Of the prompt.
    checksum: u32,
    pub has_pictures: bool,
    pub max_output_tokens: u64,
}

impl EncodedRequest {
    pub fn bytes(&self) -> Bytes {
        struct SharedBody(Arc<RequestBody>);
        impl AsRef<[u8]> for SharedBody {
            fn as_ref(&self) -> &[u8] {
                self.0.bytes()
            }
        }
        Bytes::from_owner(SharedBody(self.body.clone()))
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
    pub fn new(config: &ModelConfig, server: &Endpoint) -> Self {
        let format: &dyn WireFormat = match server.protocol {
            Protocol::OpenaiChat => &chat::Chat,
            Protocol::OpenaiResponses => &responses::Responses,
            Protocol::Anthropic => &anthropic::Anthropic,
        };
        let dialect = Dialect {
            format,
            model: server.model.to_owned(),
            origin: format!("{} {}", format.path(), server.model),
            quirks: server.provider.quirks,
            prompt_caching: config.prompt_caching.unwrap_or(true),
        };
        let mut fields = Map::new();
        fields.insert("model".into(), server.model.into());
        fields.insert("stream".into(), true.into());
        fields.extend(format.default_fields(&dialect).as_object().cloned().unwrap_or_default());
        fields.extend(config.body.clone());
        if fields["stream"] == false {
            fields.shift_remove("stream_options");
        }
        let tool_fields = TOOL_FIELDS.iter().filter_map(|name| fields.shift_remove_entry(*name));
        let tool_fields = tool_fields.collect();
        let budget = fields.get("thinking").and_then(|field| field["budget_tokens"].as_u64());
        let thinking = budget.and_then(|budget| Some((budget, fields.shift_remove("thinking")?)));
        Self {
            dialect,
            first_fields: fields,
            tool_fields,
            thinking,
            tool_sets: Mutex::default(),
            replay: ReplayPolicy::new(config, server.model),
        }
    }

    pub fn path(&self) -> &'static str {
        self.dialect.format.path()
    }

    pub fn reader(&self) -> Box<dyn ReplyReader> {
        self.dialect.format.reader()
    }

    /// The provider refused the reasoning in `request`. Returns whether the next can hold less.
    pub fn send_less_reasoning(&self, request: &EncodedRequest) -> bool {
        self.replay.tighten(request.replay)
    }

    /// On an error `slot` is left empty, so that no half-written message stays.
    pub fn encode(
        &self,
        slot: &mut Option<EncodedConversation>,
        request: &ModelRequest,
        prompt: Prompt<'_>,
        bodies: &dyn Bodies,
    ) -> io::Result<EncodedRequest> {
        let replay = self.replay.current();
        let kept = (slot.take())
            .filter(|kept| kept.messages.replay() == replay)
            .filter(|kept| kept.epoch == prompt.epoch && kept.messages.is_start_of(prompt));
        let mut conversation = match kept {
            Some(kept) => kept,
            None => {
                let fields = self.first_fields.clone();
                let tools = self.tool_set(prompt.tools)?;
                let messages = EncodedMessages::new(
                    &self.dialect,
                    fields,
                    &tools.json,
                    replay,
                    prompt,
                    bodies,
                )?;
                EncodedConversation { epoch: prompt.epoch, messages, tools }
            }
        };
        let tools = conversation.tools.clone();
        let last_fields = self.last_fields(&tools, request);
        let body = conversation.messages.extend(&self.dialect, prompt, bodies, &last_fields)?;
        let checksum = conversation.messages.checksum();
        let has_pictures = conversation.messages.has_pictures();
        *slot = Some(conversation);
        Ok(EncodedRequest {
            body,
            tools,
            replay,
            checksum,
            has_pictures,
            max_output_tokens: request.max_output_tokens,
        })
    }

    fn last_fields<'a>(&self, tools: &'a ToolSet, request: &ModelRequest) -> LastFields<'a> {
        let Dialect { format, quirks, .. } = &self.dialect;
        let mut others = Fields::new();
        // A wrap-up keeps its tools where it can: the cached prompt starts with them, and some
        // providers refuse calls in a history without them.
        let has_tools = !tools.specs.is_empty() && (request.tools_allowed() || quirks.tool_choice);
        if has_tools && request.tools_allowed() {
            others.clone_from(&self.tool_fields);
        } else if has_tools {
            others.insert("tool_choice".into(), format.no_calls());
        }
        let (limit_field, least) = format.output_limit(&self.dialect);
        let limit = request.max_output_tokens.max(least);
        if let Some((_, thinking)) = self.thinking.as_ref().filter(|(budget, _)| *budget < limit) {
            others.insert("thinking".into(), thinking.clone());
        }
        others.insert(limit_field.into(), limit.into());
        LastFields { tools: has_tools.then_some(&tools.json), others }
    }

    fn tool_set(&self, specs: &[Arc<ToolSpec>]) -> serde_json::Result<Arc<ToolSet>> {
        let mut kept = self.tool_sets.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same = |set: &&Arc<ToolSet>| {
            set.specs.len() == specs.len()
                && set.specs.iter().zip(specs).all(|(a, b)| Arc::ptr_eq(a, b) || a == b)
        };
        if let Some(set) = kept.iter().rfind(is_same) {
            return Ok(set.clone());
        }
        let tools = specs.iter().map(|spec| {
            let schema = schema::adapt(&spec.input_schema, self.dialect.quirks.schemas);
            self.dialect.format.tool(&names::tool_name(&spec.name), &spec.description, schema)
        });
        let set = Arc::new(ToolSet {
            specs: specs.to_vec(),
            json: to_raw_value(&Value::from_iter(tools))?,
        });
        if kept.len() == KEPT_TOOL_SETS {
            kept.remove(0);
        }
        kept.push(set.clone());
        Ok(set)
    }

    pub fn answer(&self, reply: Reply, request: &EncodedRequest) -> Answer {
        let object =
            |value| if let Some(Value::Object(fields)) = value { Some(fields) } else { None };
        let cut_off = reply.stop == FinishReason::CutOff;
        // Zeros are how some servers say that they did not count.
        let usage = reply.usage.filter(|usage| usage.total > 0);
        let mut answer = ModelReply { cut_off, usage, ..ModelReply::default() };
        let mut data = ProviderData { fields: object(reply.fields), ..ProviderData::default() };
        for item in reply.items {
            match item {
                ReplyItem::Text { text, fields } => {
                    data.parts.push(StoredItem::Text { bytes: text.len(), fields: object(fields) });
                    answer.text += &text;
                }
                ReplyItem::Call { .. } if cut_off => {}
                ReplyItem::Call { mut call, fields } => {
                    let mut specs = request.tools.specs.iter();
                    if let Some(spec) = specs.find(|s| names::tool_name(&s.name) == call.name) {
                        call.name.clone_from(&spec.name);
                    }
                    if matches!(call.arguments.trim(), "" | "null") {
                        call.arguments = "{}".into();
                    }
                    data.parts.push(StoredItem::Call { fields: object(fields) });
                    answer.calls.push(call);
                }
                ReplyItem::Reasoning(block) => {
                    data.parts.extend(to_raw_value(&block).ok().map(StoredItem::Reasoning))
                }
            }
        }
        data.thinking = answer.text.drain(..thinking::length(&answer.text, cut_off)).collect();
        data.prompt = Some(request.checksum);
        let reasoning = data.is_needed().then(|| {
            serde_json::to_string(&ProviderData { origin: self.dialect.origin.clone(), ..data })
                .ok()
        });
        Answer { reply: answer, reasoning: reasoning.flatten() }
    }
}
