//! A model's turn in terms common to all protocols, and the part of it that the run cannot see.
//!
//! The run keeps a turn's text and calls. Everything else that must go back, and the order of it
//! all, is kept as a [`Carried`].

use paddock_agent::{TokenUsage, ToolCall};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::{Cause, Failure};

/// More calls or blocks than any real turn has. It bounds the searches among them.
const MAX_ITEMS: usize = 4096;

pub(crate) struct Turn {
    pub items: Vec<Item>,
    /// An object whose members go back on the message itself.
    pub fields: Option<Value>,
    pub stop: Stop,
    pub usage: Option<TokenUsage>,
}

/// `fields` is an object whose members go back on that item.
pub(crate) enum Item {
    Text {
        text: String,
        fields: Option<Value>,
    },
    Call {
        call: ToolCall,
        fields: Option<Value>,
    },
    /// A block that goes back whole.
    Reasoning(Value),
}

#[derive(Default, PartialEq)]
pub(crate) enum Stop {
    #[default]
    Finished,
    CutOff,
    Failed(Cause, String),
}

impl Stop {
    /// Reads any protocol's name for why a turn ended.
    pub fn from_reason(reason: &str) -> Self {
        let is = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(reason));
        if is(&["stop", "tool_calls", "end_turn", "tool_use"]) {
            Self::Finished
        } else if is(&["length", "max_tokens", "max_output_tokens", "model_length"])
            || is(&["model_context_window_exceeded", "pause_turn"])
        {
            Self::CutOff
        } else if is(&["refusal", "safety", "sensitive", "recitation", "prohibited_content"])
            || is(&["blocklist", "spii", "guardrail_intervened"])
            || reason.starts_with("content_filter")
        {
            Self::Failed(Cause::Filtered, format!("the provider withheld the reply ({reason})"))
        } else if is(&["error", "network_error", "insufficient_system_resource", "abort"])
            || is(&["schema_enforcement_failed", "cancelled"])
            || reason.to_lowercase().contains("malformed_function_call")
        {
            Self::Failed(Cause::Botched, format!("the provider broke off the reply ({reason})"))
        } else {
            Self::Finished
        }
    }

    pub fn check(&self) -> Result<(), Failure> {
        match self {
            Self::Failed(cause, message) => Err(Failure::new(*cause, message)),
            Self::Finished | Self::CutOff => Ok(()),
        }
    }
}

pub(super) fn check_item_count(count: usize) -> Result<(), Failure> {
    if count > MAX_ITEMS {
        let message = format!("the reply was stopped after {MAX_ITEMS} calls or blocks");
        return Err(Failure::new(Cause::Endless, message));
    }
    Ok(())
}

#[derive(Serialize, Deserialize, Default)]
pub(super) struct Carried {
    /// The protocol and model. No other would accept these signatures.
    pub origin: String,
    pub fields: Option<Box<RawValue>>,
    pub parts: Vec<Part>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Part {
    Text { bytes: usize, fields: Option<Box<RawValue>> },
    Call { fields: Option<Box<RawValue>> },
    Reasoning(Box<RawValue>),
}

/// A piece of an assistant message on its way back, with the members to add to it.
pub(super) enum Segment<'a> {
    Text(&'a str, Option<&'a str>),
    Call(&'a ToolCall, Option<&'a str>),
    Reasoning(&'a str),
}

/// Stands in for empty content, which several providers refuse.
pub(super) const EMPTY: &str = "(empty)";

impl Carried {
    pub fn is_needed(&self) -> bool {
        self.fields.is_some()
            || self.parts.iter().any(|part| match part {
                Part::Text { fields, .. } | Part::Call { fields } => fields.is_some(),
                Part::Reasoning(_) => true,
            })
    }

    /// Puts a turn together again, even if the run has since changed its text or calls.
    /// It ends in text or a call, since reasoning that leads to nothing is refused.
    pub fn weave<'a>(&'a self, mut text: &'a str, calls: &'a [ToolCall]) -> Vec<Segment<'a>> {
        let raw = |fields: &'a Option<Box<RawValue>>| fields.as_deref().map(RawValue::get);
        let mut calls = calls.iter();
        let mut segments = Vec::new();
        for part in &self.parts {
            segments.extend(match part {
                Part::Reasoning(block) => Some(Segment::Reasoning(block.get())),
                Part::Call { fields } => calls.next().map(|call| Segment::Call(call, raw(fields))),
                Part::Text { bytes, fields } => {
                    let (head, rest) = text.split_at(text.floor_char_boundary(*bytes));
                    text = rest;
                    Some(Segment::Text(head, raw(fields)))
                }
            });
        }
        segments.push(Segment::Text(text, None));
        segments.extend(calls.map(|call| Segment::Call(call, None)));
        segments.retain(|s| !matches!(s, Segment::Text(text, _) if text.trim().is_empty()));
        while segments.pop_if(|last| matches!(last, Segment::Reasoning(_))).is_some() {}
        if segments.is_empty() {
            segments.push(Segment::Text(EMPTY, None));
        }
        segments
    }
}
