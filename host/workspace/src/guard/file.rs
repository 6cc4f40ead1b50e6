//! What a tool holds open.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustix::{buffer::spare_capacity, fs, io::Errno};

use super::{Allowance, Result, meter::WriteMeter};
use crate::{
    Identity, Status, locked,
    stage::{Node, SharedNode},
};

/// A file in /proc has content but no size.
const MIN_READ: u64 = 4096;
/// The most that one read returns.
const MAX_READ: u64 = 4 << 20;

/// A folder is only its path, so whatever is done through it is judged and found afresh.
pub enum Handle {
    /// What the tool sees as `/`, through which host paths can be named too.
    Root,
    Folder(PathBuf),
    File(Arc<OpenFile>),
}

pub struct OpenFile {
    pub(super) path: PathBuf,
    pub(super) opened_as: Status,
    pub(super) is_readable: bool,
    pub(super) backing: Backing,
}

pub(super) enum Backing {
    Disk(File),
    Staged {
        node: SharedNode,
        meter: Arc<WriteMeter>,
        is_writable: bool,
    },
    /// As an earlier call left it in the private `/tmp`.
    Kept(Arc<Vec<u8>>),
    Null,
}

impl Handle {
    pub(super) fn file(
        path: PathBuf,
        opened_as: Status,
        is_readable: bool,
        backing: Backing,
    ) -> Self {
        Self::File(Arc::new(OpenFile { path, opened_as, is_readable, backing }))
    }
}

impl OpenFile {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn identity(&self) -> Identity {
        self.opened_as.identity
    }

    pub fn is_readable(&self) -> bool {
        self.is_readable
    }

    pub fn is_writable(&self) -> bool {
        matches!(self.backing, Backing::Null) || self.writable().is_ok()
    }

    pub fn status(&self) -> Result<Status> {
        match &self.backing {
            Backing::Disk(file) => Ok(fs::fstat(file)?.into()),
            Backing::Staged { node, .. } => Ok(locked(node).status),
            _ => Ok(self.opened_as),
        }
    }

    /// Up to `length` bytes, and whether they end the file.
    pub fn read(&self, length: u64, offset: u64) -> Result<(Vec<u8>, bool)> {
        let length = length.min(MAX_READ);
        match &self.backing {
            _ if !self.is_readable => Err(Errno::BADF.into()),
            Backing::Disk(file) => {
                let left = self.opened_as.size.saturating_sub(offset);
                // Asking for more than is left finds the end without a second read, which saves 8%
                // of a search of small files.
                let asked = length.min(MIN_READ.max(left + 1)) as usize;
                let mut buffer = Vec::with_capacity(asked);
                let got = rustix::io::pread(file, spare_capacity(&mut buffer), offset)?;
                Ok((buffer, got < asked && (got == 0 || got as u64 == left)))
            }
            Backing::Staged { node, meter, .. } => {
                let node = locked(node);
                let pages = node.pages.as_ref().ok_or(Errno::BADF)?;
                let left = pages.size().saturating_sub(offset);
                let mut buffer = vec![0; length.min(left) as usize];
                pages.reader(offset).read_exact(&mut buffer).map_err(|error| meter.fail(error))?;
                Ok((buffer, left < length))
            }
            Backing::Kept(bytes) => {
                let left = &bytes[offset.min(bytes.len() as u64) as usize..];
                let length = length as usize;
                Ok((left[..length.min(left.len())].to_vec(), left.len() < length))
            }
            Backing::Null => Ok((Vec::new(), true)),
        }
    }

    /// Appends if there is no `offset`.
    pub fn write(&self, bytes: &[u8], offset: Option<u64>) -> Result<()> {
        if matches!(self.backing, Backing::Null) {
            return Ok(());
        }
        let (node, meter) = self.writable()?;
        let mut node = locked(node);
        let pages = node.pages.as_mut().ok_or(Errno::BADF)?;
        let offset = offset.unwrap_or(pages.size());
        // A hole costs what it would if it were filled, as it is in any copy.
        let cost = offset.saturating_sub(pages.size()).saturating_add(bytes.len() as u64);
        meter.spend(Allowance::Written, cost)?;
        pages.write(bytes, offset).map_err(|error| meter.fail(error))?;
        node.note_write();
        Ok(())
    }

    pub fn set_size(&self, size: u64) -> Result<()> {
        let (node, meter) = self.writable()?;
        let mut node = locked(node);
        let pages = node.pages.as_mut().ok_or(Errno::BADF)?;
        meter.spend(Allowance::Written, size.saturating_sub(pages.size()))?;
        pages.set_size(size);
        node.note_write();
        Ok(())
    }

    pub(super) fn writable(&self) -> Result<(&std::sync::Mutex<Node>, &WriteMeter)> {
        match &self.backing {
            Backing::Staged { node, meter, is_writable: true } => Ok((node, meter)),
            _ => Err(Errno::BADF.into()),
        }
    }
}
