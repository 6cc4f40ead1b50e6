use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use paddock_registry::{LOCK_FILE, Lockfile};

use crate::{Error, Result};

/// `paddock.lock`, read at most once, so that it cannot change between the trust check and a download.
#[derive(Debug, Clone)]
pub(crate) struct LazyLockfile {
    path: PathBuf,
    text: OnceLock<Result<Option<String>, String>>,
    parsed: OnceLock<Result<Lockfile, String>>,
}

fn unreadable(message: impl ToString) -> Error {
    Error::Unreadable(message.to_string())
}

impl LazyLockfile {
    pub fn in_folder(folder: &Path) -> Self {
        Self { path: folder.join(LOCK_FILE), text: OnceLock::new(), parsed: OnceLock::new() }
    }

    pub fn text(&self) -> Result<Option<&str>> {
        let read = || self.path.exists().then(|| paddock_text::read(&self.path)).transpose();
        self.text.get_or_init(read).as_ref().map(Option::as_deref).map_err(unreadable)
    }

    /// A warning, if the file holds text that its reviewer cannot see.
    pub fn hidden_text(&self) -> Option<String> {
        let line = Lockfile::line_with_hidden_text(self.text().ok()??)?;
        Some(format!(
            "line {line} of {LOCK_FILE} holds invisible characters, which a model may read; `paddock plugin update` spells them out"
        ))
    }

    pub fn get(&self) -> Result<&Lockfile> {
        let text = self.text()?;
        let refuse = |cause| format!("cannot use {}: {cause:#}", self.path.display());
        let parse = || text.map_or(Ok(Lockfile::default()), Lockfile::parse).map_err(refuse);
        self.parsed.get_or_init(parse).as_ref().map_err(unreadable)
    }
}
