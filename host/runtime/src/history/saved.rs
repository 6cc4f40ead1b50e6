use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use paddock_agent::{AgentResult, CallId, StopReason, TaskState, TokenUsage};
use serde::{Deserialize, Serialize};

use super::Runs;
use crate::{
    Error, Options, Result,
    error::Doing,
    journal::{Journal, Reader, Setup},
    state::{is_locked, write_private},
};

/// One run's folder.
#[derive(Debug, Clone)]
pub struct SavedRun {
    runs: Runs,
    id: String,
    folder: PathBuf,
}

/// What a listing shows of a run.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RunSummary {
    pub run_id: String,
    /// Milliseconds since the Unix epoch.
    pub started: u64,
    /// The start of the goal.
    pub goal: String,
    pub workspace: PathBuf,
    pub status: RunStatus,
    pub stop_reason: Option<StopReason>,
    pub token_usage: Option<TokenUsage>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Running,
    /// Its process died; it can be resumed.
    Interrupted,
    #[serde(untagged)]
    Ended(TaskState),
}

/// Kept beside the journal, so that a listing need not replay it.
#[derive(Serialize, Deserialize)]
struct Outcome {
    status: TaskState,
    stop_reason: StopReason,
    token_usage: TokenUsage,
}

impl SavedRun {
    pub(super) fn new(runs: &Runs, id: String) -> Self {
        Self { runs: runs.clone(), folder: runs.folder().join(&id), id }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// How its configuration was chosen, to load the same one for a resume.
    pub fn options(&self) -> Result<Options> {
        Ok(self.setup()?.options)
    }

    pub fn summary(&self) -> Result<RunSummary> {
        let Setup { started, title, workspace, .. } = self.setup()?;
        // First, since a run notes its outcome before it stops being live.
        let is_live = self.is_live();
        let noted = fs::read(self.outcome_file()).ok();
        let outcome = noted.and_then(|json| serde_json::from_slice::<Outcome>(&json).ok());
        let status = match &outcome {
            Some(outcome) => RunStatus::Ended(outcome.status),
            None if is_live => RunStatus::Running,
            None => RunStatus::Interrupted,
        };
        let (stop_reason, token_usage) = outcome.map(|it| (it.stop_reason, it.token_usage)).unzip();
        Ok(RunSummary {
            run_id: self.id.clone(),
            started,
            goal: title,
            workspace,
            status,
            stop_reason,
            token_usage,
        })
    }

    /// Whether it was started from `folder`, or worked in it.
    pub(super) fn is_in(&self, folder: &Path) -> bool {
        self.setup().is_ok_and(|setup| {
            setup.workspace == folder || setup.options.folder.as_deref() == Some(folder)
        })
    }

    /// Whether some process, or a cluster, is driving it now.
    pub fn is_live(&self) -> bool {
        self.cluster_file().exists() || is_locked(&self.journal())
    }

    /// When something last happened in it.
    pub fn last_active(&self) -> Result<SystemTime> {
        let metadata = self.journal().metadata().or_else(|_| self.folder.metadata());
        metadata.and_then(|it| it.modified()).doing(|| format!("read {}", self.folder.display()))
    }

    /// Deletes the journal and the saved copies, after which the run cannot be resumed or undone.
    pub fn remove(&self) -> Result<()> {
        if self.is_live() {
            return Err(Error::Usage(format!("run {} is still live", self.id)));
        }
        fs::remove_dir_all(&self.folder).doing(|| format!("remove {}", self.folder.display()))
    }

    pub(super) fn runs(&self) -> &Runs {
        &self.runs
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn journal(&self) -> PathBuf {
        self.folder.join("journal")
    }

    /// Exists while a cluster has the run, and says which.
    pub(crate) fn cluster_file(&self) -> PathBuf {
        self.folder.join("cluster")
    }

    /// Takes over the journal of a run that is not live.
    pub(crate) fn claim(&self) -> Result<(Reader, Setup)> {
        let Ok(cluster) = fs::read_to_string(self.cluster_file()) else {
            return Journal::claim(&self.journal());
        };
        let problem = format!(
            "the run is still live on {cluster}; if its workflow is gone for good, delete this file"
        );
        Err(Error::Journal { path: self.cluster_file(), problem })
    }

    pub(crate) fn changes_of(&self, call: CallId) -> PathBuf {
        self.folder.join(format!("changes/{call}"))
    }

    pub(crate) fn setup(&self) -> Result<Setup> {
        Ok(Reader::open(&self.journal())?.1)
    }

    /// Whether it has a journal, but one that does not say where the run worked.
    pub(super) fn is_unreadable(&self) -> bool {
        self.journal().metadata().is_ok_and(|file| file.len() > 0) && self.setup().is_err()
    }

    /// The journal has the result too, so losing this only lists the run as interrupted.
    pub(crate) fn note_outcome(&self, result: &AgentResult) {
        let AgentResult { status, stop_reason, token_usage, .. } = *result;
        if let Ok(json) = serde_json::to_vec(&Outcome { status, stop_reason, token_usage }) {
            let _ = write_private(&self.outcome_file(), &json);
        }
    }

    pub(crate) fn forget_outcome(&self) {
        let _ = fs::remove_file(self.outcome_file());
    }

    fn outcome_file(&self) -> PathBuf {
        self.folder.join("outcome.json")
    }
}
