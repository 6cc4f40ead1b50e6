//! How the process ends.

use paddock_runtime::{Error, TaskState, config};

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
        let (status, remedy) = match (error.downcast_ref(), error.downcast_ref()) {
            (Some(Error::Untrusted(_)), _) | (_, Some(config::Error::Untrusted(_))) => {
                (Status::Usage, TRUST_REMEDY)
            }
            (_, Some(config::Error::Io { .. })) => (Status::Failed, ""),
            (Some(Error::Usage(_) | Error::Config(_)), _) | (_, Some(_)) => (Status::Usage, ""),
            _ => (Status::Failed, ""),
        };
        terminal::error(&format!("{error:#}{remedy}"));
        status
    });
    std::process::exit(status as i32)
}
