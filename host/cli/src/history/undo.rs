use paddock_runtime::history::SavedRun;

use super::Scope;
use crate::{
    exit::ExitStatus,
    setup::SetupFlags,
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
    setup: SetupFlags,
}

pub async fn run(args: Args) -> anyhow::Result<ExitStatus> {
    let saved = super::find(&args.run, &args.setup, Scope::Here)?;
    let undone =
        saved.undo(args.agent.as_deref(), &|wait| terminal::note(&wait.to_string())).await?;
    undone.set_aside.iter().for_each(|copy| terminal::note(&copy.to_string()));
    if args.json {
        terminal::out_json(&undone)?;
    } else if undone.restored.is_empty() && undone.left_alone.is_empty() {
        terminal::note(&why_nothing(&saved, &args)?);
    } else {
        terminal::out_styled(undone.lines().iter().map(|line| safe_line(line, usize::MAX)))?;
    }
    Ok(if undone.left_alone.is_empty() { ExitStatus::Succeeded } else { ExitStatus::Failed })
}

/// Says why `saved` had nothing to undo, and which earlier run in its workspace has something.
fn why_nothing(saved: &SavedRun, args: &Args) -> anyhow::Result<String> {
    let id = saved.id();
    if let Some(agent) = &args.agent {
        return Ok(format!("agent {agent} of run {id} has nothing to undo"));
    }
    let state = if saved.has_been_undone()? { "is already undone" } else { "has nothing to undo" };
    let workspace = saved.setup()?.workspace;
    let earlier = super::list(&args.setup)?.into_iter().find(|run| {
        run.id() < id
            && run.setup().is_ok_and(|setup| setup.workspace == workspace)
            && run.diff(None).is_ok_and(|changes| !changes.is_empty())
    });
    let advice = earlier.map(|run| format!("; to undo an earlier run: paddock undo {}", run.id()));
    Ok(format!("run {id} {state}{}", advice.unwrap_or_default()))
}
