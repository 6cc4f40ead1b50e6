use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
    thread,
};

use anyhow::Context;
use paddock_runtime::{Event, Listener, Notice};

use crate::{exit, terminal};

/// An event may hold a whole result, so few are in memory at once.
const BATCH_NOTICES: usize = 16;

/// Writes events to a file, one JSON line each.
pub struct Recorder(BufWriter<Box<dyn Write + Send>>);

impl Recorder {
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        if path == Path::new("-") {
            return Ok(Self(BufWriter::new(Box::new(io::stdout()))));
        }
        let file = File::create(path)
            .map_err(|error| exit::usage(format!("cannot write {}: {error}", path.display())))?;
        Ok(Self(BufWriter::new(Box::new(file))))
    }

    pub fn write(&mut self, event: &Event) -> io::Result<()> {
        writeln!(self.0, "{}", terminal::json(event, false)?)
    }

    pub fn flush(&mut self) -> anyhow::Result<()> {
        self.0.flush().context("cannot write the events")
    }

    /// Records on a thread of its own, since the file may be a pipe with a slow reader.
    pub fn follow(mut self, mut listener: Listener) -> thread::JoinHandle<anyhow::Result<()>> {
        thread::spawn(move || {
            loop {
                let notices = futures::executor::block_on(listener.take(BATCH_NOTICES));
                for notice in &notices {
                    if let Notice::Event(event) = &**notice {
                        self.write(event).context("cannot write the events")?;
                    }
                }
                self.flush()?;
                if notices.is_empty() {
                    return Ok(());
                }
            }
        })
    }
}
