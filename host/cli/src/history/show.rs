use console::style;
use paddock_runtime::history::{AgentView, RunStatus, SavedRun, TranscriptEntry};
use serde_json::json;

use super::Which;
use crate::{
    terminal::{self, format, safe, safe_line},
    view::{named_as, status_mark},
};

/// Show a run's tree of agents, or one agent's transcript
#[derive(clap::Args)]
#[command(after_help = "Example:\n  paddock show last --agent root")]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// Show the transcript of this agent, such as root or sub_8aa1
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let saved = args.which.find()?;
    let Some(agent) = args.agent else { return show_tree(&saved, args.json) };
    let transcript = saved.transcript(&agent)?;
    if args.json {
        return Ok(terminal::out_json(&transcript)?);
    }
    Ok(terminal::out_styled(transcript.iter().flat_map(entry_lines))?)
}

fn show_tree(saved: &SavedRun, as_json: bool) -> anyhow::Result<()> {
    let (summary, tree) = (saved.summary()?, saved.tree()?);
    let set_aside = saved.set_aside();
    if as_json {
        let mut report = json!(summary);
        report["token_usage"] = json!(tree.usage);
        report["agents"] = json!(tree.agents().collect::<Vec<_>>());
        report["set_aside"] = json!(set_aside);
        return Ok(terminal::out_json(&report)?);
    }
    if saved.began_in_format1() {
        terminal::note(
            "an earlier release made this run: tokens that no provider reported are estimates, \
             and are shared out by the size of each agent's prompts",
        );
    }
    let heading = format!(
        "run {} {}, {}, in {}",
        summary.run_id,
        format::word(summary.status),
        format::usage(&tree.usage),
        summary.workspace.display()
    );
    let copies = set_aside.iter().map(|copy| safe_line(&copy.to_string(), usize::MAX));
    let agents = tree.agents().flat_map(|agent| agent_lines(agent, summary.status));
    Ok(terminal::out_styled(std::iter::once(safe(&heading)).chain(agents).chain(copies))?)
}

pub fn agent_lines(agent: &AgentView, run: RunStatus) -> Vec<String> {
    let name = named_as(agent);
    // A crash stops an agent with no event, so its own record still says that it is running.
    let is_interrupted = run == RunStatus::Interrupted && agent.stop_reason.is_none();
    let status = if is_interrupted { format::word(run) } else { format::word(agent.status) };
    let mut lines = vec![format!(
        "{} {}{name}  {status}, {}, {} step{}, {}",
        status_mark(agent.status),
        style(agent.id()).bold(),
        format::millis(agent.duration_ms),
        agent.steps,
        if agent.steps == 1 { "" } else { "s" },
        format::usage(&agent.token_usage),
    )];
    let mut detail = |label: &str, text: &str| {
        lines.push(format!("  {} {}", style(label).dim(), safe_line(text, 300)))
    };
    detail("goal:", &agent.goal);
    if let Some((reason, error)) = agent.stop_reason.zip(agent.error.as_ref()) {
        let (cause, remedy) = format::cause_and_remedy(error);
        detail(&format!("{}:", format::word(reason)), &cause);
        if let Some(remedy) = remedy {
            let (label, text) = remedy.split_at(remedy.find(": ").map_or(0, |at| at + 1));
            detail(label, text);
        }
    }
    agent.files.iter().for_each(|file| detail("file:", file));
    agent.hosts.iter().for_each(|host| detail("host:", host));
    lines.extend(
        agent
            .denials
            .iter()
            .flat_map(format::denial)
            .map(|line| format!("  {}", style(line).yellow())),
    );
    let indent = "  ".repeat(agent.depth as usize);
    lines.into_iter().map(|line| format!("{indent}{line}")).collect()
}

/// The text is indented, so that it cannot pose as the heading of another message.
fn entry_lines(entry: &TranscriptEntry) -> Vec<String> {
    let tool =
        entry.tool.as_ref().map(|tool| format!(" {}", safe_line(tool, 64))).unwrap_or_default();
    let heading = format!(
        "{}{tool}{}",
        format::word(entry.role),
        if entry.is_error { " (error)" } else { "" }
    );
    let calls = entry
        .calls
        .iter()
        .map(|call| safe_line(&format!("→ {} {}", call.name, call.arguments), usize::MAX));
    let text = safe(&entry.text);
    let body = text.lines().map(String::from).chain(calls).map(|line| format!("  {line}"));
    std::iter::once(style(heading).bold().to_string()).chain(body).collect()
}
