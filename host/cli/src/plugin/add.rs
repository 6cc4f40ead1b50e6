//! `paddock plugin add`.

use paddock_runtime::install::{Installer, NewPlugin, PluginDigest};

use super::{
    consent::{self, Consent},
    inspect,
};
use crate::{setup::SetupFlags, terminal};

/// Install a plugin: show what it asks for, list it in paddock.toml and pin it in paddock.lock
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paddock plugin add greeter.wasm\n  paddock plugin add oci://ghcr.io/acme/github:1.2 --grant\n  paddock plugin add https://example.com/csv.wasm --prefix csv"
)]
pub struct Args {
    /// A file, an https:// or oci:// address, or the name of a built-in plugin
    source: String,
    /// The name of its table [default: taken from the source]
    #[arg(long)]
    name: Option<String>,
    /// Put this before the name of each of its tools
    #[arg(long)]
    prefix: Option<String>,
    /// Refuse the component unless it has this digest
    #[arg(long, value_name = "sha256:HEX")]
    digest: Option<PluginDigest>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    setup: SetupFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let Args { source, name, prefix, digest, consent, setup } = args;
    let installer = Installer::open(&setup.options())?;
    let proposal = installer.propose_adding(NewPlugin { source, name, prefix, digest }).await?;
    let report = &proposal.report;
    terminal::out_styled([inspect::overview(report), inspect::rights(report)].concat())?;
    let mut answers = consent.by_flags(&proposal, false)?;
    consent.ask(&proposal, &mut answers).await;
    consent::install(installer, &proposal, &answers, "Added").await
}
