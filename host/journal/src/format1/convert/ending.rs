//! The end of an agent, and of the whole tree at once.

use std::time::Duration;

use paddock_agent::Fact;
use paddock_protocol::{
    AgentResult, Artifacts, CallId, EventKind, StopReason, TaskState, TokenUsage,
};
use serde_json::json;

use super::{
    Converter, ROOT,
    batch::SlotAnswer,
    lookahead::Next,
    usage::TextSize,
    wording::{self, first_few},
};

impl Converter<'_> {
    pub(super) fn end_unreported(&mut self, id: usize, reason: StopReason, detail: Option<&str>) {
        if reason.is_budget() && self.agents[id].wrap_up_at.is_none() && !self.is_interrupting {
            self.emit(id, EventKind::BudgetExhausted { limit: reason });
        }
        let report = self.agents[id].last_report.clone();
        self.end(id, reason, report.unwrap_or_else(|| wording::no_report(reason)), detail);
    }

    pub(super) fn end(
        &mut self,
        id: usize,
        reason: StopReason,
        summary: String,
        detail: Option<&str>,
    ) {
        let rest = self.ahead.after(self.at);
        let is_last = rest.first_request.is_none() && rest.next == Next::Nothing;
        if id == ROOT && is_last && !self.is_interrupting {
            self.charge_remainder(self.unattributed.unwrap_or(ROOT));
        }
        let result = self.set_result(id, reason, summary, detail);
        self.set_live(id, false);
        if let Some((parent, call)) = self.agents[id].parent.zip(self.agents[id].awaited_by.take())
        {
            self.report_to_parent(id, parent, call, result);
        }
    }

    /// Records that the agent has ended, and tells no other.
    pub(super) fn set_result(
        &mut self,
        id: usize,
        reason: StopReason,
        summary: String,
        detail: Option<&str>,
    ) -> AgentResult {
        let agent = &mut self.agents[id];
        let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
        let (files, urls) =
            (agent.files.iter().cloned().collect(), agent.urls.iter().cloned().collect());
        let result = AgentResult {
            status: reason.status(),
            stop_reason: reason,
            summary,
            artifacts: Artifacts { files, urls, ..Artifacts::default() },
            denials: agent.denials.clone(),
            token_usage: agent.usage,
            error: (reason != StopReason::Finished).then(|| reason.explain().to_owned() + &detail),
        };
        (agent.result, agent.is_asking) = (Some(result.clone()), false);
        let event = match result.status {
            _ if self.is_interrupting => return result,
            TaskState::Succeeded => EventKind::TaskCompleted,
            TaskState::Cancelled => EventKind::TaskCancelled,
            _ => EventKind::TaskFailed,
        };
        self.emit(id, event(Box::new(result.clone())));
        result
    }

    fn report_to_parent(&mut self, id: usize, parent: usize, call: u64, result: AgentResult) {
        let AgentResult { status, stop_reason, summary, artifacts, denials, token_usage, error } =
            result;
        let TokenUsage { input, output, total, .. } = token_usage;
        let (files, urls) = (first_few(artifacts.files.iter()), first_few(artifacts.urls.iter()));
        let mut report = json!({
            "status": status,
            "stop_reason": stop_reason,
            "summary": summary,
            "artifacts": {"files": files, "urls": urls, "handles": []},
            "denials": first_few(denials.iter()),
            "token_usage": {"input": input, "output": output, "total": total},
        });
        if let Some(error) = &error {
            report["error"] = wording::clip(error, 400).into();
        }
        let (child, withheld) =
            (self.agents[id].trace_id.clone(), &self.agents[id].rights.withheld);
        if !withheld.is_empty() {
            let lines = withheld.iter().map(|it| format!("{}: {}", it.tool, it.reason));
            report["withheld"] = first_few(lines).into();
        }
        if !self.is_interrupting {
            let call_id = CallId(call);
            self.emit(parent, EventKind::SubAgentSummaryReady { call_id, child, stop_reason });
        }
        let is_unsure = stop_reason == StopReason::Unknown;
        let mut answer = SlotAnswer::text(&report.to_string(), error.is_some() && !is_unsure);
        // The figures differ between passes, and nothing that decides an attribution may.
        answer.size = TextSize::of(&summary);
        answer.size.bytes +=
            200 + (files.concat().len() + urls.concat().len() + 150 * denials.len()) as u64;
        (answer.digest, answer.is_unsure) = (crc32fast::hash(summary.as_bytes()), is_unsure);
        answer.recorded.repeat_key = Some(summary.into());
        self.close_call(call, answer.provisional(stop_reason.is_resumable()), error, None);
    }

    /// Each agent ended as soon as its calls had.
    pub(super) fn halt(&mut self, reason: StopReason) {
        if self.has_ended() || self.halted.is_some() {
            return;
        } else if self.doubt.is_some() {
            // No answer for the root will settle it.
            self.decline(self.doubt);
        }
        self.halted = Some(reason);
        if self.gap.is_some() {
            return;
        } else if !self.is_interrupting {
            self.record(ROOT, Fact::Halted(reason));
        }
        for number in self.requests.keys().copied().collect::<Vec<_>>() {
            let Some(request) = self.close_request(number) else { continue };
            let usage = match self.elapsed_ms < request.sent_at_ms {
                true => TokenUsage::default(),
                false => self.charge(request.agent, TokenUsage::default(), TextSize::default()),
            };
            self.emit_unanswered(request.agent, number, usage);
            self.aborted_requests.insert(number);
        }
        self.ready.clear();
        self.abort_calls();
        for (id, agent) in self.agents.iter_mut().enumerate().filter(|(_, it)| it.result.is_none())
        {
            agent.is_asking = false;
            self.to_advance.push_back(id);
        }
    }

    fn abort_calls(&mut self) {
        self.calls
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|id| self.abort_call(id));
    }

    /// Calls were stopped in the last fifth of `max_duration`, or its last minute.
    pub(super) fn watch_deadline(&mut self) {
        let limit = self.config.limits.max_duration;
        let Some(end) = limit.filter(|_| !self.has_ended() && self.halted.is_none()) else {
            return;
        };
        let elapsed = Duration::from_millis(self.elapsed_ms);
        if elapsed >= end {
            self.halt(StopReason::MaxDuration);
        } else if !self.is_closing && elapsed >= end - (end / 5).min(Duration::from_secs(60)) {
            self.is_closing = true;
            self.abort_calls();
        }
    }

    pub(super) fn stop_on_calls(&self) -> Option<StopReason> {
        self.halted.or(self.is_closing.then_some(StopReason::MaxDuration))
    }
}
