//! Questions to the user.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    time::Duration,
};

use paddock_runtime::{
    ApprovalRequest, Approver, Decision, GrantAnswer, GrantRequest, Paddock, visible,
};
use rustix::fs::{Mode, OFlags};
use tokio::time::timeout;

use super::{input, preview, safe, screen::Hold};

pub const APPROVAL_CHOICES: &str =
    "Allow this one call? To refuse with a reason, type the reason. [y/N]";
pub const GRANT_CHOICES: &str =
    "Allow it [o]nce, for this [r]un, [a]lways (saved in paddock.toml), or [N]o?";
/// An answer that comes sooner after an unforeseen question was likely meant for something else.
pub const READING_TIME: Duration = Duration::from_secs(1);

/// Whether someone is there to answer.
pub fn can_ask() -> bool {
    io::stderr().is_terminal() && (io::stdin().is_terminal() || input::was_read())
}

/// Asks on the terminal. Anything but a yes is a no.
pub async fn confirm(question: &str) -> bool {
    is_yes(&ask(&format!("{} [y/N]", safe(question)), false).await)
}

/// Like [`confirm`], for a question that the user could not foresee.
pub async fn confirm_now(question: &str) -> bool {
    is_yes(&ask(&format!("{} [y/N]", safe(question)), true).await)
}

fn is_yes(answer: &str) -> bool {
    matches!(answer.to_lowercase().as_str(), "y" | "yes")
}

/// Asks one safe `question` at a time, and gives the line that is typed. It is empty if there is none.
/// The last line of a question that `is_unforeseen` waits until there has been time to read the rest.
async fn ask(question: &str, is_unforeseen: bool) -> String {
    static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = ONE_AT_A_TIME.lock().await;
    if !can_ask() {
        return String::new();
    }
    let answer = async {
        let mut terminal = open_terminal()?;
        let (about, choices) = question.split_at(question.rfind('\n').map_or(0, |at| at + 1));
        let hold = Hold::with(about);
        if is_unforeseen {
            drop_early_input(&mut terminal).await;
        }
        hold.add(&format!("{choices} "));
        read_line(&mut terminal).await
    };
    answer.await.unwrap_or_default().trim().to_owned()
}

/// Waits for [`READING_TIME`] to pass with no line entered, and forgets all that has been typed.
async fn drop_early_input(terminal: &mut File) {
    while matches!(timeout(READING_TIME, read_line(terminal)).await, Ok(Ok(it)) if !it.is_empty()) {
    }
    let _ = rustix::termios::tcflush(io::stderr(), rustix::termios::QueueSelector::IFlush);
}

/// Puts approvals and requests for rights to the user, if there is one.
pub fn approver(paddock: &Paddock) -> Approver {
    if !can_ask() {
        return Approver::default();
    }
    let paddock = paddock.clone();
    let approver = Approver::new(move |request| approve(paddock.clone(), request));
    approver.granting(async |request: GrantRequest| {
        let question = format!("{}\n{GRANT_CHOICES}", preview::spell(&request.to_string()));
        grant_answer(&ask(&question, true).await).unwrap_or(GrantAnswer::No)
    })
}

async fn approve(paddock: Paddock, request: ApprovalRequest) -> Decision {
    let call = paddock.preview(&request.tool, &request.arguments).await;
    // The title comes last, so that a long diff cannot scroll it away.
    let asks = safe(&visible(&format!("{} asks for approval: {}", request.trace_id, call.title)));
    let lines = [preview::rows(&call), vec![asks, APPROVAL_CHOICES.to_owned()]].concat();
    decision(&ask(&lines.join("\n"), true).await)
}

/// What an `answer` to [`APPROVAL_CHOICES`] means.
pub fn decision(answer: &str) -> Decision {
    match answer.to_lowercase().as_str() {
        word if is_yes(word) => Decision::Approve,
        "n" | "no" => Decision::no(""),
        _ => Decision::no(answer),
    }
}

/// What an `answer` to [`GRANT_CHOICES`] means, if it is one of them.
pub fn grant_answer(answer: &str) -> Option<GrantAnswer> {
    match answer.to_lowercase().as_str() {
        "o" | "once" | "y" | "yes" => Some(GrantAnswer::Once),
        "r" | "run" => Some(GrantAnswer::Run),
        "a" | "always" => Some(GrantAnswer::Always),
        "" | "n" | "no" => Some(GrantAnswer::No),
        _ => None,
    }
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
