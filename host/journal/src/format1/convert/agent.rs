//! What is known of each agent, its start, and its messages.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use paddock_agent::{
    AgentRights, AgentSpec, CALL_SUB_AGENT, Fact, Message, ModelInfo, READ_ARTIFACT, RunConfig,
    Withheld,
};
use paddock_grants::Denial;
use paddock_protocol::{AgentId, AgentResult, CallId, EventKind, StopReason, TokenUsage};

use super::{
    Converter, ROOT,
    batch::OldBatch,
    limits::{Amount, Counters},
    rights::{self, OldDelegation},
    usage::{PromptSize, TextSize},
    wording,
};
use crate::format1::records::{OldInput, OldReply};

#[derive(Default)]
pub struct OldAgent {
    pub trace_id: Arc<str>,
    pub task_id: Arc<str>,
    pub parent: Option<usize>,
    pub depth: u32,
    /// Its `[agents.NAME]` table.
    pub table: Option<String>,
    pub rights: AgentRights,
    pub model: Option<ModelInfo>,
    pub has_started: bool,
    pub live_children: usize,
    /// The parent's call that waits for it.
    pub awaited_by: Option<u64>,
    /// It waits for its turn to ask its model, or for the answer.
    pub is_asking: bool,
    pub result: Option<AgentResult>,

    /// The length of its conversation, with the system prompt.
    pub messages: usize,
    pub spoke_last: bool,
    pub call_ids: HashSet<String>,
    pub batch: OldBatch,
    /// The length of its conversation before it was asked for a last report.
    pub wrap_up_at: Option<usize>,
    pub last_report: Option<String>,
    pub steps: u32,
    pub counters: Counters,
    /// The limit that its counters had reached when it last became ready.
    pub reached: Option<StopReason>,
    pub prompt: PromptSize,

    pub own_usage: TokenUsage,
    // The rest includes the agents below it.
    pub usage: TokenUsage,
    pub most_spent: Amount,
    pub most_reserved: Amount,
    pub requests_in_flight: usize,
    pub files: BTreeSet<String>,
    pub urls: BTreeSet<String>,
    pub denials: Vec<Denial>,
}

impl OldAgent {
    pub fn stop_reason(&self) -> Option<StopReason> {
        self.result.as_ref().map(|result| result.stop_reason)
    }
}

