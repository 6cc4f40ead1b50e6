//! What is at a path.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, ErrorKind, Read, Seek, SeekFrom},
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustix::fs::{self, FileType, Stat};
use sha2::{Digest as _, Sha256};

use crate::{exact, store::about};

const CHUNK: u64 = 256 << 10;

/// SHA-256.
pub type Digest = [u8; 32];

/// What a path held at one moment. Entries are equal if they hold the same, wherever it is saved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Entry {
    Absent,
    Folder {
        mode: u32,
    },
    /// Equal digests at two paths show a move.
    File {
        content: Content,
        digest: Digest,
        size: u64,
        mode: u32,
    },
    /// Tools can delete a symbolic link but not make one, so this is never what a call left.
    Link {
        target: PathBuf,
    },
}

/// The saved copy of a file.
#[derive(Debug, Clone, Eq)]
pub struct Content {
    pub(super) file: Arc<Path>,
    pub(super) offset: u64,
    pub(super) size: u64,
    pub(super) digest: Digest,
}

impl Entry {
    /// What is at `path` now; `None` for a pipe, socket or device.
    pub(super) fn at(path: &Path) -> io::Result<Option<Self>> {
        Self::of(path, exact::find(path)?, |file| {
            let (digest, size) = digest(file, |_| Ok(()))?;
            Ok(Content { file: path.into(), offset: 0, size, digest })
        })
    }

    /// Describes what was `found` at `path`. A file's bytes go to `keep`.
    pub(super) fn of(
        path: &Path,
        found: Option<Stat>,
        keep: impl FnOnce(io::Take<File>) -> io::Result<Content>,
    ) -> io::Result<Option<Self>> {
        let Some(stat) = found else { return Ok(Some(Self::Absent)) };
        #[allow(clippy::unnecessary_cast, reason = "the type differs between systems")]
        let mode = stat.st_mode as u32 & 0o7777;
        Ok(Some(match exact::kind(&stat) {
            FileType::Directory => Self::Folder { mode },
            FileType::RegularFile => {
                let file = File::from(exact::open(path, exact::READ)?);
                Self::file(keep(file.take(stat.st_size as u64))?, mode)
            }
            FileType::Symlink => {
                let (folder, name) = exact::parent(path)?;
                let target = fs::readlinkat(folder, name, Vec::new())?.into_bytes();
                Self::Link { target: OsString::from_vec(target).into() }
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn file(content: Content, mode: u32) -> Self {
        Self::File { digest: content.digest, size: content.size, content, mode }
    }

    pub(super) fn content(&self) -> Option<&Content> {
        match self {
            Self::File { content, .. } => Some(content),
            _ => None,
        }
    }

    pub(super) fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }
}

impl Content {
    /// The file's bytes.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open()?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// A reader of the file's bytes. A damaged copy fails here, before any of it is used.
    pub fn open(&self) -> io::Result<impl Read + use<>> {
        let mut file = File::open(&self.file).map_err(|error| about(&self.file, error))?;
        file.seek(SeekFrom::Start(self.offset))?;
        if digest((&file).take(self.size), |_| Ok(()))?.0 != self.digest {
            let error = io::Error::new(ErrorKind::InvalidData, "a saved copy is damaged");
            return Err(about(&self.file, error));
        }
        file.seek(SeekFrom::Start(self.offset))?;
        Ok(file.take(self.size))
    }
}

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

/// The digest and size of `source`, each piece of which is also shown to `each`.
pub(super) fn digest(
    mut source: io::Take<impl Read>,
    mut each: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<(Digest, u64)> {
    let (mut hasher, mut size) = (Sha256::new(), 0);
    let mut buffer = vec![0; source.limit().min(CHUNK) as usize];
    loop {
        let length = source.read(&mut buffer)?;
        if length == 0 {
            return Ok((hasher.finalize().into(), size));
        }
        hasher.update(&buffer[..length]);
        each(&buffer[..length])?;
        size += length as u64;
    }
}
