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
use rayon::prelude::*;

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
    /// The hashes of the paths of the files that the jail sees, sorted.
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

type Visit<'a> = dyn Fn(&Path, &DirEntry, Region) + Sync + 'a;

/// What all threads of a walk share.
struct Walk<'a> {
    root: &'a Path,
    grant: &'a CallGrant,
    caches: &'a CacheRules,
    has_git: bool,
    hasher: RandomState,
    visit: &'a Visit<'a>,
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

    /// Adds the folder `root`, and gives `visit` all in it that the jail will see, in any order.
    pub fn add(
        &mut self,
        root: &Path,
        grant: &CallGrant,
        caches: &CacheRules,
        visit: &Visit<'_>,
    ) -> io::Result<()> {
        let (has_git, hasher) = (git::is_granted(grant), self.hasher.clone());
        let walk = Walk { root, grant, caches, has_git, hasher, visit };
        let mut level = vec![(root.to_owned(), Region::Source)];
        while !level.is_empty() {
            // Saves about 8% of a jail's start among 10,000 files, on two cores.
            let folders = std::mem::take(&mut level).into_par_iter();
            let found = folders.map(|(folder, region)| walk.survey_folder(folder, region));
            for (found, folders) in found.collect::<io::Result<Vec<_>>>()? {
                self.masks.extend(found.masks);
                self.hidden.extend(found.hidden);
                self.git_configs.extend(found.git_configs);
                self.files.extend(found.files);
                level.extend(folders);
            }
        }
        self.files.sort_unstable();
        Ok(())
    }
}

impl Walk<'_> {
    /// What is directly in `folder`, and the folders there that are to be walked.
    fn survey_folder(
        &self,
        folder: PathBuf,
        mut region: Region,
    ) -> io::Result<(Survey, Vec<(PathBuf, Region)>)> {
        let Self { root, grant, caches, has_git, hasher, visit } = self;
        let mut found = Survey { hasher: hasher.clone(), ..Survey::default() };
        let (mut folders, mut path) = (Vec::new(), PathBuf::new());
        let entries = match list(&folder) {
            Ok(entries) => entries,
            Err(error) if folder == *root => return Err(error),
            // What cannot be listed cannot be judged.
            Err(_) => return Ok((Survey { masks: vec![folder], ..found }, folders)),
        };
        if region == Region::Source
            && folder != *root
            && caches.is_listed_or_tagged(&folder, entries.iter().map(|(name, _)| name))
        {
            region = Region::Cache;
        }
        let mut readable = grant.readable_entries(&folder);
        for (name, entry) in entries {
            path.clone_from(&folder);
            path.push(&name);
            let Ok(kind) = entry.file_type() else {
                found.masks.push(path.clone());
                continue;
            };
            let is_open_git = region == Region::Git { is_open: true };
            if is_reserved(name.as_bytes())
                || !(kind.is_dir() || kind.is_file() || kind.is_symlink())
            {
                found.masks.push(path.clone());
            } else if readable.allows(&name) || kind.is_dir() && grant.leads_to_grant(&path) {
                visit(&path, &entry, region);
                if !kind.is_dir() {
                    found.files.push(found.hash(&path));
                } else if name == ".git" {
                    let may_read = |path: &Path| grant.allows_path(path, Access::Read);
                    let is_open = *has_git && may_read(&folder) && may_read(&path);
                    folders.push((path.clone(), Region::Git { is_open }));
                } else {
                    folders.push((path.clone(), region));
                }
            } else if !(is_open_git && name == "objects" && kind.is_dir()) {
                if is_open_git && name == "config" && kind.is_file() {
                    found.git_configs.push(path.clone());
                } else if region == Region::Source {
                    found.hidden.push(path.clone());
                }
                found.masks.push(path.clone());
            }
        }
        Ok((found, folders))
    }
}

fn list(folder: &Path) -> io::Result<Vec<(OsString, DirEntry)>> {
    folder.read_dir()?.map(|entry| entry.map(|entry| (entry.file_name(), entry))).collect()
}
