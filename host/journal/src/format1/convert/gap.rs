//! A stretch of the journal in which it is not known whose the requests and calls are.
//!
//! They go to the unattributed agent, so that they are shown and counted. The sub-agents that were
//! at work end for good, since a resume could repeat their calls, and the root is told what was
//! done. The gap ends where only the root can be asking.

use std::{fmt::Write, sync::Arc};

use paddock_agent::{CALL_SUB_AGENT, Fact, READ_ARTIFACT, RunConfig};
use paddock_protocol::{EventKind, StopReason, TokenUsage};

use super::{
    Converter, MOST_PASSES, ROOT, SendPoint,
    batch::SlotAnswer,
    limits::Counters,
    lookahead::Next,
    rights,
    usage::TextSize,
    wording::{self, clip},
};
use crate::format1::records::{OldInput, OldReply};

#[derive(Default)]
pub struct JournalGap {
    /// The most sub-agents that can be live, if that is known.
    sub_agents: Option<usize>,
    /// The sub-agents that had stopped before it, and that a resume in it may have gone on with.
    stopped: Vec<usize>,
    /// The requests that were numbered and have no answer, and the same for calls of tools.
    open_requests: u64,
    open_calls: usize,
    /// What the root has yet to be told.
    notes: String,
    /// The text of the last input, if that was a reply with no calls.
    last_answer: Option<String>,
    /// The likely size of a prompt at its start, and how many agents share what is added.
    pub prompt: TextSize,
    pub sharers: u64,
}

impl<'a> Converter<'a> {
    /// Gives up attributing: from the earlier point `since` in the next pass, or else from here.
    pub(super) fn decline(&mut self, since: Option<SendPoint>) {
        self.missed_gap =
            self.missed_gap.or(since.filter(|it| !self.findings.gap_starts.contains(it)));
        self.open_gap();
    }

    pub(super) fn open_gap(&mut self) {
        if self.gap.is_some() {
            return;
        } else if self.has_ended() {
            self.agents[ROOT].wrap_up_at = None;
            self.reopen(ROOT);
        }
        let (live, stopped): (Vec<_>, _) =
            self.resumable_agents().into_iter().partition(|id| self.agents[*id].result.is_none());
        // With no total to go by, an estimate had better be high.
        let root = (live.is_empty() || self.ahead.outcome.is_none()).then_some(&ROOT);
        let prompts = live.iter().chain(root).map(|id| self.agents[*id].prompt.whole());
        let mut gap = JournalGap {
            sub_agents: Some(live.len()),
            stopped,
            open_requests: self.requests.len() as u64,
            open_calls: self.calls.values().filter(|call| call.tool != CALL_SUB_AGENT).count(),
            prompt: prompts.max_by_key(|size| size.likely()).unwrap_or_default(),
            sharers: live.len().max(1) as u64,
            ..JournalGap::default()
        };
        for id in live.iter().chain([&ROOT]) {
            let batch = &self.agents[*id].batch;
            for slot in batch.slots[batch.next..].iter().filter(|slot| slot.answer.is_none()) {
                // One that goes on with a sub-agent may go on with those below it too.
                gap.sub_agents.take_if(|_| slot.child.is_some());
                gap.count_call(&slot.call.name, &self.config, &mut self.sub_agents_made);
            }
        }
        while let Some(&number) = self.requests.keys().next() {
            let Some(request) = self.close_request(number) else { break };
            self.emit_unanswered(request.agent, number, TokenUsage::default());
        }
        while let Some((id, call)) = self.calls.pop_last() {
            self.emit_call_end(call.agent, id, call.tool, Some(wording::NO_RESULT.into()), None, 0);
        }
        live.into_iter().rev().for_each(|id| self.end_as_unknown(id));
        (self.ready, self.to_advance) = Default::default();
        (self.doubt, self.unchecked, self.has_refusal_in_doubt) = (None, None, false);
        let root = &mut self.agents[ROOT];
        (root.live_children, root.reached, root.counters) = (0, None, Counters::default());
        (root.counters.is_incomplete, self.working, self.gap) = (true, 1, Some(gap));
    }

    /// Begins a gap in which the sub-agents that had `stopped` may go on too.
    pub(super) fn open_gap_after(&mut self, stopped: Vec<usize>) {
        self.open_gap();
        if let Some(gap) = &mut self.gap {
            gap.stopped.extend(stopped);
        }
    }

