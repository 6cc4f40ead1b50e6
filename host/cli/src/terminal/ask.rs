//! Questions to the user.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use paddock_runtime::{ApprovalRequest, Approver, visible};
use rustix::fs::{Mode, OFlags};

use super::{safe, screen::Hold};
use crate::exit::usage;

/// Standard input carried the message, so its not being a terminal says nothing of the user.
static STDIN_WAS_READ: AtomicBool = AtomicBool::new(false);

/// Whether someone is there to answer.
pub fn can_ask() -> bool {
    io::stderr().is_terminal()
        && (io::stdin().is_terminal() || STDIN_WAS_READ.load(Ordering::Relaxed))
}

/// `argument`, or all of standard input if it is `-`.
pub fn read_stdin(argument: String) -> anyhow::Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    STDIN_WAS_READ.store(true, Ordering::Relaxed);
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    paddock_text::decode(&bytes)
        .map_err(|cause| usage(format!("cannot read standard input: {cause}")))
}

/// Asks on the terminal, one question at a time. Anything but a yes is a no.
pub async fn confirm(question: &str) -> bool {
    static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = ONE_AT_A_TIME.lock().await;
    let answer = async {
        let mut terminal = open_terminal()?;
        let _hold = Hold::with(&format!("{} [y/N] ", safe(question)));
        read_line(&mut terminal).await
    };
    can_ask()
        && answer.await.is_ok_and(|line| matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Puts approvals to the user, if there is one.
pub fn approver() -> Approver {
    if !can_ask() {
        return Approver::default();
    }
    Approver::new(async |ApprovalRequest { trace_id, tool, arguments, .. }| {
        let arguments = visible(&arguments);
        // A yes typed before the question was shown is not an answer to it.
        let _ = rustix::termios::tcflush(io::stderr(), rustix::termios::QueueSelector::IFlush);
        confirm(&format!(
            "{trace_id} wants to call {tool} with\n  {arguments}\nAllow this one call?"
        ))
        .await
    })
}

fn open_terminal() -> io::Result<File> {
    let name = rustix::termios::ttyname(io::stderr(), Vec::new())?;
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(name, flags, Mode::empty())?.into())
}

/// Polls, because a thread blocked in `read` would swallow a line after its question is withdrawn.
async fn read_line(terminal: &mut File) -> io::Result<String> {
    let mut line = [0; 256];
    loop {
        match terminal.read(&mut line) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                tokio::time::sleep(Duration::from_millis(25)).await;
            }
            read => return Ok(String::from_utf8_lossy(&line[..read?]).into_owned()),
        }
    }
}
