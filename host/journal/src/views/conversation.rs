//! A run as its user follows it: what they said, and what the root said and did.

use std::{collections::HashMap, sync::Arc};

use paddock_agent::{Bodies, Fact, Message, Text};
use paddock_protocol::{
    AgentId, BodyId, CallId, Event, EventKind, FileChange, Picture, Purpose, RequestId, TokenUsage,
};
use serde::Serialize;

use crate::{
    Attachments, CallSummary, Entry, EventReader, Result, SavedRun, Wanted, error::IoContext,
    undo::without_undo_note,
};

/// How much is kept of each end of a long result.
const END_BYTES: usize = 2000;
/// The most bytes of patches for one call. The run's diff has the rest.
const PATCH_BYTES: usize = 64_000;

/// One thing that happened in the conversation. An item is never changed by a later one.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ConversationItem {
    /// The goal, or a later message of the user.
    Message {
        text: String,
    },
    /// The root has read the messages so far. Default limits count on from these totals.
    Read {
        sub_agents: u64,
        tokens: u64,
    },
    /// What the root's model wrote.
    Reply {
        request_id: RequestId,
        text: String,
    },
    Plan {
        text: String,
    },
    /// A call of the root's model. One that a script makes has only a result, if it changed files.
    Call {
        call_id: CallId,
        summary: CallSummary,
    },
    /// The start and end of what a call gave, and what it changed.
    Result {
        call_id: CallId,
        output: String,
        diffs: Vec<FileChange>,
    },
    /// Those of a call's result, or else of the latest message. [`SavedRun::picture`] reads them.
    Pictures {
        call_id: Option<CallId>,
        pictures: Vec<BodyId>,
    },
    /// The answer of one of the root's children.
    Report {
        trace_id: Arc<str>,
        text: String,
    },
    /// The root's end, or something that happened to its context or budget.
    Event {
        event: Box<Event>,
    },
    /// Changes were taken back.
    Undo,
}

/// Reads the conversation of a run that any process may be adding to.
#[derive(Debug)]
pub struct ConversationReader {
    events: EventReader,
    agents: u64,
    usage: TokenUsage,
    /// What the root's latest request is for.
    purpose: Purpose,
    has_goal: bool,
    /// There has been an undo since the last message.
    follows_undo: bool,
    /// The files of the message that comes next.
    attached: Option<Text>,
    /// The root's open calls, and whether its model made them.
    open_calls: HashMap<CallId, bool>,
    /// The call in each slot of the root's batch.
    slots: HashMap<usize, CallId>,
}

impl SavedRun {
    pub fn conversation(&self) -> Result<ConversationReader> {
        Ok(ConversationReader {
            events: self.events()?,
            agents: 0,
            usage: TokenUsage::default(),
            purpose: Purpose::Step,
            has_goal: false,
            follows_undo: false,
            attached: None,
            open_calls: HashMap::new(),
            slots: HashMap::new(),
        })
    }

    /// The media type and bytes of a picture. `None` if the journal has no such picture.
    pub fn picture(&self, id: u64) -> Result<Option<(&'static str, Vec<u8>)>> {
        Ok(self.reader()?.bodies().load(BodyId(id)).ok().and_then(|url| Picture::decode(&url)))
    }
}

impl ConversationReader {
    /// The next items; none if nothing has been added yet.
    pub fn read_more(&mut self) -> Result<Vec<ConversationItem>> {
        let mut items = Vec::new();
        while items.is_empty() {
            let entries = self.events.read_entries(Wanted::All, Some)?;
            if entries.is_empty() {
                break;
            }
            for entry in entries {
                let is_message = matches!(entry, Entry::Fact(AgentId::ROOT, Fact::Queued(_)));
                items.extend(match entry {
                    Entry::Event(event, attachments) => self.event(event, attachments)?,
                    Entry::Fact(AgentId::ROOT, fact) => self.fact(fact)?,
                    Entry::Undo { .. } => {
                        self.follows_undo = true;
                        Some(ConversationItem::Undo)
                    }
                    _ => None,
                });
                if is_message {
                    items.extend(self.attached.take().and_then(|files| pictures(None, &files)));
                }
            }
        }
        Ok(items)
    }

