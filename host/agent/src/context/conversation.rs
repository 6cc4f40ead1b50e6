//! One agent's messages and tools, and their running weight.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

use crate::{
    Compaction, Message, Prompt, Text, ToolSpec,
    budget::estimate::{Estimator, Sample},
};

/// The system prompt and the goal, which are never compacted.
pub(crate) const PINNED: usize = 2;

#[derive(Debug, Default)]
pub(crate) struct Conversation {
    messages: Vec<Message>,
    /// Shared with the configuration.
    pub tools: Vec<Arc<ToolSpec>>,
    tools_weight: u64,
    messages_weight: u64,
    epoch: u64,
    /// The provider's count for the last request of this epoch.
    pub known: Option<Sample>,
    /// Stands in for the messages and tools during a wrap-up that cannot afford them.
    brief: Option<Vec<Message>>,
    /// What compaction recalls of the turns that it dropped. If any, they follow the goal.
    pub notes: VecDeque<Text>,
    /// Where the user's latest follow-up is, which is pinned like the goal.
    pub follow_up: Option<usize>,
    call_ids: BTreeSet<String>,
}

impl Conversation {
    /// Holds only an empty system prompt.
    pub fn new() -> Self {
        let mut conversation = Self::default();
        conversation.push(Message::System(Text::default()));

        conversation
    }

    pub fn prompt(&self) -> Prompt<'_> {
        match &self.brief {
            Some(messages) => Prompt { epoch: self.epoch, messages, tools: &[] },
            None => Prompt { epoch: self.epoch, messages: &self.messages, tools: &self.tools },
        }
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn ends_with_assistant(&self) -> bool {
        matches!(self.messages.last(), Some(Message::Assistant { .. }))
    }

    pub fn weight(&self) -> u64 {
        self.tools_weight + self.messages_weight
    }

    /// The messages that compaction must keep.
    pub fn pinned(&self) -> impl Iterator<Item = &Message> {
        self.messages.iter().take(PINNED).chain(self.follow_up.and_then(|at| self.messages.get(at)))
    }

    pub fn pinned_weight(&self) -> u64 {
        self.tools_weight + self.pinned().map(Message::weight).sum::<u64>()
    }

    pub fn tokens(&self, estimator: &Estimator) -> u64 {
        estimator.tokens(self.weight(), self.known)
    }

    pub fn push(&mut self, message: Message) {
        self.messages_weight += message.weight();
        self.messages.push(message);
    }

    pub fn push_follow_up(&mut self, words: Text) {
        self.follow_up = Some(self.messages.len());
        self.push(Message::User(words));
    }

    /// Any change other than a push starts a new epoch.
    pub fn rewrite(&mut self, messages: Vec<Message>) {
        self.messages_weight = messages.iter().map(Message::weight).sum();
        self.messages = messages;
        self.epoch += 1;
        self.known = None;
    }

    pub fn truncate(&mut self, length: usize) {
        self.messages_weight -=
            self.messages.drain(length..).map(|gone| gone.weight()).sum::<u64>();
        self.epoch += 1;
        self.known = self.known.filter(|known| known.weight <= self.weight());
    }

    /// Sets the tools, and keeps the epoch if they are as before.
    pub fn set_tools(&mut self, tools: Vec<Arc<ToolSpec>>, weight: u64) {
        if self.tools != tools {
            (self.tools, self.tools_weight) = (tools, weight);
            (self.epoch, self.known) = (self.epoch + 1, None);
        }
    }

    /// Sets the system prompt, and says whether it differs from the last.
    pub fn set_system(&mut self, system: &Text) -> bool {
        let system = Message::System(system.clone());
        let differs = self.messages.first().is_some_and(|first| *first != system);
        if differs {
            let mut messages = std::mem::take(&mut self.messages);
            messages[0] = system;
            self.rewrite(messages);
        }
        differs
    }

    /// Its state beyond the system prompt and the goal, to be recorded after a compaction.
    pub fn compaction(&self) -> Compaction {
        Compaction {
            messages: self.messages[PINNED..].to_vec(),
            notes: self.notes.iter().cloned().collect(),
            follow_up: self.follow_up,
        }
    }

    pub fn restore_compaction(&mut self, Compaction { messages, notes, follow_up }: Compaction) {
        self.rewrite(self.messages.iter().take(PINNED).cloned().chain(messages).collect());
        (self.notes, self.follow_up) = (notes.into(), follow_up);
    }

    pub fn set_brief(&mut self, brief: Option<Vec<Message>>) {
        if self.brief.is_some() || brief.is_some() {
            self.brief = brief;
            self.epoch += 1;
        }
    }

    /// `id` if it is new here. Otherwise nine letters and digits, the only form that Mistral takes.
    pub fn unique_call_id(&mut self, mut id: String) -> String {
        let mut number = self.call_ids.len();
        while id.is_empty() || !self.call_ids.insert(id.clone()) {
            id = format!("c{number:08}");
            number += 1;
        }
        id
    }

    pub fn forget(&mut self) {
        *self = Self { epoch: self.epoch + 1, ..Self::default() };
    }
}
