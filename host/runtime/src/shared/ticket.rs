//! What a run keeps beside its journal while it is shared.

use std::{collections::BTreeMap, fs, path::PathBuf, sync::Arc};

use paddock_agent::{RequestId, RunConfig};
use serde::{Deserialize, Serialize};

use super::Job;
use crate::{
    config::ExportedSafeguards,
    history::{SavedRun, SetAside},
    state,
};

/// Two releases might read one journal into different runs, so they never share one.
pub(super) const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// What a submitter asks for.
#[derive(Serialize, Deserialize)]
pub(super) struct Ticket {
    pub goal: String,
    pub config: Arc<RunConfig>,
    /// For each of the run's models that is one of `[models]`, its key there.
    pub model_tables: BTreeMap<String, String>,
    /// The digest of each plugin.
    pub plugins: BTreeMap<String, String>,
    pub safeguards: ExportedSafeguards,
}

/// A line of the file through which workers tell the submitter what is not part of the record.
#[derive(Serialize, Deserialize)]
pub(super) enum Remark {
    Text(RequestId, String),
    Compiling(String),
    SetAside(SetAside),
}

impl SavedRun {
    pub(super) fn shared_folder(&self) -> PathBuf {
        self.folder().join("shared")
    }

    /// The release on its first line, then the [`Ticket`].
    pub(super) fn ticket_file(&self) -> PathBuf {
        self.shared_folder().join("ticket")
    }

    /// Locked for as long as the submitter is there.
    pub(super) fn submitter_file(&self) -> PathBuf {
        self.shared_folder().join("submitter")
    }

    pub(super) fn remarks_file(&self) -> PathBuf {
        self.shared_folder().join("remarks")
    }

    /// Remarks are no part of the record, so it does no harm to lose some.
    pub(super) fn remark(&self, remarks: impl Iterator<Item = Remark>) {
        let line = |remark| serde_json::to_string(&remark).ok().map(|json| json + "\n");
        let lines: String = remarks.filter_map(line).collect();
        if !lines.is_empty() {
            let _ = state::append(&self.remarks_file(), lines.as_bytes());
        }
    }

    /// Written only to learn the file system's time.
    pub(super) fn clock_file(&self) -> PathBuf {
        self.shared_folder().join("clock")
    }

    pub(super) fn claims_folder(&self) -> PathBuf {
        self.shared_folder().join("claims")
    }

    pub(super) fn claim_files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        fs::read_dir(self.claims_folder()).into_iter().flatten().flatten().map(|file| file.path())
    }

    /// `None` for a job that is no more than a record, which the journal's lock keeps single.
    pub(super) fn claim_file(&self, job: Job) -> Option<PathBuf> {
        match job {
            Job::Request(id) => Some(self.claims_folder().join(format!("request-{id}"))),
            Job::Call(id) => Some(self.claims_folder().join(format!("call-{id}"))),
            _ => None,
        }
    }

    /// Whether workers may still add to the journal.
    pub(super) fn is_shared(&self) -> bool {
        self.ticket_file().exists() && self.cluster_file().exists()
    }

    /// Makes it an ordinary run that is not live.
    pub(super) fn stop_sharing(&self) {
        let _ = fs::remove_file(self.cluster_file());
        let _ = fs::remove_dir_all(self.shared_folder());
    }
}
