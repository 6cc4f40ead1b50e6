//! What each reply, retry and failure meant for its agent.

use std::time::Duration;

use paddock_agent::{CALL_SUB_AGENT, Message, check_answer};
use paddock_protocol::{EventKind, RequestId, StopReason, TokenUsage};

use super::{
    Converter, ROOT,
    lookahead::Next,
    requests::{RequestKind, SentRequest},
    usage::TextSize,
    wording,
};
use crate::format1::records::{OldFailure, OldInput, OldReply};

impl Converter<'_> {
    pub(super) fn model_replied(&mut self, number: u64, reply: &OldReply) -> Option<()> {
        let request = self.confirm(number)?;
        self.close_request(number);
        let (id, is_answer) = (request.agent, reply.calls.is_empty() && !reply.cut_off);
        let checked =
            self.spec(id).and_then(|spec| spec.output_schema.as_ref()).filter(|_| is_answer);
        let checked = checked.map_or(Ok(&*reply.text), |schema| check_answer(schema, &reply.text));
        let is_empty = is_answer && reply.text.trim().is_empty();
        let may_repair = self.agents[id].counters.schema_failures < 2;
        let ending = match &checked {
            _ if is_empty => Some(StopReason::EmptyAnswer),
            Ok(_) => is_answer.then_some(StopReason::Finished),
            Err(_) => (!may_repair).then_some(StopReason::OutputSchema),
        };
        let stop = self.wrap_up_reason(request, ending);
        self.agents[id].steps += u32::from(stop.is_none());
        self.emit_step(id, number, reply);
        if let Some(reason) = stop {
            let report = reply.text.trim();
            if !report.is_empty() {
                self.say(id, report);
                self.agents[id].last_report = Some(report.to_owned());
            }
            self.end_unreported(id, reason, None);
            return Some(());
        }

        let stopped = self.sub_agents_left_in_doubt(request, reply);
        self.retire_batch(id);
        let counters = &mut self.agents[id].counters;
        counters.overflows = 0;
        counters.cut_offs = if reply.cut_off { counters.cut_offs + 1 } else { 0 };
        if reply.cut_off {
            let said = reply.text.trim();
            self.say(id, if said.is_empty() { wording::INTERRUPTED } else { said });
            self.tell(id, wording::CUT_OFF);
            self.to_advance.push_back(id);
        } else if is_empty {
            self.end_unreported(id, StopReason::EmptyAnswer, None);
        } else if is_answer {
            self.answered(id, reply, checked, may_repair);
        } else {
            self.begin_batch(id, reply);
        }
        if let Some(stopped) = stopped {
            self.open_gap_after(stopped);
        }
        Some(())
    }

    /// A reply to the root that is cut off or has calls, just before a resume, may have been its
    /// last report. Then its calls never ran, and the resume went on with these sub-agents.
    fn sub_agents_left_in_doubt(
        &self,
        request: SentRequest,
        reply: &OldReply,
    ) -> Option<Vec<usize>> {
        let is_unsure = request.agent == ROOT
            && matches!(request.purpose, RequestKind::Unsure(_))
            && matches!(self.ahead.input_after(self.at), Some(OldInput::Resume { .. }));
        let delegates = reply.calls.iter().any(|call| call.name == CALL_SUB_AGENT);
        is_unsure.then(|| self.resumable_agents()).filter(|it| delegates || !it.is_empty())
    }

    fn answered(
        &mut self,
        id: usize,
        reply: &OldReply,
        checked: Result<&str, String>,
        may_repair: bool,
    ) {
        let (text, reasoning) = (reply.text.clone(), reply.reasoning.map(Into::into));
        let message = Message::Assistant { text, calls: Vec::new(), reasoning };
        self.add_message(id, message, TextSize::of_reply(reply));
        match checked {
            Ok(answer) => self.end(id, StopReason::Finished, answer.to_owned(), None),
            Err(faults) if may_repair => {
                self.agents[id].counters.schema_failures += 1;
                self.tell(id, &wording::repair(&faults));
                self.to_advance.push_back(id);
            }
            Err(faults) => {
                self.end(id, StopReason::OutputSchema, reply.text.clone(), Some(&faults))
            }
        }
    }

    /// Why the agent was stopping, if the request asked for its last report. Had it been a step,
    /// its outcome would have given the agent this `ending`.
    fn wrap_up_reason(
        &mut self,
        request: SentRequest,
        ending: Option<StopReason>,
    ) -> Option<StopReason> {
        let risk = match request.purpose {
            RequestKind::Step => return None,
            RequestKind::WrapUp(reason) => return Some(reason),
            RequestKind::Unsure(risk) => risk,
        };
        let next = (request.agent == ROOT).then(|| self.ahead.after(self.at).next);
        let reason = match (next, self.ahead.outcome.map(|outcome| outcome.stop_reason)) {
            (Some(Next::Nothing), Some(known)) => {
                let is_a_limit = !matches!(known, StopReason::Cancelled | StopReason::MaxDuration);
                (is_a_limit && Some(known) != ending && (ending.is_some() || self.is_last_input()))
                    .then_some(known)
            }
            (Some(Next::Resume), _) if ending == Some(StopReason::Finished) => Some(risk),
            // If the agent went on, what follows checks that.
            _ => ending.map(|_| StopReason::Unknown),
        }?;
        self.begin_wrap_up(request.agent, reason);
        Some(reason)
    }

    fn is_last_input(&self) -> bool {
        self.ahead.input_after(self.at).is_none()
    }

    pub(super) fn emit_step(&mut self, id: usize, number: u64, reply: &OldReply) {
        let usage = self.charge(id, reply.usage.unwrap_or_default(), TextSize::of_reply(reply));
        let step = EventKind::LoopStep {
            request_id: RequestId(number),
            step: self.agents[id].steps,
            text: reply.text.clone(),
            usage,
            agent_usage: self.agents[id].own_usage,
            tree_usage: self.agents[ROOT].usage,
        };
        self.emit(id, step);
    }

    pub(super) fn model_retrying(
        &mut self,
        number: u64,
        delay: Duration,
        reason: &str,
        billed: Option<TokenUsage>,
    ) -> Option<()> {
        let id = self.confirm(number)?.agent;
        self.charge_billed(id, number, billed);
        let (request_id, reason) = (RequestId(number), reason.to_owned());
        let delay_ms = delay.as_millis().try_into().unwrap_or(u64::MAX);
        self.emit(id, EventKind::ModelRetrying { request_id, delay_ms, reason });
        let sent_at_ms = self.elapsed_ms.saturating_add(delay_ms);
        self.requests.entry(number).and_modify(|request| request.sent_at_ms = sent_at_ms);
        let risks = self.risks(id);
        if billed.is_some() && id != ROOT && (risks.may_wait || risks.stop.is_some()) {
            // If a budget had no room for another attempt, the agent got a new place in the order.
            self.decline(self.doubt);
        }
        Some(())
    }

    pub(super) fn model_failed(&mut self, number: u64, error: &OldFailure) -> Option<()> {
        let request = self.confirm(number)?;
        self.close_request(number);
        let (id, ending) =
            (request.agent, (!error.is_overflow()).then_some(StopReason::ProviderError));
        self.emit_failed(id, number, error);
        match (self.wrap_up_reason(request, ending), ending) {
            (Some(reason), _) => self.end_unreported(id, reason, None),
            (None, Some(reason)) => self.end_unreported(id, reason, Some(&error.message)),
            (None, None) => {
                let (refused, agent) = (self.likely_input(id), &mut self.agents[id]);
                agent.least_window =
                    Some(agent.least_window.unwrap_or(refused / 2).min(refused) / 2);
                agent.counters.overflows += 1;
                self.to_advance.push_back(id);
            }
        }
        Some(())
    }

    pub(super) fn emit_failed(&mut self, id: usize, number: u64, error: &OldFailure) {
        self.charge_billed(id, number, error.billed);
        let (request_id, error) = (RequestId(number), error.message.clone());
        self.emit(id, EventKind::ModelFailed { request_id, error });
    }

    pub(super) fn charge_billed(&mut self, id: usize, number: u64, billed: Option<TokenUsage>) {
        if let Some(billed) = billed {
            let usage = self.charge(id, billed, TextSize::of(""));
            self.emit_unanswered(id, number, usage);
        }
    }
}
