//! The calls of one reply: the order in which they started, and their answers.

use paddock_agent::{CALL_SUB_AGENT, CallAnswer, Fact, Message, READ_ARTIFACT, ToolCall};
use serde_json::{Map, Value};

use super::{
    Converter,
    calls::Maker,
    usage::TextSize,
    wording::{self, clip},
};
use crate::format1::records::{OldBody, OldCall, OldReply};

#[derive(Default)]
pub struct OldBatch {
    pub slots: Vec<BatchSlot>,
    /// The length of the conversation up to and with the calls.
    pub messages: usize,
    /// The first slot that has not been started.
    pub next: usize,
    pub running: usize,
    /// The running call can write, so it runs alone.
    is_exclusive: bool,
    /// The answers are not in the conversation yet.
    pub is_open: bool,
}

pub struct BatchSlot {
    pub call: ToolCall,
    /// What was wrong with the arguments.
    error: Option<String>,
    pub child: Option<usize>,
    pub answer: Option<SlotAnswer>,
}

pub struct SlotAnswer {
    pub recorded: CallAnswer,
    pub size: TextSize,
    /// Equal for answers that were the same.
    pub digest: u32,
    /// The journal does not show whether it was an error.
    pub is_unsure: bool,
}

impl SlotAnswer {
    pub fn text(text: &str, is_error: bool) -> Self {
        let (size, digest) = (TextSize::of(text), crc32fast::hash(text.as_bytes()));
        Self { recorded: CallAnswer::new(text, is_error), size, digest, is_unsure: false }
    }

    pub fn body(body: OldBody, is_error: bool) -> Self {
        let recorded = CallAnswer::new(&paddock_agent::Body::from(body), is_error);
        Self { recorded, size: TextSize::of_body(body), digest: body.digest, is_unsure: false }
    }

    /// A resume takes a provisional answer back, and makes the call again.
    pub fn provisional(mut self, is_provisional: bool) -> Self {
        self.recorded.is_provisional = is_provisional;
        self
    }
}

impl BatchSlot {
    pub fn is_provisional(&self) -> bool {
        self.answer.as_ref().is_some_and(|answer| answer.recorded.is_provisional)
    }
}

impl OldBatch {
    pub fn has_provisional(&self) -> bool {
        self.slots.iter().any(BatchSlot::is_provisional)
    }
}

