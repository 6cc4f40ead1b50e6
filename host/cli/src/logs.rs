//! `--verbose`.

use std::io::{self, Write};

use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

use crate::terminal;

/// Prints Paddock's own logs. Those of its libraries are left out: they may hold keys or prompts.
pub fn print() {
    let lines = fmt::layer().with_timer(fmt::time::uptime()).with_writer(|| LogLine);
    let own = Targets::new().with_target("paddock", Level::DEBUG);
    tracing_subscriber::registry().with(lines).with(own).init();
}

/// Takes one whole line in each write. A name in it may come from a model or a plugin.
struct LogLine;

impl Write for LogLine {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        terminal::note(&terminal::safe_line(String::from_utf8_lossy(line).trim_end(), usize::MAX));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
