//! Stopping the whole tree at once.

use crate::{Action, AgentId, Fact, StopReason, agent::Phase, tree::Tree};

impl Tree {
    /// Each agent ends as soon as its calls have, so children end before their parents.
    pub fn halt(&mut self, reason: StopReason) {
        if self.is_serving() {
            return self.abort_calls();
        } else if self.has_ended() || self.halted.is_some() {
            return;
        }
        self.halted = Some(reason);
        self.record(AgentId::ROOT, Fact::Halted(reason));
        self.abort_requests();
        self.abort_calls();
        for (agent, id) in self.agents.iter_mut().zip(0..) {
            if agent.phase != Phase::Ended {
                agent.phase = Phase::Calling;
                self.to_advance.push_back(AgentId(id));
            }
        }
    }

    /// Halts a tree whose driver has died. If it was already stopping, that reason stands.
    pub fn halt_lost_work(&mut self, reason: StopReason) {
        self.is_restored = false;
        let reason = self.halted.take().unwrap_or(reason);
        self.halt(reason);
        self.close_lost_calls();
        self.settle();
        self.drop_orders_for_lost_driver();
    }

    /// The new driver has none of the requests, calls and questions that these would stop.
    pub fn drop_orders_for_lost_driver(&mut self) {
        self.actions.retain(|action| {
            matches!(action, Action::Emit(_) | Action::Record(..) | Action::Finish(_))
        });
    }

    /// Drops every request, whether it is in flight or waits to be sent.
    pub fn abort_requests(&mut self) {
        while let Some(&id) = self.requests.keys().next() {
            self.close_unanswered(id, |tree, request| tree.usage_if_aborted(request));
            self.actions.push(Action::AbortRequest(id));
        }
        self.queue.clear();
        self.ledger.dismiss_waiters();
    }

    pub fn abort_calls(&mut self) {
        for id in self.calls.keys().copied().collect::<Vec<_>>() {
            self.abort_call(id);
        }
    }
}
