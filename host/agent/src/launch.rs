//! The start of an agent: the model, account, prompt and tools that the configuration gives it.

use std::collections::BTreeMap;

use crate::{
    AgentId, EventKind, READ_ARTIFACT, RunConfig, StopReason, Text, Toolbox, agent::Agent,
    estimate::weigh_tool, prompts::Role, tree::Tree, window::Window,
};

/// Worked out from the configuration once, not for each agent.
#[derive(Debug, Default)]
pub(crate) struct Cache {
    tool_weights: BTreeMap<String, u64>,
    instructions: Option<Text>,
}

impl Tree {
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
}
