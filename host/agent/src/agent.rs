//! What a run holds for each agent.

use std::{collections::BTreeSet, sync::Arc};

use paddock_grants::Denial;

use crate::{
    AgentId, CallId, StopReason, Task, TaskState, TokenUsage, Toolbox,
    conversation::Conversation,
    delegation::Delegation,
    handles::Handles,
    ledger::Account,
    prompts,
    toolbox::{Scope, Withheld},
    turn::Turn,
    window::Window,
};

#[derive(Debug)]
pub(crate) struct Agent {
    pub task: Task,
    /// As events carry them.
    pub agent_id: Arc<str>,
    pub task_id: Arc<str>,
    pub trace_id: Arc<str>,
    pub parent: Option<AgentId>,
    /// The parent's call that waits for this agent.
    pub awaited_by: Option<CallId>,
    /// Its `[agents.NAME]` table.
    pub table: Option<String>,
    pub withheld: Vec<Withheld>,
    /// The `token_budget` of the call that started it.
    pub given_budget: Option<u64>,
    pub scope: Arc<Scope>,
    /// A key of `RunConfig::models`.
    pub model: String,
    pub window: Window,
    pub account: Account,

    pub phase: Phase,
    pub conversation: Conversation,
    /// Its latest calls, kept until a model has answered their results.
    pub turn: Turn,
    pub handles: Handles,
    pub record: Record,
    /// Answered requests since the goal or the latest follow-up.
    pub steps: u32,
    pub strikes: Strikes,
    /// The length of the conversation before a wrap-up was asked for.
    pub wrap_up_at: Option<usize>,
    /// Its last wrap-up, which holds until it or an agent below it takes another step.
    pub last_report: Option<String>,
    pub own_usage: TokenUsage,
    /// With all agents below it.
    pub usage: TokenUsage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Making the calls of its turn, if there are any.
    Calling,
    /// Waiting to ask its model: for a wrap-up, if it has a reason to stop.
    Queued(Option<StopReason>),
    Asking,
    Ended,
}

/// How many times in a row each thing has gone wrong.
#[derive(Debug, Default)]
pub(crate) struct Strikes {
    pub failed_turns: u32,
    pub same_turns: u32,
    pub turn_digest: u32,
    pub cut_offs: u32,
    pub overflows: u32,
    pub misfits: u32,
}

/// What an agent and those below it touched, and were refused.
#[derive(Debug, Clone, Default)]
pub(crate) struct Record {
    pub files: BTreeSet<String>,
    pub urls: BTreeSet<String>,
    pub denials: Vec<Denial>,
}

impl Record {
    /// A result lists this many different denials; events carry them all.
    const MOST_DENIALS: usize = 100;

    pub fn add(&mut self, files: &[String], urls: &[String], denials: &[Denial]) {
        self.files.extend(files.iter().cloned());
        self.urls.extend(urls.iter().cloned());
        for denial in denials {
            if self.denials.len() < Self::MOST_DENIALS && !self.denials.contains(denial) {
                self.denials.push(denial.clone());
            }
        }
    }
}

impl Agent {
    /// An agent that has yet to be given its model, prompt and account.
    pub fn new(
        id: AgentId,
        parent: Option<(AgentId, &Task)>,
        request: Delegation,
        toolbox: &Toolbox,
    ) -> Self {
        let conversation = Conversation::new(&prompts::goal(&request));
        let task = Task {
            task_id: format!("task_{id}"),
            parent_task_id: parent.map(|(_, task)| task.task_id.clone()),
            goal: request.goal,
            depth: parent.map_or(0, |(_, task)| task.depth + 1),
            tool_names: Vec::new(),
            state: TaskState::Pending,
            result: None,
        };
        Self {
            agent_id: id.name().into(),
            task_id: task.task_id.as_str().into(),
            trace_id: toolbox.trace_id().clone(),
            task,
            parent: parent.map(|(id, _)| id),
            awaited_by: None,
            table: request.agent,
            withheld: Vec::new(),
            given_budget: request.token_budget,
            scope: toolbox.scope(),
            model: String::new(),
            window: Window::default(),
            account: Account::default(),
            phase: Phase::Calling,
            conversation,
            turn: Turn::default(),
            handles: Handles::new(id),
            record: Record::default(),
            steps: 0,
            strikes: Strikes::default(),
            wrap_up_at: None,
            last_report: None,
            own_usage: TokenUsage::default(),
            usage: TokenUsage::default(),
        }
    }
}
