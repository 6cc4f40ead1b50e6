//! The state of a started run, and the loop that every input goes through. Each of the other
//! modules with an `impl Tree` adds the rules for one stage of an agent's life.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::{Deref, DerefMut, Index, IndexMut},
    sync::Arc,
};

use crate::{
    Action, AgentId, AgentSpec, CallId, Event, EventKind, Fact, Input, ModelInfo, RequestId,
    RunConfig, StopReason, Text, Toolbox,
    agent::{Agent, Phase},
    budget::{
        deadline::RunClock, estimate::Estimator, ledger::Ledger, request::OpenRequest,
        window::Window,
    },
    calls::{dispatch::OpenCall, grant_request::GrantAnswers},
    context::on_request::Uncompacted,
};

#[derive(Debug)]
pub(crate) struct Tree {
    pub config: Arc<RunConfig>,
    pub agents: Agents,
    pub calls: BTreeMap<CallId, OpenCall>,
    pub requests: BTreeMap<RequestId, OpenRequest>,
    pub grant_answers: GrantAnswers,
    pub calls_made: u64,
    pub requests_made: u64,
    /// Agents that wait for a request slot.
    pub queue: VecDeque<AgentId>,
    pub ledger: Ledger,
    /// By model.
    pub estimators: BTreeMap<String, Estimator>,
    /// By the same key, for models that proved to take less than they were said to.
    pub learnt_windows: BTreeMap<String, Window>,
    pub clock: RunClock,
    /// Why everything is being stopped at once.
    pub halted: Option<StopReason>,
    /// No agent moves on, unless the run is `halted`.
    pub is_paused: bool,
    /// The latest resume was a takeover.
    pub is_takeover: bool,
    /// What the run had spent when the root read the user's latest message.
    pub tokens_before_message: u64,
    /// How many sub-agents had been started by then.
    pub agents_before_message: u64,
    /// Agents whose batch may be able to move on. Empty between steps, unless the run is paused.
    pub to_advance: VecDeque<AgentId>,
    pub actions: Vec<Action>,
    /// While the root's conversation is compacted on request: what it was before.
    pub compacting_from: Option<Box<Uncompacted>>,
    /// It was read from a record, so no driver has its open requests and calls. Until it is
    /// resumed or cancelled it starts nothing.
    pub is_restored: bool,
}

/// Every agent, in the order of starting.
#[derive(Debug, Default)]
pub(crate) struct Agents(Vec<Agent>);

impl Deref for Agents {
    type Target = Vec<Agent>;

    fn deref(&self) -> &Vec<Agent> {
        &self.0
    }
}

impl DerefMut for Agents {
    fn deref_mut(&mut self) -> &mut Vec<Agent> {
        &mut self.0
    }
}

impl Index<AgentId> for Agents {
    type Output = Agent;

    fn index(&self, id: AgentId) -> &Agent {
        &self.0[id.0 as usize]
    }
}

impl IndexMut<AgentId> for Agents {
    fn index_mut(&mut self, id: AgentId) -> &mut Agent {
        &mut self.0[id.0 as usize]
    }
}

impl Tree {
    pub fn new(config: Arc<RunConfig>, now_ms: u64) -> Self {
        Self {
            config,
            agents: Agents::default(),
            calls: BTreeMap::new(),
            requests: BTreeMap::new(),
            grant_answers: GrantAnswers::default(),
            calls_made: 0,
            requests_made: 0,
            queue: VecDeque::new(),
            ledger: Ledger::default(),
            estimators: BTreeMap::new(),
            learnt_windows: BTreeMap::new(),
            clock: RunClock::new(now_ms),
            halted: None,
            is_paused: false,
            is_takeover: false,
            tokens_before_message: 0,
            agents_before_message: 0,
            to_advance: VecDeque::new(),
            actions: Vec::new(),
            compacting_from: None,
            is_restored: false,
        }
    }

    pub fn start(&mut self, goal: String, attached: Option<Text>) -> Vec<Action> {
        self.record(AgentId::ROOT, Fact::Configured(self.config.clone()));
        let root = Agent::new(AgentId::ROOT, None, goal.clone(), &Toolbox::root(&self.config));
        self.launch(root, &goal, attached);
        self.watch_deadline(true);
        self.settle();
        std::mem::take(&mut self.actions)
    }

    /// Begins a run with no model.
    pub fn open(&mut self, title: String, toolbox: &Toolbox) -> Vec<Action> {
        self.record(AgentId::ROOT, Fact::Configured(self.config.clone()));
        self.serve(Agent::new(AgentId::ROOT, None, title, toolbox));
        std::mem::take(&mut self.actions)
    }

