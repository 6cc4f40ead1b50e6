use std::time::{Duration, SystemTime};

use paddock_runtime::history::RunSummary;

use crate::{
    setup::SetupFlags,
    terminal::{self, format, safe_line},
};

/// List runs, newest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  paddock runs --limit 5")]
pub struct Args {
    /// How many to list; 0 is all
    #[arg(long, default_value_t = 20, value_name = "N")]
    limit: usize,
    /// Print them as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    setup: SetupFlags,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let runs = super::list(&args.setup)?;
    let most = if args.limit == 0 { usize::MAX } else { args.limit };
    let summaries: Vec<_> = (runs.iter().take(most))
        .filter_map(|run| {
            run.summary().inspect_err(|error| terminal::error(&error.to_string())).ok()
        })
        .collect();
    if args.json {
        terminal::out_json(&summaries)?;
    } else {
        terminal::out_table(&summaries.iter().map(row).collect::<Vec<_>>())?;
    }
    match runs.len().saturating_sub(most) {
        0 if runs.is_empty() => terminal::note("there are no runs yet"),
        0 => {}
        older => terminal::note(&format!("and {older} older; --limit 0 lists all")),
    }
    Ok(())
}

fn row(run: &RunSummary) -> [String; 6] {
    let age =
        (SystemTime::UNIX_EPOCH + Duration::from_millis(run.started)).elapsed().unwrap_or_default();
    [
        run.run_id.clone(),
        format!("{} ago", indicatif::HumanDuration(age)),
        format::word(run.status),
        run.token_usage.as_ref().map(format::usage).unwrap_or_default(),
        safe_line(&run.workspace.file_name().unwrap_or_default().to_string_lossy(), 24),
        safe_line(&run.goal, 50),
    ]
}