    fn fact(&mut self, fact: Fact) -> Result<Option<ConversationItem>> {
        let reader = &self.events.reader;
        Ok(match fact {
            Fact::Message(Message::User(goal)) if !self.has_goal => {
                self.has_goal = true;
                pictures(None, &goal)
            }
            Fact::Attached(files) => {
                self.attached = Some(files);
                None
            }
            Fact::Queued(text) if std::mem::take(&mut self.follows_undo) => {
                Some(ConversationItem::Message { text: without_undo_note(text) })
            }
            Fact::Queued(text) => Some(ConversationItem::Message { text }),
            Fact::FollowUp(_) => Some(ConversationItem::Read {
                sub_agents: self.agents.saturating_sub(1),
                tokens: self.usage.total,
            }),
            Fact::Plan(plan) => Some(ConversationItem::Plan {
                text: plan.resolve(reader.bodies()).context("read", &reader.path)?,
            }),
            Fact::Dispatched { call, slot } => {
                self.slots.insert(slot, call);
                None
            }
            Fact::Answered { slot, answer } => {
                self.slots.remove(&slot).and_then(|call| pictures(Some(call), &answer.content))
            }
            _ => None,
        })
    }

    fn event(&mut self, event: Event, attached: Attachments) -> Result<Option<ConversationItem>> {
        match &event.kind {
            EventKind::TaskCreated { .. } => self.agents += 1,
            EventKind::LoopStep { tree_usage, .. }
            | EventKind::ModelUnanswered { tree_usage, .. } => self.usage = *tree_usage,
            _ => {}
        }
        Ok(match (event.trace_id.matches('/').count(), event.kind) {
            (0, kind) => self.root_event(Event { kind, ..event }, attached)?,
            (1, EventKind::TaskCompleted(result)) => {
                Some(ConversationItem::Report { trace_id: event.trace_id, text: result.summary })
            }
            _ => None,
        })
    }

    fn root_event(
        &mut self,
        event: Event,
        attached: Attachments,
    ) -> Result<Option<ConversationItem>> {
        Ok(match event.kind {
            EventKind::TaskCreated { goal: text, .. } => {
                (self.agents == 1).then_some(ConversationItem::Message { text })
            }
            EventKind::ModelRequested { purpose, .. } => {
                self.purpose = purpose;
                None
            }
            // A summary is the agent's own note, and no word to the user.
            EventKind::LoopStep { request_id, text, .. } => (self.purpose != Purpose::Summary
                && !text.trim().is_empty())
            .then_some(ConversationItem::Reply { request_id, text }),
            EventKind::ToolCallStarted { call_id, tool, arguments, caller } => {
                self.open_calls.insert(call_id, caller.is_none());
                caller.is_none().then(|| ConversationItem::Call {
                    call_id,
                    summary: CallSummary::of(&tool, &arguments),
                })
            }
            EventKind::ToolCallFinished { call_id, .. } | EventKind::ToolError { call_id, .. } => {
                let is_shown = self.open_calls.remove(&call_id) == Some(true);
                (is_shown || attached.changes.is_some())
                    .then(|| self.result(call_id, event, attached))
                    .transpose()?
            }
            EventKind::TaskCompleted(_)
            | EventKind::TaskFailed(_)
            | EventKind::TaskCancelled(_)
            | EventKind::RunResumed { .. }
            | EventKind::ContextCompacted { .. }
            | EventKind::ContextMessagesMoved { .. }
            | EventKind::ContextWindowLearned { .. }
            | EventKind::ContextPicturesHidden { .. }
            | EventKind::BudgetExhausted { .. } => {
                Some(ConversationItem::Event { event: Box::new(event) })
            }
            _ => None,
        })
    }

    fn result(
        &self,
        call_id: CallId,
        mut event: Event,
        attached: Attachments,
    ) -> Result<ConversationItem> {
        if attached != Attachments::default() {
            // A damaged saved copy is reported by the run's diff, and need not hide all that follows.
            if let Err(error) = self.events.saved.details()?.attach(&mut event, attached) {
                tracing::warn!("call {call_id} lacks its details: {error}");
            }
        }
        let (output, mut diffs) = match event.kind {
            EventKind::ToolCallFinished { result, diffs, .. } => {
                (result.map(|content| content.to_text()).unwrap_or_default(), diffs)
            }
            EventKind::ToolError { error, diffs, .. } => (error, diffs),
            _ => Default::default(),
        };
        let mut bytes = 0;
        diffs.retain(|diff| {
            let size = diff.path.len() + diff.patch.len();
            let fits = bytes + size <= PATCH_BYTES;
            bytes += if fits { size } else { 0 };
            fits
        });
        Ok(ConversationItem::Result { call_id, output: both_ends(output), diffs })
    }
}

fn pictures(call_id: Option<CallId>, text: &Text) -> Option<ConversationItem> {
    let pictures = Vec::from_iter(text.pictures().map(|body| body.id));
    (!pictures.is_empty()).then_some(ConversationItem::Pictures { call_id, pictures })
}

fn both_ends(text: String) -> String {
    if text.len() <= 3 * END_BYTES {
        return text;
    }
    let head = text.floor_char_boundary(END_BYTES);
    let tail = text.floor_char_boundary(text.len() - END_BYTES);
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..])
}
