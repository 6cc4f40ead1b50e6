//! A hard link to a hidden file is that file under another name, and so may not be read either.

use std::{
    collections::{HashSet, VecDeque},
    ffi::OsStr,
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use paddock_grants::{Access, CallGrant, is_within};

use super::{Result, Transaction};
use crate::{Identity, Status};

/// Package managers and version control link files that merely have the same content, and many of
/// them. Neither end of a link counts in their folders.
const STORES: [&str; 7] = ["node_modules", "site-packages", ".git", ".hg", ".svn", ".jj", ".dvc"];
/// For a grant outside the workspace, which may be all of `/`.
const MAX_FOLDERS_OUTSIDE: usize = 5000;

/// The files that have several names, of which a grant hides at least one.
#[derive(Default)]
pub struct LinkedSecrets(HashSet<Identity>);

impl LinkedSecrets {
    /// Looks at each of `roots` and below it. Only what is hidden costs a `stat`.
    pub fn find<'a>(grant: &CallGrant, roots: impl IntoIterator<Item = &'a Path>) -> Self {
        let mut found = Self::default();
        for root in roots.into_iter().filter(|root| !is_in_store(root, grant)) {
            match root.symlink_metadata() {
                Ok(status) if status.is_dir() => found.add_folder(grant, root),
                Ok(status) if grant.hides(root) => found.add_file(&status),
                _ => {}
            }
        }
        found
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the file at `path`, which has `identity`, is one of them.
    pub fn has(&self, grant: &CallGrant, path: &Path, identity: Identity) -> bool {
        self.0.contains(&identity) && !is_in_store(path, grant)
    }

    fn add_folder(&mut self, grant: &CallGrant, root: &Path) {
        let is_inside = is_within(root, grant.workspace().root());
        let mut folders = VecDeque::<PathBuf>::from([root.to_owned()]);
        for _ in 0..if is_inside { usize::MAX } else { MAX_FOLDERS_OUTSIDE } {
            let Some(folder) = folders.pop_front() else { break };
            let mut readable = grant.readable_entries(&folder);
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let name = entry.file_name();
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.extend((!is_store(&name)).then(|| entry.path()));
                } else if readable.hides(&name) {
                    entry.metadata().iter().for_each(|status| self.add_file(status));
                }
            }
        }
    }

    fn add_file(&mut self, status: &Metadata) {
        if status.is_file() && status.nlink() > 1 && status.len() > 0 {
            self.0.insert((status.dev(), status.ino()));
        }
    }
}

impl Transaction {
    /// The first file with several names that a view meets makes it look for the hidden ones.
    pub(super) fn check_hard_link(&self, path: &Path, status: &Status) -> Result<()> {
        let grant = &self.view.grant;
        if !status.is_file() || status.links < 2 || is_in_store(path, grant) {
            return Ok(());
        }
        let workspace = grant.workspace().root();
        let granted = grant.readable_roots().iter().map(PathBuf::as_path);
        let roots = granted.filter(|root| !is_within(root, workspace)).chain([workspace]);
        let secrets = self.linked_secrets.get_or_init(|| LinkedSecrets::find(grant, roots));
        if secrets.has(grant, path, status.identity) {
            return Err(self.forbid(Access::Read, path, "it is a hard link to a hidden file"));
        }
        Ok(())
    }
}

fn is_store(name: &OsStr) -> bool {
    STORES.iter().any(|store| name == *store)
}

fn is_in_store(path: &Path, grant: &CallGrant) -> bool {
    path.strip_prefix(grant.workspace().root()).unwrap_or(path).iter().any(is_store)
}
