//! Walks folders for the few entries that safeguards depend on, and remembers them, so that the
//! next walk costs one `lstat` for each folder that has not changed.

use std::{
    collections::{HashMap, VecDeque},
    ffi::OsString,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use paddock_grants::Workspace;
use paddock_sandbox::JsonCache;
use serde::{Deserialize, Serialize};

use super::contents;
use crate::user_files::is_instructions_name;

/// Timestamps are coarse: a folder that changed this recently may change again and keep its time.
const TIMESTAMP_PRECISION: Duration = Duration::from_secs(2);

/// Filled by package managers and version control. They often hold most of a workspace's files.
const SKIPPED: &[&str] = &["node_modules", "site-packages", "__pycache__", ".venv", ".hg", ".svn"];
const SKIPPED_IN_GIT: &[&str] = &["objects", "lfs", "logs", "refs"];

/// Reading this many entries takes about a millisecond. A walk that read fewer is not worth storing.
/// After a change among 4,000 files, that saves 18% of a `paddock call`.
const WORTH_STORING: usize = 2000;

/// The folders of the last walk.
#[derive(Debug, Default)]
pub(crate) struct FolderListings {
    folders: HashMap<OsString, FolderListing>,
    /// The [`Workspace::hide_list_key`] under which they were listed.
    hide_list: String,
}

/// The entries of one folder that matter.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct FolderListing {
    /// `None` if it cannot show that the folder is unchanged.
    version: Option<FolderVersion>,
    /// Of every kind, whether they matter or not.
    entries: usize,
    folders: Vec<PathBuf>,
    pub links: Vec<PathBuf>,
    /// Files and folders that their own names hide.
    pub hidden: Vec<PathBuf>,
    /// Files and folders that their names alone cannot classify.
    pub to_examine: Vec<PathBuf>,
    /// Its AGENTS.md and CLAUDE.md.
    pub instructions: Vec<PathBuf>,
    /// It has a file called `.git`, which points at a Git folder.
    pub has_git_file: bool,
    /// It has the entries by which Git recognises its own folder.
    pub is_git_folder: bool,
}

/// Device, inode and change time.
type FolderVersion = (u64, u64, Duration);

/// A folder to walk, nearest entries first.
pub(super) struct WalkRoot {
    pub path: PathBuf,
    pub max_folders: usize,
}

impl FolderListings {
    /// Like [`update`](Self::update), but the first walk starts from what an earlier process left in
    /// `cache`. In a workspace of 10,000 files that saves a third of a `paddock call`.
    pub(super) fn update_with(
        &mut self,
        cache: Option<JsonCache>,
        roots: &[WalkRoot],
        excluded: &[&Path],
        rules: &Workspace,
        now: SystemTime,
    ) {
        let hide_list = rules.hide_list_key();
        if hide_list != self.hide_list {
            *self = Self { folders: HashMap::new(), hide_list };
        }
        let Some(cache) = cache.filter(|_| self.folders.is_empty()) else {
            self.update(roots, excluded, rules, now);
            return;
        };
        let stored: Vec<(PathBuf, FolderListing)> = cache.load().unwrap_or_default();
        self.folders.extend(stored.into_iter().map(|(folder, listing)| (folder.into(), listing)));
        if self.update(roots, excluded, rules, now) >= WORTH_STORING {
            cache.store(&Vec::from_iter(self.iter()));
        }
    }

    /// Walks `roots`, except the `excluded` folders. It follows no link. Returns how many entries it
    /// read that the next walk need not.
    fn update(
        &mut self,
        roots: &[WalkRoot],
        excluded: &[&Path],
        rules: &Workspace,
        now: SystemTime,
    ) -> usize {
        let mut learned = 0;
        let capacity = self.folders.len();
        let mut old = std::mem::replace(&mut self.folders, HashMap::with_capacity(capacity));
        let now = now.duration_since(UNIX_EPOCH).unwrap_or_default();
        for root in roots {
            let (mut queue, before) = (VecDeque::from([root.path.clone()]), self.folders.len());
            while let Some(folder) = queue.pop_front() {
                if self.folders.len() - before == root.max_folders {
                    tracing::debug!(root = ?root.path, "too many folders to scan them all for links");
                    break;
                } else if self.folders.contains_key(folder.as_os_str())
                    || excluded.iter().any(|other| other.as_os_str() == folder.as_os_str())
                {
                    continue;
                }
                let version = version(&folder).filter(|it| it.2 + TIMESTAMP_PRECISION < now);
                let listing = match old.remove(folder.as_os_str()) {
                    Some(listing) if version.is_some() && listing.version == version => listing,
                    _ => {
                        let listing = list(&folder, version, rules);
                        learned += listing.version.map_or(0, |_| listing.entries);
                        listing
                    }
                };
                queue.extend(listing.folders.iter().cloned());
                self.folders.insert(folder.into(), listing);
            }
        }
        learned
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Path, &FolderListing)> {
        self.folders.iter().map(|(folder, listing)| (Path::new(folder), listing))
    }
}

fn version(folder: &Path) -> Option<FolderVersion> {
    let status = folder.symlink_metadata().ok()?;
    let changed =
        Duration::new(status.ctime().try_into().ok()?, status.ctime_nsec().try_into().ok()?);
    Some((status.dev(), status.ino(), changed))
}

