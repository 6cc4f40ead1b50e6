//! Reading a response. Deltas build each item, and its finished form replaces them.

use std::collections::BTreeMap;

use paddock_agent::{TokenUsage, ToolCall};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::wire::{
    AttemptError, Flow, OnText, Reply, ReplyReader,
    json::{self, TokenDetails, count, parse, text},
    reply::{FinishReason, ReplyItem, check_item_count},
};

#[derive(Deserialize)]
struct ResponsesEvent<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    output_index: Option<usize>,
    #[serde(borrow)]
    delta: Option<&'a RawValue>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(borrow)]
    item: Option<&'a RawValue>,
    #[serde(borrow)]
    response: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct ResponseObject<'a> {
    status: Option<String>,
    #[serde(borrow)]
    output: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    incomplete_details: Option<Value>,
    usage: Option<ResponsesUsage>,
}

#[derive(Deserialize)]
struct OutputItem<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    id: Option<String>,
    call_id: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    content: Option<Vec<OutputContent>>,
    encrypted_content: Option<String>,
    phase: Option<String>,
}

#[derive(Deserialize)]
struct OutputContent {
    text: Option<String>,
    refusal: Option<String>,
}

#[derive(Deserialize)]
struct ResponsesUsage {
    input_tokens: Option<f64>,
    output_tokens: Option<f64>,
    total_tokens: Option<f64>,
    input_tokens_details: Option<TokenDetails>,
    output_tokens_details: Option<TokenDetails>,
}

impl From<ResponsesUsage> for TokenUsage {
    fn from(usage: ResponsesUsage) -> Self {
        let input = count(usage.input_tokens);
        let total = count(usage.total_tokens).max(input + count(usage.output_tokens));
        let cache = usage.input_tokens_details.unwrap_or_default();
        Self {
            input,
            output: total - input,
            total,
            cached_input: count(cache.cached_tokens),
            cache_write: count(cache.cache_write_tokens),
            reasoning: count(usage.output_tokens_details.unwrap_or_default().reasoning_tokens),
            cost_usd: None,
        }
    }
}

#[derive(Default)]
pub(super) struct ResponsesReader {
    items: BTreeMap<usize, ReplyItem>,
    /// The item added last, for servers that send no `output_index`.
    current: Option<usize>,
    is_current_done: bool,
    stop: Option<FinishReason>,
    usage: Option<TokenUsage>,
}

impl ReplyReader for ResponsesReader {
    fn event(&mut self, json: &str, on_text: OnText) -> Result<Flow, AttemptError> {
        let event: ResponsesEvent = parse(json)?;
        let kind = text(&event.kind).trim_start_matches("response.");
        if kind == "error" || event.error.is_some() {
            return Err(AttemptError::reported(None, json));
        }
        let is_new = kind == "output_item.added" || self.is_current_done;
        let implied = self.current.map_or(0, |index| index.saturating_add(usize::from(is_new)));
        let index = event.output_index.unwrap_or(implied);
        match kind {
            "output_item.added" | "output_item.done" => {
                (self.current, self.is_current_done) = (Some(index), kind.ends_with("done"));
                if let Some(item) = event.item.map(read_item).transpose()?.flatten() {
                    self.items.insert(index, item);
                }
            }
            "output_text.delta" | "refusal.delta" => {
                let piece = json::arguments(event.delta)?;
                let empty = || ReplyItem::Text { text: String::new(), fields: None };
                if let ReplyItem::Text { text, .. } = self.items.entry(index).or_insert_with(empty)
                {
                    *text += &piece;
                    on_text(&piece);
                }
            }
            "function_call_arguments.delta" | "function_call_arguments.done" => {
                if let Some(ReplyItem::Call { call, .. }) = self.items.get_mut(&index) {
                    if event.arguments.is_some() {
                        call.arguments.clear();
                    }
                    call.arguments += &json::arguments(event.arguments.or(event.delta))?;
                }
            }
            "completed" | "incomplete" | "failed" | "done" => {
                self.end(parse(event.response.map_or("{}", RawValue::get))?, kind)?;
                return Ok(Flow::End);
            }
            _ => {}
        }
        check_item_count(self.items.len()).map(|()| Flow::More)
    }

    fn whole(&mut self, json: &str) -> Result<(), AttemptError> {
        match parse::<ResponseObject>(json)? {
            ResponseObject { output: None, .. } => Err(AttemptError::unexpected(json)),
            response => self.end(response, "completed"),
        }
    }

    fn has_begun(&self) -> bool {
        self.current.is_some() || !self.items.is_empty()
    }

    fn finish(self: Box<Self>) -> Option<Reply> {
        let items = self.items.into_values().collect();
        Some(Reply { items, fields: None, stop: self.stop?, usage: self.usage })
    }
}

impl ResponsesReader {
    fn end(&mut self, response: ResponseObject, implied_status: &str) -> Result<(), AttemptError> {
        if let Some(error) = response.error {
            return Err(AttemptError::reported(None, error.get()));
        }
        // Some servers leave the output out here, having streamed it.
        let output = response.output.unwrap_or_default();
        check_item_count(output.len())?;
        if !output.is_empty() {
            let items = output.into_iter().filter_map(|item| read_item(item).transpose());
            self.items =
                items.enumerate().map(|(n, item)| Ok((n, item?))).collect::<Result<_, _>>()?;
        }
        let details = response.incomplete_details.unwrap_or_default();
        self.stop = Some(match response.status.as_deref().unwrap_or(implied_status) {
            "failed" | "cancelled" => FinishReason::from_reason("error"),
            "incomplete" => {
                match FinishReason::from_reason(details["reason"].as_str().unwrap_or("")) {
                    FinishReason::Finished => FinishReason::CutOff,
                    stop => stop,
                }
            }
            _ => FinishReason::Finished,
        });
        self.usage = response.usage.map(TokenUsage::from);
        Ok(())
    }
}

fn read_item(json: &RawValue) -> Result<Option<ReplyItem>, AttemptError> {
    let item: OutputItem = parse(json.get())?;
    let content = item.content.unwrap_or_default();
    Ok(match text(&item.kind) {
        "message" => Some(ReplyItem::Text {
            text: content.iter().flat_map(|part| [text(&part.text), text(&part.refusal)]).collect(),
            fields: item.phase.map(|phase| json!({ "phase": phase })),
        }),
        "function_call" => {
            let id = item.call_id.or(item.id).unwrap_or_default();
            let arguments = json::arguments(item.arguments)?;
            let call = ToolCall { id, name: item.name.unwrap_or_default(), arguments };
            Some(ReplyItem::Call { call, fields: None })
        }
        // With neither, the item is only a reference to state that the server did not keep.
        "reasoning" if !text(&item.encrypted_content).is_empty() || !content.is_empty() => {
            let mut fields: serde_json::Map<String, Value> = parse(json.get())?;
            fields.retain(|name, value| name != "status" && !value.is_null());
            Some(ReplyItem::Reasoning(fields.into()))
        }
        _ => None,
    })
}
