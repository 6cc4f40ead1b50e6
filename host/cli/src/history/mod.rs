//! The commands for past runs.

pub mod diff;
pub mod prune;
pub mod replay;
pub mod runs;
pub mod show;
pub mod undo;

use std::path::Path;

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

fn all() -> anyhow::Result<Runs> {
    Ok(Runs::new(&Home::locate()?))
}

pub fn find(name: &str, setup: &Setup, scope: Scope) -> anyhow::Result<SavedRun> {
    let runs = all()?;
    if name != "last" {
        return Ok(runs.find(name)?);
    }
    let beside_config = setup.config.as_deref().and_then(Path::parent);
    let here =
        Path::new(".").join(setup.workspace.as_deref().or(beside_config).unwrap_or(".".as_ref()));
    let here = here.canonicalize().unwrap_or(here);
    let last = match runs.last_in(&here)? {
        None if scope == Scope::HereOrAnywhere => runs.list()?.into_iter().next(),
        last => last,
    };
    last.ok_or_else(|| {
        exit::usage(format!("there is no run in {}; `paddock runs` lists all", here.display()))
    })
}
