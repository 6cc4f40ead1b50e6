//! Files in the state folder, which only their owner may read and other machines may share.

use std::{
    fs::{File, TryLockError},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

pub(crate) use paddock_config::private::{create_folder as create_private, write as write_private};

/// Opens `file` to read and append, creating it for its owner alone if need be.
pub(crate) fn open_private(file: &Path) -> io::Result<File> {
    File::options().read(true).append(true).create(true).mode(0o600).open(file)
}

/// Closes the file again, which is what makes a network file system send the bytes.
pub(crate) fn append(file: &Path, bytes: &[u8]) -> io::Result<()> {
    File::options().append(true).open(file)?.write_all(bytes)
}

/// Waits until `file`, and the two folders above it, would outlive a power cut.
pub(crate) fn sync(file: &Path) -> io::Result<()> {
    file.ancestors().take(3).try_for_each(|path| File::open(path)?.sync_all())
}

/// Whether some process holds the file at `path`.
pub(crate) fn is_locked(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
