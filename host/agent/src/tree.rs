//! The state of a started run, and the loop that every input goes through. Each of the other
//! modules with an `impl Tree` adds the rules for one stage of an agent's life.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::{Index, IndexMut},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::{
    Action, AgentId, AgentSpec, CallId, Event, EventKind, Input, READ_ARTIFACT, RequestId,
    RunConfig, StopReason, Text, Toolbox,
    agent::{Agent, Phase},
    deadline::Clock,
    delegation::Delegation,
    dispatch::Call,
    estimate::{Estimator, weigh_tool},
    ledger::Ledger,
    prompts::Role,
    request::Request,
    window::Window,
};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Tree {
    pub config: Arc<RunConfig>,
    pub agents: Vec<Agent>,
    pub calls: BTreeMap<CallId, Call>,
    pub requests: BTreeMap<RequestId, Request>,
    pub calls_made: u64,
    pub requests_made: u64,
    /// Agents that wait for a request slot.
    pub queue: VecDeque<AgentId>,
    pub ledger: Ledger,
    /// By model.
    pub estimators: BTreeMap<String, Estimator>,
    pub clock: Clock,
    /// Why everything is being stopped at once.
    pub halted: Option<StopReason>,
    /// The user's follow-ups that the root has yet to see.
    pub mailbox: Vec<String>,
    /// Agents whose conversations go at the next step, when the driver has had a last look.
    pub to_forget: Vec<AgentId>,
    /// Agents whose turn may be able to move on. Empty between steps, as is `actions`.
    #[serde(skip)]
    pub to_advance: VecDeque<AgentId>,
    #[serde(skip)]
    pub actions: Vec<Action>,
    #[serde(skip)]
    pub cache: Cache,
}

/// Worked out from the configuration once, not for each agent.
#[derive(Debug, Default)]
pub(crate) struct Cache {
    tool_weights: BTreeMap<String, u64>,
    instructions: Option<Text>,
}

impl Index<AgentId> for Vec<Agent> {
    type Output = Agent;

    fn index(&self, id: AgentId) -> &Agent {
        &self[id.0 as usize]
    }
}

impl IndexMut<AgentId> for Vec<Agent> {
    fn index_mut(&mut self, id: AgentId) -> &mut Agent {
        &mut self[id.0 as usize]
    }
}

impl Tree {
    pub fn new(config: Arc<RunConfig>, now_ms: u64) -> Self {
        Self {
            config,
            agents: Vec::new(),
            calls: BTreeMap::new(),
            requests: BTreeMap::new(),
            calls_made: 0,
            requests_made: 0,
            queue: VecDeque::new(),
            ledger: Ledger::default(),
            estimators: BTreeMap::new(),
            clock: Clock::new(now_ms),
            halted: None,
            mailbox: Vec::new(),
            to_forget: Vec::new(),
            to_advance: VecDeque::new(),
            actions: Vec::new(),
            cache: Cache::default(),
        }
    }

    pub fn start(&mut self, goal: String) -> Vec<Action> {
        let request = Delegation { goal, ..Delegation::default() };
        self.launch(Agent::new(AgentId::ROOT, None, request, &Toolbox::root(&self.config)));
        self.watch_deadline(true);
        self.settle();
        std::mem::take(&mut self.actions)
    }

    pub fn step(&mut self, now_ms: u64, input: Input) -> Vec<Action> {
        self.forget_ended();
        let is_resume = matches!(input, Input::Resume { .. });
        let needs_timer = is_resume || matches!(input, Input::TimerFired);
        self.clock.advance(now_ms, !is_resume && !self.has_ended());
        match input {
            Input::Start { .. } | Input::TimerFired => {}
            Input::Resume { config, message } => self.resume(&config, message),
            Input::ModelReplied { request, reply } => self.model_replied(request, reply),
            Input::ModelRetrying { request, delay, reason, billed } => {
                self.model_retrying(request, delay, reason, billed)
            }
            Input::ModelFailed { request, error } => self.model_failed(request, error),
            Input::ToolFinished { call, outcome } => self.tool_finished(call, outcome),
            Input::NestedCall { caller, name, arguments } => {
                self.nested_call(caller, name, arguments)
            }
            Input::ApprovalAnswered { call, approved, reason } => {
                self.approval_answered(call, approved, reason)
            }
            Input::Cancel => self.halt(StopReason::Cancelled),
        }
        self.watch_deadline(needs_timer);
        self.settle();
        std::mem::take(&mut self.actions)
    }

