//! `paddock audit`.

use std::path::PathBuf;

use console::style;
use paddock_runtime::{
    Paddock,
    audit::{Audit, ToolReach},
};

use crate::{
    exit::{self, Status},
    setup::ToolSetup,
    terminal::{self, format, safe_line},
};

/// Show the tools, paths and hosts that each agent can really reach
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  paddock audit --json > rights.json\n  paddock audit --check rights.json"
)]
pub struct Args {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Fail if any right has grown beyond this saved report
    #[arg(long, value_name = "FILE")]
    check: Option<PathBuf>,
    #[command(flatten)]
    setup: ToolSetup,
}

pub async fn run(args: Args) -> anyhow::Result<Status> {
    let audit = Paddock::audit_untrusted(&args.setup.options()).await?;
    if args.json {
        terminal::out_json(&audit)?;
    } else if args.check.is_none() {
        terminal::out_styled(report(&audit))?;
    }
    let Some(file) = args.check else { return Ok(Status::Succeeded) };
    let saved = serde_json::from_str(&paddock_text::read(&file).map_err(exit::usage)?).map_err(
        |error| {
            exit::usage(format!(
                "{} is not a report of `paddock audit --json`: {error}",
                file.display()
            ))
        },
    )?;
    let grown = audit.growth_since(&saved);
    if grown.is_empty() {
        terminal::note(&format!("no right has grown beyond {}", file.display()));
        return Ok(Status::Succeeded);
    }
    terminal::error(&format!(
        "rights have grown beyond {}:\n  {}",
        file.display(),
        grown.join("\n  ")
    ));
    Ok(Status::Failed)
}

fn report(audit: &Audit) -> Vec<String> {
    let mut lines = Vec::new();
    for agent in &audit.agents {
        lines.push(style(safe_line(&agent.name, 80)).bold().to_string());
        let rows: Vec<_> = agent
            .tools
            .iter()
            .map(|tool| [format!("  {}", safe_line(&tool.name, 80)), reach(tool)])
            .collect();
        lines.extend(if rows.is_empty() {
            vec!["  no tools".to_owned()]
        } else {
            format::table(&rows)
        });
    }
    for (name, plugin) in &audit.plugins {
        let gets = plugin.variables.iter().chain(&plugin.secrets);
        lines.extend(gets.map(|what| safe_line(&format!("plugin {name} gets {what}"), usize::MAX)));
    }
    let warning =
        |text| format!("{} {}", style("warning:").yellow().bold(), safe_line(text, usize::MAX));
    lines.extend(audit.warnings.iter().map(|text| warning(text)));
    lines
}

fn reach(tool: &ToolReach) -> String {
    let network: Vec<_> = tool.network.iter().map(ToString::to_string).collect();
    let lists = [
        ("reads", &tool.read),
        ("writes", &tool.write),
        ("reaches", &network),
        ("may even", &tool.unlocked),
    ];
    let flags =
        [(tool.calls_tools, "calls its agent's tools"), (tool.needs_approval, "needs approval")];
    let parts: Vec<_> = (lists.iter().filter(|(_, list)| !list.is_empty()))
        .map(|(verb, list)| format!("{verb} {}", list.join(", ")))
        .chain(flags.iter().filter(|(is_set, _)| *is_set).map(|(_, what)| what.to_string()))
        .collect();
    if parts.is_empty() {
        "reaches nothing".to_owned()
    } else {
        safe_line(&parts.join("; "), usize::MAX)
    }
}