    pub(super) fn read_in_gap(&mut self, input: &'a OldInput) {
        if let Some(number) = input.request() {
            if self.halted.is_some() {
                // The request had been dropped, and is charged as such.
                return;
            } else if self.is_the_roots() {
                self.close_gap(number - 1);
                (self.requests_made, self.must_recount_calls) = (number - 1, true);
                self.send(ROOT);
                self.attribute(input);
                return;
            }
            self.count_requests(number);
        }
        self.calls_made = self.calls_made.max(input.call().unwrap_or(0));
        match input {
            OldInput::Resume { config, message } => self.resume_in_gap(config, message.as_deref()),
            OldInput::Cancel => self.halt(StopReason::Cancelled),
            _ => self.record_unattributed(input),
        }
        let Some(gap) = &mut self.gap else { return };
        let has_schemas = self.config.agents.values().any(|spec| spec.output_schema.is_some());
        let mut ends_an_agent = false;
        gap.last_answer.take_if(|_| !matches!(input, OldInput::TimerFired));
        match input {
            OldInput::ModelReplied { reply, .. } => {
                gap.note_reply(reply, &self.config, &mut self.sub_agents_made);
                ends_an_agent = gap.last_answer.is_some() && !has_schemas;
            }
            OldInput::ModelFailed { error, .. } => {
                gap.open_requests = gap.open_requests.saturating_sub(1);
                ends_an_agent = !error.is_overflow();
            }
            OldInput::NestedCall { .. } => gap.open_calls += 1,
            OldInput::ToolFinished { outcome, .. } => {
                gap.open_calls = gap.open_calls.saturating_sub(1);
                outcome.files.iter().for_each(|file| _ = write!(gap.notes, "\n- changed: {file}"));
                outcome.urls.iter().for_each(|url| _ = write!(gap.notes, "\n- requested: {url}"));
            }
            _ => {}
        }
        if ends_an_agent {
            gap.sub_agents = gap.sub_agents.and_then(|count| count.checked_sub(1));
        }
    }

    /// Whether the request that the present input is about can only be the root's.
    fn is_the_roots(&self) -> bool {
        let rest = self.ahead.after(self.at);
        let is_final_answer = rest.next == Next::Nothing
            && self.ahead.outcome.is_some_and(|it| it.stop_reason == StopReason::Finished);
        let starts = &self.findings.gap_starts;
        let may_end =
            starts.len() < MOST_PASSES || starts.last().is_some_and(|(at, _)| *at > self.at);
        let is_alone = may_end && self.gap.as_ref().is_some_and(|gap| gap.sub_agents == Some(0));
        (is_final_answer || is_alone) && self.ahead.inputs[self.at].1.request() > Some(0)
    }

    fn count_requests(&mut self, up_to: u64) {
        if let Some(gap) = &mut self.gap {
            gap.open_requests =
                gap.open_requests.saturating_add(up_to.saturating_sub(self.requests_made));
        }
        self.requests_made = self.requests_made.max(up_to);
    }

    pub(super) fn resume_in_gap(&mut self, config: &Arc<RunConfig>, message: Option<&'a str>) {
        let next_request = self.ahead.input_after(self.at).and_then(OldInput::request);
        // After a kill, some request or call would have been left open.
        let had_ended = self.gap.as_ref().is_some_and(|gap| {
            gap.last_answer.is_some() && gap.open_requests == 0 && gap.open_calls == 0
        }) && next_request == self.requests_made.checked_add(1);
        let moves_on = message.is_some() && (had_ended || self.halted.is_some());
        self.emit(ROOT, EventKind::RunResumed { is_takeover: false });
        (self.halted, self.is_closing) = (None, false);
        self.reconfigure(config);
        if !moves_on {
            self.note_resume_in_gap();
        } else if let Some(gap) = &mut self.gap {
            (gap.sub_agents, gap.stopped, gap.open_calls) = (Some(0), Vec::new(), 0);
        }
        if message.is_some() {
            self.queue_follow_up(message);
            self.tell_root();
            self.agents[ROOT].counters.is_incomplete = !moves_on;
        }
    }