impl Converter<'_> {
    pub(super) fn start(&mut self, goal: &str) {
        self.record(ROOT, Fact::Configured(self.config.clone()));
        let rights = rights::of_root(&self.config);
        let (trace_id, task_id) = ("root".into(), AgentId::ROOT.task_id().into());
        self.launch(OldAgent { trace_id, task_id, rights, ..OldAgent::default() }, goal, goal);
    }

    /// Starts the child that the call in `slot` asks for, or goes on with the one it had started.
    pub(super) fn delegate(&mut self, call: u64, parent: usize, slot: usize) -> Result<(), String> {
        let request = OldDelegation::parse(&self.agents[parent].batch.slots[slot].call.arguments);
        let request = request.ok_or("[The arguments were refused. The error was not recorded.]")?;
        let (call_id, goal) = (CallId(call), request.goal.clone());
        let tool_names = request.tool_names.clone().unwrap_or_default();
        self.emit(parent, EventKind::SubAgentRequested { call_id, goal, tool_names });
        let child = match self.agents[parent].batch.slots[slot].child {
            Some(child) => self.reopen(child),
            None => self.spawn(parent, request)?,
        };
        self.agents[parent].batch.slots[slot].child = Some(child);
        let child = &mut self.agents[child];
        child.awaited_by = Some(call);
        let withheld = child.rights.withheld.iter().map(|it| it.tool.clone()).collect();
        let child = child.trace_id.clone();
        self.emit(parent, EventKind::SubAgentLaunched { call_id, child, withheld });
        Ok(())
    }

    fn spawn(&mut self, parent: usize, request: OldDelegation) -> Result<usize, String> {
        let (above, limits) = (&self.agents[parent], &self.config.limits);
        let (id, depth) = (AgentId(self.sub_agents_made.unwrap_or(0) + 1), above.depth + 1);
        let refusal = |limit: &str, value: u32| {
            format!("{limit} ({value}) is reached, so no sub-agent can start: do it yourself")
        };
        if depth > limits.max_depth {
            return Err(refusal("max_depth", limits.max_depth));
        } else if id.0 > limits.max_agents.into() {
            return Err(refusal("max_agents", limits.max_agents));
        }
        let trace_id: Arc<str> = format!("{}/{}", above.trace_id, id.name()).into();
        let mut rights = rights::of_child(&self.config, &above.rights, &request, &trace_id)?;
        if rights.delegates && depth == limits.max_depth {
            let (tool, reason) = (CALL_SUB_AGENT.into(), "it is at max_depth".into());
            rights.withheld.push(Withheld { tool, reason });
        }
        self.sub_agents_made = Some(id.0);
        let OldDelegation { goal, expected_output, agent: table, .. } = request;
        let expected = expected_output.map(|text| format!("\n\nExpected output: {text}"));
        let (parent, task_id) = (Some(parent), id.task_id().into());
        let child =
            OldAgent { trace_id, task_id, parent, depth, table, rights, ..Default::default() };
        Ok(self.launch(child, &goal, &(goal.clone() + &expected.unwrap_or_default())))
    }

    fn launch(&mut self, agent: OldAgent, goal: &str, first_message: &str) -> usize {
        let id = self.announce(agent, goal);
        self.record(id, Fact::SystemPrompt(wording::NO_SYSTEM_PROMPT.into()));
        self.tell(id, first_message);
        self.agents[id].prompt.goal = TextSize::of(first_message);
        self.set_live(id, true);
        self.to_advance.push_back(id);
        id
    }

    pub(super) fn announce(&mut self, agent: OldAgent, goal: &str) -> usize {
        let id = self.agents.len();
        self.agents.push(OldAgent { messages: 1, ..agent });
        self.configure(id);
        let agent = &self.agents[id];
        let mut tool_names = self.offered_tools(id);
        tool_names.retain(|name| name != READ_ARTIFACT);
        let created = EventKind::TaskCreated {
            goal: goal.to_owned(),
            parent_task_id: agent.parent.map(|parent| self.agents[parent].task_id.to_string()),
            depth: agent.depth,
            agent: agent.table.clone(),
            model: agent.model.as_ref().map(|model| model.name.clone()).unwrap_or_default(),
            tool_names,
            grant: agent.rights.grant.clone(),
            token_budget: self.token_budget(id),
        };
        self.emit(id, created);
        self.record(id, Fact::Rights(Box::new(self.agents[id].rights.clone())));
        id
    }

    /// Notes what the configuration in force gives the agent.
    pub(super) fn configure(&mut self, id: usize) {
        let named = self.ancestry(id).find_map(|above| self.spec(above)?.model.as_deref());
        let model = self.config.models.get(named.unwrap_or(RunConfig::DEFAULT_MODEL)).cloned();
        (self.agents[id].model, self.agents[id].prompt.fixed) = (model, self.fixed_prompt_size(id));
    }

    pub(super) fn offered_tools(&self, id: usize) -> Vec<String> {
        let OldAgent { rights, depth, .. } = &self.agents[id];
        let mut names = rights.tools.clone();
        if rights.delegates && *depth < self.config.limits.max_depth {
            names.push(CALL_SUB_AGENT.into());
        }
        names.extend((!names.is_empty()).then(|| READ_ARTIFACT.into()));
        names
    }

    pub(super) fn spec(&self, id: usize) -> Option<&AgentSpec> {
        let named = self.agents[id].table.as_ref().and_then(|name| self.config.agents.get(name));
        named.or((id == ROOT).then_some(&self.config.root))
    }

    pub(super) fn token_budget(&self, id: usize) -> Option<u64> {
        let of_table = self.spec(id).and_then(|spec| spec.token_budget);
        of_table.into_iter().chain(self.agents[id].rights.token_budget).min()
    }

    /// The agent, then each one above it.
    pub(super) fn ancestry(&self, id: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(id), |id| self.agents[*id].parent)
    }

    pub(super) fn update_ancestry(&mut self, id: usize, mut update: impl FnMut(&mut OldAgent)) {
        for above in self.ancestry(id).collect::<Vec<_>>() {
            update(&mut self.agents[above]);
        }
    }

    pub(super) fn set_live(&mut self, id: usize, is_live: bool) {
        let change = if is_live { 1 } else { -1 };
        if let Some(parent) = self.agents[id].parent.map(|parent| &mut self.agents[parent]) {
            let before = parent.live_children;
            parent.live_children = before.saturating_add_signed(change);
            // An only child works in its parent's place.
            if before.min(parent.live_children) == 0 {
                return;
            }
        }
        self.working = self.working.saturating_add_signed(change);
    }

    pub(super) fn add_message(&mut self, id: usize, message: Message, size: TextSize) {
        let agent = &mut self.agents[id];
        agent.messages += 1;
        agent.spoke_last = matches!(message, Message::Assistant { .. });
        agent.prompt.messages += size;
        self.record(id, Fact::Message(message));
    }

    /// Adds a message of the user's role.
    pub(super) fn tell(&mut self, id: usize, text: &str) {
        self.add_message(id, Message::User(text.into()), TextSize::of(text));
    }

    /// Adds a message of the model's that has only text.
    pub(super) fn say(&mut self, id: usize, text: &str) {
        let message = Message::Assistant { text: text.into(), calls: Vec::new(), reasoning: None };
        self.add_message(id, message, TextSize::of(text));
    }

    /// The journal does not say which text each handle had. So every handle that a model has
    /// written down reads as a note, and its name is not given to another text after a resume.
    pub(super) fn reserve_handles(&mut self) {
        let replies = self.ahead.inputs.iter().filter_map(|(_, input)| match input {
            OldInput::ModelReplied { reply, .. } => Some(reply),
            _ => None,
        });
        let handles: BTreeSet<_> = replies.flat_map(handles_in).collect();
        for (owner, number) in handles {
            if owner < self.agents.len() {
                let name = format!("h{owner}_{number}").into();
                self.record(owner, Fact::Handle { name, text: wording::NO_HANDLE.into() });
            }
        }
    }
}

/// The owner and the number of each word such as `h0_1`.
fn handles_in(reply: &OldReply) -> impl Iterator<Item = (usize, u32)> {
    let texts = reply.calls.iter().map(|call| &call.arguments).chain([&reply.text]);
    texts.flat_map(|text| text.split('h').skip(1)).filter_map(|rest| {
        let name = rest.split(|c: char| !c.is_ascii_digit() && c != '_').next()?;
        let (owner, number) = name.split_once('_')?;
        Some((owner.parse().ok()?, number.parse().ok()?))
    })
}
