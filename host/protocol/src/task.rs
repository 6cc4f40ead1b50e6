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
    /// It has ended, for [`StopReason::Unknown`].
    Unknown,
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
    /// Only in a run of journal format 1, which does not always show how an agent ended.
    Unknown,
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

impl StopReason {
    /// Whether a later resume, perhaps with higher limits, could take the agent further.
    pub fn is_resumable(self) -> bool {
        self.is_budget()
            || matches!(
                self,
                Self::Cancelled | Self::ProviderError | Self::MaxSteps | Self::Unknown
            )
    }

    pub fn is_budget(self) -> bool {
        matches!(
            self,
            Self::MaxTotalTokens | Self::TokenBudget | Self::MaxCostUsd | Self::MaxDuration
        )
    }

    pub fn status(self) -> TaskState {
        match self {
            Self::Finished => TaskState::Succeeded,
            Self::Cancelled => TaskState::Cancelled,
            Self::Unknown => TaskState::Unknown,
            _ => TaskState::Failed,
        }
    }

    /// What happened, for people and models.
    pub fn explain(self) -> &'static str {
        match self {
            Self::Finished => "the task is finished",
            Self::MaxSteps => "the limit on model requests (max_steps) was reached",
            Self::MaxTotalTokens => "the run's tokens (max_total_tokens) are spent",
            Self::TokenBudget => "the task's tokens (token_budget) are spent",
            Self::MaxCostUsd => "the run's money (max_cost_usd) is spent",
            Self::MaxDuration => "the run's time (max_duration) is up",
            Self::MaxConsecutiveFailures => {
                "every call failed for too many turns in a row (max_consecutive_failures)"
            }
            Self::ContextBudget => {
                "the conversation does not fit its context (context_budget, context_window)"
            }
            Self::MaxOutputTokens => "the replies kept being cut off (max_output_tokens)",
            Self::RepeatedCalls => "the same calls kept giving the same results",
            Self::ProviderError => "the model's provider failed",
            Self::EmptyAnswer => "the model answered nothing",
            Self::OutputSchema => "the answer does not fit the output schema",
            Self::Cancelled => "the run was cancelled",
            Self::Unknown => "the record does not show how the agent ended",
        }
    }
}
