//! `paddock chat`: each message begins a turn of one session.

use std::{io, sync::Arc};

use paddock_runtime::{RunOptions, Session};
use rustix::termios::{self, OptionalActions};
use rustyline::{DefaultEditor, error::ReadlineError};
use tokio::sync::Mutex;

use crate::{
    exit::{self, ExitStatus},
    history::{self, Scope},
    interrupts::Interrupts,
    run::{self, Ended},
    setup::RunSetup,
    terminal::{self, format},
};

/// Talk with the root agent. Ctrl-C ends a turn, Ctrl-D the conversation
#[derive(clap::Args)]
#[command(after_help = "Example:\n  paddock chat --model ollama/qwen3")]
pub struct Args {
    /// Go on with this run: its id, or last
    run: Option<String>,
    #[command(flatten)]
    widen: run::Widen,
    #[command(flatten)]
    setup: RunSetup,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let earlier =
        args.run.map(|name| history::find(&name, &args.setup.tools.setup, Scope::AgentsHere));
    let earlier = earlier.transpose()?;
    let paddock = match &earlier {
        Some(saved) => args.setup.reopen(saved.options()?).await?,
        None => args.setup.open().await?,
    };
    paddock.check_ready().await?;
    run::announce(&paddock);
    let widens = match &earlier {
        Some(saved) => args.widen.decide(&paddock, saved).await?,
        None => false,
    };
    if terminal::can_ask() {
        terminal::note("Ctrl-C ends a turn, and Ctrl-D the conversation");
    }
    let editor = Arc::new(Mutex::new(DefaultEditor::new()?));
    let usual_mode = termios::tcgetattr(io::stdin()).ok();
    let mut session: Option<Session> = None;
    loop {
        let (editor, mut interrupts) = (editor.clone(), Interrupts::catch()?);
        let reading = async {
            tokio::task::spawn_blocking(move || read_message(&mut editor.blocking_lock())).await
        };
        let message = tokio::select! {
            biased;
            () = interrupts.next() => {
                // The editor is still reading, and cannot put the terminal back itself.
                usual_mode.map(|mode| termios::tcsetattr(io::stdin(), OptionalActions::Now, &mode)).transpose()?;
                exit::with(Ok(ExitStatus::Cancelled))
            }
            message = reading => message??,
        };
        drop(interrupts);
        let Some(message) = message else { break };
        let turn = async {
            let approver = terminal::approver();
            match (session.clone(), earlier.clone()) {
                (Some(session), _) => session.send(&message).await.map(|()| session),
                (None, Some(saved)) => {
                    paddock.resume_with(saved, Some(&message), approver, widens).await
                }
                (None, None) => {
                    paddock.start(&message, RunOptions { approver, ..RunOptions::default() }).await
                }
            }
        };
        let Some(Ended { run, result, view, .. }) = run::watch(turn, None).await? else { continue };
        run::print_answer(&result)?;
        run::print_failure(&result);
        terminal::note(&format!("({} so far)", format::usage(&view.tree().usage)));
        session = Some(run);
    }
    if let Some(saved) = session.as_ref().and_then(Session::saved).or(earlier.as_ref()) {
        terminal::note(&format!("to go on: paddock chat {}", saved.id()));
    }
    Ok(())
}

fn read_message(editor: &mut DefaultEditor) -> anyhow::Result<Option<String>> {
    loop {
        match editor.readline("> ") {
            Ok(line) if !line.trim().is_empty() => {
                editor.add_history_entry(&line)?;
                return Ok(Some(line));
            }
            Ok(_) | Err(ReadlineError::Interrupted) => {}
            Err(ReadlineError::Eof) => return Ok(None),
            Err(error) => return Err(error.into()),
        }
    }
}
