//! Takes back a run's file changes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use paddock_grants::Workspace;
use paddock_sandbox::changes::Changes;
use serde::Serialize;

use super::{
    SavedRun, SetAside,
    replay::{Replayed, find_agent, replay},
};
use crate::{Error, Result, error::Doing, state::write_private};

/// What an undo did. Paths are relative to the run's workspace where they are inside it.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Undone {
    pub restored: Vec<String>,
    /// Changed since, by someone else.
    pub left_alone: Vec<String>,
    pub set_aside: Vec<SetAside>,
}

impl SavedRun {
    /// Restores what the run changed, or only what `agent` and those below it did. It waits for
    /// any call that can write those files now.
    pub async fn undo(&self, agent: Option<&str>) -> Result<Undone> {
        let (mut reader, setup) = self.claim()?;
        let replayed = replay(&mut reader, |_| (), |_| ())?;
        let changes = self.changes(&replayed, agent)?;
        let paths = changes.iter().map(|change| change.path.clone()).collect();
        let (_turn, set_aside) = self.roll_back_in_turn(&replayed.unfinished, paths).await?;
        let done = changes.undo().doing(|| format!("undo run {}", self.id()))?;
        let workspace = Workspace::new(setup.workspace);
        let shown = |paths: Vec<_>| {
            paths.iter().map(Path::new).map(|path| workspace.display(path)).collect()
        };
        let restored: Vec<_> = shown(done.restored);
        if !restored.is_empty() {
            let all = self.undone() + &restored.join("\n") + "\n";
            write_private(&self.undone_file(), all.as_bytes())
                .doing(|| format!("note the undo of run {}", self.id()))?;
        }
        Ok(Undone { restored, left_alone: shown(done.left_alone), set_aside })
    }

    /// The follow-up that a resume gives the root, which must not believe in changes that are gone.
    pub(crate) fn with_news_of_undo(&self, message: Option<&str>) -> Result<Option<String>> {
        match (self.undone(), message) {
            (paths, _) if paths.is_empty() => Ok(message.map(Into::into)),
            (paths, Some(message)) => {
                Ok(Some(format!("I have undone your changes to:\n{paths}\n{message}")))
            }
            (_, None) => Err(Error::Usage(format!(
                "run {} was undone; give it a message that says what to do now",
                self.id()
            ))),
        }
    }

    pub(crate) fn forget_undo(&self) {
        let _ = fs::remove_file(self.undone_file());
    }

    fn undone(&self) -> String {
        fs::read_to_string(self.undone_file()).unwrap_or_default()
    }

    fn undone_file(&self) -> PathBuf {
        self.folder().join("undone")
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
}
