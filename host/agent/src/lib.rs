//! An agent tree as a state machine with no I/O and no clock.

mod config;
mod event;
mod ids;
mod message;
mod protocol;
mod task;
mod usage;

pub use config::{AgentSpec, Instructions, Limits, ModelInfo, RunConfig, ToolInfo, ToolSpec};
pub use event::{Event, EventKind};
pub use ids::{AgentId, BodyId, CallId, RequestId};
pub use message::{Bodies, Body, Message, Text, ToolCall};
pub use protocol::{
    Action, ApprovalRequest, Input, ModelError, ModelErrorKind, ModelReply, ModelRequest, Prompt,
    ToolOutcome, ToolRequest,
};
pub use task::{AgentResult, Artifacts, StopReason, Task, TaskState};
pub use usage::{Price, TokenUsage};
