//! Stopping the whole tree at once.

use crate::{Action, AgentId, StopReason, agent::Phase, tree::Tree};

impl Tree {
    /// Each agent ends as soon as its calls have, so children end before their parents.
    pub fn halt(&mut self, reason: StopReason) {
        if self.has_ended() || self.halted.is_some() {
            return;
        }
        self.halted = Some(reason);
        while let Some(&id) = self.requests.keys().next() {
            self.close_request(id, |tree, request| tree.usage_if_aborted(request));
            self.actions.push(Action::AbortRequest(id));
        }
        self.queue.clear();
        self.ledger.dismiss_waiters();
        self.abort_calls();
        for (agent, id) in
            self.agents.iter_mut().zip(0..).filter(|(agent, _)| agent.phase != Phase::Ended)
        {
            agent.phase = Phase::Calling;
            self.to_advance.push_back(AgentId(id));
        }
    }

    pub fn abort_calls(&mut self) {
        for id in self.calls.keys().copied().collect::<Vec<_>>() {
            self.abort_call(id);
        }
    }
}
