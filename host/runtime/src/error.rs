use std::{io, path::PathBuf};

use crate::{TrustRequest, config};

/// Why Paddock could not do what was asked. A run that fails is not one of these: it ends with an
/// [`AgentResult`](crate::AgentResult) that says so.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request is wrong; the message says where and what to do.
    #[error("{0}")]
    Usage(String),
    /// The configuration is wrong, or lacks a model, a key or a secret.
    #[error("{0}")]
    Config(config::Error),
    /// A configuration that the user did not name asks for more than its own folder.
    #[error("{0}")]
    Untrusted(Box<TrustRequest>),
    /// A journal is damaged, too new, or in use. It was left as it is.
    #[error("{}: {problem}", path.display())]
    Journal { path: PathBuf, problem: String },
    /// A run could not go on, as when its journal could not be written.
    #[error("the run was stopped: {cause}\n  to go on once that is mended: paddock resume {run}")]
    Stopped { run: String, cause: String },
    #[error("cannot {doing}: {cause}")]
    Io { doing: String, cause: io::Error },
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<config::Error> for Error {
    fn from(error: config::Error) -> Self {
        match error {
            config::Error::Untrusted(request) => Self::Untrusted(request),
            config::Error::Io { doing, cause } => Self::Io { doing, cause },
            other => Self::Config(other),
        }
    }
}

impl Error {
    pub(crate) fn usage(message: impl ToString) -> Self {
        Self::Usage(message.to_string())
    }
}

pub(crate) trait Doing<T> {
    /// Says what failed, in words that follow "cannot".
    fn doing(self, what: impl FnOnce() -> String) -> Result<T>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, what: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|cause| Error::Io { doing: what(), cause })
    }
}
