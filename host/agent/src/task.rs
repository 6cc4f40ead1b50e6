use paddock_grants::Denial;
use serde::{Deserialize, Serialize};

use crate::TokenUsage;

/// The job of one agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub task_id: String,
    pub parent_task_id: Option<String>,
    pub goal: String,
    pub depth: u32,
    pub tool_names: Vec<String>,
    pub state: TaskState,
    pub result: Option<AgentResult>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Pending,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

/// Why an agent stopped. A limit goes by the name of its configuration key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Finished,
    MaxSteps,
    MaxTotalTokens,
    TokenBudget,
    MaxCostUsd,
    MaxDuration,
    MaxConsecutiveFailures,
    ContextBudget,
    MaxOutputTokens,
    RepeatedCalls,
    ProviderError,
    EmptyAnswer,
    OutputSchema,
    Cancelled,
}

/// All that a parent, or the user, gets from an agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentResult {
    /// `Succeeded` only if the agent finished by itself with a non-empty answer.
    pub status: TaskState,
    pub stop_reason: StopReason,
    /// The answer, or the partial findings of an agent that was stopped.
    pub summary: String,
    pub artifacts: Artifacts,
    pub denials: Vec<Denial>,
    /// For this agent and all below it.
    pub token_usage: TokenUsage,
    pub error: Option<String>,
}

/// What an agent and those below it really touched, as the host recorded it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifacts {
    /// Files created, changed or deleted.
    pub files: Vec<String>,
    pub urls: Vec<String>,
    /// Long results, for `read_artifact`.
    pub handles: Vec<String>,
}
