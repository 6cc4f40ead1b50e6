//! A model that plays replies from a TOML file.

mod position;
mod quote;

use std::{path::Path, time::Duration};

use paddock_agent::{Bodies, ModelError, ModelErrorKind, ModelReply, ToolCall};
use paddock_text::{line_at, mistake};
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Map, Value};
use toml::Spanned;

pub(crate) use self::position::ScriptPosition;
use self::quote::Quote;
use crate::{Answer, Progress, SetupError, progress::OnProgress};

pub(crate) struct Script {
    file: String,
    agents: Vec<AgentScript>,
}

const MAX_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptFile {
    agents: Vec<AgentScript>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AgentScript {
    goal: Option<String>,
    replies: Vec<Spanned<ReplyTemplate>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReplyTemplate {
    #[serde(default)]
    text: String,
    #[serde(default)]
    calls: Vec<CallTemplate>,
    #[serde(default, deserialize_with = "duration")]
    delay: Duration,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CallTemplate {
    name: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    humantime::parse_duration(&String::deserialize(deserializer)?)
        .map_err(|_| D::Error::custom("`delay` must be a duration such as \"200ms\""))
}

/// A reply with its quotes filled in.
pub(crate) struct ScriptedReply {
    reply: ModelReply,
    delay: Duration,
}

impl Script {
    pub fn load(path: &Path) -> Result<Self, SetupError> {
        let file = path.display().to_string();
        let source = paddock_text::read_up_to(path, MAX_BYTES).map_err(SetupError)?;
        let mistake = |offset: usize, problem: &str| {
            SetupError(mistake(path, &source, line_at(&source, offset), problem).to_string())
        };
        let ScriptFile { agents } = toml::from_str(&source)
            .map_err(|error| mistake(error.span().unwrap_or_default().start, error.message()))?;
        for reply in agents.iter().flat_map(|agent| &agent.replies) {
            // A dry run finds quotes that are misspelt.
            let filled =
                reply.get_ref().fill(&ScriptPosition::default(), true, &|_| Ok(String::new()));
            filled.map_err(|problem| mistake(reply.span().start, &problem))?;
        }
        Ok(Self { file, agents })
    }

    pub fn next_reply(
        &self,
        position: &ScriptPosition,
        tools_allowed: bool,
        bodies: &dyn Bodies,
    ) -> Result<ScriptedReply, ModelError> {
        let rejected = |problem: String| ModelError {
            kind: ModelErrorKind::Rejected,
            message: format!("the script {} {problem}", self.file),
            billed: None,
        };
        let goal = position.goal();
        let shown = || goal.chars().take(120).collect::<String>();
        let mut agents = self.agents.iter();
        let agent = (agents.clone())
            .find(|agent| agent.goal.as_ref().is_some_and(|words| goal.contains(words)))
            .or_else(|| agents.find(|agent| agent.goal.is_none()))
            .ok_or_else(|| rejected(format!("has no [[agents]] table for {:?}", shown())))?;
        let number = position.replies_played + 1;
        let reply = agent.replies.get(position.replies_played).ok_or_else(|| {
            rejected(format!("has no reply {number} for {:?}: add an [[agents.replies]]", shown()))
        })?;
        (reply.get_ref().fill(position, tools_allowed, &|quote| quote.look_up(position, bodies)))
            .map_err(|problem| rejected(format!("cannot play reply {number}: {problem}")))
    }
}

impl ReplyTemplate {
    fn fill(
        &self,
        position: &ScriptPosition,
        tools_allowed: bool,
        look_up: &dyn Fn(&Quote) -> Result<String, String>,
    ) -> Result<ScriptedReply, String> {
        let mut calls = Vec::new();
        for (index, call) in self.calls.iter().enumerate().filter(|_| tools_allowed) {
            let mut arguments = Value::Object(call.arguments.clone());
            quote::fill_strings(&mut arguments, look_up)?;
            let (id, name) = (position.call_id(index), call.name.clone());
            calls.push(ToolCall { id, name, arguments: arguments.to_string() });
        }
        let text = quote::fill(&self.text, look_up)?;
        Ok(ScriptedReply {
            reply: ModelReply { text, calls, ..ModelReply::default() },
            delay: self.delay,
        })
    }
}

impl ScriptedReply {
    pub async fn play(self, progress: &mut OnProgress<'_>) -> Answer {
        if !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
        for line in self.reply.text.split_inclusive('\n') {
            progress(Progress::Text(line));
        }
        Answer { reply: self.reply, reasoning: None }
    }
}
