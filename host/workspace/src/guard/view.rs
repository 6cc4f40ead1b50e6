//! The rights and path names with which one guest uses a transaction. A call, its commands and the
//! tools that share its transaction each have a view of their own.

use std::path::{Path, PathBuf};

use paddock_grants::{CallGrant, Denial};

use super::Transaction;

pub struct ToolView {
    pub grant: CallGrant,
    pub on_denial: Box<dyn Fn(Denial) + Send + Sync>,
    /// The folder that the tool sees as `/`, if that is not the workspace.
    pub root: Option<PathBuf>,
    /// Host paths that the tool may name, besides the workspace and those in its plugin's table.
    pub named_roots: Vec<PathBuf>,
    /// Whether `/tmp` is the call's private one, if the call has one.
    pub sees_tmp: bool,
    /// The agent will not be shown the files that the tool opens.
    pub is_search: bool,
    /// Set while the tool opens files for its own needs, which do not count as read either.
    pub has_paused_reads: bool,
    /// The tool keeps nothing of a file that it empties, so a stale write is refused even if it
    /// looked at the file.
    pub is_replacing: bool,
}

impl ToolView {
    pub fn new(grant: CallGrant, on_denial: impl Fn(Denial) + Send + Sync + 'static) -> Self {
        Self {
            grant,
            on_denial: Box::new(on_denial),
            root: None,
            named_roots: Vec::new(),
            sees_tmp: false,
            is_search: false,
            has_paused_reads: false,
            is_replacing: false,
        }
    }

    pub(super) fn root(&self) -> &Path {
        self.root.as_deref().unwrap_or(self.grant.workspace().root())
    }

    pub(super) fn counts_reads(&self) -> bool {
        !self.is_search && !self.has_paused_reads
    }

    pub(super) fn uses_host_paths(&self) -> bool {
        self.root.as_deref() == Some(Path::new("/"))
    }
}

impl Transaction {
    /// Judges what follows by `view`, and returns the one that was in force.
    pub fn swap_view(&mut self, view: ToolView) -> ToolView {
        let previous = std::mem::replace(&mut self.view, view);
        self.recent = Default::default();
        if let Some(root) = self.view.root.as_ref().and_then(|root| self.private_path(root)) {
            self.view.root = Some(root);
            self.load_tmp();
        }
        previous
    }

    /// While paused, what the tool opens or lists has no bearing on what the agent has read.
    pub fn pause_reads(&mut self, is_paused: bool) {
        self.view.has_paused_reads = is_paused;
    }

    /// Moves the transaction out, and leaves an empty one that can write nothing.
    pub fn take(&mut self) -> Self {
        let empty = Self::new(self.view.grant.clone(), 0, self.seen.clone(), |_| ());
        std::mem::replace(self, Self { is_stand_in: true, ..empty })
    }

    /// Whether this is what [`take`](Self::take) left.
    pub fn is_stand_in(&self) -> bool {
        self.is_stand_in
    }

    /// Grows with every operation that changes something.
    pub fn change_count(&self) -> u64 {
        self.meter.change_count()
    }
}
