use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use paddock_registry::{LOCK_FILE, Lock};

use crate::{Error, Result};

/// `paddock.lock`, read at most once, so that what was trusted is what is fetched.
#[derive(Debug, Clone)]
pub(crate) struct LockFile {
    path: PathBuf,
    text: OnceLock<Result<Option<String>, String>>,
    parsed: OnceLock<Result<Lock, String>>,
}

impl LockFile {
    pub fn in_folder(folder: &Path) -> Self {
        Self { path: folder.join(LOCK_FILE), text: OnceLock::new(), parsed: OnceLock::new() }
    }

    pub fn text(&self) -> Result<Option<&str>> {
        let read = || self.path.exists().then(|| paddock_text::read(&self.path)).transpose();
        self.text.get_or_init(read).as_ref().map(Option::as_deref).map_err(Error::usage)
    }

    pub fn get(&self) -> Result<&Lock> {
        let text = self.text()?;
        let refuse = |cause| format!("cannot use {}: {cause:#}", self.path.display());
        let parse = || text.map_or(Ok(Lock::default()), Lock::parse).map_err(refuse);
        self.parsed.get_or_init(parse).as_ref().map_err(Error::usage)
    }
}
