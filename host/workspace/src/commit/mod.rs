//! Puts a list of changes in place, so that a kill at any instant loses nothing.
//!
//! 1. What is to appear is built from the store, as drafts in a work folder, and synced.
//! 2. The log is written and synced. From here on the commit will be completed, by someone.
//! 3. Each step renames a draft into the workspace, or something out of it into the work folder.
//! 4. The log is marked as done. It and the work folder are removed once the journal has the changes.
//!
//! Every rename names the work folder by its path through the staging folder. So renaming the
//! staging folder away stops its owner, wherever that is in these steps.

mod draft;
mod log;
mod plan;
mod recover;
mod rename;
mod step;
mod sync;
mod work;

use std::path::{Path, PathBuf};

use tracing::debug;

use self::{
    log::{CommitLog, LogEntry},
    step::CommitSteps,
    sync::SyncJob,
    work::WorkFolder,
};
pub(crate) use self::{
    plan::ChangePlan,
    recover::{complete, is_unfinished},
};
pub use recover::{Recovered, recover};
pub use work::is_reserved;

use crate::{Change, Error, Sighting, Store, WriteLock, changed_paths, private};

/// Where a commit keeps its log and its saved copies.
#[derive(Debug, Clone)]
pub struct Destination {
    /// An existing folder that belongs to one driver. It is never created here.
    pub staging: PathBuf,
    pub store: Store,
    /// Tells the driver which of its calls a recovered commit belongs to.
    pub label: u64,
    /// The journal that records that call, if it has yet to be synced.
    pub unsynced_journal: Option<PathBuf>,
}

/// Changes that are in place, but not yet in the journal. It holds the lock on their paths.
///
/// Dropping it unfinished releases the lock, and leaves the rest to [`recover`].
#[derive(Debug)]
pub struct Committed {
    changes: Vec<Change>,
    log: CommitLog,
    work: Option<WorkFolder>,
    lock: Option<WriteLock>,
}

impl Destination {
    /// Whatever fails once the staging folder is gone fails for that reason.
    pub(crate) fn explain(&self, error: Error) -> Error {
        if self.staging.exists() { error } else { Error::Fenced }
    }
}

impl Committed {
    /// Sorted by path.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The paths to show as changed.
    pub fn changed(&self) -> Vec<PathBuf> {
        changed_paths(&self.changes)
    }

    /// Call this once the journal has the changes. It does not sync, so after a power cut
    /// [`recover`] may return this commit again.
    pub fn finish(self) {
        // First, as deleting a synced file may wait for the disk.
        drop(self.lock);
        self.work.into_iter().for_each(WorkFolder::remove);
        self.log.remove();
    }
}

/// Makes `changes`, which are sorted by path and whose content is in the store. Takes `lock` only
/// on success.
pub(crate) fn commit(
    lock: &mut Option<WriteLock>,
    destination: &Destination,
    changes: Vec<Change>,
    receipt: &[u8],
    seen: &[Sighting],
) -> Result<Committed, Error> {
    let name = lock.as_ref().ok_or_else(|| std::io::Error::other("no lock is held"))?.commit_name();
    let log = CommitLog::new(&destination.staging, name);
    let mut entry = LogEntry::new(destination.label, changes, seen.to_vec());
    checkpoint();
    let mut work = WorkFolder::create(&destination.staging, name)
        .map_err(|e| destination.explain(e.into()))?;
    let result = log_and_apply(&mut work, &log, &mut entry, receipt, destination);
    let result = result.map_err(|error| work.explain(error));
    checkpoint();
    debug!(paths = entry.changes.len(), error = ?result.as_ref().err(), "commit");
    if let Err(error) = result {
        work.remove();
        return Err(error);
    }
    work.remove_hidden();
    Ok(Committed { changes: entry.changes, log, work: Some(work), lock: lock.take() })
}

fn log_and_apply(
    work: &mut WorkFolder,
    log: &CommitLog,
    entry: &mut LogEntry,
    receipt: &[u8],
    Destination { store, unsynced_journal, .. }: &Destination,
) -> Result<(), Error> {
    let mut syncs: Vec<SyncJob> = vec![Box::new(|| store.sync())];
    if let Some(journal) = unsynced_journal {
        syncs.push(Box::new(|| private::sync(journal)));
    }
    let mut steps = CommitSteps::prepare(&mut entry.changes, work, store, syncs)?;
    checkpoint();
    let applied = log.write(entry, receipt).map_err(Error::from).and_then(|()| {
        steps.apply(&entry.changes)?;
        checkpoint();
        Ok(log.mark_done()?)
    });
    // If someone else is completing the commit, or it cannot be taken back, the log stays.
    if applied.is_err() && work.exists() {
        steps.take_back(&entry.changes, store)?;
        log.cancel()?;
    }
    applied
}

/// Makes `changes` with no log and no lock, for a caller that can redo them after a kill.
pub(crate) fn apply_unlogged(
    staging: &Path,
    name: &str,
    mut changes: Vec<Change>,
    store: &Store,
) -> Result<(), Error> {
    work::clear(staging, name)?;
    let mut work = WorkFolder::create(staging, name)?;
    let steps =
        CommitSteps::prepare(&mut changes, &mut work, store, Vec::new()).map_err(Error::from);
    let result = steps.and_then(|mut steps| steps.apply(&changes));
    let result = result.map_err(|error| work.explain(error));
    work.remove();
    result
}

/// For work that starts by looking at the files, so that a second try can get round a conflict.
pub(crate) fn retry_conflicts<T>(
    mut attempt: impl FnMut() -> Result<T, Error>,
) -> Result<T, Error> {
    for _ in 0..2 {
        match attempt() {
            Err(Error::Conflict(_)) => {}
            result => return result,
        }
    }
    attempt()
}

/// A point at which tests stop or kill a commit.
fn checkpoint() {
    #[cfg(test)]
    crate::tests::checkpoint();
}
