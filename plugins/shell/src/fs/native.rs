//! The operations of `wasi.rs` for a native build, which tests use.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::time::SystemTime;

use super::{FileType, Stat, error};

fn plain<T>(result: io::Result<T>) -> io::Result<T> {
    result.map_err(|cause| error(cause.kind()))
}

fn file_type(kind: fs::FileType) -> FileType {
    match kind {
        _ if kind.is_dir() => FileType::Directory,
        _ if kind.is_symlink() => FileType::Symlink,
        _ if kind.is_file() => FileType::File,
        _ => FileType::Fifo,
    }
}

pub fn stat(path: &str, follows_link: bool) -> io::Result<Stat> {
    let found = plain(if follows_link { fs::metadata(path) } else { fs::symlink_metadata(path) })?;
    Ok(Stat { kind: file_type(found.file_type()), size: found.len(), modified: found.modified()? })
}

pub fn list_unsorted(path: &str) -> io::Result<Vec<(String, FileType)>> {
    let entries = plain(fs::read_dir(path))?.map(|entry| {
        let entry = entry?;
        Ok((entry.file_name().to_string_lossy().into_owned(), file_type(entry.file_type()?)))
    });
    entries.collect()
}

pub fn create_dir(path: &str) -> io::Result<()> {
    plain(fs::create_dir(path))
}

pub fn remove_dir(path: &str) -> io::Result<()> {
    plain(fs::remove_dir(path))
}

pub fn remove_file(path: &str) -> io::Result<()> {
    plain(fs::remove_file(path))
}

pub fn rename(from: &str, to: &str) -> io::Result<()> {
    plain(fs::rename(from, to))
}

pub fn read_link(path: &str) -> io::Result<String> {
    Ok(plain(fs::read_link(path))?.to_string_lossy().into_owned())
}

pub fn set_modified(path: &str, time: SystemTime) -> io::Result<()> {
    plain(fs::File::open(path))?.set_modified(time)
}

pub fn identity(path: &str) -> io::Result<(u64, u64)> {
    plain(fs::metadata(path)).map(|found| (found.dev(), found.ino()))
}

pub fn mode(path: &str, follows_link: bool) -> io::Result<u32> {
    let found = plain(if follows_link { fs::metadata(path) } else { fs::symlink_metadata(path) })?;
    Ok(found.mode() & 0o777)
}

pub fn set_mode(path: &str, mode: u32) -> io::Result<()> {
    plain(fs::set_permissions(path, fs::Permissions::from_mode(mode)))
}

/// The usual one: the standard library cannot ask.
pub fn umask() -> u32 {
    0o022
}

pub fn put(path: &str, bytes: &[u8], appends: bool) -> io::Result<()> {
    let mut options = fs::File::options();
    plain(options.create(true).write(true).append(appends).truncate(!appends).open(path))?
        .write_all(bytes)
}

pub struct File(fs::File);

impl File {
    pub fn open(path: &str) -> io::Result<Self> {
        plain(fs::File::open(path)).map(Self)
    }

    pub fn seek(&mut self, position: u64) -> io::Result<()> {
        self.0.seek(SeekFrom::Start(position)).map(drop)
    }

    pub fn chunk(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        plain((&self.0).take(16 << 10).read_to_end(&mut bytes))?;
        Ok(bytes)
    }
}

pub fn count_reads(_: bool) {}
