//! Takes back a run's file changes.

use std::{collections::HashSet, fmt, io, path::PathBuf};

use paddock_grants::Workspace;
use paddock_workspace::{History, Locks, PathState, Root, Wait};
use serde::{Deserialize, Serialize};

use crate::{
    ClaimedRun, Entry, Result, SavedRun, Wanted,
    error::IoContext,
    runs::now,
    views::{changes::ChangeCollector, turn_changes::TurnChanges},
};

const NOTE_START: &str = "I have undone your changes to:\n";

/// The first `message` after an undo of `paths`, one on each line, as the root reads it.
pub fn with_undo_note(paths: &str, message: &str) -> String {
    format!("{NOTE_START}{paths}\n\n{message}")
}

/// What the user typed of the first `message` after an undo.
pub(crate) fn without_undo_note(message: String) -> String {
    let parts = message.strip_prefix(NOTE_START).and_then(|rest| rest.split_once("\n\n"));
    parts.map(|(_, typed)| typed.to_owned()).unwrap_or(message)
}

/// What an undo did. Paths are relative to the run's workspace where they are inside it.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct UndoReport {
    pub restored: Vec<String>,
    /// Those of `restored` that the run had created, and that are gone now.
    pub removed: Vec<String>,
    /// Changed since, by someone else.
    pub left_alone: Vec<String>,
    pub set_aside: Vec<SetAside>,
}

/// A copy of a file that was replaced when an unfinished write was rolled back. Only runs of
/// format 1 have those. Half a write cannot be told from a later edit, so the user is told of it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SetAside(pub PathBuf);

impl fmt::Display for SetAside {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rolled back an unfinished write; what it replaced is in {}", self.0.display())
    }
}

impl UndoReport {
    /// A line for each path.
    pub fn lines(&self) -> Vec<String> {
        let removed: HashSet<_> = self.removed.iter().collect();
        let restored = self.restored.iter().map(|path| {
            format!("{} {path}", if removed.contains(path) { "removed" } else { "restored" })
        });
        let left = self.left_alone.iter();
        let left = left.map(|path| format!("left alone, as it has changed since: {path}"));
        restored.chain(left).collect()
    }
}

impl SavedRun {
    /// Restores what the run changed, or only what `agent` and those below it did. `on_wait` hears
    /// of another process that is slow to finish writing those files.
    pub async fn undo(
        &self,
        agent: Option<&str>,
        on_wait: &(dyn Fn(&Wait) + Sync),
    ) -> Result<UndoReport> {
        let mut collector = ChangeCollector::new(agent);
        let run =
            self.claim()?.open(collector.wanted(), |step, reader| collector.read(step, reader))?;
        self.restore(run, collector.finish()?, None, on_wait).await
    }

    /// Whether an undo has taken back any of its changes.
    pub fn has_been_undone(&self) -> Result<bool> {
        let mut reader = self.reader()?;
        while let Some(step) = reader.next_step(Wanted::Changes)? {
            if step.entries.iter().any(|entry| matches!(entry, Entry::Undo { .. })) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Restores what the latest turn changed, of those whose changes still stand. A turn that
    /// could not be taken back in full is passed over from then on.
    pub async fn undo_last_turn(&self, on_wait: &(dyn Fn(&Wait) + Sync)) -> Result<UndoReport> {
        let mut turns = TurnChanges::default();
        let run = self.claim()?.open(Wanted::Events, |step, reader| turns.read(step, reader))?;
        let (turn, history) = turns.latest_standing().unzip();
        self.restore(run, history.unwrap_or_default(), turn, on_wait).await
    }

    async fn restore(
        &self,
        mut run: ClaimedRun,
        history: History,
        turn: Option<usize>,
        on_wait: &(dyn Fn(&Wait) + Sync),
    ) -> Result<UndoReport> {
        if history.is_empty() && !self.has_half_written_files() {
            return Ok(UndoReport::default());
        }
        Root::open(&run.setup.workspace)?;
        let set_aside = run.roll_back_half_written_files()?;
        let locks = Locks::new(self.runs().state());
        let undone = history.undo(&locks, &run.undo_destination()?, on_wait).await?;
        let mut removed = Vec::new();
        if let Some(committed) = undone.committed {
            let gone =
                committed.changes().iter().filter(|change| change.after == PathState::Absent);
            removed.extend(gone.map(|change| change.path.clone()));
            run.journal.undo(committed.changes())?;
            run.journal.end_step(now())?;
            run.sync()?;
            committed.finish();
        }
        let is_partial = !undone.left_alone.is_empty() || !undone.damaged.is_empty();
        if let Some(turn) = turn.filter(|_| is_partial) {
            run.journal.partly_undone(turn)?;
            run.journal.end_step(now())?;
            run.sync()?;
        }
        if let Some(path) = undone.damaged.first() {
            let problem = format!("its saved copy in {} is damaged", self.folder().display());
            return Err(io::Error::other(problem)).context("restore", path);
        }
        let workspace = Workspace::new(run.setup.workspace.clone());
        let shown =
            |paths: Vec<PathBuf>| paths.iter().map(|path| workspace.display(path)).collect();
        Ok(UndoReport {
            restored: shown(undone.restored),
            removed: shown(removed),
            left_alone: shown(undone.left_alone),
            set_aside,
        })
    }
}
