//! Attributes as the GenAI conventions define them.

use opentelemetry::KeyValue;
use paddock_runtime::TokenUsage;
use serde::Serialize;
use serde_json::json;

/// Collectors refuse large batches, and a whole file may be an argument.
const MAX_CONTENT_BYTES: usize = 8 << 10;

/// All text from users, models and plugins passes through this, and is dropped unless captured.
#[derive(Clone, Copy)]
pub(super) struct ContentCapture {
    is_captured: bool,
}

impl ContentCapture {
    pub fn new(is_captured: bool) -> Self {
        Self { is_captured }
    }

    pub fn text(self, text: &str) -> Option<String> {
        self.is_captured.then(|| text[..text.floor_char_boundary(MAX_CONTENT_BYTES)].to_owned())
    }

    pub fn attribute(self, key: &'static str, text: &str) -> Option<KeyValue> {
        self.text(text).map(|text| KeyValue::new(key, text))
    }

    pub fn goal(self, goal: &str) -> Option<KeyValue> {
        let parts = json!([{"type": "text", "content": self.text(goal)?}]);
        let messages = json!([{"role": "user", "parts": parts}]);
        Some(KeyValue::new("gen_ai.input.messages", messages.to_string()))
    }

    pub fn answer(self, answer: &str, finish_reason: &str) -> Option<KeyValue> {
        let parts = json!([{"type": "text", "content": self.text(answer)?}]);
        let messages =
            json!([{"role": "assistant", "parts": parts, "finish_reason": finish_reason}]);
        Some(KeyValue::new("gen_ai.output.messages", messages.to_string()))
    }
}

pub(super) fn count(key: &'static str, count: impl TryInto<i64>) -> KeyValue {
    KeyValue::new(key, count.try_into().unwrap_or(i64::MAX))
}

/// An id or a unit variant, spelled as in events.
pub(super) fn serialized(value: impl Serialize) -> String {
    json!(value).to_string().trim_matches('"').to_owned()
}

pub(super) fn request_usage(usage: &TokenUsage) -> impl Iterator<Item = KeyValue> {
    let counts = [
        count("gen_ai.usage.input_tokens", usage.input),
        count("gen_ai.usage.output_tokens", usage.output),
        count("gen_ai.usage.cache_read.input_tokens", usage.cached_input),
        count("gen_ai.usage.cache_write.input_tokens", usage.cache_write),
        count("gen_ai.usage.reasoning.output_tokens", usage.reasoning),
    ];
    counts.into_iter().chain(usage.cost_usd.map(|cost| KeyValue::new("paddock.cost_usd", cost)))
}

/// Not under `gen_ai.usage`, which backends add up over all spans.
pub(super) fn subtree_usage(usage: &TokenUsage) -> impl Iterator<Item = KeyValue> {
    let cost = usage.cost_usd.map(|cost| KeyValue::new("paddock.subtree.cost_usd", cost));
    [count("paddock.subtree.tokens", usage.total)].into_iter().chain(cost)
}
