//! All that Paddock prints or asks goes through here, so that no text can act on the terminal.

mod ask;
pub mod diff;
pub mod format;
mod input;
pub mod keyboard;
pub mod layout;
pub mod markdown;
pub mod preview;
mod safe;
mod screen;

use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

use console::style;
use indicatif::ProgressBar;
use serde::Serialize;

pub use self::{
    ask::{
        APPROVAL_CHOICES, GRANT_CHOICES, READING_TIME, approver, can_ask, confirm, confirm_now,
        decision, grant_answer,
    },
    input::{read_message, read_stdin},
    safe::{json, safe, safe_line},
    screen::{is_live, redraw, redraw_with_cursor},
};

/// Prints a line of text on standard output.
pub fn out(text: &str) -> io::Result<()> {
    write_out(&format!("{}\n", safe(text.strip_suffix('\n').unwrap_or(text))))
}

/// Prints a file's content or a patch: exactly as it is, unless a terminal is reading.
pub fn out_data(text: &str) -> io::Result<()> {
    if io::stdout().is_terminal() { out(text) } else { write_out(text) }
}

/// Prints one JSON document, indented for a terminal and on one line otherwise.
pub fn out_json(value: &impl Serialize) -> io::Result<()> {
    write_out(&(json(value, io::stdout().is_terminal())? + "\n"))
}

/// Prints lines whose untrusted parts were made [`safe`] before they were styled.
pub fn out_styled(lines: impl IntoIterator<Item = String>) -> io::Result<()> {
    let text: String = lines.into_iter().map(|line| line + "\n").collect();
    write_out(&if console::colors_enabled() {
        text
    } else {
        console::strip_ansi_codes(&text).into_owned()
    })
}

/// Prints a table of [`safe`] cells. For a terminal it is fitted to the width; otherwise each row
/// is one line.
pub fn out_table<const N: usize>(rows: &[[String; N]]) -> io::Result<()> {
    let size = console::Term::stdout().size_checked();
    out_styled(format::table_within(rows, size.map_or(usize::MAX, |(_, columns)| columns.into())))
}

/// Prints a line on standard error.
pub fn note(text: &str) {
    redraw(&format!("{}\n", safe(text)), &[]);
}

pub fn error(text: &str) {
    redraw(&format!("{} {}\n", style("error:").for_stderr().red().bold(), safe(text)), &[]);
}

/// Shows `message` until the result is dropped: with a spinner on a terminal, else as one line.
pub fn spinner(message: &str) -> ProgressBar {
    if !is_live() {
        note(message);
        return ProgressBar::hidden();
    }
    let spinner = ProgressBar::new_spinner().with_message(safe_line(message, 200));
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

fn write_out(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}
