//! Questions to the user.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    time::Duration,
};

use paddock_runtime::{ApprovalRequest, Approver, Decision, visible};
use rustix::fs::{Mode, OFlags};

use super::{input, safe, screen::Hold};

/// Whether someone is there to answer.
pub fn can_ask() -> bool {
    io::stderr().is_terminal() && (io::stdin().is_terminal() || input::was_read())
}

/// Asks on the terminal. Anything but a yes is a no.
pub async fn confirm(question: &str) -> bool {
    is_yes(&ask(question).await)
}

/// The line that the user types in answer to a question of yes or no; empty if there is none. One
/// question is shown at a time.
async fn ask(question: &str) -> String {
    static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = ONE_AT_A_TIME.lock().await;
    let answer = async {
        let mut terminal = open_terminal()?;
        let _hold = Hold::with(&format!("{} [y/N] ", safe(question)));
        read_line(&mut terminal).await
    };
    if can_ask() { answer.await.unwrap_or_default() } else { String::new() }
}

fn is_yes(answer: &str) -> bool {
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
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
        let question = "Allow this one call? To refuse with a reason, type the reason.";
        let answer =
            ask(&format!("{trace_id} wants to call {tool} with\n  {arguments}\n{question}")).await;
        match answer.trim().to_lowercase().as_str() {
            word if is_yes(word) => Decision::Approve,
            "n" | "no" => Decision::no(""),
            _ => Decision::no(&answer),
        }
    })
}

fn open_terminal() -> io::Result<File> {
    let name = rustix::termios::ttyname(io::stderr(), Vec::new())?;
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(name, flags, Mode::empty())?.into())
}

/// Polls, because a thread blocked in `read` would swallow a line after its question is withdrawn.
async fn read_line(terminal: &mut File) -> io::Result<String> {
    // The longest line that a terminal passes on.
    let mut line = [0; 4096];
    loop {
        match terminal.read(&mut line) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                tokio::time::sleep(Duration::from_millis(25)).await;
            }
            read => return Ok(String::from_utf8_lossy(&line[..read?]).into_owned()),
        }
    }
}
