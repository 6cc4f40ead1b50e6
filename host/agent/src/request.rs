//! Deciding whether, when and with how much room an agent asks its model.

use crate::{
    Action, AgentId, EventKind, ModelRequest, RequestId, StopReason, TaskState, TokenUsage,
    agent::Phase,
    compaction::{Goal, compact},
    ledger::{Offer, PotId, Size},
    tree::Tree,
};

const MOST_SAME_TURNS: u32 = 6;
const MOST_CUT_OFFS: u32 = 3;
const MOST_OVERFLOWS: u32 = 5;

/// A request in flight.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Request {
    pub agent: AgentId,
    pub size: Size,
    /// For a wrap-up, why the agent is stopping.
    pub stop: Option<StopReason>,
    /// The run's elapsed time at which it goes out, which lies ahead while it waits for a retry.
    pub sent_at_ms: u64,
}

impl Tree {
    /// Lines up the next request of an agent that has no open call.
    pub fn enqueue(&mut self, id: AgentId) {
        if id == AgentId::ROOT {
            self.deliver_follow_ups();
        }
        let stop = self
            .limit_reached(id)
            .or_else(|| (!self.fit_context(id)).then_some(StopReason::ContextBudget));
        self.agents[id].phase = Phase::Queued(stop);
        self.queue.push_back(id);
    }

    fn limit_reached(&self, id: AgentId) -> Option<StopReason> {
        let (agent, limits) = (&self.agents[id], &self.config.limits);
        let reached = [
            (
                StopReason::MaxConsecutiveFailures,
                agent.strikes.failed_turns >= limits.max_consecutive_failures,
            ),
            (StopReason::RepeatedCalls, agent.strikes.same_turns >= MOST_SAME_TURNS),
            (StopReason::MaxOutputTokens, agent.strikes.cut_offs >= MOST_CUT_OFFS),
            (StopReason::ContextBudget, agent.strikes.overflows >= MOST_OVERFLOWS),
            (StopReason::MaxSteps, agent.steps >= limits.max_steps),
        ];
        reached.into_iter().find_map(|(reason, is_reached)| is_reached.then_some(reason))
    }

    /// Compacts the conversation if it is over budget, and says whether it can be sent.
    fn fit_context(&mut self, id: AgentId) -> bool {
        let estimator = self.estimator(id);
        let (agent, limits) = (&mut self.agents[id], &self.config.limits);
        let (before, weight) = (agent.conversation.tokens(&estimator), agent.conversation.weight());
        let (mut budget, most) = (agent.window.budget(limits), agent.window.most_input(limits));
        let overflowed = agent.strikes.overflows > 0;
        if overflowed {
            budget = budget.min(before / 10 * 7);
        }
        if before <= budget {
            return true;
        }
        // By the model's general rate or by this conversation's own, whichever is stricter.
        let weight_for =
            |tokens: u64| estimator.weight_for(tokens).min(tokens.saturating_mul(weight) / before);
        let pinned = agent.conversation.pinned_weight();
        let all_room = weight_for(most).saturating_sub(pinned);
        // A long goal or many tools must not leave a small window without room for any result.
        let least_room = if overflowed { 0 } else { all_room / 2 };
        let room = weight_for(budget).saturating_sub(pinned).max(least_room);
        let goal =
            Goal { target: pinned + room / 2, budget: pinned + room, most: pinned + all_room };
        if weight > goal.budget && !compact(&mut agent.conversation, &mut agent.handles, &goal) {
            self.retire_turn(id);
        }
        let conversation = &self.agents[id].conversation;
        let (after, is_lighter) = (conversation.tokens(&estimator), conversation.weight() < weight);
        self.emit(id, EventKind::ContextOverBudget { tokens: before, budget });
        if is_lighter {
            self.emit(id, EventKind::ContextCompacted { before, after });
        }
        after <= most
    }

    /// Serves one waiting agent if a slot is free, first those that waited for a budget.
    pub fn serve_next(&mut self) -> bool {
        if self.requests.len() >= self.config.limits.max_parallel_requests.max(1) as usize {
            return false;
        }
        let waiter = self.ledger.next_waiter().map(|(id, pot)| (id, Some(pot)));
        let Some((id, waited_for)) = waiter.or_else(|| Some((self.queue.pop_front()?, None)))
        else {
            return false;
        };
        if let Err(pot) = self.ask(id) {
            self.ledger.wait(id, pot, waited_for == Some(pot));
        }
        true
    }

    /// Sends the agent's request or ends the agent, unless it must wait for a pot.
    fn ask(&mut self, id: AgentId) -> Result<(), PotId> {
        let agent = &self.agents[id];
        let Phase::Queued(stop) = agent.phase else { return Ok(()) };
        if let Some(reason) = stop.or(self.stop_on_calls()) {
            return self.wrap_up(id, reason);
        }
        let estimator = self.estimator(id);
        let mut wanted = agent.window.request(agent.conversation.tokens(&estimator));
        wanted.input = wanted.input.saturating_add(estimator.surcharge);
        match self.ledger.offer(&agent.account, wanted) {
            Offer::Go(size) => {
                self.send(id, size, None);
                Ok(())
            }
            Offer::Wait(pot) => Err(pot),
            Offer::Spent(limit) => self.wrap_up(id, limit),
        }
    }

    pub fn send(&mut self, id: AgentId, size: Size, stop: Option<StopReason>) {
        if self.agents[id].task.state == TaskState::Pending {
            self.mark_running(id);
        }
        self.requests_made += 1;
        let request_id = RequestId(self.requests_made);
        let sent_at_ms = self.clock.elapsed_ms;
        self.requests.insert(request_id, Request { agent: id, size, stop, sent_at_ms });
        let model = self.model_name(id);
        let info = self.config.models.get(&self.agents[id].model);
        let provider = info.map(|info| info.provider.clone()).unwrap_or_default();
        self.emit(
            id,
            EventKind::ModelRequested { request_id, model, provider, estimated_input: size.input },
        );
        let agent = &mut self.agents[id];
        agent.phase = Phase::Asking;
        self.ledger.reserve(&agent.account, size);
        self.actions.push(Action::AskModel(ModelRequest {
            id: request_id,
            agent: id,
            model: agent.model.clone(),
            max_output_tokens: size.output,
            tools_allowed: stop.is_none(),
        }));
    }

    pub fn mark_running(&mut self, id: AgentId) {
        self.agents[id].task.state = TaskState::Running;
        self.emit(id, EventKind::TaskStarted {});
    }

    /// Takes a request out of flight, and charges what it `used` to its agent and all above.
    pub fn close_request(
        &mut self,
        id: RequestId,
        used: impl FnOnce(&mut Self, &Request) -> TokenUsage,
    ) -> Option<(Request, TokenUsage)> {
        let request = self.requests.remove(&id)?;
        let used = used(self, &request);
        let agent = &mut self.agents[request.agent];
        self.ledger.settle(&agent.account, request.size, &used);
        agent.conversation.set_brief(None);
        agent.phase = Phase::Calling;
        agent.own_usage += used;
        let mut next = Some(request.agent);
        while let Some(agent) = next.map(|id| &mut self.agents[id]) {
            agent.usage += used;
            agent.last_report.take_if(|_| used.total > 0);
            next = agent.parent;
        }
        Some((request, used))
    }
}
