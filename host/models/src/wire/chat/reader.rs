//! Reading a chat completion.

use paddock_agent::TokenUsage;
use serde::Deserialize;
use serde_json::{Map, Value, json, value::RawValue};

use super::calls::{CallFragment, PartialCalls};
use crate::wire::{
    AttemptError, Flow, OnText, Reply, ReplyReader,
    json::{TokenDetails, count, parse, text},
    reply::{FinishReason, ReplyItem, check_item_count},
};

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<ChatUsage>,
    x_groq: Option<GroqExtension>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    object: Option<String>,
}

#[derive(Deserialize)]
struct GroqExtension {
    usage: Option<ChatUsage>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    index: Option<i64>,
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    /// Left unparsed, since Perplexity repeats the whole message beside each delta.
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    finish_reason: Option<String>,
    native_finish_reason: Option<String>,
    usage: Option<ChatUsage>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    /// A string, or a list of parts.
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: Option<String>,
    #[serde(borrow)]
    tool_calls: Option<Vec<CallFragment<'a>>>,
    reasoning: Option<Value>,
    reasoning_content: Option<Value>,
    reasoning_text: Option<Value>,
    reasoning_opaque: Option<Value>,
    reasoning_details: Option<Vec<Map<String, Value>>>,
    extra_content: Option<Value>,
}

#[derive(Deserialize)]
struct ChatUsage {
    prompt_tokens: Option<f64>,
    completion_tokens: Option<f64>,
    total_tokens: Option<f64>,
    prompt_tokens_details: Option<TokenDetails>,
    completion_tokens_details: Option<TokenDetails>,
    prompt_cache_hit_tokens: Option<f64>,
    cached_tokens: Option<f64>,
    cache_read_input_tokens: Option<f64>,
    cache_creation_input_tokens: Option<f64>,
    reasoning_tokens: Option<f64>,
}

impl From<ChatUsage> for TokenUsage {
    fn from(usage: ChatUsage) -> Self {
        let most = |counts: &[Option<f64>]| counts.iter().map(|n| count(*n)).max().unwrap_or(0);
        let prompt = usage.prompt_tokens_details.unwrap_or_default();
        let completion = usage.completion_tokens_details.unwrap_or_default();
        let input = count(usage.prompt_tokens);
        // xAI and Gemini count reasoning only in the total.
        let total = count(usage.total_tokens).max(input + count(usage.completion_tokens));
        let unlisted = total - input - count(usage.completion_tokens);
        Self {
            input,
            output: total - input,
            total,
            cached_input: most(&[
                prompt.cached_tokens,
                usage.prompt_cache_hit_tokens,
                usage.cached_tokens,
                usage.cache_read_input_tokens,
            ])
            .min(input),
            cache_write: most(&[prompt.cache_write_tokens, usage.cache_creation_input_tokens])
                .min(input),
            reasoning: most(&[completion.reasoning_tokens, usage.reasoning_tokens])
                .max(usage.completion_tokens.map_or(0, |_| unlisted))
                .min(total - input),
            cost_usd: None,
        }
    }
}

#[derive(Default)]
pub(super) struct ChatReader {
    text: String,
    /// Mistral's reasoning, which is a part of the content.
    thinking: String,
    /// Reasoning under the names that it came with, which are those that the provider takes back.
    fields: Map<String, Value>,
    details: Vec<Map<String, Value>>,
    calls: PartialCalls,
    stop: Option<FinishReason>,
    usage: Option<TokenUsage>,
}

impl ReplyReader for ChatReader {
    fn event(&mut self, json: &str, on_text: OnText) -> Result<Flow, AttemptError> {
        let before = self.text.len();
        self.chunk(json)?;
        on_text(&self.text[before..]);
        Ok(Flow::More)
    }

    fn done(&mut self) -> Flow {
        self.stop.get_or_insert_default();
        Flow::End
    }

    fn whole(&mut self, json: &str) -> Result<(), AttemptError> {
        if !self.chunk(json)? {
            return Err(AttemptError::unexpected(json));
        }
        self.done();
        Ok(())
    }

    fn has_begun(&self) -> bool {
        let Self { text, thinking, fields, details, calls, .. } = self;
        !(text.is_empty()
            && thinking.is_empty()
            && fields.is_empty()
            && details.is_empty()
            && calls.is_empty())
    }

    fn finish(mut self: Box<Self>) -> Option<Reply> {
        let mut items = Vec::new();
        if !self.thinking.is_empty() {
            let thinking = json!([{ "type": "text", "text": self.thinking }]);
            items.push(ReplyItem::Reasoning(json!({ "type": "thinking", "thinking": thinking })));
        }
        items.push(ReplyItem::Text { text: self.text, fields: None });
        items.extend(self.calls.into_items());
        if !self.details.is_empty() {
            self.fields.insert("reasoning_details".into(), self.details.into());
        }
        let fields = Some(self.fields).filter(|fields| !fields.is_empty()).map(Value::Object);
        Some(Reply { items, fields, stop: self.stop?, usage: self.usage })
    }
}

