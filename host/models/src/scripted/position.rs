//! How far an agent has come in its script.
//!
//! Call ids carry the numbers of their reply and result, so the position can be read from any
//! conversation that still has its last call, such as a compacted one after a resume.

use std::{collections::BTreeMap, io};

use paddock_agent::{Bodies, Message, Prompt, Text};

#[derive(Default)]
pub(crate) struct ScriptPosition {
    pub replies_played: usize,
    /// By number, from 1. They outlast compaction.
    pub results: BTreeMap<usize, Text>,
    goal: Option<String>,
    epoch: Option<u64>,
    messages_seen: usize,
}

impl ScriptPosition {
    pub fn catch_up(&mut self, prompt: Prompt<'_>, bodies: &dyn Bodies) -> io::Result<()> {
        let mut at_least = 0;
        if self.epoch.replace(prompt.epoch).is_some_and(|epoch| epoch != prompt.epoch) {
            // Compaction may have removed every reply, even the one played last.
            at_least = self.replies_played + 1;
            (self.replies_played, self.messages_seen) = (0, 0);
        }
        let mut is_exact = false;
        for message in prompt.messages.iter().skip(self.messages_seen) {
            match message {
                Message::User(text) if self.goal.is_none() => {
                    self.goal = Some(text.resolve(bodies)?);
                }
                Message::Assistant { .. } if message.is_filler() => {}
                Message::Assistant { calls, .. } => {
                    let numbers = calls.first().and_then(|call| numbers(&call.id));
                    is_exact |= numbers.is_some();
                    self.replies_played = numbers.map_or(self.replies_played + 1, |n| n.0);
                }
                Message::Tool { call_id, content, .. } => {
                    let number = numbers(call_id).map_or(self.last_result() + 1, |n| n.1);
                    self.results.entry(number).or_insert_with(|| content.clone());
                }
                Message::System(_) | Message::User(_) => {}
            }
        }
        if !is_exact {
            self.replies_played = self.replies_played.max(at_least);
        }
        self.messages_seen = prompt.messages.len();
        Ok(())
    }

    /// The agent's first user message.
    pub fn goal(&self) -> &str {
        self.goal.as_deref().unwrap_or_default()
    }

    pub fn last_result(&self) -> usize {
        self.results.last_key_value().map_or(0, |(number, _)| *number)
    }

    /// The id of the next reply's call at `index`.
    pub fn call_id(&self, index: usize) -> String {
        format!("scripted-{}-{}", self.replies_played + 1, self.last_result() + 1 + index)
    }
}

fn numbers(call_id: &str) -> Option<(usize, usize)> {
    let (reply, result) = call_id.strip_prefix("scripted-")?.split_once('-')?;
    Some((reply.parse().ok()?, result.parse().ok()?))
}
