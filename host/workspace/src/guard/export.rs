//! What it takes for a native program to work in a transaction. It cannot be asked about each
//! operation, so it gets a copy of the stage before it starts, and its writes are staged when it ends.

use std::path::{Path, PathBuf};

use super::{OpenFile, Result, Transaction, tmp::public_path};
use crate::{
    Status, Time, exact, locked,
    metadata::PERMISSIONS,
    stage::{Base, is_private},
};

/// What the stage has at one path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StagedEntry {
    Removed,
    Folder,
    File { modified: Time },
}

impl Transaction {
    /// Every staged path that the view may read, as a tool names it, each folder before what it
    /// holds. That includes all of the private `/tmp`.
    pub fn staged_entries(&mut self) -> Vec<(PathBuf, StagedEntry)> {
        if self.sees_tmp() {
            self.load_tmp();
        }
        let readable = self.stage.paths.iter().filter(|(path, _)| self.is_visible(path));
        let entries = readable.filter_map(|(path, staged)| {
            let entry = match staged.node.as_ref().map(|node| locked(node).status) {
                None => StagedEntry::Removed,
                Some(status) if status.is_folder() => StagedEntry::Folder,
                Some(status) if status.is_file() && self.may_read(path) => {
                    StagedEntry::File { modified: status.modified }
                }
                Some(_) => return None,
            };
            Some((public_path(path).into_owned(), entry))
        });
        entries.collect()
    }

    /// The host path `path` in the form that other operations take, if it is in the private `/tmp`.
    pub fn in_private_tmp(&mut self, path: &Path) -> Option<PathBuf> {
        self.private_path(path).inspect(|_| self.load_tmp())
    }

    /// Notes that what is about to be staged at `path` builds on what was there at `start`, when
    /// it `existed` or not. If it has changed since, the commit finds a conflict.
    pub fn note_used_since(&mut self, path: &Path, start: Time, existed: bool) -> Result<()> {
        if is_private(path) || !self.stage.is_on_disk(path) {
            return Ok(());
        }
        let status = exact::find(path)?;
        let base = self.looks.first.entry(path.to_owned());
        let base = base.or_insert(Base { status, ..Base::default() });
        base.was_read = true;
        base.is_outdated |= has_changed(status, start, existed);
        Ok(())
    }

    /// Whether [`note_used_since`](Self::note_used_since) would lead to a conflict already.
    pub fn has_changed_since(&self, path: &Path, start: Time, existed: bool) -> Result<bool> {
        let is_on_disk = !is_private(path) && self.stage.is_on_disk(path);
        Ok(is_on_disk && has_changed(exact::find(path)?, start, existed))
    }
}

fn has_changed(now: Option<Status>, start: Time, existed: bool) -> bool {
    now.map_or(existed, |status| status.changed > start)
}

impl OpenFile {
    /// Sets its permission bits, which WASI cannot.
    pub fn set_mode(&self, mode: u32) -> Result<()> {
        locked(self.writable()?.0).mode = Some(mode & PERMISSIONS);
        Ok(())
    }
}
