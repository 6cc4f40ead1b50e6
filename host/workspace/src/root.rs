use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustix::{fs, io::Errno};

use crate::{Error, Identity, Status, error::About, exact};

/// The workspace's folder as it was opened, to notice when its path stops leading there.
#[derive(Debug, Clone)]
pub struct Root(Arc<OpenRoot>);

#[derive(Debug)]
struct OpenRoot {
    path: PathBuf,
    identity: Identity,
    /// Kept open, so that a new folder cannot get the same inode.
    _folder: File,
}

impl Root {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let folder = match exact::open(path, exact::TRAVERSE) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {
                return Err(Error::RootMoved(path.to_owned()));
            }
            folder => folder.about(path)?,
        };
        let identity = Status::from(fs::fstat(&folder).about(path)?).identity;
        Ok(Self(Arc::new(OpenRoot { path: path.to_owned(), identity, _folder: folder })))
    }

    pub fn check(&self) -> Result<(), Error> {
        match fs::lstat(&self.0.path).map(Status::from) {
            Ok(status) if status.identity == self.0.identity => Ok(()),
            _ => Err(Error::RootMoved(self.0.path.clone())),
        }
    }
}
