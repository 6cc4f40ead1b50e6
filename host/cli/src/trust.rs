//! `paddock trust`.

use crate::{exit, setup::Setup, terminal};

/// Trust the paddock.toml in this folder, as it is now
#[derive(clap::Args)]
#[command(after_help = "Example:\n  paddock trust")]
pub struct Args {
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
    #[command(flatten)]
    setup: Setup,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let config = args.setup.load()?;
    let file =
        config.file().ok_or_else(|| exit::usage("there is no paddock.toml in this folder"))?;
    let report = match config.trust_request() {
        None => format!("{} stays within its folder, and needs no trust", file.display()),
        Some(request) if args.revoke => {
            request.revoke()?;
            format!("{} is no longer trusted", file.display())
        }
        Some(request) => {
            request.accept()?;
            format!("{request}\nIt is now trusted, until it or one of its plugins changes.")
        }
    };
    Ok(terminal::out(&report)?)
}
