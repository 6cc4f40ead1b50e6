//! The resumes and follow-ups that are in the journal.

use std::sync::Arc;

use paddock_agent::{Fact, RunConfig};
use paddock_protocol::{EventKind, StopReason};

use super::{Converter, ROOT, limits::Counters, lookahead::Next, rights, usage::TextSize, wording};

impl<'a> Converter<'a> {
    pub(super) fn resume(&mut self, config: &Arc<RunConfig>, message: Option<&'a str>) {
        if self.doubt.is_some() {
            self.decline(self.doubt);
            return self.resume_in_gap(config, message);
        }
        let goes_on = self.ahead.after(self.at - 1).next == Next::Resume;
        let is_finished = match self.agents[ROOT].stop_reason() {
            Some(StopReason::Unknown) => !goes_on,
            reason => reason == Some(StopReason::Finished),
        };
        if is_finished && message.is_none() && self.follow_ups.is_empty() {
            return;
        }
        // The user has seen how it ended and moves on, so that ending stands.
        let moves_on = message.is_some() && (self.has_ended() || self.halted.is_some());
        // The root may have ended in place of its last request, which then had no number.
        let is_unsure = self.requests.values().any(|it| it.agent == ROOT && it.is_doubtful)
            && self.agents[ROOT].batch.has_provisional();
        self.emit(ROOT, EventKind::RunResumed { is_takeover: false });
        if !self.has_ended() {
            self.is_interrupting = !moves_on;
            self.end_after_kill();
            self.is_interrupting = false;
        }
        (self.halted, self.is_closing) = (None, false);
        self.reconfigure(config);
        self.queue_follow_up(message);
        if moves_on {
            self.retire_batch(ROOT);
            self.agents[ROOT].wrap_up_at = None;
        }
        let is_unsure = is_unsure
            || self.resumable_agents().into_iter().any(|id| self.may_have_stayed_ended(id));
        self.reopen(ROOT);
        if is_unsure {
            self.open_gap();
            self.note_resume_in_gap();
        }
    }

    fn end_after_kill(&mut self) {
        self.halt(StopReason::Cancelled);
        let lost = self.calls.iter().filter(|(_, call)| call.is_running()).map(|(id, _)| *id);
        lost.collect::<Vec<_>>().into_iter().for_each(|id| self.guest_ended(id, None));
        self.settle();
    }

    /// The sub-agents that are live, or that a resume would go on with.
    pub(super) fn resumable_agents(&self) -> Vec<usize> {
        let (mut found, mut to_visit) = (Vec::new(), vec![ROOT]);
        while let Some(id) = to_visit.pop() {
            let children = self.agents[id].batch.slots.iter().filter_map(|slot| slot.child);
            to_visit.extend(
                children.filter(|it| {
                    self.agents[*it].stop_reason().is_none_or(StopReason::is_resumable)
                }),
            );
            found.extend((id != ROOT).then_some(id));
        }
        found
    }

    /// It may have finished, or compaction may have removed the call that started it.
    fn may_have_stayed_ended(&self, id: usize) -> bool {
        let agent = &self.agents[id];
        let was_compacted =
            |parent: usize| !self.agents[parent].batch.is_open && self.may_not_fit(parent);
        agent.stop_reason() == Some(StopReason::Unknown) || agent.parent.is_some_and(was_compacted)
    }

    /// The run went on with the new limits, and with the rights that both configurations gave.
    pub(super) fn reconfigure(&mut self, new: &Arc<RunConfig>) {
        if *new == self.config {
            return;
        }
        let mut merged = RunConfig { limits: new.limits.clone(), ..new.within(&self.config) };
        merged.root.token_budget = new.root.token_budget;
        if merged == *self.config {
            return;
        }
        self.config = Arc::new(merged);
        self.record(ROOT, Fact::Configured(self.config.clone()));
        for id in 0..self.agents.len() {
            let (earlier, later) = self.agents.split_at_mut(id);
            let agent = &mut later[0];
            match agent.parent.map(|parent| &earlier[parent].rights) {
                Some(above) => {
                    let table = agent.table.as_deref();
                    rights::narrow(&mut agent.rights, &self.config, above, table, &agent.trace_id);
                }
                None => agent.rights = rights::of_root(&self.config),
            }
            let rights = Box::new(agent.rights.clone());
            self.record(id, Fact::Rights(rights));
            self.configure(id);
        }
    }

    /// Takes back the agent's ending and its provisional answers, and returns `id`.
    pub(super) fn reopen(&mut self, id: usize) -> usize {
        if let Some(length) = self.agents[id].wrap_up_at.take() {
            self.truncate(id, length);
        }
        self.record(id, Fact::Reopened);
        let agent = &mut self.agents[id];
        let reason = agent.result.take().map(|result| result.stop_reason);
        let batch = &mut agent.batch;
        for slot in batch.slots.iter_mut().filter(|slot| slot.is_provisional()) {
            (slot.answer, batch.next, batch.is_open) = (None, 0, true);
        }
        let (has_calls, length) = (batch.is_open, batch.messages);
        if has_calls || reason != Some(StopReason::Cancelled) {
            agent.counters.reset();
        }
        if has_calls {
            self.truncate(id, length);
        } else if agent.spoke_last && (id != ROOT || self.follow_ups.is_empty()) {
            self.tell(id, wording::GO_ON);
        }
        self.set_live(id, true);
        self.mark_running(id);
        self.to_advance.push_back(id);
        id
    }

    /// What is left ends in calls that are about to be answered, or else not with the model's words.
    fn truncate(&mut self, id: usize, length: usize) {
        let agent = &mut self.agents[id];
        if length < agent.messages {
            (agent.messages, agent.spoke_last) = (length, false);
            self.record(id, Fact::Truncated(length));
        }
    }

    pub(super) fn queue_follow_up(&mut self, message: Option<&'a str>) {
        if let Some(message) = message {
            self.follow_ups.push(message);
            self.record(ROOT, Fact::Queued(message.to_owned()));
        }
    }

    pub(super) fn deliver_follow_ups(&mut self) {
        if self.follow_ups.is_empty() {
            return;
        }
        self.retire_batch(ROOT);
        if !self.agents[ROOT].spoke_last {
            self.say(ROOT, wording::INTERRUPTED);
        }
        let (text, root) =
            (std::mem::take(&mut self.follow_ups).join("\n\n"), &mut self.agents[ROOT]);
        (root.messages, root.spoke_last) = (root.messages + 1, false);
        (root.steps, root.counters, root.last_report) = (0, Counters::default(), None);
        root.prompt.follow_up = TextSize::of(&text);
        root.prompt.messages += root.prompt.follow_up;
        self.meter.longest_text = self.meter.longest_text.max(root.prompt.follow_up.most());
        self.record(ROOT, Fact::FollowUp(text.into()));
    }
}
