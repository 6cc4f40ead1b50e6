//! Goes through the granted folders as they are now, to find what a jail must not see.

use std::{
    ffi::OsString,
    fs::DirEntry,
    hash::{BuildHasher, RandomState},
    io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use paddock_grants::{Access, CallGrant};
use paddock_workspace::is_reserved;

use super::caches::CacheRules;
use crate::git;

/// What a walk finds.
#[derive(Default)]
pub(super) struct Survey {
    pub masks: Vec<PathBuf>,
    /// The masked files and folders that hold the user's secrets, rather than what tools generate.
    pub hidden: Vec<PathBuf>,
    /// The `config` files of the repositories whose history is open.
    pub git_configs: Vec<PathBuf>,
    /// The hashes of the paths of the files that the jail sees, in order.
    files: Vec<u64>,
    hasher: RandomState,
}

/// What kind of folder a walk is in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Region {
    Source,
    Cache,
    Git { is_open: bool },
}

impl Survey {
    pub fn had_file(&self, path: &Path) -> bool {
        self.files.binary_search(&self.hash(path)).is_ok()
    }

    pub fn add_file(&mut self, path: &Path) {
        let hash = self.hash(path);
        self.files.insert(self.files.partition_point(|other| *other < hash), hash);
    }

    fn hash(&self, path: &Path) -> u64 {
        self.hasher.hash_one(path.as_os_str())
    }

    /// Adds the folder `root`, and gives `visit` all in it that the jail will see.
    pub fn add(
        &mut self,
        root: &Path,
        grant: &CallGrant,
        caches: &CacheRules,
        visit: &mut dyn FnMut(&Path, &DirEntry, Region),
    ) -> io::Result<()> {
        let has_git = git::is_granted(grant);
        let mut folders = vec![(root.to_owned(), Region::Source)];
        let mut path = PathBuf::new();
        while let Some((folder, mut region)) = folders.pop() {
            let entries = match list(&folder) {
                Ok(entries) => entries,
                Err(error) if folder == root => return Err(error),
                // What cannot be listed cannot be judged.
                Err(_) => {
                    self.masks.push(folder);
                    continue;
                }
            };
            if region == Region::Source
                && folder != root
                && caches.is_listed_or_tagged(&folder, entries.iter().map(|(name, _)| name))
            {
                region = Region::Cache;
            }
            let mut readable = grant.readable_entries(&folder);
            for (name, entry) in entries {
                path.clone_from(&folder);
                path.push(&name);
                let Ok(kind) = entry.file_type() else {
                    self.masks.push(path.clone());
                    continue;
                };
                let is_open_git = region == Region::Git { is_open: true };
                if is_reserved(name.as_bytes())
                    || !(kind.is_dir() || kind.is_file() || kind.is_symlink())
                {
                    self.masks.push(path.clone());
                } else if readable.allows(&name) || kind.is_dir() && grant.leads_to_grant(&path) {
                    visit(&path, &entry, region);
                    if !kind.is_dir() {
                        self.files.push(self.hash(&path));
                    } else if name == ".git" {
                        let may_read = |path: &Path| grant.allows_path(path, Access::Read);
                        let is_open = has_git && may_read(&folder) && may_read(&path);
                        folders.push((path.clone(), Region::Git { is_open }));
                    } else {
                        folders.push((path.clone(), region));
                    }
                } else if !(is_open_git && name == "objects" && kind.is_dir()) {
                    if is_open_git && name == "config" && kind.is_file() {
                        self.git_configs.push(path.clone());
                    } else if region == Region::Source {
                        self.hidden.push(path.clone());
                    }
                    self.masks.push(path.clone());
                }
            }
        }
        self.files.sort_unstable();
        Ok(())
    }
}

fn list(folder: &Path) -> io::Result<Vec<(OsString, DirEntry)>> {
    folder.read_dir()?.map(|entry| entry.map(|entry| (entry.file_name(), entry))).collect()
}
