//! The `paddock` command.

mod acp;
mod audit;
mod call;
mod chat;
mod cluster;
mod exit;
mod history;
mod init;
mod interrupts;
mod login;
mod logs;
mod mcp;
mod models;
mod plugin;
mod run;
mod serve;
mod setup;
mod terminal;
mod tools;
mod trust;
mod view;

use clap::{CommandFactory, Parser, Subcommand};

use crate::exit::ExitStatus;

/// Saves 16% of the CPU time of 100 sub-agents.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs a tree of AI agents whose tools are sandboxed WebAssembly components.
#[derive(Parser)]
#[command(
    name = "paddock",
    version,
    after_help = "With no command, on a terminal, it starts a chat.\n\nExample:\n  paddock run \"Summarise README.md\" --model ollama/qwen3"
)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
    #[command(flatten)]
    setup: setup::SetupFlags,
    /// Log what Paddock is doing to standard error, with no key, prompt or file content
    #[arg(long, short, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum CliCommand {
    Run(run::Args),
    Chat(chat::Args),
    Resume(run::ResumeArgs),
    Call(call::Args),
    Tools(tools::Args),
    Models(models::Args),
    Init(init::Args),
    Trust(trust::Args),
    Audit(audit::Args),
    Runs(history::runs::Args),
    Show(history::show::Args),
    Replay(history::replay::Args),
    Diff(history::diff::Args),
    Undo(history::undo::Args),
    Prune(history::prune::Args),
    /// Write, install and publish plugins
    #[command(subcommand, after_help = "Example:\n  paddock plugin new greeter --lang rust")]
    Plugin(plugin::PluginCommand),
    Login(login::Args),
    Mcp(mcp::Args),
    Acp(acp::Args),
    Serve(serve::Args),
    Worker(cluster::Args),
    /// Print the JSON Schema of paddock.toml, for editors
    #[command(after_help = "Example:\n  paddock schema > paddock.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(paddock completions bash)")]
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

fn main() {
    paddock_runtime::init();
    paddock_runtime::install::watch_transfers(plugin::show_transfer);
    let Cli { command, verbose, .. } = parse();
    if verbose {
        logs::print();
    }
    // One thread drives a run: guests that take long move to threads of their own.
    // Saves 35% of the CPU time of 100 sub-agents.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.as_ref().map_err(|error| anyhow::anyhow!("cannot start: {error}"));
    // Exiting here spares waiting for threads that are blocked on standard input.
    exit::with(outcome.and_then(|runtime| {
        let status = runtime.block_on(dispatch(command));
        runtime.block_on(run::flush_traces());
        status
    }))
}

/// With no command, and somebody at a terminal, the command is `chat`.
fn parse() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| {
        let mut arguments = Vec::from_iter(std::env::args_os());
        arguments.insert(arguments.len().min(1), "chat".into());
        let is_new_chat = |cli: &Cli| matches!(&cli.command, CliCommand::Chat(it) if it.is_new());
        let chat = Cli::try_parse_from(arguments).ok().filter(is_new_chat);
        chat.filter(|_| chat::has_terminal()).unwrap_or_else(|| error.exit())
    })
}

async fn dispatch(command: CliCommand) -> anyhow::Result<ExitStatus> {
    match command {
        CliCommand::Run(args) => return run::run(args).await,
        CliCommand::Chat(args) => return chat::run(args).await,
        CliCommand::Resume(args) => return run::resume(args).await,
        CliCommand::Worker(args) => return cluster::work(args).await,
        CliCommand::Call(args) => return call::run(args).await,
        CliCommand::Audit(args) => return audit::run(args).await,
        CliCommand::Replay(args) => return history::replay::run(args),
        CliCommand::Undo(args) => return history::undo::run(args).await,
        CliCommand::Tools(args) => tools::run(args).await?,
        CliCommand::Models(args) => models::run(args)?,
        CliCommand::Init(args) => init::run(args)?,
        CliCommand::Trust(args) => trust::run(args)?,
        CliCommand::Runs(args) => history::runs::run(args)?,
        CliCommand::Show(args) => history::show::run(args)?,
        CliCommand::Diff(args) => history::diff::run(args)?,
        CliCommand::Prune(args) => history::prune::run(args)?,
        CliCommand::Plugin(command) => plugin::run(command).await?,
        CliCommand::Login(args) => login::run(args).await?,
        CliCommand::Mcp(args) => mcp::run(args).await?,
        CliCommand::Acp(args) => acp::run(args).await?,
        CliCommand::Serve(args) => serve::run(args).await?,
        CliCommand::Schema => terminal::out_json(&paddock_runtime::Config::json_schema())?,
        CliCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "paddock", &mut script);
            terminal::out_data(&String::from_utf8(script)?)?;
        }
    }
    Ok(ExitStatus::Succeeded)
}