impl Converter<'_> {
    pub(super) fn begin_batch(&mut self, id: usize, reply: &OldReply) {
        let slots: Vec<_> = reply.calls.iter().map(|call| self.slot_for(id, call)).collect();
        let calls = slots.iter().map(|slot| slot.call.clone()).collect();
        let (text, reasoning) = (reply.text.clone(), reply.reasoning.map(Into::into));
        self.add_message(
            id,
            Message::Assistant { text, calls, reasoning },
            TextSize::of_reply(reply),
        );
        for (slot, error) in slots.iter().map(|slot| slot.error.clone()).enumerate() {
            if let Some(error) = error {
                self.record(id, Fact::InvalidArguments { slot, error });
            }
        }
        let agent = &mut self.agents[id];
        agent.batch =
            OldBatch { slots, messages: agent.messages, is_open: true, ..Default::default() };
        self.to_advance.push_back(id);
    }

    fn slot_for(&mut self, id: usize, call: &OldCall) -> BatchSlot {
        let (taken, mut call_id) = (&mut self.agents[id].call_ids, call.id.clone());
        let mut numbers = taken.len()..;
        while call_id.is_empty() || !taken.insert(call_id.clone()) {
            call_id = format!("c{:08}", numbers.next().unwrap_or_default());
        }
        let written = Some(&*call.arguments).filter(|it| !it.trim().is_empty()).unwrap_or("{}");
        let error = serde_json::from_str::<Map<String, Value>>(written).err().map(|error| {
            let (error, written) = (clip(&error.to_string(), 200), clip(written, 200));
            format!("the arguments are not a valid JSON object ({error}): {written}")
        });
        let arguments = if error.is_some() { "{}" } else { written }.to_owned();
        let call = ToolCall { id: call_id, name: call.name.clone(), arguments };
        BatchSlot { call, error, child: None, answer: None }
    }

    /// Starts the calls that could start. When all have ended, the agent is ready to ask again.
    pub(super) fn advance(&mut self, id: usize) {
        if self.agents[id].is_asking || self.agents[id].result.is_some() {
            return;
        }
        while self.start_next_call(id) {}
        let batch = &self.agents[id].batch;
        if batch.running > 0 || self.gap.is_some() || self.missed_gap.is_some() {
            return;
        }
        // No model read the answers that the resume is about to take back.
        if batch.is_open && !(self.is_interrupting && batch.has_provisional()) {
            self.close_batch(id);
        }
        match self.halted {
            Some(reason) => self.end_unreported(id, reason, None),
            None => self.make_ready(id),
        }
    }

    fn start_next_call(&mut self, id: usize) -> bool {
        let batch = &self.agents[id].batch;
        let (at, Some(slot)) = (batch.next, batch.slots.get(batch.next)) else { return false };
        if slot.answer.is_some() {
            self.agents[id].batch.next += 1;
            return true;
        } else if let Some(reason) = self.stop_on_calls() {
            let answer = SlotAnswer::text(&format!("not run: {}", reason.explain()), true);
            self.set_answer(id, at, answer.provisional(true));
            return true;
        }
        let writes = self.can_write(id, &slot.call.name);
        if batch.running > 0 && (writes || batch.is_exclusive) {
            return false;
        } else if slot.call.name == CALL_SUB_AGENT && self.sub_agents_made.is_none() {
            // Its name follows from its number.
            self.decline(self.doubt);
            return false;
        }
        let batch = &mut self.agents[id].batch;
        (batch.next, batch.running, batch.is_exclusive) = (at + 1, batch.running + 1, writes);
        self.dispatch(id, at);
        true
    }

    fn dispatch(&mut self, id: usize, slot: usize) {
        let BatchSlot { call, error, .. } = &self.agents[id].batch.slots[slot];
        let (ToolCall { name, arguments, .. }, error) = (call.clone(), error.clone());
        let rights = &self.agents[id].rights;
        let (is_given, delegates) = (rights.tools.contains(&name), rights.delegates);
        let call =
            self.open_call(id, Maker::Model(slot), &name, &arguments, is_given && error.is_none());
        let started = match (error, name.as_str()) {
            (Some(error), _) => Err(error),
            (None, CALL_SUB_AGENT) if delegates => self.delegate(call, id, slot),
            (None, READ_ARTIFACT) => {
                let mut page = SlotAnswer::text(wording::NO_PAGE, false);
                (page.is_unsure, page.size) = (true, self.page_size(id, &arguments));
                return self.close_call(call, page, None, None);
            }
            _ if is_given => return self.submit(call, &arguments),
            _ => Err(wording::unknown_tool(&name, &self.offered_tools(id))),
        };
        if let Err(error) = started {
            self.has_refusal_in_doubt |= name == CALL_SUB_AGENT && self.doubt.is_some();
            self.fail_call(call, &error, false);
        }
    }

    pub(super) fn set_answer(&mut self, id: usize, slot: usize, answer: SlotAnswer) {
        self.record(id, Fact::Answered { slot, answer: answer.recorded.clone() });
        self.meter.longest_text = self.meter.longest_text.max(answer.size.most());
        self.agents[id].batch.slots[slot].answer = Some(answer);
    }

    /// Adds the answers to the conversation, whole: how they were cut is not on record.
    pub(super) fn close_batch(&mut self, id: usize) {
        let is_stopping = self.stop_on_calls().is_some();
        let agent = &mut self.agents[id];
        agent.batch.is_open = false;
        if !is_stopping {
            agent.counters.count_batch(&agent.batch);
        }
        let results = agent.batch.slots.iter().filter_map(|BatchSlot { call, answer, .. }| {
            let SlotAnswer { recorded: CallAnswer { content, is_error, .. }, size, .. } =
                answer.as_ref()?;
            let (call_id, name, content) = (call.id.clone(), call.name.clone(), content.clone());
            Some((Message::Tool { call_id, name, content, is_error: *is_error }, *size))
        });
        for (message, size) in results.collect::<Vec<_>>() {
            self.add_message(id, message, size);
        }
    }

    /// Makes the answers of the last batch final.
    pub(super) fn retire_batch(&mut self, id: usize) {
        let batch = std::mem::take(&mut self.agents[id].batch);
        if batch.has_provisional() || batch.slots.iter().any(|slot| slot.child.is_some()) {
            self.record(id, Fact::BatchRetired);
        }
    }
}
