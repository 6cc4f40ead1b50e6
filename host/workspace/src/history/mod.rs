//! The net effect of a run's calls and undos: showing it, and taking it back.

mod diff;
mod text;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::{
    Change, Committed, Destination, Entry, Error, Locks, Wait,
    commit::{self, ChangePlan},
};

/// A run's changes. Add every call and every undo, in the journal's order.
#[derive(Debug, Default)]
pub struct History {
    /// For each path, the changes that have not been taken back, oldest first.
    paths: BTreeMap<PathBuf, Vec<Revision>>,
}

#[derive(Debug)]
struct Revision {
    before: Entry,
    after: Entry,
    is_selected: bool,
}

/// Selected changes of one path, with nobody else's in between.
#[derive(Clone, Copy)]
struct Span<'a> {
    before: &'a Entry,
    after: &'a Entry,
}

/// What an undo did. Paths are absolute and sorted.
#[derive(Debug, Default)]
pub struct Undone {
    pub restored: Vec<PathBuf>,
    /// Paths that someone else has changed since, or that cannot go back without them.
    pub left_alone: Vec<PathBuf>,
    /// Paths that were not restored because their saved copy is missing or damaged.
    pub damaged: Vec<PathBuf>,
    pub committed: Option<Committed>,
}

impl History {
    /// Only calls that are `selected` are shown and undone.
    pub fn add_call(&mut self, changes: &[Change], selected: bool) {
        for Change { path, before, after } in changes {
            let revisions = self.paths.entry(path.clone()).or_default();
            if revisions.last().is_some_and(|last| !last.after.is_same(before)) {
                // Someone may have put an earlier version back, as git does.
                rewind(revisions, before);
            }
            let (before, after) = (before.clone(), after.clone());
            revisions.push(Revision { before, after, is_selected: selected });
        }
    }

    pub fn add_undo(&mut self, changes: &[Change]) {
        for Change { path, after, .. } in changes {
            if let Some(revisions) = self.paths.get_mut(path) {
                rewind(revisions, after);
            }
        }
    }

    /// What each path held before the first selected change that stands, and after the last.
    pub fn net(&self) -> Vec<Change> {
        let net = self.spans().filter_map(|(path, spans)| {
            let (before, after) = (spans.first()?.before.clone(), spans.last()?.after.clone());
            (!before.is_same(&after)).then(|| Change { path: path.to_owned(), before, after })
        });
        net.collect()
    }

    /// Each path that has some, with its spans. Between two, someone else changed the path.
    fn spans(&self) -> impl Iterator<Item = (&Path, Vec<Span<'_>>)> {
        self.paths.iter().filter_map(|(path, revisions)| {
            let mut spans = Vec::<Span<'_>>::new();
            for Revision { before, after, .. } in revisions.iter().filter(|r| r.is_selected) {
                match spans.last_mut() {
                    Some(last) if last.after.is_same(before) => last.after = after,
                    _ => spans.push(Span { before, after }),
                }
            }
            spans.retain(|span| !span.before.is_same(span.after));
            (!spans.is_empty()).then_some((path.as_path(), spans))
        })
    }

    /// Puts back each path that still holds what the selected calls left, in one commit. Doing it
    /// again restores nothing more. It blocks while it works.
    pub async fn undo(
        &self,
        locks: &Locks,
        destination: &Destination,
        on_wait: &(dyn Fn(&Wait) + Sync),
    ) -> Result<Undone, Error> {
        let reverse =
            |Change { path, before, after }| Change { path, before: after, after: before };
        let wanted: Vec<_> = self.net().into_iter().map(reverse).collect();
        if wanted.is_empty() {
            return Ok(Undone::default());
        }
        let shared: Vec<_> =
            self.spans().filter(|(_, s)| s.len() > 1).map(|(path, _)| path).collect();
        let may_replace = |change: &Change, now: &Entry| {
            now.is_same(&change.before) && shared.binary_search(&change.path.as_path()).is_err()
        };
        let paths = wanted.iter().map(|change| change.path.as_path()).collect();
        let mut lock = Some(locks.acquire(paths, destination, on_wait).await?);
        commit::retry_conflicts(|| {
            let mut plan = ChangePlan::new(&wanted, &destination.store, may_replace)?;
            let changes = plan.take_changes();
            let restored = changes.iter().map(|change| change.path.clone()).collect();
            let committed = (!changes.is_empty())
                .then(|| commit::commit(&mut lock, destination, changes, &[], &[]))
                .transpose()?;
            Ok(Undone { restored, left_alone: plan.left_alone, damaged: plan.damaged, committed })
        })
    }
}

/// Drops the revisions since the path last held `entry`, if it ever did.
fn rewind(revisions: &mut Vec<Revision>, entry: &Entry) {
    if let Some(index) = revisions.iter().rposition(|revision| revision.before.is_same(entry)) {
        revisions.truncate(index);
    }
}
