//! A run's files and folders, which only their owner may read.

use std::{
    fs::{DirBuilder, File, OpenOptions},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    path::Path,
};

/// Creates `folder` and its missing parents.
pub fn create_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Opens a file to read it and append to it.
pub fn appending() -> OpenOptions {
    let mut options = File::options();
    options.read(true).append(true).mode(0o600);
    options
}

/// Waits until the name of `path`, and that of its folder, would outlive a power cut.
pub fn sync_folders_above(path: &Path) -> io::Result<()> {
    path.ancestors().skip(1).take(2).try_for_each(|folder| File::open(folder)?.sync_all())
}

/// Whether `path` still leads to the open `file`.
pub fn is_named(file: &File, path: &Path) -> bool {
    let both = path.metadata().ok().zip(file.metadata().ok());
    both.is_some_and(|(named, open)| named.ino() == open.ino())
}