impl ChatReader {
    /// Returns whether the chunk had a choice.
    fn chunk(&mut self, json: &str) -> Result<bool, AttemptError> {
        let chunk: Chunk = parse(json)?;
        if chunk.error.is_some() || text(&chunk.object) == "error" {
            return Err(AttemptError::reported(None, json));
        }
        if let Some(groq) = chunk.x_groq {
            if let Some(error) = groq.error {
                return Err(AttemptError::reported(None, &error.to_string()));
            }
            self.count(groq.usage);
        }
        self.count(chunk.usage);
        let mut choices = chunk.choices.into_iter().flatten();
        let Some(choice) = choices.find(|choice| choice.index.unwrap_or(0) == 0) else {
            return Ok(false);
        };
        if let Some(error) = choice.error {
            return Err(AttemptError::reported(None, error.get()));
        }
        self.count(choice.usage);
        match (choice.delta, choice.message) {
            (Some(delta), _) => self.delta(delta, false)?,
            (None, Some(message)) => self.delta(parse(message.get())?, true)?,
            (None, None) => {}
        }
        let reason = text(&choice.finish_reason);
        // A later "stop" does not undo a "length".
        if !reason.is_empty()
            && self.stop.as_ref().is_none_or(|stop| *stop == FinishReason::Finished)
        {
            // OpenRouter reports "tool_calls" for a call that the limit cut short.
            let native = choice.native_finish_reason.as_deref().map(FinishReason::from_reason);
            let is_cut = native == Some(FinishReason::CutOff) && self.calls.last_is_unfinished();
            self.stop =
                Some(if is_cut { FinishReason::CutOff } else { FinishReason::from_reason(reason) });
        }
        Ok(true)
    }

    fn count(&mut self, usage: Option<ChatUsage>) {
        self.usage = usage.map(TokenUsage::from).filter(|usage| usage.total > 0).or(self.usage);
    }

    fn delta(&mut self, delta: Delta, is_whole: bool) -> Result<(), AttemptError> {
        match delta.content.map(RawValue::get) {
            Some(parts) if parts.starts_with('[') => self.parts(&parse::<Vec<Value>>(parts)?),
            Some(string) => self.text += &parse::<String>(string)?,
            None => {}
        }
        self.text += text(&delta.refusal);
        for (name, piece) in [
            ("reasoning", delta.reasoning),
            ("reasoning_content", delta.reasoning_content),
            ("reasoning_text", delta.reasoning_text),
            ("reasoning_opaque", delta.reasoning_opaque),
            ("extra_content", delta.extra_content),
        ] {
            if let Some(piece) = piece {
                extend(&mut self.fields, name, piece);
            }
        }
        for detail in delta.reasoning_details.into_iter().flatten() {
            self.detail(detail)?;
        }
        let mut fragments = delta.tool_calls.into_iter().flatten();
        fragments.try_for_each(|fragment| self.calls.add(fragment, is_whole))
    }

    fn parts(&mut self, parts: &[Value]) {
        for part in parts {
            let thoughts = part["thinking"].as_array().into_iter().flatten();
            self.thinking.extend(thoughts.filter_map(|thought| thought["text"].as_str()));
            self.text.extend(part["text"].as_str());
        }
    }

    /// OpenRouter streams a block's text in pieces, and then the signature over all of it.
    fn detail(&mut self, piece: Map<String, Value>) -> Result<(), AttemptError> {
        let is_continued = |block: &&mut Map<String, Value>| {
            let is_signed = block.get("signature").is_some_and(|s| s.as_str() > Some(""));
            ["type", "index"].iter().all(|key| block.get(*key) == piece.get(*key))
                && !is_signed
                && !piece.contains_key("data")
        };
        match self.details.last_mut().filter(is_continued) {
            None => self.details.push(piece),
            Some(block) => {
                for (name, value) in piece {
                    if name == "text" || name == "summary" {
                        extend(block, &name, value);
                    } else if !value.is_null() {
                        block.insert(name, value);
                    }
                }
            }
        }
        check_item_count(self.details.len())
    }
}

/// Joins pieces of a string; any other value replaces the one before.
fn extend(fields: &mut Map<String, Value>, name: &str, piece: Value) {
    match (fields.get_mut(name), piece) {
        (Some(Value::String(so_far)), Value::String(piece)) => *so_far += &piece,
        (_, piece) if piece.is_null() || piece == "" => {}
        (_, piece) => drop(fields.insert(name.into(), piece)),
    }
}
