//! What a run's events add up to, for whoever shows it.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use paddock_grants::Denial;
use paddock_protocol::{AgentResult, CallId, Event, EventKind, StopReason, TaskState, TokenUsage};
use serde::Serialize;

/// The agents of one run.
#[derive(Debug, Clone, Default)]
pub struct TreeView {
    agents: Vec<AgentView>,
    places: HashMap<Arc<str>, usize>,
    /// Of the whole tree. The agents' own figures add up to it.
    pub usage: TokenUsage,
    /// The time of the latest event.
    now: u64,
    /// The time that the run has been stopped for, in all.
    stopped_ms: u64,
}

/// One agent, and what it did itself.
#[derive(Debug, Clone, Serialize)]
pub struct AgentView {
    pub trace_id: Arc<str>,
    /// The named agent, if it is one.
    pub agent: Option<String>,
    pub goal: String,
    /// As its provider knows it.
    pub model: String,
    pub depth: u32,
    pub status: TaskState,
    pub stop_reason: Option<StopReason>,
    pub error: Option<String>,
    /// Milliseconds since the Unix epoch.
    pub started: u64,
    /// The time of its last event.
    pub last_seen: u64,
    /// The time that it has worked, without the gaps between a stop and a resume.
    pub duration_ms: u64,
    pub steps: u32,
    pub token_usage: TokenUsage,
    pub files: BTreeSet<String>,
    pub hosts: BTreeSet<String>,
    pub denials: Vec<Denial>,
    /// The tools that it is calling now.
    #[serde(skip)]
    pub calling: Vec<(CallId, String)>,
    #[serde(skip)]
    parent: Option<usize>,
    #[serde(skip)]
    children: Vec<usize>,
    /// While it works: up to when, in the run's working time, `duration_ms` has been counted.
    #[serde(skip)]
    counted_until: Option<u64>,
}

impl TreeView {
    pub fn apply(&mut self, event: &Event) {
        match &event.kind {
            EventKind::TaskCreated { goal, depth, agent, model, .. } => {
                self.add(AgentView::new(event, goal, *depth, agent, model))
            }
            EventKind::RunResumed { is_takeover: false } => {
                self.stopped_ms += event.ts.saturating_sub(self.now)
            }
            EventKind::LoopStep { tree_usage, .. }
            | EventKind::ModelUnanswered { tree_usage, .. } => self.usage = *tree_usage,
            _ => {}
        }
        self.now = event.ts;
        let Some(&place) = self.places.get(&event.trace_id) else { return };
        self.agents[place].apply(event);

        // An agent works for as long as any agent below it does.
        let working_time = event.ts.saturating_sub(self.stopped_ms);
        let mut next = Some(place);
        while let Some(agent) = next.map(|place| &mut self.agents[place]) {
            agent.count_time(working_time);
            next = agent.parent;
        }
        if place == 0 && event.kind.result().is_some() {
            self.agents.iter_mut().for_each(AgentView::abandon);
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

    fn add(&mut self, mut agent: AgentView) {
        let place = self.agents.len();
        agent.parent = agent
            .trace_id
            .rsplit_once('/')
            .and_then(|(parent, _)| self.places.get(parent))
            .copied();
        if let Some(parent) = agent.parent {
            self.agents[parent].children.push(place);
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

    fn new(created: &Event, goal: &str, depth: u32, agent: &Option<String>, model: &str) -> Self {
        Self {
            trace_id: created.trace_id.clone(),
            agent: agent.clone(),
            goal: goal.to_owned(),
            model: model.to_owned(),
            depth,
            status: TaskState::Pending,
            stop_reason: None,
            error: None,
            started: created.ts,
            last_seen: created.ts,
            duration_ms: 0,
            counted_until: None,
            parent: None,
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
            EventKind::ModelUnanswered { agent_usage, .. } => self.token_usage = *agent_usage,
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

    fn count_time(&mut self, working_time: u64) {
        let since = self.counted_until.unwrap_or(working_time);
        self.duration_ms += working_time.saturating_sub(since);
        self.counted_until = self.stop_reason.is_none().then_some(working_time);
    }

    /// A crash may have stopped it with no event, and now the run has ended without it.
    fn abandon(&mut self) {
        if self.stop_reason.is_none() {
            (self.status, self.stop_reason) = (TaskState::Cancelled, Some(StopReason::Cancelled));
            self.counted_until = None;
        }
    }

    fn end_call(&mut self, call: CallId) {
        if let Some(place) = self.calling.iter().position(|(open, _)| *open == call) {
            self.calling.remove(place);
        }
    }
}
