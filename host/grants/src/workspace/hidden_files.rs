//! Where a scan found hidden files, so that hard links to them can be known without another walk.

use std::{
    collections::{BTreeSet, HashMap},
    ffi::OsStr,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use super::{EntryNames, Workspace};

/// The hidden names of the files that have several names, by device and inode.
pub type LinkedFiles = HashMap<(u64, u64), Vec<PathBuf>>;

#[derive(Debug, Clone)]
pub(super) struct HiddenFiles {
    /// Each hidden file is one of these, or below one.
    places: BTreeSet<PathBuf>,
    linked: OnceLock<LinkedFiles>,
}

impl HiddenFiles {
    pub fn new(places: BTreeSet<PathBuf>) -> Self {
        Self { places, linked: OnceLock::new() }
    }
}

/// Two workspaces have the same rules, whatever files those rules were found to hide.
impl PartialEq for HiddenFiles {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Workspace {
    /// Whether `path` is hidden from those whose table does not name it.
    pub fn is_hidden(&self, path: &Path) -> bool {
        self.is_unlocked_by_naming(path, false)
    }

    /// A quick test for the entries of `folder` that their own names hide.
    pub fn hidden_names<'a>(&'a self, folder: &'a Path) -> impl FnMut(&OsStr) -> bool + 'a {
        let mut names = EntryNames::new(self, folder);
        move |name| !names.is_ordinary(name) && self.is_hidden(&folder.join(name))
    }

    /// Differs between workspaces that were told to hide different paths.
    pub fn hide_list_key(&self) -> String {
        let patterns = Vec::from_iter(self.hidden_patterns.iter().map(|it| it.path.as_str()));
        format!("{patterns:?}{:?}", self.hidden_paths)
    }

    /// The files and folders that hold all that is hidden. Until a scan sets them, that is the root.
    pub fn hidden_places(&self) -> &BTreeSet<PathBuf> {
        &self.hidden_files.places
    }

    pub fn set_hidden_places(&mut self, places: BTreeSet<PathBuf>) {
        self.hidden_files = HiddenFiles::new(places);
    }

    /// What `find` gave the first of the calls that share this scan.
    pub fn linked_files(&self, find: impl FnOnce() -> LinkedFiles) -> &LinkedFiles {
        self.hidden_files.linked.get_or_init(find)
    }
}
