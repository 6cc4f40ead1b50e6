//! What a call has looked at on disk.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io,
    path::{Path, PathBuf},
};

use super::LastLink;
use crate::{
    Seen, Status,
    seen::{Known, digest_of},
    stage::Base,
};

/// A tool can ask for any number of missing paths. Past this many bytes of them, a missing path
/// counts as first looked at when it is written.
const MAX_MISSING_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Looks {
    /// The first look at each path that is not staged yet, to find conflicts.
    pub first: HashMap<PathBuf, Base>,
    missing_bytes: usize,
    /// What the agent will count as having read.
    pub reads: HashMap<PathBuf, Known>,
    /// The last path that a call which cannot write found missing, as it was spelled.
    pub last_missing: Option<(PathBuf, LastLink)>,
    listed: HashSet<PathBuf>,
}

impl Looks {
    pub fn note(&mut self, path: &Path, status: Option<Status>) {
        if self.first.contains_key(path) {
            return;
        } else if status.is_none() {
            self.missing_bytes += path.as_os_str().len() + size_of::<Base>();
        }
        if status.is_some() || self.missing_bytes <= MAX_MISSING_BYTES {
            self.first.insert(path.to_owned(), Base { status, ..Base::default() });
        }
    }

    pub fn note_listing(&mut self, folder: &Path) {
        self.listed.insert(folder.to_owned());
    }

    /// A file that the call found by listing its folder may only be searched. So it never brings
    /// the agent up to date, but a later change to it is noticed.
    pub fn note_read(
        &mut self,
        seen: &Seen,
        path: &Path,
        file: &File,
        status: &Status,
    ) -> io::Result<()> {
        let was_found = path.parent().is_some_and(|folder| self.listed.contains(folder));
        if (!was_found || seen.version(path).is_none())
            && !self.reads.contains_key(path)
            && let Some(read) = seen.examine(path, file, status)?
        {
            self.reads.insert(path.to_owned(), read);
        }
        Ok(())
    }
}

impl Base {
    /// Notes that what the call writes may depend on the content of `file`.
    pub(super) fn note_content(&mut self, file: &File, status: &Status) -> io::Result<()> {
        if !self.was_read && self.digest.is_none() && status.is_racy() {
            self.digest = Some(digest_of(file, status)?);
        }
        self.was_read = true;
        Ok(())
    }
}
