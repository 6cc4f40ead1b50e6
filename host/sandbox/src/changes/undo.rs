//! The net effect of many calls, and taking it back.

use std::{
    collections::{BTreeMap, HashMap, HashSet, btree_map},
    io,
    path::{Path, PathBuf},
};

use rustix::fs::FileType;

use super::{
    Digest, Entry, Restored,
    log::Records,
    restore::{Overwrite, Step, restore},
    roll_back,
};
use crate::{exact, store::about};

/// What some calls changed, taken together.
#[derive(Debug, Default)]
pub struct Changes {
    changes: BTreeMap<PathBuf, Change>,
    /// Paths that somebody else changed between two of the calls.
    shared: HashSet<PathBuf>,
    /// The folders of calls that were killed and have not been rolled back.
    unfinished: Vec<PathBuf>,
}

/// What an absolute `path` held before the first call that changed it, and after the last.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub path: PathBuf,
    pub before: Entry,
    pub after: Entry,
}

impl Changes {
    /// Reads the `folders` of some calls, in the order in which they finished. A call that changed
    /// nothing or was rolled back may have none.
    pub fn load(folders: &[PathBuf]) -> io::Result<Self> {
        let mut net = Self::default();
        for folder in folders {
            match Records::read(folder)? {
                Some(records) if records.finished => net.add(records),
                Some(_) => net.unfinished.push(folder.clone()),
                None => {}
            }
        }
        net.changes.retain(|_, change| change.before != change.after);
        Ok(net)
    }

    fn add(&mut self, mut records: Records) {
        for (path, before) in records.before {
            let Some(after) = records.after.remove(&path) else { continue };
            match self.changes.entry(path.clone()) {
                btree_map::Entry::Vacant(first) => {
                    first.insert(Change { path, before, after });
                }
                btree_map::Entry::Occupied(mut earlier) => {
                    let left = std::mem::replace(&mut earlier.get_mut().after, after);
                    // Where it was back at its start, as after an undo, nobody's work is in it.
                    if before == earlier.get().before {
                        self.shared.remove(&path);
                    } else if before != left {
                        self.shared.insert(path);
                    }
                }
            }
        }
    }

    /// Whether some call was killed in the middle of its writes, and has not been rolled back.
    pub fn has_unfinished(&self) -> bool {
        !self.unfinished.is_empty()
    }

    /// Each path that differs, sorted.
    pub fn iter(&self) -> impl Iterator<Item = &Change> {
        self.changes.values()
    }

    /// Puts back each path that still holds what the calls left. Calls that were killed are rolled
    /// back first. Doing it again restores nothing more.
    pub fn undo(&self) -> io::Result<Restored> {
        let mut total = Restored::default();
        for folder in self.unfinished.iter().rev() {
            total.merge(roll_back(folder)?);
        }
        let (mut steps, mut blocked) = (Vec::new(), Vec::new());
        let mut coming_folders = HashSet::new();
        for change in self.iter() {
            let Change { path, before, after } = change;
            let has_home = |folder| coming_folders.contains(folder) || is_folder(folder);
            match Entry::at(path).map_err(|error| about(path, error))? {
                Some(now) if now == *before => {}
                Some(now)
                    if now == *after
                        && !self.shared.contains(path)
                        && path.parent().is_some_and(has_home) =>
                {
                    coming_folders.extend(before.is_folder().then_some(path.as_path()));
                    steps.push(Step { path, now, wanted: before });
                }
                _ => blocked.push(change),
            }
        }
        let mut left_alone: Vec<_> = blocked.iter().map(|change| change.path.clone()).collect();
        let stranded = stranded(&steps, blocked.iter().map(|change| &change.before).collect());
        steps.retain(|step| !stranded.contains(step.path));
        left_alone.extend(stranded.into_iter().map(Path::to_owned));
        total.merge(restore(&steps, left_alone, Overwrite::Atomically)?);
        Ok(total)
    }
}

/// Files that were moved from a place to which they cannot return. They stay where they are,
/// because removing them would take their content out of the workspace.
fn stranded<'a>(steps: &[Step<'a>], mut homeless: Vec<&'a Entry>) -> HashSet<&'a Path> {
    let digest = |entry: &Entry| entry.content().filter(|c| c.size > 0).map(|c| c.digest);
    let mut holders = HashMap::<Digest, Vec<&Step<'a>>>::new();
    for step in steps {
        if let Some(digest) = digest(&step.now) {
            holders.entry(digest).or_default().push(step);
        }
    }
    let mut stranded = HashSet::new();
    while let Some(entry) = homeless.pop() {
        for step in digest(entry).and_then(|digest| holders.remove(&digest)).unwrap_or_default() {
            stranded.insert(step.path);
            homeless.push(step.wanted);
        }
    }
    stranded
}

fn is_folder(path: &Path) -> bool {
    exact::stat(path).is_ok_and(|stat| exact::kind(&stat) == FileType::Directory)
}
