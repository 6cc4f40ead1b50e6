use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::SystemTime,
};

use paddock_workspace::Store;
use serde::de::DeserializeOwned;

use crate::{Error, JournalReader, Result, Runs, Setup, error::IoContext, format1::Snapshot};

/// The folder that holds the logs of commits which are not in the journal yet.
pub const STAGING: &str = "staging";
/// The folder of the saved copies.
pub const COPIES: &str = "copies";

/// One run's folder.
#[derive(Debug, Clone)]
pub struct SavedRun {
    runs: Runs,
    id: String,
    folder: PathBuf,
    pub(crate) snapshot: Arc<OnceLock<Snapshot>>,
}

impl SavedRun {
    pub(crate) fn new(runs: &Runs, id: String) -> Self {
        Self { runs: runs.clone(), folder: runs.folder().join(&id), id, snapshot: Arc::default() }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn setup(&self) -> Result<Setup> {
        self.format1_setup()?.map_or_else(|| Ok(self.reader()?.setup), Ok)
    }

    /// How its configuration was chosen, to load the same one for a resume.
    pub fn options<T: DeserializeOwned>(&self) -> Result<T> {
        let options = serde_json::from_value(self.setup()?.options).map_err(io::Error::from);
        options.context("read", &self.journal_path())
    }

    /// A run of format 1 is migrated first, or else read from a converted copy.
    pub fn reader(&self) -> Result<JournalReader> {
        let open = |path: &Path| JournalReader::new(path, File::open(path).context("open", path)?);
        match open(&self.journal_path()) {
            Err(Error::UnknownFormat { format: 1, .. }) => open(&self.converted_journal()?),
            opened => opened,
        }
    }

    /// Whether some process, or a cluster, is driving it now.
    pub fn is_live(&self) -> bool {
        self.is_on_cluster() || self.is_locked()
    }

    /// When something last happened in it.
    pub fn last_active(&self) -> Result<SystemTime> {
        let metadata = self.journal_path().metadata().or_else(|_| self.folder.metadata());
        metadata.and_then(|it| it.modified()).context("read", &self.folder)
    }

    /// Whether it was killed in the middle of a write, which a resume or an undo would deal with.
    pub fn has_unfinished_write(&self) -> bool {
        let mut staged = fs::read_dir(self.folder.join(STAGING)).into_iter().flatten();
        self.owner().is_some() || staged.next().is_some() || self.has_half_written_files()
    }

    /// Deletes the journal and the saved copies, after which the run cannot be resumed or undone.
    pub fn remove(&self) -> Result<()> {
        if self.is_live() {
            return Err(Error::Live(self.journal_path()));
        }
        fs::remove_dir_all(&self.folder).context("remove", &self.folder)
    }

    pub(crate) fn runs(&self) -> &Runs {
        &self.runs
    }

    pub(crate) fn journal_path(&self) -> PathBuf {
        self.folder.join("journal")
    }

    pub(crate) fn store(&self) -> Store {
        Store::new(self.snapshot_folder().unwrap_or(&self.folder).join(COPIES))
    }
}
