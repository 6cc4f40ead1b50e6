//! Reading a message. Blocks are found by index, since they may overlap in the stream.

use paddock_agent::{TokenUsage, ToolCall};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::wire::{
    AttemptError, Flow, OnText, Reply, ReplyReader,
    json::{self, TokenDetails, count, parse, text},
    reply::{FinishReason, ReplyItem, check_item_count},
};

#[derive(Deserialize)]
struct AnthropicEvent<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    index: Option<i64>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    #[serde(borrow)]
    content_block: Option<BlockOrDelta<'a>>,
    #[serde(borrow)]
    delta: Option<BlockOrDelta<'a>>,
    usage: Option<AnthropicUsage>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct AnthropicMessage<'a> {
    #[serde(borrow)]
    content: Option<Vec<BlockOrDelta<'a>>>,
    stop_reason: Option<String>,
    usage: Option<AnthropicUsage>,
}

/// A content block, or a delta of one or of the message.
#[derive(Deserialize, Default)]
struct BlockOrDelta<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    text: Option<String>,
    thinking: Option<String>,
    signature: Option<String>,
    data: Option<Value>,
    id: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    partial_json: Option<String>,
    stop_reason: Option<String>,
}

/// Each report gives totals so far, and may leave any of them out.
#[derive(Deserialize, Default)]
struct AnthropicUsage {
    /// Without what was read from or written to the cache.
    input_tokens: Option<f64>,
    output_tokens: Option<f64>,
    cache_read_input_tokens: Option<f64>,
    cache_creation_input_tokens: Option<f64>,
    output_tokens_details: Option<TokenDetails>,
}

enum PartialBlock {
    Text(String),
    /// The call holds the input that the block started with, which deltas replace.
    Call(ToolCall, String),
    Thinking {
        thinking: String,
        signature: String,
    },
    Redacted(Value),
    Other,
}

#[derive(Default)]
pub(super) struct AnthropicReader {
    blocks: Vec<(Option<i64>, PartialBlock)>,
    stop: Option<FinishReason>,
    usage: AnthropicUsage,
}

impl ReplyReader for AnthropicReader {
    fn event(&mut self, json: &str, on_text: OnText) -> Result<Flow, AttemptError> {
        let event: AnthropicEvent = parse(json)?;
        let delta = event.delta.unwrap_or_default();
        match text(&event.kind) {
            kind if kind == "error" || event.error.is_some() => {
                return Err(AttemptError::reported(None, json));
            }
            "message_start" => self.message(parse(event.message.map_or("{}", RawValue::get))?)?,
            "content_block_start" => {
                self.start(event.index, event.content_block.unwrap_or_default())?;
                if let Some((_, PartialBlock::Text(text))) = self.blocks.last() {
                    on_text(text);
                }
            }
            "content_block_delta" => self.extend(event.index, &delta, on_text)?,
            "message_delta" => self.progress(&delta.stop_reason, event.usage),
            "message_stop" => {
                self.stop.get_or_insert_default();
                return Ok(Flow::End);
            }
            _ => {}
        }
        Ok(Flow::More)
    }

    fn whole(&mut self, json: &str) -> Result<(), AttemptError> {
        match parse::<AnthropicMessage>(json)? {
            AnthropicMessage { content: None, .. } => return Err(AttemptError::unexpected(json)),
            message => self.message(message)?,
        }
        self.stop.get_or_insert_default();
        Ok(())
    }

    fn has_begun(&self) -> bool {
        !self.blocks.is_empty()
    }

    fn finish(self: Box<Self>) -> Option<Reply> {
        let items = self.blocks.into_iter().filter_map(|(_, block)| block.into_item()).collect();
        let usage = self.usage;
        let cached_input = count(usage.cache_read_input_tokens);
        let cache_write = count(usage.cache_creation_input_tokens);
        let input = count(usage.input_tokens) + cached_input + cache_write;
        let output = count(usage.output_tokens);
        let reasoning = count(usage.output_tokens_details.and_then(|d| d.thinking_tokens));
        let total = input + output;
        let usage = TokenUsage {
            input,
            output,
            total,
            cached_input,
            cache_write,
            reasoning,
            cost_usd: None,
        };
        Some(Reply { items, fields: None, stop: self.stop?, usage: Some(usage) })
    }
}

