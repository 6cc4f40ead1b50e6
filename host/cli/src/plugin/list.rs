//! `paddock plugin list`.

use paddock_runtime::install::{self, PluginReport};
use serde_json::json;

use super::inspect::whole_line;
use crate::{exit, setup::SetupFlags, terminal};

/// List the project's plugins, with their sources and the requests that were not granted
#[derive(clap::Args)]
#[command(after_help = "Example:\n  paddock plugin list")]
pub struct Args {
    /// Print JSON: for each plugin, what `plugin inspect --json` prints
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    setup: SetupFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let plugins = install::list(&args.setup.options()).await?;
    if args.json {
        let entries = plugins.iter().map(|(name, report)| match report {
            Ok(report) => json!(report),
            Err(error) => json!({ "name": name, "error": error.to_string() }),
        });
        terminal::out_json(&Vec::from_iter(entries))?;
    } else if plugins.is_empty() {
        terminal::out("No plugin is configured.")?;
    } else {
        let head = ["PLUGIN", "TOOLS", "DIGEST", "SOURCE", "NOTES"].map(String::from);
        let rows = plugins.iter().map(|(name, report)| match report {
            Ok(report) => row(report),
            Err(_) => [&whole_line(name), "", "", "", "cannot be used"].map(String::from),
        });
        terminal::out_table(&Vec::from_iter([head].into_iter().chain(rows)))?;
    }
    let errors = plugins.iter().filter_map(|(_, report)| report.as_ref().err());
    let errors = Vec::from_iter(errors.map(ToString::to_string));
    if errors.is_empty() { Ok(()) } else { Err(exit::usage(errors.join("\n"))) }
}

fn row(report: &PluginReport) -> [String; 5] {
    let withheld = report.requests.iter().filter(|request| request.is_grantable());
    let withheld = Vec::from_iter(withheld.map(|request| request.id())).join(", ");
    let notes = [
        report.pinned_digest.map(|_| "changed since it was pinned".to_owned()),
        (!withheld.is_empty()).then(|| format!("not granted: {withheld}")),
    ];
    [
        whole_line(&report.name),
        report.tools.len().to_string(),
        report.digest.trim_start_matches("sha256:").chars().take(12).collect(),
        whole_line(report.source.as_deref().unwrap_or("built in")),
        whole_line(&Vec::from_iter(notes.into_iter().flatten()).join("; ")),
    ]
}
