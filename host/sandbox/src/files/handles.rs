//! What a guest holds: open files and folders, and streams on files.

use std::{fs::File, io, os::unix::fs::FileExt, path::PathBuf, sync::Arc};

use bytes::Bytes;
use rustix::{buffer::spare_capacity, fs::Stat, io::Errno};
use wasmtime::component::ResourceTableError;
use wasmtime_wasi::p2::{FsError, InputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::meter::Meter;
use crate::{Breach, store::about};

/// The most that one read returns, and that one write to a stream takes.
const MAX_CHUNK: usize = 4 << 20;
const MIN_CHUNK: u64 = 4096;

pub(super) type Result<T> = std::result::Result<T, Failure>;

/// Why an operation did not happen.
#[derive(Debug)]
pub(super) enum Failure {
    /// The guest sees it, and may go on.
    Error(Errno),
    Trap(wasmtime::Error),
}

/// Device and inode.
pub(super) type Identity = (u64, u64);

/// A folder is only its path, so whatever is done through it is judged and found afresh.
pub(super) enum Handle {
    Preopen,
    Folder(PathBuf),
    File(Arc<OpenFile>),
}

pub(super) struct OpenFile {
    pub file: File,
    pub path: PathBuf,
    pub opened_as: Stat,
    pub readable: bool,
    /// Present only if the file may be written, and its old content is saved.
    pub meter: Option<Arc<Meter>>,
}

pub(super) struct Reader {
    pub file: Arc<OpenFile>,
    pub offset: u64,
}

pub(super) struct Writer {
    pub file: Arc<OpenFile>,
    /// `None` appends.
    pub offset: Option<u64>,
}

#[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
pub(super) fn identity(stat: &Stat) -> Identity {
    (stat.st_dev as u64, stat.st_ino as u64)
}

impl OpenFile {
    /// Up to `length` bytes, and whether they end the file.
    pub fn read(&self, length: u64, offset: u64) -> Result<(Vec<u8>, bool)> {
        let left = (self.opened_as.st_size as u64).saturating_sub(offset);
        // Asking for more than is left finds the end without a second read.
        let asked = length.min(MIN_CHUNK.max(left + 1)).min(MAX_CHUNK as u64) as usize;
        let mut buffer = Vec::with_capacity(asked);
        let got = rustix::io::pread(&self.file, spare_capacity(&mut buffer), offset)?;
        Ok((buffer, got < asked && (got == 0 || got as u64 == left)))
    }

    pub fn write(&self, bytes: &[u8], offset: Option<u64>) -> Result<()> {
        let (meter, size) = (self.writable()?, self.size()?);
        let offset = offset.unwrap_or(size);
        // A hole costs what it would if it were filled, as it is in any copy.
        meter.write(offset.saturating_sub(size).saturating_add(bytes.len() as u64))?;
        self.file.write_all_at(bytes, offset).map_err(|error| {
            let errno = Errno::from_io_error(&error).unwrap_or(Errno::IO);
            // A tool that gives up here would leave half a file.
            meter.fail(about(&self.path, error));
            errno.into()
        })
    }

    pub fn set_size(&self, size: u64) -> Result<()> {
        self.writable()?.write(size.saturating_sub(self.size()?))?;
        Ok(rustix::fs::ftruncate(&self.file, size)?)
    }

    pub fn writable(&self) -> Result<&Meter> {
        Ok(self.meter.as_deref().ok_or(Errno::BADF)?)
    }

    fn size(&self) -> Result<u64> {
        Ok(rustix::fs::fstat(&self.file)?.st_size as u64)
    }
}

impl InputStream for Reader {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let (bytes, at_end) = self.file.read(size as u64, self.offset)?;
        if bytes.is_empty() && at_end {
            return Err(StreamError::Closed);
        }
        self.offset += bytes.len() as u64;
        Ok(bytes.into())
    }
}

impl OutputStream for Writer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.file.write(&bytes, self.offset)?;
        self.offset = self.offset.map(|offset| offset + bytes.len() as u64);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_CHUNK)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Reader {
    async fn ready(&mut self) {}
}

#[wasmtime_wasi::async_trait]
impl Pollable for Writer {
    async fn ready(&mut self) {}
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::Error(errno)
    }
}

impl From<Breach> for Failure {
    fn from(breach: Breach) -> Self {
        Self::Trap(breach.into())
    }
}

impl From<ResourceTableError> for Failure {
    fn from(error: ResourceTableError) -> Self {
        Self::Trap(error.into())
    }
}

impl From<Failure> for FsError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Error(errno) => io::Error::from(errno).into(),
            Failure::Trap(trap) => Self::trap(trap),
        }
    }
}

impl From<Failure> for StreamError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Error(errno) => Self::LastOperationFailed(io::Error::from(errno).into()),
            Failure::Trap(trap) => Self::Trap(trap),
        }
    }
}
