//! `paddock plugin push`.

use std::path::PathBuf;

use paddock_runtime::install;

use crate::terminal;

/// Publish a plugin to an OCI registry, with your Docker login
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  paddock plugin push greeter.wasm oci://ghcr.io/acme/greeter:1.0"
)]
pub struct Args {
    /// The component
    file: PathBuf,
    /// oci://REGISTRY/NAME[:TAG]
    address: String,
}

pub async fn run(Args { file, address }: Args) -> anyhow::Result<()> {
    let (component, manifest) = install::push(&file, &address).await?;
    Ok(terminal::out(&format!(
        "Pushed {address}@{manifest}\n  to install it: paddock plugin add {address} --digest {component}"
    ))?)
}
