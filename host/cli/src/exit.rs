//! How the process ends.

use std::io;

use paddock_runtime::{Error, TaskState};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::terminal;

const TRUST_REMEDY: &str = "\nIf that is what you want, run: paddock trust";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Succeeded = 0,
    Failed = 1,
    Usage = 2,
    Cancelled = 130,
}

impl From<TaskState> for Status {
    fn from(state: TaskState) -> Self {
        match state {
            TaskState::Succeeded => Self::Succeeded,
            TaskState::Cancelled => Self::Cancelled,
            _ => Self::Failed,
        }
    }
}

/// An error that exits as wrong usage does.
pub fn usage(message: impl Into<String>) -> anyhow::Error {
    Error::Usage(message.into()).into()
}

pub fn with(outcome: anyhow::Result<Status>) -> ! {
    let status = outcome.unwrap_or_else(|error| {
        let (status, remedy) = match error.downcast_ref() {
            Some(Error::Usage(_)) => (Status::Usage, ""),
            Some(Error::Untrusted(_)) => (Status::Usage, TRUST_REMEDY),
            _ => (Status::Failed, ""),
        };
        terminal::error(&format!("{error:#}{remedy}"));
        status
    });
    std::process::exit(status as i32)
}

/// Ctrl-C and SIGTERM, from the moment this is made.
pub struct Interrupts([Signal; 2]);

impl Interrupts {
    pub fn catch() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }

    /// Awaits `work`. The first interrupt calls `cancel`; a second ends the process at once.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>, cancel: impl FnOnce()) -> T {
        let interrupted = async {
            self.next().await;
            cancel();
            self.next().await;
        };
        tokio::select! {
            result = work => result,
            () = interrupted => with(Ok(Status::Cancelled)),
        }
    }
}
