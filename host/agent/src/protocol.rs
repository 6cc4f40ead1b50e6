//! What passes between a run and its driver.

use std::{sync::Arc, time::Duration};

use paddock_grants::{Denial, Grant};
use serde::{Deserialize, Serialize};

use crate::{
    AgentId, AgentResult, Body, CallId, Event, Message, RequestId, RunConfig, Text, TokenUsage,
    ToolCall, ToolSpec,
};

/// Something that happened. A journal is the ordered list of these.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    /// The first input of every run.
    Start {
        goal: String,
        config: Arc<RunConfig>,
    },
    /// A new driver takes over: nothing is in flight any more, and unfinished writes have been
    /// rolled back. `config` is the present configuration, and `message` a follow-up for the root.
    Resume {
        config: Arc<RunConfig>,
        message: Option<String>,
    },
    ModelReplied {
        request: RequestId,
        reply: ModelReply,
    },
    /// The driver will send the request again after `delay`.
    ModelRetrying {
        request: RequestId,
        delay: Duration,
        reason: String,
        /// As in [`ModelError::billed`].
        #[serde(default, skip_serializing_if = "Option::is_none")]
        billed: Option<TokenUsage>,
    },
    /// The driver gave up on the request.
    ModelFailed {
        request: RequestId,
        error: ModelError,
    },
    ToolFinished {
        call: CallId,
        outcome: ToolOutcome,
    },
    /// The guest of the running call `caller` calls one of its agent's tools, and waits.
    NestedCall {
        caller: CallId,
        name: String,
        arguments: String,
    },
    ApprovalAnswered {
        call: CallId,
        approved: bool,
        reason: Option<String>,
    },
    /// The time given by [`Action::SetTimer`] has passed.
    TimerFired,
    Cancel,
}

/// Something for the driver to do.
#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// Answer with `ModelReplied` or `ModelFailed`.
    AskModel(ModelRequest),
    /// Answer with `ToolFinished`.
    CallTool(ToolRequest),
    /// Answer with `ApprovalAnswered`.
    AskUser(ApprovalRequest),
    /// The answer to the `NestedCall` of `caller`.
    AnswerNested {
        caller: CallId,
        content: Text,
        is_error: bool,
    },
    /// Drop the request; no answer is expected.
    AbortRequest(RequestId),
    /// Stop the guest, and still answer with `ToolFinished`.
    AbortCall(CallId),
    /// Take the question back; no answer is expected.
    AbortApproval(CallId),
    /// Answer with `TimerFired` after this long. Replaces any earlier timer.
    SetTimer(Duration),
    /// The agent has ended, so whatever the driver caches for it can go.
    Release(AgentId),
    Emit(Event),
    /// The root has ended and nothing is in flight.
    Finish(AgentResult),
}

/// A model request. Its content is the agent's [`Prompt`] as it stands after the step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelRequest {
    pub id: RequestId,
    pub agent: AgentId,
    /// A key of [`RunConfig::models`].
    pub model: String,
    pub max_output_tokens: u64,
    /// False for a wrap-up, in which the model must answer in words.
    pub tools_allowed: bool,
}

/// An agent's conversation and tools, borrowed from the run.
#[derive(Debug, Clone, Copy)]
pub struct Prompt<'a> {
    /// While this stays the same, the tools do too and `messages` only grows at its end.
    pub epoch: u64,
    pub messages: &'a [Message],
    pub tools: &'a [Arc<ToolSpec>],
}

/// A model's finished turn.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelReply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub reasoning: Option<Body>,
    /// The output limit ended the turn, so it is no answer and none of its calls may run.
    pub cut_off: bool,
    /// `None` if the provider reported nothing; the run then estimates it.
    pub usage: Option<TokenUsage>,
}

/// Why a model request failed for good.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub kind: ModelErrorKind,
    /// The provider's own message, and the likely cure.
    pub message: String,
    /// What the failed attempt used, if the model had begun to write. A count of 0 is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub billed: Option<TokenUsage>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelErrorKind {
    /// The request did not fit the model's window.
    ContextOverflow,
    /// The provider stayed down or busy through every retry.
    Unavailable,
    /// Sending it again would not help.
    Rejected,
}

/// One sandboxed call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolRequest {
    pub id: CallId,
    pub agent: AgentId,
    pub tool: String,
    /// As the model wrote them; the sandbox checks them.
    pub arguments: String,
    /// The tool's grant intersected with the calling agent's.
    pub grant: Grant,
    /// The running call whose guest made this one.
    pub caller: Option<CallId>,
    /// The tools that this call's guest may call in turn.
    pub nested_tools: Vec<String>,
}

/// How a sandboxed call ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolOutcome {
    /// What the model reads: the result, or the error and the first line of each denial.
    pub content: Body,
    /// The start of the error, for events; `None` if the call succeeded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// It was stopped by [`Action::AbortCall`], and its writes were rolled back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub aborted: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denials: Vec<Denial>,
    /// Files created, changed or deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub urls: Vec<String>,
}

/// A call that waits for the user's word.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApprovalRequest {
    pub call: CallId,
    pub trace_id: String,
    pub tool: String,
    /// Exactly what the tool will be given.
    pub arguments: String,
}