    pub fn step(&mut self, now_ms: u64, input: Input) -> Vec<Action> {
        let was_stopped =
            matches!(input, Input::Resume { is_takeover: false, .. } | Input::ResumeWider { .. });
        let needs_timer = was_stopped || matches!(input, Input::Resume { .. } | Input::TimerFired);
        self.clock.advance(now_ms, !was_stopped && !self.has_ended());
        match input {
            Input::Start { .. } | Input::Open { .. } | Input::TimerFired => {}
            Input::Resume { config, message, is_takeover } => {
                self.resume(&config, message, is_takeover, false)
            }
            Input::ResumeWider { config, message } => self.resume(&config, message, false, true),
            Input::Message(message) => self.queue_message(AgentId::ROOT, message),
            Input::Attach(attached) => self.queue_attached(attached),
            Input::Compact { config } => self.compact_on_request(&config),
            Input::ModelReplied { request, reply } => self.model_replied(request, reply),
            Input::ModelRetrying { request, delay, reason, billed } => {
                self.model_retrying(request, delay, reason, billed)
            }
            Input::ModelFailed { request, error } => self.model_failed(request, error),
            Input::Call { caller, name, arguments } => self.direct_call(caller, &name, arguments),
            Input::WillSend(call) => self.mark_unrepeatable(call),
            Input::UrlReached { call, url } => self.url_reached(call, url),
            Input::ToolFinished { call, outcome } => self.ask_or_finish(call, outcome),
            Input::GrantAnswered { id, answer } => self.grant_answered(id, answer),
            Input::ApprovalAnswered { call, approved, reason } => {
                self.approval_answered(call, approved, reason)
            }
            Input::Pause => self.is_paused = true,
            Input::CancelCall(call) => self.abort_call(call),
            Input::Cancel if self.is_restored => self.halt_lost_work(StopReason::Cancelled),
            Input::Cancel => self.halt(StopReason::Cancelled),
        }
        if !self.is_restored {
            self.watch_deadline(needs_timer);
            self.settle();
        }
        std::mem::take(&mut self.actions)
    }

    /// Does all that can be done without another input.
    pub fn settle(&mut self) {
        while !self.is_paused || self.halted.is_some() {
            if let Some(id) = self.to_advance.pop_front() {
                self.advance(id);
            } else if !self.ask_next() {
                return;
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        self.agents[AgentId::ROOT].phase == Phase::Ended
    }

    pub fn emit(&mut self, id: AgentId, kind: EventKind) {
        let Agent { agent_id, task_id, trace_id, .. } = &self.agents[id];
        let (agent_id, task_id, trace_id) = (agent_id.clone(), task_id.clone(), trace_id.clone());
        self.actions.push(Action::Emit(Event {
            kind,
            agent_id,
            task_id,
            trace_id,
            ts: self.clock.now_ms,
        }));
    }

    pub fn record(&mut self, id: AgentId, fact: Fact) {
        self.actions.push(Action::Record(id, fact));
    }

    /// Whether it is a run with no model.
    pub fn is_serving(&self) -> bool {
        self.agents[AgentId::ROOT].phase == Phase::Serving
    }

    /// Calls `change` for the agent and each one above it.
    pub fn for_ancestry(&mut self, id: AgentId, mut change: impl FnMut(&mut Agent)) {
        let mut next = Some(id);
        while let Some(agent) = next.map(|id| &mut self.agents[id]) {
            change(agent);
            next = agent.parent;
        }
    }

    pub fn toolbox(&self, id: AgentId) -> Toolbox {
        Toolbox::open(&self.config, &self.agents[id].scope)
    }

    /// The agent's table in the configuration.
    pub fn spec(&self, id: AgentId) -> Option<&AgentSpec> {
        self.agents[id].spec(&self.config)
    }

    pub fn estimator(&self, id: AgentId) -> Estimator {
        self.estimators.get(&self.agents[id].model).copied().unwrap_or_default()
    }

    pub fn next_agent_id(&self) -> AgentId {
        AgentId(self.agents.len() as u64)
    }

    /// The agent's model. `None` in a run that has no model.
    pub fn model(&self, id: AgentId) -> Option<&ModelInfo> {
        self.config.models.get(&self.agents[id].model)
    }

    /// The name by which its provider knows the agent's model.
    pub fn model_name(&self, id: AgentId) -> String {
        self.model(id).map(|model| model.name.clone()).unwrap_or_default()
    }
}
