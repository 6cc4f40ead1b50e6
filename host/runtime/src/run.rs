//! Starting and resuming runs.

use std::sync::Arc;

use paddock_agent::{AgentResult, AgentSpec, Input, Run, RunConfig, ToolInfo};
use paddock_grants::{Layer, Origin, Rights};
use serde_json::Value;
use tokio::sync::{mpsc, watch};

use crate::{
    Approver, Error, Listener, Notice, Paddock, Result,
    bus::Bus,
    driver::{Driver, Happening, Start, now},
    history::{SavedRun, replay},
    journal::{Journal, Setup},
};

const TITLE_CHARS: usize = 200;

/// What may differ from one run to the next. None of it can widen a right.
#[derive(Debug, Clone, Default)]
pub struct RunOptions {
    /// Runs this named agent in the root's place, with its rights and limits as the root's child.
    pub agent: Option<String>,
    /// Narrows every grant of this run. Relative paths are relative to the workspace.
    pub rights: Rights,
    /// The JSON Schema that the answer must fit.
    pub output_schema: Option<Value>,
    pub approver: Approver,
}

/// A run under way. Cheap to clone; the run goes on if every handle is dropped.
#[derive(Debug, Clone)]
pub struct RunHandle {
    id: Arc<str>,
    listener: Listener,
    /// How many notices were replayed from before a resume.
    replayed: usize,
    driver: mpsc::UnboundedSender<Happening>,
    end: watch::Receiver<Option<Result<AgentResult, String>>>,
}

impl RunHandle {
    /// Sets `drive` going. It tells `bus` what happens, and hears a cancel through `driver`.
    pub(crate) fn spawn(
        id: Arc<str>,
        bus: Bus,
        driver: mpsc::UnboundedSender<Happening>,
        drive: impl Future<Output = Result<AgentResult>> + Send + 'static,
    ) -> Self {
        let (listener, (ended, end)) = (bus.listen(), watch::channel(None));
        tokio::spawn(async move {
            let result = drive.await;
            bus.close();
            ended.send_replace(Some(result.map_err(|error| error.to_string())));
        });
        Self { id, listener, replayed: 0, driver, end }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Hears all that the run has said since it was started or resumed, and all that follows.
    pub fn listen(&self) -> Listener {
        self.listener.clone().starting_at(self.replayed)
    }

    /// Like [`listen`](Self::listen), but begins with the events from before a resume.
    pub fn listen_from_start(&self) -> Listener {
        self.listener.clone()
    }

    /// How many notices of [`listen_from_start`](Self::listen_from_start) are from before a resume.
    pub fn replayed(&self) -> usize {
        self.replayed
    }

    /// Stops every agent, request and guest. The run still ends with a result, and can be resumed.
    pub fn cancel(&self) {
        let _ = self.driver.send(Happening::Input(Input::Cancel));
    }

    /// The root's result. An error means that the run could not be recorded and was stopped.
    pub async fn wait(&self) -> Result<AgentResult> {
        let end = self.end.clone().wait_for(Option::is_some).await.ok().and_then(|end| end.clone());
        end.unwrap_or_else(|| Err("its driver is gone".into()))
            .map_err(|cause| Error::Stopped { run: self.id.to_string(), cause })
    }
}

impl Paddock {
    /// Starts a run on the current tokio runtime.
    pub async fn start(&self, goal: &str, options: RunOptions) -> Result<RunHandle> {
        let (setup, approver) = self.set_up(goal, options)?;
        let config = self.configure(self.prepare_run().await?, &setup)?;
        let first = Input::Start { goal: goal.to_owned(), config };
        let saved = self.runs().create(setup.started)?;
        let journal = Journal::create(&saved.journal(), &setup)?;
        let (paddock, run, bus) = (self.clone(), Run::default(), Bus::default());
        launch(Start { paddock, saved, run, journal, bus, approver }, first).await
    }

