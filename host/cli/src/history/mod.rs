//! The commands for past runs.

pub mod diff;
pub mod prune;
pub mod replay;
pub mod runs;
pub mod show;
pub mod undo;

use std::path::{Path, PathBuf};

use paddock_runtime::{
    Home,
    history::{RunKind, Runs, SavedRun},
};

use crate::{exit, setup::SetupFlags};

/// Where `last` may be found.
#[derive(PartialEq)]
pub enum Scope {
    /// For commands that change things: another project's run must be named.
    Here,
    /// The same, but a run of single calls is passed over, since it cannot go on.
    AgentsHere,
    HereOrAnywhere,
}

/// The run that a command is about.
#[derive(clap::Args)]
pub struct Which {
    /// A run's id, or last
    #[arg(default_value = "last")]
    run: String,
    #[command(flatten)]
    setup: SetupFlags,
}

impl Which {
    fn find(&self) -> anyhow::Result<SavedRun> {
        find(&self.run, &self.setup, Scope::HereOrAnywhere)
    }
}

/// The workspace that the flags name, if they do.
fn named_folder(setup: &SetupFlags) -> Option<PathBuf> {
    let beside_config = setup.config.as_deref().and_then(Path::parent);
    setup.workspace.as_deref().or(beside_config).map(real_place)
}

fn real_place(folder: &Path) -> PathBuf {
    let folder = Path::new(".").join(folder);
    folder.canonicalize().unwrap_or(folder)
}

/// Every run, newest first; or if the flags name a workspace, only its runs.
fn list(setup: &SetupFlags) -> anyhow::Result<Vec<SavedRun>> {
    let mut runs = Runs::new(&Home::locate()?.state).list()?;
    if let Some(folder) = named_folder(setup) {
        runs.retain(|run| run.setup().is_ok_and(|run| run.workspace == folder));
    }
    Ok(runs)
}

pub fn find(name: &str, setup: &SetupFlags, scope: Scope) -> anyhow::Result<SavedRun> {
    let runs = Runs::new(&Home::locate()?.state);
    if name != "last" {
        return Ok(runs.find(name)?);
    }
    let here = named_folder(setup).unwrap_or_else(|| real_place(".".as_ref()));
    let has_agent = |kind| scope != Scope::AgentsHere || kind == RunKind::Agent;
    let last = match runs.last(|setup| setup.is_in(&here) && has_agent(setup.kind))? {
        None if scope == Scope::HereOrAnywhere => runs.last(|_| true)?,
        last => last,
    };
    last.ok_or_else(|| {
        let what = if scope == Scope::AgentsHere { "run with an agent to resume" } else { "run" };
        exit::usage(format!("there is no {what} in {}; `paddock runs` lists all", here.display()))
    })
}