impl AnthropicReader {
    fn message(&mut self, message: AnthropicMessage) -> Result<(), AttemptError> {
        self.progress(&message.stop_reason, message.usage);
        message.content.into_iter().flatten().try_for_each(|block| self.start(None, block))
    }

    fn progress(&mut self, stop_reason: &Option<String>, usage: Option<AnthropicUsage>) {
        if !text(stop_reason).is_empty() {
            self.stop = Some(FinishReason::from_reason(text(stop_reason)));
        }
        let Some(new) = usage else { return };
        let old = &mut self.usage;
        for (old, new) in [
            (&mut old.input_tokens, new.input_tokens),
            (&mut old.output_tokens, new.output_tokens),
            (&mut old.cache_read_input_tokens, new.cache_read_input_tokens),
            (&mut old.cache_creation_input_tokens, new.cache_creation_input_tokens),
        ] {
            *old = new.filter(|tokens| *tokens > 0.0).or(*old);
        }
        old.output_tokens_details = new.output_tokens_details.or(old.output_tokens_details.take());
    }

    fn start(&mut self, index: Option<i64>, piece: BlockOrDelta) -> Result<(), AttemptError> {
        let block = match text(&piece.kind) {
            "text" => PartialBlock::Text(text(&piece.text).into()),
            "tool_use" => {
                let (id, name) = (piece.id.unwrap_or_default(), piece.name.unwrap_or_default());
                let arguments = json::arguments(piece.input)?;
                PartialBlock::Call(ToolCall { id, name, arguments }, String::new())
            }
            "thinking" => PartialBlock::Thinking {
                thinking: text(&piece.thinking).into(),
                signature: text(&piece.signature).into(),
            },
            "redacted_thinking" => PartialBlock::Redacted(piece.data.unwrap_or_default()),
            _ => PartialBlock::Other,
        };
        self.blocks.push((index, block));
        check_item_count(self.blocks.len())
    }

    fn extend(
        &mut self,
        index: Option<i64>,
        delta: &BlockOrDelta,
        on_text: OnText,
    ) -> Result<(), AttemptError> {
        let is_meant = |(at, _): &&mut (Option<i64>, PartialBlock)| index.is_none() || *at == index;
        match self.blocks.iter_mut().rfind(is_meant).map(|(_, block)| block) {
            Some(PartialBlock::Text(so_far)) => *so_far += text(&delta.text),
            Some(PartialBlock::Call(_, streamed)) => *streamed += text(&delta.partial_json),
            Some(PartialBlock::Thinking { thinking, signature }) => {
                *thinking += text(&delta.thinking);
                *signature += text(&delta.signature);
            }
            None if delta.text.is_some() => {
                self.blocks.push((index, PartialBlock::Text(text(&delta.text).into())));
            }
            _ => return Ok(()),
        }
        on_text(text(&delta.text));
        check_item_count(self.blocks.len())
    }
}

impl PartialBlock {
    fn into_item(self) -> Option<ReplyItem> {
        Some(match self {
            Self::Text(text) => ReplyItem::Text { text, fields: None },
            Self::Call(call, streamed) if streamed.is_empty() => {
                ReplyItem::Call { call, fields: None }
            }
            Self::Call(call, arguments) => {
                ReplyItem::Call { call: ToolCall { arguments, ..call }, fields: None }
            }
            Self::Thinking { thinking, signature } => ReplyItem::Reasoning(
                json!({ "type": "thinking", "thinking": thinking, "signature": signature }),
            ),
            Self::Redacted(data) => {
                ReplyItem::Reasoning(json!({ "type": "redacted_thinking", "data": data }))
            }
            Self::Other => return None,
        })
    }
}