    /// Goes on with a run that was stopped, or gives its root a follow-up `message`. Its rights
    /// are what both its old configuration and this one allow.
    pub async fn resume(
        &self,
        saved: SavedRun,
        message: Option<&str>,
        approver: Approver,
    ) -> Result<RunHandle> {
        if message.is_some_and(|message| message.trim().is_empty()) {
            return Err(Error::usage("the message is empty"));
        }
        let (mut reader, setup) = saved.claim()?;
        if setup.workspace != self.config().workspace() {
            let (id, workspace) = (saved.id(), setup.workspace.display());
            return Err(Error::Usage(format!("run {id} belongs to the workspace {workspace}")));
        }
        let config = self.configure(self.prepare_run().await?, &setup)?;
        let bus = Bus::default();
        let message = saved.with_news_of_undo(message)?;
        let replayed = replay(&mut reader, |event| bus.publish(Notice::Event(event)), |_| ())?;
        let past = bus.len();
        let (_, set_aside) = saved.roll_back_in_turn(&replayed.unfinished, Vec::new()).await?;
        set_aside.into_iter().for_each(|copy| bus.publish(Notice::SetAside(copy)));
        saved.forget_outcome();
        saved.forget_undo();
        let (paddock, run, journal) = (self.clone(), replayed.run, Journal::reopen(reader)?);
        let first = Input::Resume { config, message };
        let handle = launch(Start { paddock, saved, run, journal, bus, approver }, first).await?;
        Ok(RunHandle { replayed: past, ..handle })
    }

    /// Fails as the start of a run would, for want of a model, a key or a secret.
    pub async fn check_ready(&self) -> Result<()> {
        self.prepare_run().await.map(drop)
    }

    pub(crate) fn set_up(&self, goal: &str, options: RunOptions) -> Result<(Setup, Approver)> {
        if goal.trim().is_empty() {
            return Err(Error::usage("the goal is empty"));
        }
        let RunOptions { agent, rights, output_schema, approver } = options;
        let config = self.config();
        let setup = Setup {
            started: now(),
            title: goal.chars().take(TITLE_CHARS).collect(),
            workspace: config.workspace().to_owned(),
            options: config.options().clone(),
            agent,
            rights: self.project().resolve_rights(&rights),
            output_schema,
        };
        Ok((setup, approver))
    }

    pub(crate) fn configure(&self, mut config: RunConfig, setup: &Setup) -> Result<Arc<RunConfig>> {
        let agent = setup.agent.as_ref().filter(|name| *name != "root");
        if let Some(name) = agent {
            let toolbox = self.caller(Some(name))?.toolbox;
            let spec = config.agents.get(name).cloned().unwrap_or_default();
            config.root = stand_in(spec, &config.root, &toolbox);
            let below = config.limits.max_depth.saturating_sub(1);
            config.limits.max_depth = if toolbox.delegates() { below } else { 0 };
            config.ceiling = toolbox.grant().clone();
        }
        if setup.rights != Rights::default() {
            config.ceiling =
                config.ceiling.narrow(Layer { origin: Origin::Run, rights: setup.rights.clone() });
        }
        config.root.output_schema = setup.output_schema.clone().or(config.root.output_schema);
        self.project().check(&config)?;
        Ok(Arc::new(config))
    }
}

/// `spec` as a root that has no more than it would have had as the root's child.
fn stand_in(spec: AgentSpec, root: &AgentSpec, toolbox: &paddock_agent::Toolbox) -> AgentSpec {
    let delegates = toolbox.delegates().then(|| paddock_agent::CALL_SUB_AGENT.to_owned());
    let name = |tool: &Arc<ToolInfo>| tool.spec.name.clone();
    AgentSpec {
        tools: Some(toolbox.tools().map(name).chain(delegates).collect()),
        may_delegate: Some(toolbox.may_delegate().map(name).collect()),
        rights: Rights::default(),
        token_budget: spec.token_budget.into_iter().chain(root.token_budget).min(),
        ..spec
    }
}

async fn launch(start: Start, first: Input) -> Result<RunHandle> {
    let (id, bus) = (start.saved.id().into(), start.bus.clone());
    let (mut driver, sender) = Driver::new(start).await?;
    driver.begin(first)?;
    Ok(RunHandle::spawn(id, bus, sender, driver.drive()))
}
