//! Changes to a conversation. Each is recorded as it is made.

use crate::{AgentId, Fact, Message, tree::Tree};

impl Tree {
    pub fn add_message(&mut self, id: AgentId, message: Message) {
        self.record_handles(id);
        self.record(id, Fact::Message(message.clone()));
        self.agents[id].conversation.push(message);
    }

    /// Keeps only the first `length` messages.
    pub fn truncate(&mut self, id: AgentId, length: usize) {
        if length < self.agents[id].conversation.messages().len() {
            self.record(id, Fact::Truncated(length));
            self.agents[id].conversation.truncate(length);
        }
    }

    /// Records the handles that the agent has made since this was last called.
    pub fn record_handles(&mut self, id: AgentId) {
        for (name, text) in self.agents[id].handles.take_unrecorded() {
            self.record(id, Fact::Handle { name, text });
        }
    }
}
