use std::{
    io,
    path::{Path, PathBuf},
};

/// Why a run could not be found, read or added to. The journal was left as it is.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no run `{0}`; `paddock runs` lists them")]
    UnknownRun(String),
    #[error("`{name}` fits {count} runs; give more of the id")]
    AmbiguousRun { name: String, count: usize },
    #[error("the run has no agent `{0}`; `paddock show` lists them")]
    UnknownAgent(String),
    #[error(
        "the record does not show whether that agent changed {}; leave out --agent for the whole \
         run, or pass --agent unattributed for all such changes",
        .0.display()
    )]
    Unattributed(PathBuf),
    #[error("{}: the run is still live in another process", .0.display())]
    Live(PathBuf),
    #[error(
        "{}: the run is still live on {cluster}; if its workflow is gone for good, delete this file",
        marker.display()
    )]
    LiveOnCluster { marker: PathBuf, cluster: String },
    /// Somebody else owns the run now, so nothing more may be done for it here.
    #[error("the run was taken over by another process")]
    TakenOver,
    #[error("{}: the run was stopped before it began", .0.display())]
    NotBegun(PathBuf),
    #[error("{}: line {line} of the journal is damaged: {problem}", path.display())]
    Damaged { path: PathBuf, line: u64, problem: String },
    #[error(
        "{}: the journal has format {format}, and this Paddock reads format {}; use a newer Paddock",
        path.display(),
        crate::line::FORMAT
    )]
    UnknownFormat { path: PathBuf, format: u32 },
    #[error("{0}")]
    Workspace(paddock_workspace::Error),
    #[error("cannot {doing}: {cause}")]
    Io { doing: String, cause: io::Error },
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Whether the user named a run or an agent that cannot be found.
    pub fn is_unknown_name(&self) -> bool {
        matches!(self, Self::UnknownRun(_) | Self::AmbiguousRun { .. } | Self::UnknownAgent(_))
    }
}

impl From<paddock_workspace::Error> for Error {
    fn from(error: paddock_workspace::Error) -> Self {
        match error {
            paddock_workspace::Error::Fenced => Self::TakenOver,
            other => Self::Workspace(other),
        }
    }
}

pub(crate) trait IoContext<T> {
    /// Says what failed, such as "cannot `read` `path`".
    fn context(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn context(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { doing: format!("{verb} {}", path.display()), cause })
    }
}
