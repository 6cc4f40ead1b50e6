//! The guard in front of every file operation of every tool.
//!
//! `resolve` turns a tool's spelling into one host path and asks the grant. `read` then looks in
//! the stage and on disk, and `write` changes only the stage. All I/O is inline.

mod contents;
mod export;
mod file;
mod hard_links;
mod keys;
mod looks;
mod meter;
mod mode;
mod read;
mod recent;
mod rename;
mod resolve;
mod tmp;
mod view;
mod write;
mod writes;

use std::{
    collections::HashSet,
    io,
    sync::{Arc, Mutex},
};

use paddock_grants::{Access, CallGrant, Denial};
use rustix::io::Errno;

pub use self::{
    export::StagedEntry,
    file::{Handle, OpenFile},
    hard_links::LinkedSecrets,
    meter::Allowance,
    mode::{required_mode, umask},
    read::Listing,
    resolve::LastLink,
    view::ToolView,
    writes::Writes,
};
use self::{looks::Looks, meter::WriteMeter, recent::RecentAnswers, tmp::PrivateTmp};
use crate::{
    AgentState, Identity, Seen, Sighting, StateChange, StateError, locked,
    seen::Known,
    stage::{PagePool, Stage, Staged, is_private},
    state::StagedState,
};

type Result<T> = std::result::Result<T, FileError>;

/// Why an operation did not happen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum FileError {
    /// The tool sees it, and may go on.
    #[error("{0}")]
    Error(Errno),
    /// The call passed its `max_write`, and must be stopped.
    #[error("the call went past its max_write")]
    Limit(Allowance),
}

/// One call's view of the files: the workspace plus what it has staged. Dropping it drops the
/// staged writes.
pub struct Transaction {
    view: ToolView,
    meter: Arc<WriteMeter>,
    stage: Stage,
    pool: Arc<Mutex<PagePool>>,
    seen: Seen,
    state: StagedState,
    tmp: Option<PrivateTmp>,
    looks: Looks,
    /// Each staged file on disk with its path in lower case, to notice a second spelling of it.
    spellings: HashSet<(Identity, String)>,
    recent: RecentAnswers,
    is_stand_in: bool,
}

/// What is left of a [`Transaction`] whose call has ended.
pub enum Finished {
    /// It changed nothing. The agent's [`Seen`] already has these.
    Unchanged(Vec<Sighting>),
    Changed(Writes),
}

impl Transaction {
    /// Does no I/O. `seen` is that of the calling agent.
    pub fn new(
        grant: CallGrant,
        max_write: u64,
        seen: Seen,
        on_denial: impl Fn(Denial) + Send + Sync + 'static,
    ) -> Self {
        Self {
            view: ToolView::new(grant, on_denial),
            meter: Arc::new(WriteMeter::new(max_write)),
            stage: Stage::default(),
            is_stand_in: false,
            pool: Arc::default(),
            seen,
            state: StagedState::default(),
            tmp: None,
            looks: Looks::default(),
            spellings: HashSet::new(),
            recent: RecentAnswers::default(),
        }
    }

    /// Lets the call read and change what its agent's plugins keep.
    pub fn set_state(&mut self, state: AgentState) {
        self.state = StagedState::new(state);
    }

    /// Takes the call's changes to that state. It comes before [`finish`](Self::finish).
    pub fn finish_state(
        &mut self,
        max_state: u64,
    ) -> std::result::Result<Vec<StateChange>, StateError> {
        self.unload_tmp(max_state)?;
        Ok(std::mem::take(&mut self.state).finish()?)
    }

    /// Whether it has staged anything outside the private `/tmp`.
    pub fn has_writes(&self) -> bool {
        self.stage.paths.keys().any(|path| !is_private(path))
    }

    /// Takes what nested calls have committed as this call's own work, not as a conflict.
    ///
    /// If both wrote a file, the nested call's later version stands. But if it built on the
    /// version on disk, which lacks this call's write, that is a conflict after all.
    pub fn accept_nested_writes(&mut self) {
        self.recent = Default::default();
        let seen = &self.seen;
        self.looks.first.retain(|path, base| seen.nested_write(path, base).is_none());
        self.stage.paths.retain(|path, Staged { base, node }| {
            let is_file = node.as_ref().is_some_and(|node| locked(node).status.is_file());
            let write = seen.nested_write(path, base);
            !(is_file && write.is_some_and(|write| write.left_a_file() && !write.was_read))
        });
    }

    /// Why staging failed, if it did. Such a call must not commit.
    pub fn take_failure(&self) -> Option<io::Error> {
        self.meter.take_failure()
    }

    /// Ends a call that returned, with a result or with an error of its own.
    pub fn finish(mut self, has_succeeded: bool) -> io::Result<Finished> {
        if let Some(failure) = self.take_failure() {
            return Err(failure);
        }
        // An edit that fails has read its file, but shows the agent nothing of it. A shell may have
        // shown it, so a later change to a file that was new to the agent must be noticed.
        if !has_succeeded && self.can_write() {
            let is_shell = self.view.uses_host_paths();
            self.looks.reads.retain(|path, _| is_shell && self.seen.version(path).is_none());
        }
        // Programs probe many paths. Only one that made the call fail is news to the agent.
        if let Some((spelled, last)) = self.looks.last_missing.take().filter(|_| !has_succeeded) {
            let path = self.resolve(&spelled, last, Access::Read);
            self.looks.reads.insert(path, Known::MISSING);
        }
        Writes::finish(self.stage, self.seen, self.looks.reads)
    }

    fn can_write(&self) -> bool {
        !self.view.grant.writable_roots().is_empty()
    }
}

impl From<Errno> for FileError {
    fn from(errno: Errno) -> Self {
        Self::Error(errno)
    }
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        Self::Error(Errno::from_io_error(&error).unwrap_or(Errno::IO))
    }
}
