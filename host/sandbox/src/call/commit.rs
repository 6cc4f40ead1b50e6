//! Commits what a call staged, and runs the call again after a conflict.

use std::{
    fs::DirBuilder,
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use paddock_workspace::{Destination, Error, Root, Store, Wait, WriteLock, Writes};
use tempfile::TempDir;
use tracing::debug;

use super::{
    Call, Outcome,
    attempt::{Attempt, PreparedCall},
    receipt,
};
use crate::{CallError, Sandbox, sandbox::SandboxState, threads};

/// The second attempt runs under the lock on what the first one wrote. If it writes other paths,
/// later ones lock all that the call may write. Only a program that takes no lock can still cause a conflict then.
const MAX_ATTEMPTS: usize = 5;

/// The lock that a call keeps from a conflict to its next commit.
#[derive(Clone, Default)]
pub(super) struct HeldLock(Arc<Mutex<Option<WriteLock>>>);

/// A destination, and the scratch folder that holds it if the call named none.
struct CommitTarget {
    destination: Destination,
    scratch: Option<TempDir>,
}

/// What a commit needs of its call.
#[derive(Clone, Copy)]
struct Committer<'a> {
    sandbox: &'a SandboxState,
    call: &'a Call,
    lock: &'a HeldLock,
}

impl Sandbox {
    /// Commits `writes` for a `call` that no component made. It is not run again after a conflict.
    pub async fn commit(&self, call: &Call, writes: Writes, mut outcome: Outcome) -> Outcome {
        let committer = Committer { sandbox: &self.0, call, lock: &HeldLock::default() };
        match commit(committer, &mut None, writes, &mut outcome, false).await {
            Ok(()) => outcome,
            Err(error) => Outcome { result: Err(error), ..outcome },
        }
    }
}

impl HeldLock {
    pub fn release(&self) {
        self.get().take();
    }

    fn get(&self) -> MutexGuard<'_, Option<WriteLock>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) async fn run_and_commit(mut prepared: PreparedCall) -> Outcome {
    let (mut target, mut number) = (None, 0);
    loop {
        number += 1;
        let (mut outcome, writes, can_repeat) = match prepared.attempt().await {
            Ok(Attempt { outcome, writes: Some(writes), has_outside_effect }) => {
                (outcome, writes, !has_outside_effect && number < MAX_ATTEMPTS)
            }
            Ok(Attempt { outcome, .. }) => return blame_moved_workspace(&prepared, outcome),
            Err(error) => return Outcome::of(Err(error)),
        };
        // Boxed, so that calls that only read do not carry its state. With the boxes around a
        // server's call and an offload, that saves 11% of the memory of 100 sub-agents.
        let PreparedCall { plugin, call, lock, .. } = &prepared;
        let committer = Committer { sandbox: &plugin.sandbox, call, lock };
        let committed = Box::pin(commit(committer, &mut target, writes, &mut outcome, number > 1));
        let error = match committed.await {
            Ok(()) => return outcome,
            Err(CallError::Conflict { .. }) if can_repeat => {
                debug!(tool = prepared.call.tool, number, "running a call again after a conflict");
                continue;
            }
            Err(error) => error,
        };
        return Outcome { result: Err(error), state: Vec::new(), ..outcome }
            .blanked(&prepared.plugin.secrets);
    }
}

/// If the workspace has moved, what the call found, or did not find, is not to be trusted.
fn blame_moved_workspace(PreparedCall { call, .. }: &PreparedCall, outcome: Outcome) -> Outcome {
    match call.root.as_ref().map(Root::check) {
        Some(Err(error)) => Outcome {
            result: Err(CallError::of_workspace(error, call.grant.workspace())),
            state: Vec::new(),
            ..outcome
        },
        _ => outcome,
    }
}

async fn commit(
    committer: Committer<'_>,
    target: &mut Option<Arc<CommitTarget>>,
    mut writes: Writes,
    outcome: &mut Outcome,
    is_repeat: bool,
) -> Result<(), CallError> {
    let call = committer.call;
    let check_root = || call.root.as_ref().map_or(Ok(()), Root::check);
    // If the workspace has moved, that is the cause of whatever else went wrong.
    let explain = |error| {
        CallError::of_workspace(check_root().err().unwrap_or(error), call.grant.workspace())
    };
    check_root().map_err(explain)?;
    let target = match target {
        Some(target) => target.clone(),
        none => none
            .insert(Arc::new(CommitTarget::of(committer).await.map_err(CallError::Storage)?))
            .clone(),
    };
    let locking = lock(committer, &target.destination, &writes, is_repeat);
    let locked = call.cancel.run_until_cancelled(locking).await.ok_or(CallError::Cancelled)?;
    locked.and_then(|()| check_root()).map_err(explain)?;
    if call.is_nested {
        writes.mark_as_nested();
    }
    let (receipt, lock) = (
        receipt::write(outcome, call.state.is_stored()).map_err(CallError::Storage)?,
        committer.lock.clone(),
    );
    let committing = threads::run_blocking(move || {
        let (committed, seen) = writes.commit(&mut lock.get(), &target.destination, &receipt)?;
        let changed = committed.changed();
        if target.scratch.is_some() {
            committed.finish();
            return Ok((None, changed, seen));
        }
        Ok((Some(committed), changed, seen))
    });
    let committed = committing.await.map_err(CallError::Storage)?;
    (outcome.committed, outcome.changed, outcome.seen) = committed.map_err(explain)?;
    Ok(())
}

/// Makes sure that the call holds a lock on all of `writes`.
async fn lock(
    committer: Committer<'_>,
    destination: &Destination,
    writes: &Writes,
    is_repeat: bool,
) -> Result<(), Error> {
    if committer.lock.get().as_ref().is_some_and(|held| held.covers(writes.paths())) {
        return Ok(());
    }
    // Waiting for one lock while holding another could deadlock.
    committer.lock.release();
    let mut paths: Vec<&Path> = writes.paths().collect();
    if is_repeat {
        paths.extend(committer.call.grant.writable_roots().iter().map(PathBuf::as_path));
    }
    let on_wait = |wait: &Wait| committer.call.on_wait.iter().for_each(|report| report(wait));
    let lock = committer.sandbox.locks.acquire(paths, destination, &on_wait).await?;
    *committer.lock.get() = Some(lock);
    Ok(())
}

impl CommitTarget {
    async fn of(committer: Committer<'_>) -> io::Result<Self> {
        let (given, parent) =
            (committer.call.destination.clone(), committer.sandbox.scratch_dir.clone());
        threads::run_blocking(move || {
            if let Some(destination) = given {
                return Ok(Self { destination: destination()?, scratch: None });
            }
            DirBuilder::new().recursive(true).mode(0o700).create(&parent)?;
            let scratch = tempfile::tempdir_in(parent)?;
            let (staging, store) =
                (scratch.path().to_owned(), Store::new(scratch.path().join("copies")));
            Ok(Self {
                destination: Destination { staging, store, label: 0, unsynced_journal: None },
                scratch: Some(scratch),
            })
        })
        .await?
    }
}
