use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use paddock_workspace::Store;
use serde::de::DeserializeOwned;

use crate::{Error, JournalReader, Result, Runs, Setup, error::IoContext};

/// The folder that holds the logs of commits which are not in the journal yet.
pub const STAGING: &str = "staging";

/// One run's folder.
#[derive(Debug, Clone)]
pub struct SavedRun {
    runs: Runs,
    id: String,
    folder: PathBuf,
}

impl SavedRun {
    pub(crate) fn new(runs: &Runs, id: String) -> Self {
        Self { runs: runs.clone(), folder: runs.folder().join(&id), id }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn setup(&self) -> Result<Setup> {
        Ok(self.reader()?.setup)
    }

    /// How its configuration was chosen, to load the same one for a resume.
    pub fn options<T: DeserializeOwned>(&self) -> Result<T> {
        let options = serde_json::from_value(self.setup()?.options).map_err(io::Error::from);
        options.context("read", &self.journal_path())
    }

    pub fn reader(&self) -> Result<JournalReader> {
        let path = self.journal_path();
        JournalReader::new(&path, File::open(&path).context("open", &path)?)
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

    /// Whether it was killed in the middle of a write, which a resume or an undo would complete.
    pub fn has_unfinished_write(&self) -> bool {
        let mut staged = fs::read_dir(self.folder.join(STAGING)).into_iter().flatten();
        self.owner().is_some() || staged.next().is_some()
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
        Store::new(self.folder.join("copies"))
    }
}
