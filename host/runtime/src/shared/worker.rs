//! Does the jobs that a scheduler hands to this process.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use paddock_agent::{Input, RunConfig};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use tokio_util::task::TaskTracker;

use super::{Agenda, Job, apart, member::Member, models::Models, perform::see_to, record::Record};
use crate::{Error, Paddock, Result, history::SavedRun};

/// A run with no job here for this long is forgotten, and read anew if another comes.
const MEMORY: Duration = Duration::from_secs(120);

/// Works on any run in its state folder.
pub struct Worker {
    paddock: Paddock,
    config: Arc<RunConfig>,
    models: Models,
    members: Mutex<HashMap<String, (Arc<Member>, Instant)>>,
    performances: TaskTracker,
    on_join: Box<dyn Fn(&str) + Send + Sync>,
}

/// Why a job was not done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Setback {
    /// This worker is not set up for the run. Another may be.
    #[error("a worker cannot take the run: {0}")]
    Unfit(String),
    /// The run cannot go on, as when its journal cannot be written.
    #[error("{0}")]
    Failed(String),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Worker {
    /// Fails for want of a model, a key or a secret. `on_join` hears the id of each run it takes up.
    pub async fn new(
        paddock: Paddock,
        on_join: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self> {
        let config = Arc::new(paddock.prepare_run().await?);
        let models = Models::new(paddock.clone()).await?;
        let (members, performances) = Default::default();
        Ok(Self { paddock, config, models, members, performances, on_join: Box::new(on_join) })
    }

    /// Does `job`, from the agenda after so many `inputs`, or waits for the worker that is doing it.
    ///
    /// Returns the new agenda once the job is over, or `patience` ends. In that case the job goes
    /// on, and should be handed out again.
    pub async fn attend(
        &self,
        run: &str,
        job: Job,
        inputs: u64,
        patience: impl Future<Output = ()>,
    ) -> Result<Agenda, Setback> {
        let saved = self.paddock.runs().get(run).ok_or_else(|| {
            let state = self.paddock.config().home().state.display();
            Setback::Unfit(format!(
                "the run is not in its state folder {state}: it was deleted, or that folder is not shared with the sender, and both need the same PADDOCK_HOME"
            ))
        })?;
        let agenda = if job == Job::Release {
            apart(move || Record::open(&saved)?.release()).await.map(|()| Agenda::over())?
        } else {
            let attended = self.attend_shared(&saved, job, inputs, patience).await;
            // A run that ends takes its shared files with it, under the hands of late jobs.
            if saved.is_shared() { attended? } else { Agenda::over() }
        };
        if agenda.jobs.is_empty() {
            self.members.lock().await.remove(run);
        }
        Ok(agenda)
    }

    /// Waits for the jobs that have begun here.
    pub async fn finish(&self) {
        self.performances.close();
        self.performances.wait().await;
    }

    async fn attend_shared(
        &self,
        saved: &SavedRun,
        job: Job,
        inputs: u64,
        patience: impl Future<Output = ()>,
    ) -> Result<Agenda, Setback> {
        let member = self.join(saved).await.map_err(|error| Setback::Unfit(error.to_string()))?;
        let replica = &member.replica;
        if replica.look(inputs).await?.board.inputs < inputs {
            let lag = "its journal is behind the run; the state folder must be shared, not copied";
            return Err(Setback::Unfit(lag.into()));
        }
        match job {
            Job::Start => replica.commit_input(job, member.start()).await?,
            Job::Cancel => {
                replica.commit_input(Job::Start, member.start()).await?;
                replica.commit_input(job, Input::Cancel).await?;
            }
            Job::Timer(_) => replica.commit_input(job, Input::TimerFired).await?,
            _ => tokio::select! {
                biased;
                () = patience => {}
                done = see_to(&member, job) => done?,
            },
        }
        Ok(replica.look(0).await?.agenda())
    }

    async fn join(&self, saved: &SavedRun) -> Result<Arc<Member>> {
        let mut members = self.members.lock().await;
        if let Some((member, used)) = members.get_mut(saved.id()) {
            *used = Instant::now();
            return Ok(member.clone());
        }
        members.retain(|_, (_, used)| used.elapsed() < MEMORY);
        let (paddock, config) = (self.paddock.clone(), self.config.clone());
        let member =
            Member::join(paddock, config, &self.models, self.performances.clone(), saved.clone());
        let member = Arc::new(member.await?);
        members.insert(saved.id().to_owned(), (member.clone(), Instant::now()));
        (self.on_join)(saved.id());
        Ok(member)
    }
}