    /// Any of the sub-agents that had stopped may be at work again.
    pub(super) fn note_resume_in_gap(&mut self) {
        let Some(gap) = &mut self.gap else { return };
        (gap.sub_agents, self.sub_agents_made) = (None, None);
        std::mem::take(&mut gap.stopped).into_iter().for_each(|id| self.end_as_unknown(id));
    }

    /// Gives the root's open calls their answers, with the gap's notes, and then its follow-ups.
    fn tell_root(&mut self) {
        let notes = self.gap.as_mut().map(|gap| std::mem::take(&mut gap.notes)).unwrap_or_default();
        let mut notes = (!notes.is_empty()).then(|| format!("{}{notes}", wording::GAP_NOTES));
        if self.agents[ROOT].batch.is_open {
            for slot in (0..self.agents[ROOT].batch.slots.len()).rev() {
                if self.agents[ROOT].batch.slots[slot].answer.is_none() {
                    let notes = notes.take().map(|notes| format!("\n{notes}")).unwrap_or_default();
                    self.set_answer(
                        ROOT,
                        slot,
                        SlotAnswer::text(&(wording::NO_RESULT.to_owned() + &notes), false),
                    );
                }
            }
            self.close_batch(ROOT);
        }
        self.retire_batch(ROOT);
        // A wrap-up or a halt from before the gap is over.
        self.agents[ROOT].wrap_up_at = None;
        self.record(ROOT, Fact::Reopened);
        if let Some(notes) = notes {
            if !self.agents[ROOT].spoke_last {
                self.say(ROOT, wording::INTERRUPTED);
            }
            self.tell(ROOT, &notes);
        }
        self.deliver_follow_ups();
    }

    /// `last_request` is the last that was numbered in the gap.
    fn close_gap(&mut self, last_request: u64) {
        self.count_requests(last_request);
        self.tell_root();
        // They were cut short by a cancel or a kill, and their providers billed their input.
        let most = self.config.limits.max_parallel_requests.into();
        let unanswered =
            self.gap.as_ref().map_or(0, |gap| gap.open_requests.min(most).min(self.at as u64));
        // The root's own request may be among those that were open when the gap began.
        let own = u64::from(last_request < self.requests_made);
        for _ in own..unanswered {
            let id = self.unattributed_agent();
            let usage = self.charge(id, TokenUsage::default(), TextSize::default());
            self.emit_unanswered(id, self.requests_made, usage);
        }
        self.gap = None;
        self.end_unattributed();
    }

    /// Ends a gap that lasts to the end of the journal.
    pub(super) fn finish_gap(&mut self) {
        let Some(gap) = &mut self.gap else { return self.end_unattributed() };
        let last_answer = gap.last_answer.take();
        self.close_gap(self.requests_made);
        if let Some(reason) = self.ahead.outcome.map(|it| it.stop_reason).or(self.halted) {
            let mut summary = wording::no_report(reason);
            if let Some(text) = last_answer {
                summary = format!("The run's last reply, which may be a sub-agent's:\n{text}");
            }
            self.end(ROOT, reason, summary, None);
        }
    }
}

impl JournalGap {
    fn note_reply(
        &mut self,
        reply: &OldReply,
        config: &RunConfig,
        sub_agents_made: &mut Option<u64>,
    ) {
        self.open_requests = self.open_requests.saturating_sub(1);
        if !reply.text.trim().is_empty() {
            _ = write!(self.notes, "\n- said: {}", reply.text.trim());
        }
        for call in reply.calls.iter().filter(|call| !reply.cut_off && call.name != READ_ARTIFACT) {
            _ = write!(
                self.notes,
                "\n- called: {} {}",
                clip(&call.name, 100),
                clip(&call.arguments, 200)
            );
            self.count_call(&call.name, config, sub_agents_made);
        }
        self.last_answer = (reply.calls.is_empty() && !reply.cut_off).then(|| reply.text.clone());
    }

    /// Counts a call that may start.
    fn count_call(&mut self, tool: &str, config: &RunConfig, sub_agents_made: &mut Option<u64>) {
        if tool == CALL_SUB_AGENT {
            (self.sub_agents, *sub_agents_made) = (self.sub_agents.map(|count| count + 1), None);
        }
        self.open_calls += usize::from(rights::tool(config, tool).is_some());
    }
}
