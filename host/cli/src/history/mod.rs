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
    history::{Runs, SavedRun},
};

use crate::{exit, setup::Setup};

/// Where `last` may be found.
#[derive(PartialEq)]
pub enum Scope {
    /// For commands that change things: another project's run must be named.
    Here,
    HereOrAnywhere,
}

/// The run that a command is about.
#[derive(clap::Args)]
pub struct Which {
    /// A run's id, or last
    #[arg(default_value = "last")]
    run: String,
    #[command(flatten)]
    setup: Setup,
}

impl Which {
    fn find(&self) -> anyhow::Result<SavedRun> {
        find(&self.run, &self.setup, Scope::HereOrAnywhere)
    }
}

/// The workspace that the flags name, if they do.
fn named_folder(setup: &Setup) -> Option<PathBuf> {
    let beside_config = setup.config.as_deref().and_then(Path::parent);
    setup.workspace.as_deref().or(beside_config).map(real_place)
}

fn real_place(folder: &Path) -> PathBuf {
    let folder = Path::new(".").join(folder);
    folder.canonicalize().unwrap_or(folder)
}

/// Every run, newest first; or if the flags name a workspace, only its runs.
fn list(setup: &Setup) -> anyhow::Result<Vec<SavedRun>> {
    let mut runs = Runs::new(&Home::locate()?).list()?;
    if let Some(folder) = named_folder(setup) {
        runs.retain(|run| run.summary().is_ok_and(|run| run.workspace == folder));
    }
    Ok(runs)
}

pub fn find(name: &str, setup: &Setup, scope: Scope) -> anyhow::Result<SavedRun> {
    let runs = Runs::new(&Home::locate()?);
    if name != "last" {
        return Ok(runs.find(name)?);
    }
    let here = named_folder(setup).unwrap_or_else(|| real_place(".".as_ref()));
    let last = match runs.last_in(&here)? {
        None if scope == Scope::HereOrAnywhere => runs.list()?.into_iter().next(),
        last => last,
    };
    last.ok_or_else(|| {
        exit::usage(format!("there is no run in {}; `paddock runs` lists all", here.display()))
    })
}
