//! The calls of one reply: their order, and the one result that each gets.

use serde_json::{Map, Value};

use crate::{
    AgentId, Message, ModelReply, Text, ToolCall, agent::Phase, prompts, text::clip, tree::Tree,
};

const SAME_TURNS_BEFORE_NOTICE: u32 = 3;

#[derive(Debug, Default)]
pub(crate) struct Turn {
    pub slots: Vec<Slot>,
    /// The first slot that has not been started.
    next: usize,
    running: usize,
    /// The running call can write, so it runs alone.
    is_exclusive: bool,
    /// The results are not in the conversation yet.
    is_open: bool,
}

#[derive(Debug)]
pub(crate) struct Slot {
    pub call: ToolCall,
    /// What was wrong with the arguments, which `call` no longer holds.
    pub fault: Option<String>,
    /// The sub-agent that it started.
    pub child: Option<AgentId>,
    answer: Option<Answer>,
}

/// A call's result.
#[derive(Debug, Clone)]
pub(crate) struct Answer {
    pub content: Text,
    pub is_error: bool,
    /// A resume may take the call further, as long as no model has answered this.
    pub is_provisional: bool,
    /// What to compare with earlier turns, where `content` holds figures that always differ.
    pub essence: Option<Text>,
}

impl Answer {
    pub fn new(content: impl Into<Text>, is_error: bool) -> Self {
        Self { content: content.into(), is_error, is_provisional: false, essence: None }
    }
}

impl Slot {
    /// Leaves arguments in `call` only if they are a JSON object.
    fn new(mut call: ToolCall) -> Self {
        if call.arguments.trim().is_empty() {
            call.arguments = "{}".to_owned();
        }
        let fault =
            serde_json::from_str::<Map<String, Value>>(&call.arguments).err().map(|error| {
                let written = std::mem::replace(&mut call.arguments, "{}".to_owned());
                let (error, written) = (clip(&error.to_string(), 200), clip(&written, 200));
                format!("the arguments are not a valid JSON object ({error}): {written}")
            });
        Self { call, fault, child: None, answer: None }
    }

    fn is_provisional(&self) -> bool {
        self.answer.as_ref().is_some_and(|answer| answer.is_provisional)
    }
}

impl Turn {
    pub fn answer(&mut self, slot: usize, answer: Answer) {
        self.slots[slot].answer = Some(answer);
        self.running -= 1;
    }

    /// Takes back the provisional results, and says whether there were any.
    pub fn reopen(&mut self) -> bool {
        for slot in self.slots.iter_mut().filter(|slot| slot.is_provisional()) {
            (slot.answer, self.next, self.is_open) = (None, 0, true);
        }
        self.is_open
    }

    /// Equal for turns that made the same calls and got the same results.
    fn digest(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        for Slot { call, answer, .. } in &self.slots {
            hasher.update(call.name.as_bytes());
            hasher.update(call.arguments.as_bytes());
            if let Some(answer) = answer {
                answer.essence.as_ref().unwrap_or(&answer.content).hash_into(&mut hasher);
            }
        }
        hasher.finalize()
    }
}

impl Tree {
    pub fn begin_turn(&mut self, id: AgentId, reply: ModelReply) {
        let agent = &mut self.agents[id];
        let slots = reply.calls.into_iter().map(|call| {
            Slot::new(ToolCall { id: agent.conversation.unique_call_id(call.id), ..call })
        });
        agent.turn = Turn { slots: slots.collect(), is_open: true, ..Turn::default() };
        let calls = agent.turn.slots.iter().map(|slot| slot.call.clone()).collect();
        agent.conversation.push(Message::Assistant {
            text: reply.text,
            calls,
            reasoning: reply.reasoning,
        });
        self.to_advance.push_back(id);
    }

    /// Starts the calls that may start. When all have ended, the agent asks its model again.
    pub fn advance(&mut self, id: AgentId) {
        if self.agents[id].phase != Phase::Calling {
            return;
        }
        while self.start_next_call(id) {}
        let turn = &self.agents[id].turn;
        if turn.running > 0 {
            return;
        } else if turn.is_open {
            self.close_turn(id);
        }
        match self.halted {
            Some(reason) => self.end_unreported(id, reason, None),
            None => self.enqueue(id),
        }
    }

    /// A call that can write waits for those before it, and those after it wait for it.
    fn start_next_call(&mut self, id: AgentId) -> bool {
        let (toolbox, stop) = (self.toolbox(id), self.stop_on_calls());
        let turn = &mut self.agents[id].turn;
        let at = turn.next;
        let Some(slot) = turn.slots.get_mut(at) else { return false };
        if let (None, Some(reason)) = (&slot.answer, stop) {
            let answer = Answer::new(format!("not run: {}", reason.explain()), true);
            slot.answer = Some(Answer { is_provisional: true, ..answer });
        }
        if slot.answer.is_some() {
            turn.next += 1;
            return true;
        }
        let writes = toolbox.writes(&slot.call.name);
        if turn.running > 0 && (writes || turn.is_exclusive) {
            return false;
        }
        (turn.next, turn.running, turn.is_exclusive) = (at + 1, turn.running + 1, writes);
        self.dispatch(id, at);
        true
    }

    /// The weight beyond which a result becomes a preview and a handle.
    pub fn result_room(&self, id: AgentId) -> u64 {
        let (agent, limits) = (&self.agents[id], &self.config.limits);
        let affordable = (self.ledger.tightest(&agent.account) / 10).clamp(1000, 25_000);
        let default = affordable.min(agent.window.budget(limits) / 3);
        self.estimator(id).unscaled(limits.max_result_tokens.unwrap_or(default))
    }

    fn close_turn(&mut self, id: AgentId) {
        let (room, is_stopping) = (self.result_room(id), self.stop_on_calls().is_some());
        let agent = &mut self.agents[id];
        let (turn, strikes) = (&mut agent.turn, &mut agent.strikes);
        turn.is_open = false;
        if !is_stopping {
            let all_failed =
                turn.slots.iter().flat_map(|slot| &slot.answer).all(|answer| answer.is_error);
            strikes.failed_turns = if all_failed { strikes.failed_turns + 1 } else { 0 };
            let digest = turn.digest();
            strikes.same_turns =
                if digest == strikes.turn_digest { strikes.same_turns + 1 } else { 1 };
            strikes.turn_digest = digest;
        }
        for (at, Slot { call, answer, child, .. }) in turn.slots.iter().enumerate() {
            let Some(Answer { content, is_error, .. }) = answer else { continue };
            // These two bound themselves, and would make no sense cut.
            let is_bounded = child.is_some() || call.name == crate::READ_ARTIFACT;
            let mut content =
                if is_bounded { content.clone() } else { agent.handles.shorten(content, room) };
            if at + 1 == turn.slots.len() && strikes.same_turns >= SAME_TURNS_BEFORE_NOTICE {
                content = content.and(prompts::REPEATING);
            }
            let (call_id, name) = (call.id.clone(), call.name.clone());
            agent.conversation.push(Message::Tool { call_id, name, content, is_error: *is_error });
        }
    }

    /// Makes the results of the last turn final, so its sub-agents can never be resumed.
    pub fn retire_turn(&mut self, id: AgentId) {
        let slots = std::mem::take(&mut self.agents[id].turn).slots;
        self.to_forget.extend(slots.iter().filter_map(|slot| slot.child));
    }
}
