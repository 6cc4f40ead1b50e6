//! `paddock call`.

use paddock_runtime::{CallOptions, CallResult, Part};
use serde_json::{Value, json};

use crate::{
    exit::ExitStatus,
    interrupts::Interrupts,
    setup::ToolSetup,
    terminal::{self, format},
};

/// Make one sandboxed call, with no model
#[derive(clap::Args)]
#[command(after_help = "Example:\n  paddock call read_file '{\"path\": \"README.md\"}'")]
pub struct Args {
    /// The tool's name, as `paddock tools` lists it
    tool: String,
    /// A JSON object; - reads it from standard input
    #[arg(default_value = "{}", value_name = "JSON")]
    arguments: String,
    /// Act as this named agent, started by the root
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Print the result, denials, changed files and the guest's output as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    setup: ToolSetup,
}

pub async fn run(args: Args) -> anyhow::Result<ExitStatus> {
    let arguments = terminal::read_stdin(args.arguments)?;
    let paddock = args.setup.open().await?;
    let caller = paddock
        .caller_titled(args.agent.as_deref(), &format!("call {}", args.tool))?
        .on_wait(terminal::note);
    if let Some(plugin) = paddock.needs_compiling(&args.tool).filter(|_| terminal::is_live()) {
        let _spinner = terminal::spinner(&format!("compiling plugin {plugin} (only this once)"));
        paddock.compile(&args.tool).await?;
    }
    let options = CallOptions { approver: terminal::approver(&paddock), ..CallOptions::default() };
    let cancel = options.cancel.clone();

    let call = caller.call(&args.tool, &arguments, options);
    let result = Interrupts::catch()?.during(call, || cancel.cancel()).await?;

    if args.json {
        terminal::out_json(&as_json(&result))?;
    } else {
        let log = not_repeated(result.log.trim_end(), result.error.as_deref().unwrap_or_default());
        if !log.is_empty() {
            terminal::note(log);
        }

        result.denials.iter().flat_map(format::denial).for_each(|line| terminal::note(&line));
        match &result.error {
            // Several lines are mostly a command's output, whose first is no message.
            Some(error) if error.trim_end().contains('\n') => {
                terminal::error(&format!("{} failed:\n{}", args.tool, error.trim_end()));
            }
            Some(error) => terminal::error(error),
            None => terminal::out_data(&result.content.to_text())?,
        }
        if result.content.parts.iter().any(|part| matches!(part, Part::Bytes { .. })) {
            terminal::note("to get the bytes themselves, as base64, pass --json");
        }
    }
    Ok(match result.error {
        None => ExitStatus::Succeeded,
        Some(_) if cancel.is_cancelled() => ExitStatus::Cancelled,
        Some(_) => ExitStatus::Failed,
    })
}

/// `log` without its last lines, if `error` holds them, as that of a crash does.
fn not_repeated<'a>(log: &'a str, error: &str) -> &'a str {
    let error = format!("{error}\n");
    let starts = log.match_indices('\n').map(|(index, _)| index + 1);
    let mut starts = [0].into_iter().chain(starts).filter(|start| log.len() - start < error.len());
    let repeated = starts.find(|start| error.contains(&format!("\n{}\n", log[*start..].trim())));
    log[..repeated.unwrap_or(log.len())].trim_end()
}

/// `content` is the text that a model would read, and `result` has its parts.
fn as_json(result: &CallResult) -> Value {
    let CallResult { content, error, denials, files, urls, log, run_id, .. } = result;
    json!({
        "content": content.to_text(),
        "result": error.is_none().then_some(content),
        "error": error,
        "denials": denials,
        "files": files,
        "urls": urls,
        "log": log,
        "run_id": run_id,
    })
}
