//! What a driver sees of any model.

use std::{
    io,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use paddock_agent::{Bodies, ModelError, ModelInfo, ModelReply, ModelRequest, Prompt};

use crate::{
    ModelConfig, SetupError,
    config::Target,
    llama::LlamaServer,
    remote::Remote,
    scripted::{self, Script},
    variables::read_variable,
    wire,
};

/// A model that is ready for requests. Clones share connections, the pause after a refusal, and
/// a `llama-server`, which stops with the last of them.
#[derive(Clone)]
pub struct Model(Arc<Shared>);

struct Shared {
    /// Tells a [`Conversation`] that it was last used with another model.
    id: u64,
    info: ModelInfo,
    backend: Backend,
    _server: Option<LlamaServer>,
}

enum Backend {
    Remote(Arc<Remote>),
    Scripted(Script),
}

/// What is kept between the requests of one agent, so that each message is encoded once.
#[derive(Default)]
pub struct Conversation {
    model: Option<u64>,
    encoded: Option<wire::Encoded>,
    place: scripted::Place,
}

/// A request that borrows nothing from the run.
pub struct Prepared(Work);

enum Work {
    Send(Arc<Remote>, wire::Request),
    Play(Result<scripted::Line, ModelError>),
}

/// News of a request that is under way.
#[derive(Debug, Clone, PartialEq)]
pub enum Progress<'a> {
    /// More of the answer.
    Text(&'a str),
    /// The request will be sent after `delay`. Any text so far is void.
    Retrying { delay: Duration, reason: String, billed: Option<paddock_agent::TokenUsage> },
}

/// A finished turn.
#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    /// Its `reasoning` is `None`, for the driver to fill in. Call ids are the provider's, so they
    /// may be empty or repeated until the run has seen them.
    pub reply: ModelReply,
    /// What must go back to the provider with this turn. The driver stores it as a body.
    pub reasoning: Option<String>,
}

impl Model {
    /// Reads the key or the script, or starts `llama-server`. Files are relative to `base`.
    pub async fn start(config: &ModelConfig, base: &Path) -> Result<Self, SetupError> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);

        let mut info = config.info()?;
        let (backend, server) = match config.target()? {
            Target::Script(file) => (Backend::Scripted(Script::load(&base.join(file))?), None),
            Target::Server(server) => {
                let key = server.key_env.map(read_variable).transpose()?;
                (Backend::Remote(Arc::new(Remote::new(config, &server, key)?)), None)
            }
            Target::Llama(source) => {
                let llama = LlamaServer::start(source, config, base).await?;
                let context_window = Some(llama.context_window);
                info = ModelConfig { context_window, ..config.clone() }.info()?;
                let server = config.server_at(&llama.base_url)?;
                let remote = Remote::new(config, &server, Some(llama.key.clone()))?;
                (Backend::Remote(Arc::new(remote)), Some(llama))
            }
        };
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Ok(Self(Arc::new(Shared { id, info, backend, _server: server })))
    }

    /// Like [`ModelConfig::info`], but with the real window of a server that was started.
    pub fn info(&self) -> &ModelInfo {
        &self.0.info
    }

    /// Encodes what is new in `prompt`. Fails only if a body cannot be loaded.
    pub fn prepare(
        &self,
        conversation: &mut Conversation,
        request: &ModelRequest,
        prompt: Prompt<'_>,
        bodies: &dyn Bodies,
    ) -> io::Result<Prepared> {
        if conversation.model != Some(self.0.id) {
            *conversation = Conversation { model: Some(self.0.id), ..Conversation::default() };
        }
        Ok(Prepared(match &self.0.backend {
            Backend::Remote(remote) => Work::Send(
                remote.clone(),
                remote.codec.encode(&mut conversation.encoded, request, prompt, bodies)?,
            ),
            Backend::Scripted(script) => {
                conversation.place.catch_up(prompt, bodies)?;
                Work::Play(script.line(&conversation.place, request.tools_allowed, bodies))
            }
        }))
    }

    /// Sends the request, and again while that may help. Dropping the future cancels it.
    pub async fn send(
        &self,
        prepared: Prepared,
        mut progress: impl FnMut(Progress<'_>) + Send,
    ) -> Result<Answer, ModelError> {
        match prepared.0 {
            Work::Send(remote, request) => remote.send(&request, &mut progress).await,
            Work::Play(line) => Ok(line?.play(&mut progress).await),
        }
    }
}

/// Where [`Progress`] goes.
pub(crate) type Listener<'a> = dyn FnMut(Progress<'_>) + Send + 'a;
