//! All that one agent read and wrote, in order. Compaction takes nothing out of it.

use std::io;

use paddock_agent::{Bodies, Fact, Message, Text, ToolCall};
use paddock_protocol::{Event, EventKind, StopReason};
use serde::Serialize;

use super::AgentFinder;
use crate::{
    Attachments, Entry, JournalReader, Result, RunKind, SavedRun, Wanted, error::IoContext,
};

/// One message of an agent's conversation, as its model read or wrote it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TranscriptEntry {
    pub role: Role,
    pub text: String,
    /// The calls that an assistant's message makes.
    pub calls: Vec<ToolCall>,
    /// The tool whose result this is.
    pub tool: Option<String>,
    pub is_error: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
    /// Paddock's note of what happened to the agent, which no model read.
    Host,
}

impl TranscriptEntry {
    fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, text: text.into(), calls: Vec::new(), tool: None, is_error: false }
    }
}

struct Transcript<'a> {
    bodies: &'a dyn Bodies,
    kind: RunKind,
    entries: Vec<TranscriptEntry>,
    /// The user's messages that the root has not read.
    queued: Vec<String>,
}

impl SavedRun {
    /// The whole conversation of `agent`, given by its `trace_id` or the last part of that.
    pub fn transcript(&self, agent: &str) -> Result<Vec<TranscriptEntry>> {
        let mut reader = self.reader()?;
        let bodies = reader.bodies().clone();
        let (entries, queued) = Default::default();
        let mut transcript =
            Transcript { bodies: &bodies, kind: reader.setup.kind, entries, queued };
        transcript.read(&mut reader, AgentFinder::new(agent))?;
        for message in transcript.queued {
            transcript.entries.push(TranscriptEntry::new(Role::User, message));
            transcript
                .entries
                .push(TranscriptEntry::new(Role::Host, "the agent has not read this yet"));
        }
        Ok(transcript.entries)
    }
}

impl Transcript<'_> {
    fn read(&mut self, reader: &mut JournalReader, mut agent: AgentFinder<'_>) -> Result<()> {
        while let Some(step) = reader.next_step(Wanted::All)? {
            for entry in step.entries {
                let added = match entry {
                    Entry::Event(event, attachments) => {
                        agent.read(&event);
                        if agent.is_about(&event) {
                            self.event(event, attachments)
                        } else {
                            Ok(None)
                        }
                    }
                    Entry::Fact(id, fact) if agent.id() == Some(id) => self.fact(fact),
                    _ => Ok(None),
                };
                self.entries.extend(added.context("read", &reader.path)?);
            }
        }
        agent.trace_id().map(drop)
    }

    fn fact(&mut self, fact: Fact) -> io::Result<Option<TranscriptEntry>> {
        let bodies = self.bodies;
        let said =
            |role, text: Text| io::Result::Ok(TranscriptEntry::new(role, text.resolve(bodies)?));
        Ok(Some(match fact {
            Fact::SystemPrompt(text) | Fact::Message(Message::System(text)) => {
                said(Role::System, text)?
            }
            Fact::Message(Message::User(text)) => said(Role::User, text)?,
            Fact::Message(Message::Assistant { text, calls, .. }) => {
                TranscriptEntry { calls, ..TranscriptEntry::new(Role::Assistant, text) }
            }
            Fact::Message(Message::Tool { name, content, is_error, .. }) => {
                TranscriptEntry { tool: Some(name), is_error, ..said(Role::Tool, content)? }
            }
            Fact::Queued(message) => {
                self.queued.push(message);
                return Ok(None);
            }
            Fact::FollowUp(text) => {
                self.queued.clear();
                said(Role::User, text)?
            }
            Fact::Compacted(_) => TranscriptEntry::new(
                Role::Host,
                "the conversation was compacted: from here on the model saw less of the above",
            ),
            Fact::Summarized { summary, .. } => TranscriptEntry::new(
                Role::Host,
                format!("the model summarized the removed turns:\n{}", summary.resolve(bodies)?),
            ),
            Fact::Truncated(_) => TranscriptEntry::new(
                Role::Host,
                "the agent was resumed, and the messages about its stop were taken back",
            ),
            _ => return Ok(None),
        }))
    }

    /// How the agent failed; and in a run with no model, which has no messages, its calls.
    fn event(&self, event: Event, attachments: Attachments) -> io::Result<Option<TranscriptEntry>> {
        let ended = |how: &str, error: Option<String>| TranscriptEntry {
            is_error: true,
            ..TranscriptEntry::new(
                Role::Host,
                format!("the agent {how}: {}", error.unwrap_or_default()),
            )
        };
        let has_no_model = self.kind == RunKind::Calls;
        Ok(Some(match event.kind {
            EventKind::TaskFailed(result) if result.stop_reason == StopReason::Unknown => {
                TranscriptEntry::new(Role::Host, StopReason::Unknown.explain())
            }
            EventKind::TaskFailed(result) => ended("failed", result.error),
            EventKind::TaskCancelled(result) => ended("was stopped", result.error),
            EventKind::ToolCallStarted { call_id, tool: name, arguments, .. } if has_no_model => {
                let calls = vec![ToolCall { id: call_id.to_string(), name, arguments }];
                TranscriptEntry { calls, ..TranscriptEntry::new(Role::User, "") }
            }
            EventKind::ToolCallFinished { tool, .. } if has_no_model => {
                let text = attachments.result.map(|body| self.bodies.load(body)).transpose()?;
                TranscriptEntry {
                    tool: Some(tool),
                    ..TranscriptEntry::new(Role::Tool, text.as_deref().unwrap_or_default())
                }
            }
            EventKind::ToolError { tool, error, .. } if has_no_model => TranscriptEntry {
                tool: Some(tool),
                is_error: true,
                ..TranscriptEntry::new(Role::Tool, error)
            },
            _ => return Ok(None),
        }))
    }
}
