//! Completes commits whose process was killed, or has lost its run to another.

use std::{
    collections::{BTreeSet, HashMap},
    io,
    path::{Path, PathBuf},
};

use tracing::debug;

use super::{
    ChangePlan, CommitLog, Committed, apply_unlogged, checkpoint, log::Logged, retry_conflicts,
    sync::sync_folders, work,
};
use crate::{
    Change, Error, Locks, PathState, Sighting, Store,
    error::{About, if_found, invalid},
    private,
};

/// A commit that was never finished, and is now complete.
#[derive(Debug)]
pub struct Recovered {
    pub label: u64,
    pub receipt: Vec<u8>,
    pub seen: Vec<Sighting>,
    pub committed: Committed,
}

/// Completes the commits that are logged in `staging` and returns them, oldest first. Clears away
/// those that were never logged, and voids the locks of the folder's former owner. Blocks.
///
/// A path that someone has changed since is left alone, and is not among the changes.
pub fn recover(locks: &Locks, staging: &Path, store: &Store) -> Result<Vec<Recovered>, Error> {
    let Some(_inherited) = if_found(locks.take_over(staging, store))? else {
        return Ok(Vec::new());
    };
    let names = private::names(staging)?;
    let names: BTreeSet<_> =
        names.iter().filter_map(|name| Some(name.split_once('.')?.0)).collect();
    let mut commits = Vec::new();
    for name in names.into_iter().filter(|name| private::is_random_name(name)) {
        work::clear(staging, name)?;
        let log = CommitLog::new(staging, name);
        match log.read()? {
            Some(logged) => commits.push((name, logged)),
            None => log.cancel()?,
        }
    }
    commits.sort_by_key(|(_, logged)| logged.entry.time);
    for (name, logged) in &commits {
        debug!(label = logged.entry.label, is_done = logged.is_done, "recovering a commit");
        complete_logged(staging, name, logged, store)?;
    }
    // Newest first, as a later commit may have built on an earlier one.
    let (mut recovered, mut built_on) = (Vec::new(), HashMap::new());
    for (name, Logged { entry, receipt, .. }) in commits.into_iter().rev() {
        let (changes, dropped) = split_standing(entry.changes, &mut built_on)?;
        let seen = entry.seen.into_iter().filter(|one| !dropped.contains(&one.path)).collect();
        let log = CommitLog::new(staging, name);
        let committed = Committed { changes, log, work: None, lock: None };
        recovered.push(Recovered { label: entry.label, receipt, seen, committed });
    }
    recovered.reverse();
    Ok(recovered)
}

/// The changes that are in place or were `built_on`, and the paths of the others.
fn split_standing(
    changes: Vec<Change>,
    built_on: &mut HashMap<PathBuf, PathState>,
) -> io::Result<(Vec<Change>, BTreeSet<PathBuf>)> {
    let (mut standing, mut dropped) = (Vec::new(), BTreeSet::new());
    for change in changes {
        let next = match built_on.get(&change.path) {
            Some(entry) => Some(entry.clone()),
            None => PathState::at(&change.path, None)?,
        };
        if next.is_some_and(|next| next.is_same(&change.after)) {
            built_on.insert(change.path.clone(), change.before.clone());
            standing.push(change);
        } else {
            dropped.insert(change.path);
        }
    }
    Ok((standing, dropped))
}

/// Completes the commit of a process that was killed, and leaves its log for its run.
pub(crate) fn complete(staging: &Path, name: &str, store: &Store) -> Result<(), Error> {
    work::clear(staging, name)?;
    let logged = CommitLog::new(staging, name).read()?;
    logged.map_or(Ok(()), |logged| complete_logged(staging, name, &logged, store))
}

/// Whether [`complete`] would have anything to do.
pub(crate) fn is_unfinished(staging: &Path, name: &str) -> bool {
    CommitLog::new(staging, name).is_pending()
        || work::left_behind(staging, name).is_ok_and(|folders| !folders.is_empty())
}

fn complete_logged(
    staging: &Path,
    name: &str,
    logged: &Logged,
    store: &Store,
) -> Result<(), Error> {
    if logged.is_done {
        return Ok(());
    }
    let changes = &logged.entry.changes;
    retry_conflicts(|| {
        let mut plan = ChangePlan::new(changes, store, is_untouched)?;
        if let Some(path) = plan.damaged.first() {
            Err(invalid("its saved copy is missing or damaged")).about(path)?;
        }
        apply_unlogged(staging, name, plan.take_changes(), store)
    })?;
    // The process that was killed did not live to sync the renames that it made.
    sync_folders(changes.iter().filter_map(|change| change.path.parent()))?;
    checkpoint();
    Ok(CommitLog::new(staging, name).mark_done()?)
}

/// Whether `now` is still what the commit found, or left on its way.
fn is_untouched(Change { before, after, .. }: &Change, now: &PathState) -> bool {
    let modified = |entry: &PathState| entry.metadata().and_then(|metadata| metadata.modified);
    let takes_two_steps = before.is_folder() != after.is_folder() && !after.is_absent();
    now.is_same(before) && (now.is_folder() || modified(now) == modified(before))
        || now.is_absent() && takes_two_steps
}
