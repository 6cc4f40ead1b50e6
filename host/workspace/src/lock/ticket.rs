//! A writer's request on disk. The file is locked for as long as its process lives.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Read, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::PathSet;
use crate::{
    Time,
    error::{About, if_found},
    private, text_or_bytes,
};

/// What a writer locks, and where the next writer finds its commit if it is killed.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct LockRequest {
    pub process: u32,
    pub since: Time,
    pub commit: String,
    #[serde(with = "text_or_bytes")]
    pub staging: PathBuf,
    /// Identifies the folder after it has been renamed.
    pub staging_inode: u64,
    #[serde(with = "text_or_bytes")]
    pub store: PathBuf,
    pub paths: PathSet,
}

/// Our own ticket. Dropping it withdraws it.
#[derive(Debug)]
pub(super) struct LockTicket {
    path: PathBuf,
    file: File,
}

pub(super) struct OtherTicket {
    path: PathBuf,
    file: File,
}

impl LockRequest {
    /// The lower goes first.
    pub fn rank(&self) -> (Time, &str) {
        (self.since, &self.commit)
    }
}

impl LockTicket {
    pub fn publish(folder: &Path, request: &LockRequest) -> io::Result<Self> {
        loop {
            let path = folder.join(private::random_name());
            let file = match private::create_file(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    private::create_folders(folder)?;
                    private::create_file(&path)?
                }
                file => file?,
            };
            let mut ticket = Self { path, file };
            match ticket.file.try_lock() {
                // Another writer is checking whether it is alive, and is about to remove it.
                Err(TryLockError::WouldBlock) => continue,
                locked => locked.about(&ticket.path)?,
            }
            ticket.file.write_all(&serde_json::to_vec(request)?).about(&ticket.path)?;
            return Ok(ticket);
        }
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.path.ends_with(name)
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }
}

impl Drop for LockTicket {
    fn drop(&mut self) {
        // After a panic the commit may be half done, and the ticket tells the next writer so.
        if !std::thread::panicking() {
            let _ = fs::remove_file(&self.path);
        }
        // Closing alone would not do while a child that is being started shares the file.
        let _ = self.file.unlock();
    }
}

impl OtherTicket {
    pub fn open(path: PathBuf) -> io::Result<Option<Self>> {
        // NFS gives an exclusive lock only on a file that is open for writing.
        let file = if_found(File::options().read(true).write(true).open(&path)).about(&path)?;
        Ok(file.map(|file| Self { path, file }))
    }

    /// `None` if it is not completely written.
    pub fn request(&mut self) -> io::Result<Option<LockRequest>> {
        let mut bytes = Vec::new();
        self.file.read_to_end(&mut bytes).about(&self.path)?;
        Ok(serde_json::from_slice(&bytes).ok())
    }

    /// Succeeds if its owner is gone. To others it then looks alive, until this is dropped.
    pub fn try_take(&self) -> bool {
        self.file.try_lock().is_ok()
    }

    pub fn release(&self) {
        let _ = self.file.unlock();
    }

    pub fn is_held(&self) -> bool {
        let is_free = self.try_take();
        self.release();
        !is_free
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Drop for OtherTicket {
    fn drop(&mut self) {
        self.release();
    }
}
