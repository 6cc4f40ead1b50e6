//! Questions to the user.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    time::Duration,
};

use paddock_runtime::{ApprovalRequest, Approver, Decision, GrantAnswer, GrantRequest, visible};
use rustix::fs::{Mode, OFlags};

use super::{input, safe, screen::Hold};

/// Whether someone is there to answer.
pub fn can_ask() -> bool {
    io::stderr().is_terminal() && (io::stdin().is_terminal() || input::was_read())
}

/// Asks on the terminal. Anything but a yes is a no.
pub async fn confirm(question: &str) -> bool {
    is_yes(&ask(&format!("{question} [y/N]"), false).await)
}

/// Like [`confirm`], for a question that the user could not foresee.
pub async fn confirm_now(question: &str) -> bool {
    is_yes(&ask(&format!("{question} [y/N]"), true).await)
}

fn is_yes(answer: &str) -> bool {
    matches!(answer.to_lowercase().as_str(), "y" | "yes")
}

/// Asks one question at a time, and gives the line that is typed. It is empty if there is none.
async fn ask(question: &str, drops_typed_ahead: bool) -> String {
    static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = ONE_AT_A_TIME.lock().await;
    if !can_ask() {
        return String::new();
    } else if drops_typed_ahead {
        // A yes typed before the question was shown is not an answer to it.
        let _ = rustix::termios::tcflush(io::stderr(), rustix::termios::QueueSelector::IFlush);
    }
    let answer = async {
        let mut terminal = open_terminal()?;
        let _hold = Hold::with(&format!("{} ", safe(question)));
        read_line(&mut terminal).await
    };
    answer.await.unwrap_or_default().trim().to_owned()
}

/// Puts approvals and requests for rights to the user, if there is one.
pub fn approver() -> Approver {
    if !can_ask() {
        return Approver::default();
    }
    let approver = Approver::new(async |ApprovalRequest { trace_id, tool, arguments, .. }| {
        let arguments = visible(&arguments);
        let question = "Allow this one call? To refuse with a reason, type the reason. [y/N]";
        let question = format!("{trace_id} wants to call {tool} with\n  {arguments}\n{question}");
        let answer = ask(&question, true).await;
        match answer.to_lowercase().as_str() {
            word if is_yes(word) => Decision::Approve,
            "n" | "no" => Decision::no(""),
            _ => Decision::no(&answer),
        }
    });
    approver.granting(async |request: GrantRequest| {
        let choices = "Allow it [o]nce, for this [r]un, [a]lways, or [N]o?";
        let answer = ask(&format!("{}\n{choices}", visible(&request.to_string())), true).await;
        match answer.to_lowercase().as_str() {
            "o" | "once" | "y" | "yes" => GrantAnswer::Once,
            "r" | "run" => GrantAnswer::Run,
            "a" | "always" => GrantAnswer::Always,
            _ => GrantAnswer::No,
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
