use super::Scope;
use crate::{
    exit::Status,
    setup::Setup,
    terminal::{self, safe_line},
};

/// Restore the files that a run changed, except those changed since
#[derive(clap::Args)]
#[command(after_help = "Example:\n  paddock undo last")]
pub struct Args {
    /// A run's id, or last
    run: String,
    /// Only what this agent and those below it changed
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Print what was done as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    setup: Setup,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let undone = super::find(&args.run, &args.setup, Scope::Here)?.undo(args.agent.as_deref())?;
    super::report_copies(&undone.set_aside);
    if args.json {
        terminal::out_json(&undone)?;
    } else if undone.restored.is_empty() && undone.left_alone.is_empty() {
        terminal::note("there is nothing to undo");
    } else {
        let restored = undone.restored.iter().map(|path| format!("restored {path}"));
        let left = undone
            .left_alone
            .iter()
            .map(|path| format!("left alone, as it has changed since: {path}"));
        terminal::out_styled(restored.chain(left).map(|line| safe_line(&line, usize::MAX)))?;
    }
    Ok(if undone.left_alone.is_empty() { Status::Succeeded } else { Status::Failed })
}