fn list(folder: &Path, version: Option<FolderVersion>, rules: &Workspace) -> FolderListing {
    // The failure may not last, so a listing that lacks anything is not reused.
    let Ok(entries) = fs::read_dir(folder) else { return FolderListing::default() };
    let mut listing = FolderListing { version, ..FolderListing::default() };
    let is_named_git = folder.as_os_str().as_encoded_bytes().ends_with(b".git");
    let (mut git_entries, mut is_cache) = (0, false);
    let mut is_hidden = rules.hidden_names(folder);
    for entry in entries {
        let Ok((name, kind)) = entry.and_then(|it| Ok((it.file_name(), it.file_type()?))) else {
            listing.version = None;
            continue;
        };
        listing.entries += 1;
        let text = name.to_string_lossy();
        match &*text {
            "HEAD" | "objects" | "refs" => git_entries += 1,
            ".git" => listing.has_git_file = !kind.is_dir(),
            "CACHEDIR.TAG" => is_cache = true,
            _ => {}
        }
        if is_instructions_name(&text) {
            listing.instructions.push(folder.join(&name));
        }
        if contents::needs_examining(&text, kind) {
            listing.to_examine.push(folder.join(&name));
        }
        if is_hidden(&name) {
            listing.hidden.push(folder.join(&name));
        }
        if kind.is_symlink() {
            listing.links.push(folder.join(&name));
        } else if kind.is_dir()
            && !SKIPPED.contains(&&*text)
            && !(is_named_git && SKIPPED_IN_GIT.contains(&&*text))
        {
            listing.folders.push(folder.join(&name));
        }
    }
    listing.is_git_folder = git_entries == 3;
    // The tag alone is not enough: a guest could put one beside a link, to have it overlooked.
    if is_cache && folder.ends_with("target") {
        listing.folders.clear();
    }
    listing
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn links(
        listings: &mut FolderListings,
        root: &Path,
        max_folders: usize,
        now: SystemTime,
    ) -> usize {
        listings.update(
            &[WalkRoot { path: root.to_owned(), max_folders }],
            &[],
            &Workspace::new(root.to_owned()),
            now,
        );
        listings.iter().map(|(_, listing)| listing.links.len()).sum()
    }

    #[test]
    fn a_listing_is_reused_only_while_its_folder_is_old_and_unchanged() {
        let (root, mut listings) = (tempfile::tempdir().unwrap(), FolderListings::default());
        let (root, changed) = (root.path(), UNIX_EPOCH + version(root.path()).unwrap().2);
        // Planted in the listing, this shows whether the folder was read again.
        let mut links_after_planting = |now| {
            links(&mut listings, root, 9, now);
            listings.folders.get_mut(root.as_os_str()).unwrap().links.push("planted".into());
            links(&mut listings, root, 9, now)
        };
        let later = changed + Duration::from_secs(3600);
        assert_eq!([links_after_planting(changed), links_after_planting(later)], [0, 1]);

        let before = version(root);
        while version(root) == before {
            drop(tempfile::tempdir_in(root).unwrap());
        }
        assert_eq!(links(&mut listings, root, 9, later), 0);
    }

    #[test]
    fn a_large_walk_is_stored_for_the_next_process_which_still_sees_a_new_link() {
        let (root, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (root, cache) = (root.path(), || JsonCache::new(cache.path(), []));
        let first_walk = || {
            let (mut listings, later) =
                (FolderListings::default(), SystemTime::now() + Duration::from_secs(3600));
            listings.update_with(
                cache(),
                &[WalkRoot { path: root.to_owned(), max_folders: 9 }],
                &[],
                &Workspace::new(root.to_owned()),
                later,
            );
            listings.iter().flat_map(|(_, listing)| listing.links.clone()).collect::<Vec<_>>()
        };
        let stored = || cache().unwrap().load::<Vec<(PathBuf, FolderListing)>>();
        first_walk();
        assert!(stored().is_none());

        (0..WORTH_STORING).for_each(|number| fs::write(root.join(number.to_string()), "").unwrap());
        first_walk();
        let mut planted = stored().unwrap();
        planted[0].1.links.push("planted".into());
        cache().unwrap().store(&planted);
        assert_eq!(first_walk(), [Path::new("planted")]);

        let before = version(root);
        while version(root) == before {
            drop(tempfile::tempdir_in(root).unwrap());
        }
        symlink("0", root.join(".env")).unwrap();
        assert_eq!(first_walk(), [root.join(".env")]);
    }

    #[test]
    fn a_listing_is_not_reused_under_another_hide_list() {
        let (root, mut listings) = (tempfile::tempdir().unwrap(), FolderListings::default());
        let (root, later) = (root.path(), SystemTime::now() + Duration::from_secs(3600));
        fs::write(root.join("plan"), "").unwrap();
        let found = ["other", "plan"].map(|pattern| {
            let mut rules = Workspace::new(root.to_owned());
            rules.hide(pattern).unwrap();
            let roots = [WalkRoot { path: root.to_owned(), max_folders: 9 }];
            listings.update_with(None, &roots, &[], &rules, later);
            listings.iter().map(|(_, listing)| listing.hidden.len()).sum::<usize>()
        });
        assert_eq!(found, [0, 1]);
    }

    #[test]
    fn a_walk_takes_the_nearest_folders_and_skips_dependencies() {
        let (root, mut listings) = (tempfile::tempdir().unwrap(), FolderListings::default());
        for folder in ["a", "a/b", "a/b/c", "node_modules"].map(|name| root.path().join(name)) {
            fs::create_dir(&folder).unwrap();
            symlink("..", folder.join("link")).unwrap();
        }
        let found = [2, 99].map(|max| links(&mut listings, root.path(), max, SystemTime::now()));
        assert_eq!(found, [1, 3]);
    }
}
