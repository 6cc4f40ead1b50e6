//! Takes back a run's file changes.

use std::path::{Path, PathBuf};

use paddock_agent::CallId;
use paddock_grants::Workspace;
use paddock_sandbox::changes::{self, Changes};
use serde::Serialize;

use super::{
    SavedRun,
    replay::{Replayed, find_agent, replay},
};
use crate::{Result, error::Doing};

/// What an undo did. Paths are relative to the run's workspace where they are inside it.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Undone {
    pub restored: Vec<String>,
    /// Changed since, by someone else.
    pub left_alone: Vec<String>,
    /// Copies of what the rollback of an unfinished write replaced.
    pub set_aside: Vec<PathBuf>,
}

impl SavedRun {
    /// Restores what the run changed, or only what `agent` and those below it did.
    pub fn undo(&self, agent: Option<&str>) -> Result<Undone> {
        let (mut reader, setup) = self.claim()?;
        let replayed = replay(&mut reader, |_| (), |_| ())?;
        let changes = self.changes(&replayed, agent)?;
        let set_aside = self.roll_back(&replayed.unfinished)?;
        let done = changes.undo().doing(|| format!("undo run {}", self.id()))?;
        let workspace = Workspace::new(setup.workspace);
        let shown = |paths: Vec<_>| {
            paths.iter().map(Path::new).map(|path| workspace.display(path)).collect()
        };
        Ok(Undone { restored: shown(done.restored), left_alone: shown(done.left_alone), set_aside })
    }

    /// The net effect of the finished calls of `agent` and those below it.
    pub(super) fn changes(&self, replayed: &Replayed, agent: Option<&str>) -> Result<Changes> {
        let run = &replayed.run;
        let top = agent.map(|name| find_agent(run, name)).transpose()?;
        let is_below = |agent| {
            top.is_none_or(|top| Path::new(run.trace_id(agent)).starts_with(run.trace_id(top)))
        };
        let calls = replayed.writes.iter().filter(|(_, agent)| is_below(*agent));
        let folders: Vec<_> = calls.map(|(call, _)| self.changes_of(*call)).collect();
        Changes::load(&folders).doing(|| format!("read the saved copies of run {}", self.id()))
    }

    /// Takes back whatever calls wrote that never reported. Returns copies of what that replaced.
    pub(crate) fn roll_back(&self, unfinished: &[CallId]) -> Result<Vec<PathBuf>> {
        let mut copies = Vec::new();
        for folder in unfinished.iter().rev().map(|call| self.changes_of(*call)) {
            let restored = changes::roll_back(&folder).doing(|| {
                format!("roll back the unfinished write saved in {}", folder.display())
            })?;
            copies.extend(restored.copies);
        }
        Ok(copies)
    }
}
