//! Saves what a running call is about to change.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustix::fs::Stat;

use super::{
    Entry,
    log::{Log, Role},
    rollback::roll_back_live,
};
use crate::store::about;

/// Where a call's saved copies go.
pub(crate) enum Place {
    /// In this folder, for good.
    Kept(PathBuf),
    /// In a new folder below this one, until the call ends.
    Scratch(Arc<Path>),
}

/// Does no I/O until there is something to save.
pub(crate) struct Recorder {
    place: Place,
    log: Option<(PathBuf, Log)>,
    before: BTreeMap<PathBuf, Entry>,
}

impl Recorder {
    pub fn new(place: Place) -> Self {
        Self { place, log: None, before: BTreeMap::new() }
    }

    pub fn has_saved(&self, path: &Path) -> bool {
        self.before.contains_key(path)
    }

    /// Puts what was found at each path on disk, with one sync for them all.
    pub fn save(&mut self, unsaved: Vec<(PathBuf, Option<Stat>)>) -> io::Result<()> {
        if unsaved.is_empty() {
            return Ok(());
        }
        let (folder, log) = match &mut self.log {
            Some(open) => open,
            none => {
                let folder = self.place.choose();
                let log = Log::create(&folder).map_err(|error| about(&folder, error))?;
                none.insert((folder, log))
            }
        };
        for (path, found) in unsaved {
            let entry =
                log.copy(Role::Before, &path, found).map_err(|error| about(&path, error))?;
            self.before.insert(path, entry);
        }
        log.sync().map_err(|error| about(folder, error))
    }

    /// Records what the call left, after which there is nothing to roll back. Returns the paths
    /// that changed, without folders that only hold other changes.
    pub fn keep(&mut self) -> io::Result<Vec<PathBuf>> {
        let Some((folder, log)) = &mut self.log else { return Ok(Vec::new()) };
        let is_kept = matches!(self.place, Place::Kept(_));
        let mut changed = Vec::<PathBuf>::new();
        for (path, before) in &self.before {
            let after = Entry::at(path).map_err(|error| about(path, error))?;
            let Some(after) = after.filter(|after| after != before) else { continue };
            if is_kept {
                log.append_after(path, after).map_err(|error| about(path, error))?;
            }
            changed.pop_if(|last| {
                path.starts_with(&last) && self.before.get(last).and_then(Entry::content).is_none()
            });
            changed.push(path.clone());
        }
        if is_kept {
            log.finish().map_err(|error| about(folder, error))?;
        } else {
            std::fs::remove_dir_all(&folder).map_err(|error| about(folder, error))?;
        }
        self.log = None;
        Ok(changed)
    }

    /// If this fails the log stays, for [`roll_back`](super::roll_back) to try again.
    pub fn roll_back(&mut self) -> io::Result<()> {
        let Some((folder, log)) = self.log.take() else { return Ok(()) };
        roll_back_live(log, &self.before)?;
        // It stays if it holds copies that a user may want.
        let _ = std::fs::remove_dir(folder);
        Ok(())
    }
}

impl Place {
    fn choose(&self) -> PathBuf {
        match self {
            Self::Kept(folder) => folder.clone(),
            Self::Scratch(parent) => {
                parent.join(format!("{:016x}", RandomState::new().hash_one(std::process::id())))
            }
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        // The call was abandoned, so there is nobody to tell of a failure.
        let _ = self.roll_back();
    }
}
