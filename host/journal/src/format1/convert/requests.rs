//! Which agent sent each request.

use paddock_agent::Fact;
use paddock_protocol::{EventKind, RequestId, StopReason};

use super::{Converter, ROOT, limits::Amount, lookahead::Next, wording};
use crate::format1::records::OldInput;

#[derive(Clone, Copy)]
pub struct SentRequest {
    pub agent: usize,
    pub purpose: RequestKind,
    /// A limit may have kept it from being sent.
    pub is_doubtful: bool,
    /// The run's elapsed time at which it goes out, which lies ahead while it waits for a retry.
    pub sent_at_ms: u64,
    reserved: Amount,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RequestKind {
    Step,
    /// The last report of an agent that this limit has stopped.
    WrapUp(StopReason),
    /// Either of those.
    Unsure(StopReason),
}

impl Converter<'_> {
    pub(super) fn make_ready(&mut self, id: usize) {
        if id == ROOT {
            self.deliver_follow_ups();
        }
        (self.agents[id].reached, self.agents[id].is_asking) = (self.limit_reached(id), true);
        self.ready.push_back(id);
    }

    /// It is the agent's turn. It sends the next request, unless it ended without one.
    pub(super) fn serve(&mut self, id: usize) {
        let (point, risks) = ((self.at, self.requests_made.saturating_add(1)), self.risks(id));
        let stop = self.sure_stop(id);
        if let Some(reason) = stop.filter(|_| !self.can_wrap_up(id)) {
            return self.end_unreported(id, reason, None);
        } else if self.cannot_begin(id) {
            return self.end_unreported(id, risks.stop.unwrap_or(StopReason::TokenBudget), None);
        } else if self.findings.gap_starts.contains(&point) {
            return self.open_gap();
        } else if id == ROOT {
            if let Some(reason) = self.root_end_without_request(stop.or(risks.stop)) {
                return self.end_unreported(id, reason, None);
            }
        } else if risks.may_wait && self.working > 2 {
            // A third agent may have overtaken it. Of two, the one that waits is always next.
            return self.decline(self.doubt);
        } else if risks.may_wait || risks.stop.is_some() || self.is_after_gap {
            self.doubt.get_or_insert(point);
        }
        self.unchecked.get_or_insert(point);
        self.send(id);
    }

    /// Why the root ended here, if what follows shows that it did.
    fn root_end_without_request(&self, likely: Option<StopReason>) -> Option<StopReason> {
        let (rest, next) = (self.ahead.after(self.at), self.ahead.input_after(self.at));
        if self.doubt.is_some() || !matches!(next, None | Some(OldInput::Resume { .. })) {
            None
        } else if let (Next::Nothing, Some(outcome)) = (rest.next, self.ahead.outcome) {
            Some(outcome.stop_reason).filter(|reason| *reason != StopReason::Finished)
        } else {
            // The number is used after the resume, so it was not used here.
            likely.filter(|_| rest.first_request == self.requests_made.checked_add(1))
        }
    }

    /// An agent that has done nothing, or has reported and done nothing since, was not asked.
    fn can_wrap_up(&self, id: usize) -> bool {
        self.agents[id].messages > 2 && self.agents[id].last_report.is_none()
    }

    pub(super) fn send(&mut self, id: usize) {
        let risk = self.risks(id).stop;
        let purpose = match (self.sure_stop(id), risk) {
            (Some(reason), _) => RequestKind::WrapUp(reason),
            (None, Some(reason)) if self.can_wrap_up(id) => RequestKind::Unsure(reason),
            _ => RequestKind::Step,
        };
        if !self.agents[id].has_started {
            self.mark_running(id);
        }
        if let RequestKind::WrapUp(reason) = purpose {
            self.begin_wrap_up(id, reason);
        }
        self.requests_made = self.requests_made.saturating_add(1);
        self.emit_requested(id, self.requests_made);
        let (reserved, sent_at_ms) = (self.most_reservation(id), self.elapsed_ms);
        self.update_ancestry(id, |agent| {
            agent.most_reserved = agent.most_reserved + reserved;
            agent.requests_in_flight += 1;
        });
        self.agents[id].is_asking = true;
        let request =
            SentRequest { agent: id, purpose, is_doubtful: risk.is_some(), sent_at_ms, reserved };
        self.requests.insert(self.requests_made, request);
    }

    pub(super) fn emit_requested(&mut self, id: usize, request: u64) {
        let model = self.agents[id].model.as_ref().filter(|_| Some(id) != self.unattributed);
        let (model, provider) =
            model.map(|it| (it.name.clone(), it.provider.clone())).unwrap_or_default();
        let (request_id, estimated_input) = (RequestId(request), self.likely_input(id));
        let purpose = match self.agents[id].wrap_up_at {
            Some(_) => paddock_protocol::Purpose::WrapUp,
            None => paddock_protocol::Purpose::Step,
        };
        self.emit(
            id,
            EventKind::ModelRequested { request_id, model, provider, estimated_input, purpose },
        );
    }

    pub(super) fn mark_running(&mut self, id: usize) {
        self.agents[id].has_started = true;
        self.emit(id, EventKind::TaskStarted {});
    }

    /// With the reason `Unknown`, the next reply may as well have been an ordinary answer. It is
    /// recorded as a last report all the same, so that a resume asks for it again.
    pub(super) fn begin_wrap_up(&mut self, id: usize, reason: StopReason) {
        self.agents[id].wrap_up_at = Some(self.agents[id].messages);
        self.record(id, Fact::WrapUp);
        if reason != StopReason::Unknown {
            self.tell(id, &wording::wrap_up(reason));
        }
        if reason.is_budget() {
            self.emit(id, EventKind::BudgetExhausted { limit: reason });
        }
    }

    pub(super) fn close_request(&mut self, number: u64) -> Option<SentRequest> {
        let request = self.requests.remove(&number)?;
        let Amount { tokens, dollars } = request.reserved;
        self.update_ancestry(request.agent, |agent| {
            agent.most_reserved =
                agent.most_reserved + Amount { tokens: -tokens, dollars: -dollars };
            agent.requests_in_flight -= 1;
        });
        self.agents[request.agent].is_asking = false;
        Some(request)
    }

    /// Checks an input for request `number` against the order so far. `None` if it does not fit.
    ///
    /// The root asks only when every sub-agent has ended. Had one of them ended with no request,
    /// its parent's replies would have been taken for its own, and none would be left for the root.
    /// So an input for the root's request settles every doubt.
    pub(super) fn confirm(&mut self, number: u64) -> Option<SentRequest> {
        let request = *self.requests.get(&number)?;
        if request.agent == ROOT {
            (!self.has_refusal_in_doubt).then_some(())?;
            (self.doubt, self.unchecked, self.is_after_gap) = (None, None, self.must_recount_calls);
        }
        Some(request)
    }
}
