//! `paddock init`.

use std::{fs::File, io::Write};

use anyhow::Context;
use paddock_runtime::CONFIG_FILE;

use crate::{exit, setup::Setup, terminal};

/// Write a commented paddock.toml
#[derive(clap::Args)]
#[command(after_help = "Example:\n  paddock init")]
pub struct Args {
    #[command(flatten)]
    setup: Setup,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let path = args
        .setup
        .config
        .unwrap_or_else(|| args.setup.workspace.unwrap_or_default().join(CONFIG_FILE));
    let mut file = File::create_new(&path)
        .map_err(|error| exit::usage(format!("cannot create {}: {error}", path.display())))?;
    file.write_all(include_bytes!("init.toml"))
        .with_context(|| format!("cannot write {}", path.display()))?;
    terminal::note(&format!(
        "wrote {}; set a model in it, then: paddock run \"your goal\"",
        path.display()
    ));
    Ok(())
}
