use std::collections::HashSet;

use paddock_agent::{AgentId, Bodies, Message, Prompt, Run, ToolCall};
use serde::Serialize;

use super::{
    SavedRun,
    replay::{find_agent, is_named, replay},
};
use crate::{Result, error::Doing, journal::Reader};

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
}

/// Gathers an agent's messages as a replay goes by, so that compaction takes none away.
#[derive(Default)]
struct Gatherer {
    agent: Option<AgentId>,
    agents_checked: usize,
    messages: Vec<Message>,
    called: HashSet<String>,
    answered: HashSet<String>,
    /// The epoch and length of the prompt when it was last seen.
    seen: (u64, usize),
}

impl SavedRun {
    /// The whole conversation of `agent`, given by its `trace_id` or the last part of that.
    pub fn transcript(&self, agent: &str) -> Result<Vec<TranscriptEntry>> {
        let (mut reader, _) = Reader::open(&self.journal())?;
        let mut gatherer = Gatherer::default();
        let replayed = replay(&mut reader, |_| (), |run| gatherer.look(run, agent))?;
        find_agent(&replayed.run, agent)?;
        let entries = gatherer.messages.into_iter().map(|message| entry(message, reader.bodies()));
        entries.collect::<std::io::Result<_>>().doing(|| "read the journal".into())
    }
}

impl Gatherer {
    fn look(&mut self, run: &Run, name: &str) {
        if self.agent.is_none() {
            let mut new =
                run.tasks().skip(self.agents_checked).inspect(|_| self.agents_checked += 1);
            self.agent =
                new.find(|(agent, _)| is_named(run.trace_id(*agent), name)).map(|(agent, _)| agent);
        }
        let Some(Prompt { epoch, messages, .. }) = self.agent.map(|agent| run.prompt(agent)) else {
            return;
        };
        let appended = messages.get(self.seen.1..).filter(|_| epoch == self.seen.0);
        for message in appended.unwrap_or(messages) {
            let is_new = match message {
                // A compaction leaves stubs of old results, under their calls' ids.
                Message::Tool { call_id, .. } => {
                    self.answered.insert(call_id.clone()) || appended.is_some()
                }
                Message::Assistant { calls, .. } if !calls.is_empty() => {
                    self.called.insert(calls[0].id.clone()) || appended.is_some()
                }
                _ => appended.is_some() || !self.messages.contains(message),
            };
            self.messages.extend(is_new.then(|| message.clone()));
        }
        self.seen = (epoch, messages.len());
    }
}

fn entry(message: Message, bodies: &dyn Bodies) -> std::io::Result<TranscriptEntry> {
    let plain =
        |role, text| TranscriptEntry { role, text, calls: Vec::new(), tool: None, is_error: false };
    Ok(match message {
        Message::System(text) => plain(Role::System, text.resolve(bodies)?),
        Message::User(text) => plain(Role::User, text.resolve(bodies)?),
        Message::Assistant { text, calls, .. } => {
            TranscriptEntry { calls, ..plain(Role::Assistant, text) }
        }
        Message::Tool { name, content, is_error, .. } => TranscriptEntry {
            tool: Some(name),
            is_error,
            ..plain(Role::Tool, content.resolve(bodies)?)
        },
    })
}
