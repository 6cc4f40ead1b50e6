//! The start of an agent: the model, account, prompt and tools that the configuration gives it.

use std::sync::Arc;

use crate::{
    AgentId, AgentRights, CALL_SUB_AGENT, EventKind, Fact, Message, RunConfig, StopReason, Text,
    ToolSpec, Toolbox,
    agent::{Agent, Phase},
    budget::estimate::weigh_tool,
    context::{surroundings::Surroundings, system::PromptBuilder},
    tree::Tree,
};

impl Tree {
    /// Adds `agent` to the tree and sets it going, with `first_message` from its user or parent.
    pub fn launch(&mut self, agent: Agent, first_message: &str, attached: Option<Text>) {
        let id = self.next_agent_id();
        self.agents.push(agent);
        self.configure(id);
        self.ledger.set_live(&self.agents[id].account, true);
        self.announce(id);
        self.write_system_prompt(id);
        let goal = match id {
            AgentId::ROOT => self.fit_goal(first_message.into()),
            _ => first_message.into(),
        };
        let goal = match attached {
            Some(attached) => goal.and("\n\n").and(self.fit_attached(attached)),
            None => goal,
        };
        self.add_message(id, Message::User(goal));
        self.to_advance.push_back(id);
    }

    /// Adds a root that has no model.
    pub fn serve(&mut self, mut root: Agent) {
        let toolbox = Toolbox::open(&self.config, &root.scope);
        root.task.tool_names = toolbox.tools().map(|tool| tool.spec.name.clone()).collect();
        root.phase = Phase::Serving;
        self.agents.push(root);
        self.announce(AgentId::ROOT);
        self.mark_running(AgentId::ROOT);
    }

    fn announce(&mut self, id: AgentId) {
        let agent = &self.agents[id];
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
        self.record_rights(id);
    }

    pub fn record_rights(&mut self, id: AgentId) {
        let (agent, toolbox) = (&self.agents[id], self.toolbox(id));
        let rights = AgentRights {
            tools: toolbox.tools().map(|tool| tool.spec.name.clone()).collect(),
            may_delegate: toolbox.may_delegate().map(|tool| tool.spec.name.clone()).collect(),
            delegates: toolbox.delegates(),
            grant: toolbox.grant().clone(),
            withheld: agent.withheld.clone(),
            token_budget: agent.given_budget,
        };
        self.record(id, Fact::Rights(Box::new(rights)));
    }

    pub fn write_system_prompt(&mut self, id: AgentId) {
        let system = self.prompt_builder(id, &self.present_surroundings(id)).system();
        self.record(id, Fact::SystemPrompt(system.clone()));
        self.record(id, Fact::UpToDate);
        let agent = &mut self.agents[id];
        agent.conversation.set_system(system);
        agent.told = None;
        self.mark_up_to_date(id);
    }

    fn token_budget(&self, id: AgentId) -> Option<u64> {
        self.spec(id)
            .and_then(|spec| spec.token_budget)
            .into_iter()
            .chain(self.agents[id].given_budget)
            .min()
    }

    /// Gives an agent the model, account and tools that the configuration calls for.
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
        let window = self.window_of(&key);
        let agent = &mut self.agents[id];
        if agent.model != key {
            agent.conversation.known = None;
        }
        (agent.model, agent.account, agent.window) = (key, account, window);
        if id == AgentId::ROOT {
            self.count_tokens_from_message();
        }
        self.offer_tools(id);
    }

    /// Other tools void a provider's cache, and the model's earlier reasoning. So the list is
    /// changed only to let the agent call what it otherwise could not, and a lost tool stays in it.
    fn offer_tools(&mut self, id: AgentId) {
        let surroundings = self.present_surroundings(id);
        let builder = self.prompt_builder(id, &surroundings);
        let tools = builder.tools();
        let own = builder.own_tools().map(|tool| &tool.spec);
        let named = own.chain(tools.iter().filter(|tool| tool.name == CALL_SUB_AGENT));
        let names = named.map(|tool| tool.name.clone()).collect();
        let agent = &mut self.agents[id];
        agent.task.tool_names = names;
        let is_offered = |tool: &Arc<ToolSpec>| {
            let mut offered = agent.conversation.tools.iter();
            offered.any(|old| old.name == tool.name && old.input_schema == tool.input_schema)
        };
        if tools.iter().all(is_offered) {
            return;
        }
        let weight = tools.iter().map(|tool| weigh_tool(tool)).sum();
        agent.conversation.set_tools(tools, weight);
    }

    pub fn prompt_builder<'a>(
        &'a self,
        id: AgentId,
        surroundings: &'a Surroundings,
    ) -> PromptBuilder<'a> {
        let (agent, config) = (&self.agents[id], surroundings.toolbox.config());
        PromptBuilder {
            config,
            toolbox: &surroundings.toolbox,
            spec: agent.spec(config),
            depth: agent.task.depth,
            surroundings,
            room: agent.window.budget(&self.config.limits) / 4,
        }
    }
}
