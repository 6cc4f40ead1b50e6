//! `paddock tools`.

use paddock_runtime::{ToolInfo, ToolSpec};
use serde::Serialize;

use crate::{
    setup::ToolSetup,
    terminal::{self, safe_line},
};

/// List the tools; nothing is compiled or run
#[derive(clap::Args)]
#[command(after_help = "Example:\n  paddock tools --json")]
pub struct Args {
    /// Only those of this named agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Print them as JSON, with their schemas
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    setup: ToolSetup,
}

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    spec: &'a ToolSpec,
    plugin: &'a str,
    safe_for_sub_agent: bool,
    needs_approval: bool,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let caller = args.setup.open().await?.caller(args.agent.as_deref())?;
    if args.json {
        let listed = caller.tools().map(|tool| {
            let ToolInfo { spec, plugin, safe_for_sub_agent, needs_approval, .. } = &**tool;
            Listed {
                spec,
                plugin,
                safe_for_sub_agent: *safe_for_sub_agent,
                needs_approval: *needs_approval,
            }
        });
        return Ok(terminal::out_json(&listed.collect::<Vec<_>>())?);
    }
    let rows: Vec<_> = caller.tools().map(|tool| row(tool)).collect();
    if rows.is_empty() {
        terminal::note(match args.agent {
            Some(_) => {
                "this agent has no tools; it can get only those under safe_for_sub_agent in a plugin's table"
            }
            None => "there are no tools; list a plugin, such as [plugins.files], in paddock.toml",
        });
    }
    Ok(terminal::out_table(&rows)?)
}

fn row(tool: &ToolInfo) -> [String; 3] {
    let required = tool.spec.input_schema["required"].as_array().into_iter().flatten();
    let required: Vec<_> = required.filter_map(|name| name.as_str()).collect();
    let signature = safe_line(&format!("{}({})", tool.spec.name, required.join(", ")), 60);
    let summary = tool.spec.description.lines().next().unwrap_or_default();
    [signature, safe_line(&tool.plugin, 30), safe_line(summary, 80)]
}
