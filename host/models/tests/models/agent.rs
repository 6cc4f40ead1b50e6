//! One agent's side of a conversation, kept as a run and its driver would keep it.

use std::{cell::Cell, env, io, path::Path, process::Command, sync::Arc, time::Duration};

use paddock_agent::{
    AgentId, Bodies, Body, BodyId, Message, ModelError, ModelReply, ModelRequest, Prompt, Purpose,
    RequestId, ToolCall, ToolSpec,
};
use paddock_models::{MessageCache, Model, ModelConfig, Prepared, Progress};
use serde_json::{Value, json};

use crate::server::{Response, Server};

pub const PROTOCOLS: [&str; 3] = ["openai-chat", "openai-responses", "anthropic"];

#[derive(Default)]
pub struct Store {
    texts: Vec<Arc<str>>,
    pub loads: Cell<usize>,
}

impl Store {
    fn put(&mut self, text: &str) -> Body {
        self.texts.push(text.into());
        Body::measure(BodyId(self.texts.len() as u64 - 1), text)
    }
}

impl Bodies for Store {
    fn load(&self, id: BodyId) -> io::Result<Arc<str>> {
        self.loads.set(self.loads.get() + 1);
        Ok(self.texts[id.0 as usize].clone())
    }
}

pub struct Agent {
    pub model: Model,
    pub conversation: MessageCache,
    pub epoch: u64,
    pub messages: Vec<Message>,
    pub tools: Vec<Arc<ToolSpec>>,
    pub tools_allowed: bool,
    pub max_output_tokens: u64,
    pub store: Store,
    /// What a user would have on screen of the last answer.
    pub shown: String,
    pub retries: Vec<(Duration, String)>,
}

pub fn config(table: &str) -> ModelConfig {
    toml::from_str(table).unwrap()
}

pub async fn model(server: &Server, more: &str) -> Model {
    let table = format!("name = 'm'\nbase_url = '{}/v1'\n{more}", server.origin);
    Model::start(&config(&table), Path::new(".")).await.unwrap()
}

pub fn tool(name: &str, input_schema: Value) -> Arc<ToolSpec> {
    Arc::new(ToolSpec { name: name.into(), description: "A tool.".into(), input_schema })
}

pub fn call(id: &str, name: &str, arguments: &str) -> ToolCall {
    ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() }
}

/// The calls of a reply as `[{name, arguments}]`.
pub fn calls(reply: &ModelReply) -> Value {
    let parsed = |json: &str| serde_json::from_str(json).unwrap_or_else(|_| json!(json));
    reply.calls.iter().map(|c| json!({"name": c.name, "arguments": parsed(&c.arguments)})).collect()
}

/// A server with these responses, and an agent whose `[model]` table also has `more`.
pub async fn talk(more: &str, responses: impl IntoIterator<Item = Response>) -> (Server, Agent) {
    let server = Server::start(responses).await;
    let agent = Agent::new(model(&server, more).await, "Do it.");
    (server, agent)
}

impl Agent {
    pub fn new(model: Model, goal: &str) -> Self {
        let schema = json!({"type": "object", "properties": {"path": {"type": "string"}}});
        Self {
            model,
            conversation: MessageCache::default(),
            epoch: 0,
            messages: vec![Message::System("Be brief.".into()), Message::User(goal.into())],
            tools: vec![tool("read_file", schema)],
            tools_allowed: true,
            max_output_tokens: 1000,
            store: Store::default(),
            shown: String::new(),
            retries: Vec::new(),
        }
    }

    pub fn prepare(&mut self) -> Prepared {
        let request = ModelRequest {
            id: RequestId(0),
            agent: AgentId::ROOT,
            model: "default".into(),
            max_output_tokens: self.max_output_tokens,
            purpose: if self.tools_allowed { Purpose::Step } else { Purpose::WrapUp },
        };
        let prompt = Prompt { epoch: self.epoch, messages: &self.messages, tools: &self.tools };
        self.model.prepare(&mut self.conversation, &request, prompt, &self.store).unwrap()
    }

    /// Asks the model, and adds its reply to the messages.
    pub async fn ask(&mut self) -> Result<ModelReply, ModelError> {
        let prepared = self.prepare();
        self.shown.clear();
        let answer = self.model.send(prepared, |progress| match progress {
            Progress::Text(text) => self.shown += text,
            Progress::Retrying { delay, reason, .. } => {
                self.shown.clear();
                self.retries.push((delay, reason));
            }
        });
        let answer = answer.await?;
        let reasoning = answer.reasoning.map(|text| self.store.put(&text));
        let ModelReply { text, calls, .. } = answer.reply.clone();
        self.messages.push(Message::Assistant { text, calls, reasoning });
        Ok(answer.reply)
    }

    /// Gives each call of the last reply this result, or follows up if it had none.
    pub fn answer(&mut self, result: &str) {
        let Some(Message::Assistant { calls, .. }) = self.messages.last().cloned() else {
            panic!()
        };
        if calls.is_empty() {
            self.messages.push(Message::User(result.into()));
        }
        for ToolCall { id: call_id, name, .. } in calls {
            let content = (&self.store.put(result)).into();
            self.messages.push(Message::Tool { call_id, name, content, is_error: false });
        }
    }

    /// Adds a turn that the model is taken to have made, and its results.
    pub fn pretend(&mut self, text: &str, calls: Vec<ToolCall>, result: &str) {
        self.messages.push(Message::Assistant { text: text.into(), calls, reasoning: None });
        self.answer(result);
    }
}

const IN_CHILD: &str = "PADDOCK_TEST_CHILD";

pub fn is_child() -> bool {
    env::var_os(IN_CHILD).is_some()
}

/// The command that runs the current test again, for one that needs its own environment.
pub fn child() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env(IN_CHILD, "1");
    command
}

pub async fn pass_in_child(variables: &[(&str, &str)]) {
    let mut command = tokio::process::Command::from(child());
    let output = command.envs(variables.iter().copied()).output().await.unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}");
}