    /// Does all that can be done without another input.
    pub fn settle(&mut self) {
        loop {
            if let Some(id) = self.to_advance.pop_front() {
                self.advance(id);
            } else if !self.serve_next() {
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

    pub fn toolbox(&self, id: AgentId) -> Toolbox {
        Toolbox::open(&self.config, &self.agents[id].scope)
    }

    /// The agent's table in the configuration.
    pub fn spec(&self, id: AgentId) -> Option<&AgentSpec> {
        match &self.agents[id].table {
            Some(name) => self.config.agents.get(name),
            None => (id == AgentId::ROOT).then_some(&self.config.root),
        }
    }

    pub fn estimator(&self, id: AgentId) -> Estimator {
        self.estimators.get(&self.agents[id].model).copied().unwrap_or_default()
    }

    pub fn next_agent_id(&self) -> AgentId {
        AgentId(self.agents.len() as u64)
    }

    /// Adds `agent` to the tree and sets it going.
    pub fn launch(&mut self, agent: Agent) {
        let id = self.next_agent_id();
        self.agents.push(agent);
        self.configure(id);
        let agent = &self.agents[id];
        self.ledger.set_live(&agent.account, true);
        let created = EventKind::TaskCreated {
            goal: agent.task.goal.clone(),
            parent_task_id: agent.task.parent_task_id.clone(),
            depth: agent.task.depth,
            agent: agent.table.clone(),
            model: self.model_name(id),
            tool_names: agent.task.tool_names.clone(),
            grant: self.toolbox(id).grant().clone(),
            token_budget: self.token_budget(id),
        };
        self.emit(id, created);
        self.to_advance.push_back(id);
    }

    /// As its provider knows it.
    pub fn model_name(&self, id: AgentId) -> String {
        self.config
            .models
            .get(&self.agents[id].model)
            .map(|model| model.name.clone())
            .unwrap_or_default()
    }

    fn token_budget(&self, id: AgentId) -> Option<u64> {
        self.spec(id)
            .and_then(|spec| spec.token_budget)
            .into_iter()
            .chain(self.agents[id].given_budget)
            .min()
    }

    /// Gives an agent the model, account, prompt and tools that the configuration calls for.
    pub fn configure(&mut self, id: AgentId) {
        let parent = self.agents[id].parent.map(|parent| &self.agents[parent]);
        let named = self.spec(id).and_then(|spec| spec.model.as_deref());
        let key = named
            .or(parent.map(|parent| &*parent.model))
            .unwrap_or(RunConfig::DEFAULT_MODEL)
            .to_owned();
        let (model, limits) = (self.config.models.get(&key), &self.config.limits);
        let sizes = [
            (
                StopReason::MaxTotalTokens,
                parent.is_none().then_some(limits.max_total_tokens as f64),
            ),
            (StopReason::MaxCostUsd, limits.max_cost_usd.filter(|_| parent.is_none())),
            (StopReason::TokenBudget, self.token_budget(id).map(|tokens| tokens as f64)),
        ];
        let account = self.ledger.open(
            parent.map(|parent| &parent.account),
            model.and_then(|model| model.price),
            sizes.into_iter().filter_map(|(limit, size)| Some((limit, size?))),
            &self.agents[id].usage,
        );
        let window = model.map(|model| Window {
            size: model.context_window,
            max_output: model.max_output_tokens,
        });
        let agent = &mut self.agents[id];
        if agent.model != key {
            agent.conversation.known = None;
        }
        (agent.model, agent.account, agent.window) = (key, account, window.unwrap_or_default());
        self.equip(id);
    }

    fn equip(&mut self, id: AgentId) {
        if let Some(file) = &self.config.instructions {
            self.cache.instructions.get_or_insert_with(|| file.text.as_str().into());
        }
        let room = self.agents[id].window.budget(&self.config.limits) / 4;
        let instructions = self.cache.instructions.as_ref().map(|text| text.head(room));
        let toolbox = self.toolbox(id);
        let role = self.role(id, &toolbox);
        let (system, tools) = (role.system(instructions), role.tools());
        let weights = tools.iter().map(|tool| {
            *self.cache.tool_weights.entry(tool.name.clone()).or_insert_with(|| weigh_tool(tool))
        });
        let (weight, agent) = (weights.sum(), &mut self.agents[id]);
        agent.task.tool_names = tools
            .iter()
            .map(|tool| tool.name.clone())
            .filter(|name| name != READ_ARTIFACT)
            .collect();
        agent.conversation.equip(system, tools, weight);
    }

    fn role<'a>(&'a self, id: AgentId, toolbox: &'a Toolbox) -> Role<'a> {
        Role {
            config: &self.config,
            toolbox,
            spec: self.spec(id),
            depth: self.agents[id].task.depth,
        }
    }

    /// Restores what serialising leaves out.
    pub fn link_tools(&mut self) {
        for id in (0..self.next_agent_id().0).map(AgentId) {
            if !self.agents[id].conversation.messages().is_empty() {
                self.agents[id].conversation.tools = self.role(id, &self.toolbox(id)).tools();
            }
        }
    }
}
