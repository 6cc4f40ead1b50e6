//! `paddock run` and `paddock resume`.

use std::path::PathBuf;

use paddock_runtime::{AgentResult, Paddock, RunHandle, RunOptions, TaskState, read_schema};
use paddock_server::tracing;
use serde::Serialize;

use crate::{
    cluster,
    exit::{Interrupts, Status},
    history::{self, Scope},
    setup::RunSetup,
    terminal::{self, format},
    view::{Recorder, View},
};

/// Run an agent tree: progress on standard error, the answer on standard output
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  paddock run \"Write a report on data/ to out/\" --model ollama/qwen3 --allow-write out"
)]
pub struct Args {
    /// What the root agent is to do; - reads it from standard input
    goal: String,
    /// A JSON Schema that the answer must fit
    #[arg(long, value_name = "FILE")]
    output_schema: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    setup: RunSetup,
    #[command(flatten)]
    target: cluster::Target,
}

/// Go on with a run that was stopped, or give one that ended a follow-up
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo test 2>&1 | paddock resume last -")]
pub struct ResumeArgs {
    /// A run's id, or last
    run: String,
    /// A message for the root agent; - reads it from standard input
    message: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    setup: RunSetup,
}

#[derive(Default, clap::Args)]
pub struct Output {
    /// Print the root's result as JSON
    #[arg(long)]
    json: bool,
    /// Write every event to this file, one JSON line each
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
}

pub async fn run(args: Args) -> anyhow::Result<Status> {
    let goal = terminal::read_stdin(args.goal)?;
    let output_schema = args.output_schema.as_deref().map(read_schema).transpose()?;
    let paddock = args.setup.open().await?;
    let options =
        RunOptions { output_schema, approver: terminal::approver(), ..RunOptions::default() };
    if args.target.cluster.is_some() {
        return cluster::send(&args.target, &paddock, &goal, options, &args.output).await;
    }
    drive(&paddock, paddock.start(&goal, options), &args.output).await
}

pub async fn resume(args: ResumeArgs) -> anyhow::Result<Status> {
    let message = args.message.map(terminal::read_stdin).transpose()?;
    let saved = history::find(&args.run, &args.setup.tools.setup, Scope::Here)?;
    let paddock = args.setup.reopen(saved.options()?).await?;
    drive(&paddock, paddock.resume(saved, message.as_deref(), terminal::approver()), &args.output)
        .await
}

pub async fn drive(
    paddock: &Paddock,
    start: impl Future<Output = paddock_runtime::Result<RunHandle>>,
    output: &Output,
) -> anyhow::Result<Status> {
    announce(paddock);
    let Some(Ended { run, result, view }) = watch(start, output.recorder()?).await? else {
        return Ok(Status::Cancelled);
    };
    let status = output.print(run.id(), &result, &view)?;
    if status != Status::Succeeded {
        use paddock_runtime::StopReason::{
            MaxCostUsd, MaxDuration, MaxSteps, MaxTotalTokens, TokenBudget,
        };
        let first = match result.stop_reason {
            limit @ (MaxCostUsd | MaxDuration | MaxSteps | MaxTotalTokens | TokenBudget) => {
                format!(", raise {} in paddock.toml, then", format::word(limit))
            }
            _ => String::new(),
        };
        terminal::note(&format!("to go on{first}: paddock resume {}", run.id()));
    }
    Ok(status)
}

pub fn announce(paddock: &Paddock) {
    if paddock.is_scripted() {
        terminal::note(
            "scripted model: its replies are played from a file; the tools and the sandbox are real",
        );
    }
}

pub struct Ended {
    pub run: RunHandle,
    pub result: AgentResult,
    pub view: View,
}

/// Starts a run and shows it to its end. `None` if Ctrl-C came before it began.
pub async fn watch(
    start: impl Future<Output = paddock_runtime::Result<RunHandle>>,
    recorder: Option<Recorder>,
) -> anyhow::Result<Option<Ended>> {
    let mut interrupts = Interrupts::catch()?;
    let run = tokio::select! {
        run = start => run?,
        () = interrupts.next() => return Ok(None),
    };
    history::report_copies(run.set_aside());
    tracing::follow(&run);
    let following = View::follow(&run);
    let recording = recorder.map(|recorder| recorder.follow(run.listen()));
    let result = interrupts.during(run.wait(), || run.cancel()).await;
    let view = following.finish();
    // The answer is worth printing even if its events were lost.
    if let Some(Ok(Err(error))) = recording.map(|thread| thread.join()) {
        terminal::error(&format!("{error:#}"));
    }
    Ok(Some(Ended { run, result: result?, view }))
}

/// A trace that was lost is worth a warning, but fails nothing.
pub async fn flush_traces() {
    if let Err(error) = tracing::flush().await {
        terminal::note(&format!("warning: {error:#}"));
    }
}

impl Output {
    pub fn recorder(&self) -> anyhow::Result<Option<Recorder>> {
        self.events.as_deref().map(Recorder::create).transpose()
    }

    /// Prints the answer, and what it cost.
    pub fn print(&self, run_id: &str, result: &AgentResult, view: &View) -> anyhow::Result<Status> {
        #[derive(Serialize)]
        struct WithId<'a> {
            run_id: &'a str,
            #[serde(flatten)]
            result: &'a AgentResult,
        }
        if self.json {
            terminal::out_json(&WithId { run_id, result })?;
        } else {
            print_answer(result)?;
        }
        view.print_totals();
        terminal::note(&format!("run {run_id}"));
        print_failure(result);
        Ok(result.status.into())
    }
}

pub fn print_answer(result: &AgentResult) -> std::io::Result<()> {
    if result.summary.is_empty() { Ok(()) } else { terminal::out(&result.summary) }
}

pub fn print_failure(result: &AgentResult) {
    match result.status {
        TaskState::Succeeded => {}
        TaskState::Cancelled => terminal::note("cancelled"),
        _ => terminal::error(&format!(
            "the run failed ({}): {}",
            format::word(result.stop_reason),
            result.error.as_deref().unwrap_or_default()
        )),
    }
}
