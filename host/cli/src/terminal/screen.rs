//! Standard error: lines that stay, and below them a region that is drawn again and again.

use std::{
    io::{self, Write},
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

use console::Term;

#[derive(Default)]
struct Screen {
    drawn: usize,
    /// While a question is open, what would scroll it away waits here.
    held: Option<String>,
}

static SCREEN: LazyLock<Mutex<Screen>> = LazyLock::new(Mutex::default);

/// Whether standard error is a terminal that can be drawn on.
pub fn is_live() -> bool {
    static LIVE: LazyLock<bool> = LazyLock::new(|| Term::stderr().is_term() && !console::is_dumb());
    *LIVE
}

/// Replaces the region with `lasting` text and a new `region`. Both must already be safe.
pub fn redraw(lasting: &str, region: &[String]) {
    let mut screen = screen();
    match &mut screen.held {
        Some(held) => held.push_str(lasting),
        None => screen.draw(lasting, region),
    }
}

/// Shows a question, and keeps other output off the screen until this is dropped.
pub(super) struct Hold;

impl Hold {
    pub fn with(question: &str) -> Self {
        let mut screen = screen();
        screen.draw(question, &[]);
        screen.held = Some(String::new());
        Self
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut screen = screen();
        let held = screen.held.take().unwrap_or_default();
        screen.draw(&format!("\n{held}"), &[]);
    }
}

impl Screen {
    fn draw(&mut self, lasting: &str, region: &[String]) {
        let mut text =
            if self.drawn > 0 { format!("\r\x1b[{}A\x1b[J", self.drawn) } else { String::new() };
        text.push_str(lasting);
        for line in region {
            // A line that wrapped could not be erased.
            let width = usize::from(Term::stderr().size().1).saturating_sub(1);
            text.extend([&*console::truncate_str(line, width, "…"), "\n"]);
        }
        self.drawn = region.len();
        // With standard error gone there is nowhere to complain.
        let _ = io::stderr().write_all(text.as_bytes());
    }
}

fn screen() -> MutexGuard<'static, Screen> {
    SCREEN.lock().unwrap_or_else(PoisonError::into_inner)
}
