//! The user's messages to the root.

use crate::{AgentId, Fact, Message, context::prompts, tree::Tree};

impl Tree {
    pub fn queue_message(&mut self, message: String) {
        self.record(AgentId::ROOT, Fact::Queued(message.clone()));
        self.inbox.push(message);
    }

    /// Adds the queued messages to the root's conversation. The root must have no open call.
    pub fn deliver_follow_ups(&mut self) {
        const ROOT: AgentId = AgentId::ROOT;
        if self.inbox.is_empty() {
            return;
        }
        self.retire_batch(ROOT);
        // Some providers insist that the assistant speaks before the user does again.
        if !self.agents[ROOT].conversation.ends_with_assistant() {
            self.add_message(ROOT, Message::said(prompts::INTERRUPTED));
        }
        let estimator = self.estimator(ROOT);
        let root = &mut self.agents[ROOT];
        let words = std::mem::take(&mut self.inbox).join("\n\n");
        // A follow-up is never compacted, so a long log must leave room to work on it.
        let room = estimator.weight_for(root.window.budget(&self.config.limits) / 2);
        let text = root.handles.abridge(words.into(), room);
        root.add_follow_up(text.clone());
        self.record_handles(ROOT);
        self.record(ROOT, Fact::FollowUp(text));
    }
}
