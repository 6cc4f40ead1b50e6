//! What a run's events add up to, for whoever shows it.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use paddock_agent::{AgentResult, CallId, Event, EventKind, StopReason, TaskState, TokenUsage};
use paddock_grants::Denial;
use serde::Serialize;

/// The agents of one run.
#[derive(Debug, Default)]
pub struct Tree {
    agents: Vec<AgentView>,
    places: HashMap<Arc<str>, usize>,
    /// Of the whole tree.
    pub usage: TokenUsage,
}

/// One agent, and what it did itself.
#[derive(Debug, Clone, Serialize)]
pub struct AgentView {
    pub trace_id: Arc<str>,
    /// The named agent, if it is one.
    pub agent: Option<String>,
    pub goal: String,
    pub depth: u32,
    pub status: TaskState,
    pub stop_reason: Option<StopReason>,
    pub error: Option<String>,
    /// Milliseconds since the Unix epoch.
    pub started: u64,
    /// The time of its last event.
    pub last_seen: u64,
    pub steps: u32,
    pub token_usage: TokenUsage,
    pub files: BTreeSet<String>,
    pub hosts: BTreeSet<String>,
    pub denials: Vec<Denial>,
    /// The tools that it is calling now.
    #[serde(skip)]
    pub calling: Vec<(CallId, String)>,
    #[serde(skip)]
    children: Vec<usize>,
}

impl Tree {
    pub fn apply(&mut self, event: &Event) {
        if let EventKind::TaskCreated { goal, depth, agent, .. } = &event.kind {
            self.add(AgentView::new(event, goal, *depth, agent));
        } else if let EventKind::LoopStep { tree_usage, .. } = &event.kind {
            self.usage = *tree_usage;
        } else if let EventKind::TaskCompleted(result)
        | EventKind::TaskFailed(result)
        | EventKind::TaskCancelled(result) = &event.kind
            && &*event.trace_id == "root"
        {
            // This has what failed and lost requests were billed, too.
            self.usage = result.token_usage;
        }
        if let Some(place) = self.places.get(&event.trace_id) {
            self.agents[*place].apply(event);
        }
    }

    pub fn get(&self, trace_id: &str) -> Option<&AgentView> {
        self.places.get(trace_id).map(|place| &self.agents[*place])
    }

    /// Every agent, each before its children.
    pub fn agents(&self) -> impl Iterator<Item = &AgentView> {
        let mut stack = Vec::from_iter(self.agents.first());
        std::iter::from_fn(move || {
            let agent = stack.pop()?;
            stack.extend(agent.children.iter().rev().map(|child| &self.agents[*child]));
            Some(agent)
        })
    }

    fn add(&mut self, agent: AgentView) {
        let place = self.agents.len();
        if let Some(parent) =
            agent.trace_id.rsplit_once('/').and_then(|(parent, _)| self.places.get(parent))
        {
            self.agents[*parent].children.push(place);
        }
        self.places.insert(agent.trace_id.clone(), place);
        self.agents.push(agent);
    }
}

impl AgentView {
    /// The last part of its `trace_id`.
    pub fn id(&self) -> &str {
        self.trace_id.rsplit('/').next().unwrap_or_default()
    }

    fn new(created: &Event, goal: &str, depth: u32, agent: &Option<String>) -> Self {
        Self {
            trace_id: created.trace_id.clone(),
            agent: agent.clone(),
            goal: goal.to_owned(),
            depth,
            status: TaskState::Pending,
            stop_reason: None,
            error: None,
            started: created.ts,
            last_seen: created.ts,
            steps: 0,
            token_usage: TokenUsage::default(),
            files: BTreeSet::new(),
            hosts: BTreeSet::new(),
            denials: Vec::new(),
            calling: Vec::new(),
            children: Vec::new(),
        }
    }

    fn apply(&mut self, event: &Event) {
        self.last_seen = event.ts;
        match &event.kind {
            EventKind::TaskStarted {} => {
                (self.status, self.stop_reason, self.error) = (TaskState::Running, None, None);
            }
            EventKind::TaskCompleted(result)
            | EventKind::TaskFailed(result)
            | EventKind::TaskCancelled(result) => {
                let AgentResult { status, stop_reason, error, .. } = &**result;
                (self.status, self.stop_reason, self.error) =
                    (*status, Some(*stop_reason), error.clone());
                self.calling = Vec::new();
            }
            EventKind::LoopStep { agent_usage, .. } => {
                (self.steps, self.token_usage) = (self.steps + 1, *agent_usage);
            }
            EventKind::ToolCallStarted { call_id, tool, .. } => {
                self.calling.push((*call_id, tool.clone()))
            }
            EventKind::ToolCallFinished { call_id, files, urls, .. }
            | EventKind::ToolError { call_id, files, urls, .. } => {
                self.end_call(*call_id);
                self.files.extend(files.iter().cloned());
                self.hosts.extend(
                    urls.iter()
                        .filter_map(|url| Some(url::Url::parse(url).ok()?.authority().to_owned())),
                );
            }
            EventKind::CapabilityDenied { denial, .. } if !self.denials.contains(denial) => {
                self.denials.push(denial.clone());
            }
            _ => {}
        }
    }

    fn end_call(&mut self, call: CallId) {
        if let Some(place) = self.calling.iter().position(|(open, _)| *open == call) {
            self.calling.remove(place);
        }
    }
}
