use std::{
    io,
    path::{Path, PathBuf},
};

/// Why nothing was committed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("someone else changed {} at the same time", .0.display())]
    Conflict(PathBuf),
    #[error("{} has changed since it was last read", .0.display())]
    Stale(PathBuf),
    /// The staging folder was renamed away. A commit that was already logged is completed by
    /// whoever renamed it.
    #[error("another process has taken over the run")]
    Fenced,
    #[error("the workspace {} was moved, deleted or replaced", .0.display())]
    RootMoved(PathBuf),
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub(crate) trait About<T> {
    /// Names `path` in the error.
    fn about(self, path: &Path) -> io::Result<T>;
}

impl<T, E: Into<io::Error>> About<T> for Result<T, E> {
    fn about(self, path: &Path) -> io::Result<T> {
        self.map_err(|error| {
            let error = error.into();
            io::Error::new(error.kind(), format!("{}: {error}", path.display()))
        })
    }
}

pub(crate) fn invalid(why: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.into())
}

pub(crate) fn newer_format() -> io::Error {
    invalid("it is in a newer format; update Paddock to read it")
}

/// Turns "not found" into `None`.
pub(crate) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
