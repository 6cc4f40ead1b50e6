//! An agent tree as a state machine with no I/O and no clock.
//!
//! A driver feeds [`Input`]s to a [`Run`] and performs the [`Action`]s that come back. The same
//! inputs always give the same actions, so a journal of inputs is enough to replay or resume a run.

mod agent;
mod check;
mod compaction;
mod config;
mod conversation;
mod deadline;
mod delegation;
mod dispatch;
mod ending;
mod estimate;
mod fields;
mod halt;
mod handles;
mod launch;
mod ledger;
mod merge;
mod message;
mod prompts;
mod protocol;
mod reply;
mod request;
mod resume;
mod run;
mod schema;
mod sub_agent;
mod text;
mod toolbox;
mod tree;
mod turn;
mod window;
mod wrap_up;

pub use check::ConfigError;
pub use config::{AgentSpec, Instructions, Limits, ModelInfo, RunConfig, ToolInfo};
pub use delegation::DelegationError;
pub use message::{Message, ToolCall};
pub use paddock_protocol::{
    AgentId, AgentResult, Artifacts, BodyId, CallId, Event, EventKind, Price, RequestId,
    StopReason, Task, TaskState, TokenUsage, ToolSpec,
};
pub use protocol::{
    Action, ApprovalRequest, Input, ModelError, ModelErrorKind, ModelReply, ModelRequest, Prompt,
    ToolOutcome, ToolRequest,
};
pub use run::Run;
pub use schema::check_schema;
pub use text::{Bodies, Body, Text};
pub use toolbox::{Admitted, Toolbox, UnknownTool};

/// The name of the tool that starts a sub-agent.
pub const CALL_SUB_AGENT: &str = "call_sub_agent";
/// The name of the tool that reads a long result by its handle.
pub const READ_ARTIFACT: &str = "read_artifact";

/// Whether the run answers calls of this tool itself, so that no plugin's tool may be called so.
pub fn is_reserved(tool: &str) -> bool {
    [CALL_SUB_AGENT, READ_ARTIFACT].contains(&tool)
}
