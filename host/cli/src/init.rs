//! `paddock init`.

use std::{
    fs::File,
    io::{ErrorKind, Write},
    path::Path,
};

use anyhow::Context;
use paddock_runtime::CONFIG_FILE;

use crate::{
    exit,
    setup::SetupFlags,
    terminal::{self, format},
};

/// Write a commented paddock.toml
#[derive(clap::Args)]
#[command(after_help = "Example:\n  paddock init")]
pub struct Args {
    #[command(flatten)]
    setup: SetupFlags,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let SetupFlags { config, workspace } = args.setup;
    let path = config.unwrap_or_else(|| workspace.unwrap_or_default().join(CONFIG_FILE));
    let shown = path.display();
    let mut file = File::create_new(&path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => exit::usage(format!("{shown} already exists, and was kept")),
        _ => exit::usage(format!("cannot create {shown}: {error}")),
    })?;
    file.write_all(include_bytes!("init.toml")).with_context(|| format!("cannot write {shown}"))?;
    let mut next = "paddock run \"your goal\"".to_owned();
    if path != Path::new(CONFIG_FILE) {
        next += &format!(" --config {}", format::quoted(&path));
    }
    terminal::note(&format!("wrote {shown}; set a model in it, then: {next}"));
    Ok(())
}
