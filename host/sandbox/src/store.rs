//! The host's own folders and files, which only their owner may read.

use std::{
    fs::{DirBuilder, File},
    io::{self, ErrorKind},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions, OpenOptionsExt},
};

/// Opens the folder at `path`, creating what is missing of it so that it outlasts a power cut.
pub(crate) fn create_folder(path: &Path) -> io::Result<Dir> {
    match open_folder(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        result => return result,
    }
    let path = std::path::absolute(path)?;
    let parent = create_folder(path.parent().ok_or(ErrorKind::NotFound)?)?;
    DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
    sync(&parent)?;
    open_folder(&path)
}

pub(crate) fn open_folder(path: &Path) -> io::Result<Dir> {
    Dir::open_ambient_dir(path, ambient_authority())
}

/// Opens `name` to read and write, creating it if need be.
pub(crate) fn open_file(folder: &Dir, name: &str) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).mode(0o600);
    Ok(folder.open_with(name, &options)?.into_std())
}

pub(crate) fn sync(folder: &Dir) -> io::Result<()> {
    folder.open(".")?.sync_all()
}

/// `error`, naming the `path` that it is about.
pub(crate) fn about(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
