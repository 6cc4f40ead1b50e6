//! How the process ends.

use paddock_runtime::{Error, TaskState, config, history};

use crate::{terminal, trust};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExitStatus {
    Succeeded = 0,
    Failed = 1,
    Usage = 2,
    Cancelled = 130,
}

impl From<TaskState> for ExitStatus {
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

pub fn with(outcome: anyhow::Result<ExitStatus>) -> ! {
    let status = outcome.unwrap_or_else(|error| {
        let error = classify(error);
        let (status, remedy) = match error.downcast_ref() {
            Some(Error::Untrusted(request)) => (ExitStatus::Usage, trust::remedy(request)),
            Some(Error::Usage(_) | Error::Config(_)) => (ExitStatus::Usage, String::new()),
            Some(Error::Journal(error)) if error.is_unknown_name() => {
                (ExitStatus::Usage, String::new())
            }
            _ => (ExitStatus::Failed, String::new()),
        };
        terminal::error(&format!("{error:#}{remedy}"));
        status
    });
    std::process::exit(status as i32)
}

/// Turns a bare error of the configuration or of a journal into the runtime's.
fn classify(error: anyhow::Error) -> anyhow::Error {
    let error = error.downcast::<config::Error>().map(|error| Error::from(error).into());
    error.unwrap_or_else(|error| {
        let error = error.downcast::<history::Error>();
        error.map_or_else(|other| other, |error| Error::from(error).into())
    })
}
