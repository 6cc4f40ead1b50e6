//! `paddock plugin remove`.

use paddock_runtime::install::Installer;

use crate::{setup::SetupFlags, terminal};

/// Take a plugin out of paddock.toml and paddock.lock. Its own file is left where it is
#[derive(clap::Args)]
#[command(after_help = "Example:\n  paddock plugin remove github")]
pub struct Args {
    /// The name of its table
    name: String,
    #[command(flatten)]
    setup: SetupFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let installer = Installer::open(&args.setup.options())?;
    let done = format!("Removed {} from {}.", args.name, installer.file().display());
    installer.remove(&args.name)?;
    Ok(terminal::out(&done)?)
}
