//! A hard link to a hidden file is that file under another name, and so may not be read either.

use std::{
    collections::VecDeque,
    ffi::OsStr,
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use paddock_grants::{Access, CallGrant, LinkedFiles, Workspace, is_within};

use super::{Result, Transaction};
use crate::{Identity, Status};

/// Package managers and version control link files that merely have the same content, and many of
/// them. Neither end of a link counts in their folders.
const STORES: [&str; 7] = ["node_modules", "site-packages", ".git", ".hg", ".svn", ".jj", ".dvc"];
/// For a grant outside the workspace, which may be all of `/`.
const MAX_FOLDERS_OUTSIDE: usize = 5000;

/// The files that have several names, of which a grant hides at least one.
pub struct LinkedSecrets<'a> {
    grant: &'a CallGrant,
    scanned: &'a LinkedFiles,
    unscanned: LinkedFiles,
}

impl<'a> LinkedSecrets<'a> {
    /// Looks where the last scan found hidden files, once for each scan, and at those of `more` that
    /// are hidden and that the scan missed.
    pub fn find(grant: &'a CallGrant, more: &[PathBuf]) -> Self {
        let workspace = grant.workspace();
        let places = workspace.hidden_places();
        let missed = more.iter().filter(|it| !places.contains(*it) && workspace.is_hidden(it));
        let scanned = workspace.linked_files(|| find_linked(workspace, places));
        Self { grant, scanned, unscanned: find_linked(workspace, missed) }
    }

    pub fn is_empty(&self) -> bool {
        let names = self.scanned.values().chain(self.unscanned.values());
        !names.flatten().any(|name| self.grant.hides(name))
    }

    /// Whether the file at `path`, which has `identity`, is one of them.
    pub fn has(&self, path: &Path, identity: Identity) -> bool {
        let names = self.scanned.get(&identity).into_iter().chain(self.unscanned.get(&identity));
        names.flatten().any(|name| self.grant.hides(name))
            && !is_in_store(path, self.grant.workspace())
    }
}

impl Transaction {
    pub(super) fn check_hard_link(&self, path: &Path, status: &Status) -> Result<()> {
        let grant = &self.view.grant;
        if status.is_file()
            && status.links > 1
            && !is_in_store(path, grant.workspace())
            && LinkedSecrets::find(grant, &[]).has(path, status.identity)
        {
            return Err(self.forbid(Access::Read, path, "it is a hard link to a hidden file"));
        }
        Ok(())
    }
}

/// Looks at each of `places` and below it.
fn find_linked<'a>(
    workspace: &Workspace,
    places: impl IntoIterator<Item = &'a PathBuf>,
) -> LinkedFiles {
    let mut found = LinkedFiles::new();
    for place in places.into_iter().filter(|place| !is_in_store(place, workspace)) {
        match place.symlink_metadata() {
            Ok(status) if status.is_dir() => add_folder(&mut found, workspace, place),
            Ok(status) if workspace.is_hidden(place) => add_file(&mut found, place, &status),
            _ => {}
        }
    }
    found
}

/// Only what is hidden costs a `stat`.
fn add_folder(found: &mut LinkedFiles, workspace: &Workspace, root: &Path) {
    let is_inside = is_within(root, workspace.root());
    let mut folders = VecDeque::from([root.to_owned()]);
    for _ in 0..if is_inside { usize::MAX } else { MAX_FOLDERS_OUTSIDE } {
        let Some(folder) = folders.pop_front() else { break };
        let (is_hidden, mut is_hidden_name) =
            (workspace.is_hidden(&folder), workspace.hidden_names(&folder));
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.extend((!is_store(&name)).then(|| entry.path()));
            } else if is_hidden || is_hidden_name(&name) {
                entry.metadata().iter().for_each(|status| add_file(found, &entry.path(), status));
            }
        }
    }
}

fn add_file(found: &mut LinkedFiles, path: &Path, status: &Metadata) {
    if status.is_file() && status.nlink() > 1 && status.len() > 0 {
        found.entry((status.dev(), status.ino())).or_default().push(path.to_owned());
    }
}

fn is_store(name: &OsStr) -> bool {
    STORES.iter().any(|store| name == *store)
}

pub(super) fn is_in_store(path: &Path, workspace: &Workspace) -> bool {
    path.strip_prefix(workspace.root()).unwrap_or(path).iter().any(is_store)
}
