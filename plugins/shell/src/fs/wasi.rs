//! Files through `wasi:filesystem` directly. `std::fs` would add a host call for every folder
//! entry and several for every file, which is most of the cost of `grep -r`.

use std::io::{self, ErrorKind};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{
    Datetime, Descriptor, DescriptorFlags, DescriptorType, ErrorCode, NewTimestamp, OpenFlags,
    PathFlags,
};

use super::{FileType, Stat, error};
use crate::component::{modes, reads};

const FOLLOW: PathFlags = PathFlags::SYMLINK_FOLLOW;

/// The host takes an absolute path as its own, whichever folder it is asked of.
static ANY_FOLDER: LazyLock<Option<Descriptor>> =
    LazyLock::new(|| preopens::get_directories().into_iter().next().map(|(folder, _)| folder));

fn ask<T>(
    path: &str,
    operation: impl FnOnce(&Descriptor) -> Result<T, ErrorCode>,
) -> io::Result<T> {
    if !path.starts_with('/') {
        return Err(error(ErrorKind::NotFound));
    }
    ANY_FOLDER.as_ref().ok_or(ErrorCode::Access).and_then(operation).map_err(|code| match code {
        ErrorCode::NoEntry if path.contains(char::REPLACEMENT_CHARACTER) => {
            io::Error::new(ErrorKind::NotFound, "a name that is not UTF-8 cannot be opened here")
        }
        _ => io_error(code),
    })
}

fn io_error(code: ErrorCode) -> io::Error {
    error(match code {
        ErrorCode::NoEntry => ErrorKind::NotFound,
        ErrorCode::Access | ErrorCode::NotPermitted | ErrorCode::ReadOnly => {
            ErrorKind::PermissionDenied
        }
        ErrorCode::Exist => ErrorKind::AlreadyExists,
        ErrorCode::IsDirectory => ErrorKind::IsADirectory,
        ErrorCode::NotDirectory => ErrorKind::NotADirectory,
        ErrorCode::NotEmpty => ErrorKind::DirectoryNotEmpty,
        ErrorCode::CrossDevice => ErrorKind::CrossesDevices,
        other => return io::Error::other(other.message().trim_end_matches('.')),
    })
}

fn file_type(kind: DescriptorType) -> FileType {
    match kind {
        DescriptorType::Directory => FileType::Directory,
        DescriptorType::SymbolicLink => FileType::Symlink,
        DescriptorType::RegularFile => FileType::File,
        _ => FileType::Fifo,
    }
}

pub fn stat(path: &str, follows_link: bool) -> io::Result<Stat> {
    let flags = if follows_link { FOLLOW } else { PathFlags::empty() };
    let stat = ask(path, |root| root.stat_at(flags, path))?;
    let age = stat.data_modification_timestamp.map(|at| Duration::new(at.seconds, at.nanoseconds));
    let modified = UNIX_EPOCH + age.unwrap_or_default();
    Ok(Stat { kind: file_type(stat.type_), size: stat.size, modified })
}

pub fn list_unsorted(path: &str) -> io::Result<Vec<(String, FileType)>> {
    ask(path, |root| {
        let folder = root.open_at(FOLLOW, path, OpenFlags::DIRECTORY, DescriptorFlags::READ)?;
        let (stream, mut entries) = (folder.read_directory()?, Vec::new());
        // Names that are not UTF-8 come after the first end. A copy must not omit them in silence.
        for _ in 0..2 {
            while let Some(entry) = stream.read_directory_entry()? {
                entries.push((entry.name, file_type(entry.type_)));
            }
        }
        Ok(entries)
    })
}

pub fn create_dir(path: &str) -> io::Result<()> {
    ask(path, |root| root.create_directory_at(path))
}

pub fn remove_dir(path: &str) -> io::Result<()> {
    ask(path, |root| root.remove_directory_at(path))
}

pub fn remove_file(path: &str) -> io::Result<()> {
    ask(path, |root| root.unlink_file_at(path))
}

pub fn rename(from: &str, to: &str) -> io::Result<()> {
    ask(from, |root| root.rename_at(from, root, to))
}

pub fn read_link(path: &str) -> io::Result<String> {
    ask(path, |root| root.readlink_at(path))
}

pub fn set_modified(path: &str, time: SystemTime) -> io::Result<()> {
    let age = time.duration_since(UNIX_EPOCH).map_err(io::Error::other)?;
    let time = Datetime { seconds: age.as_secs(), nanoseconds: age.subsec_nanos() };
    let (accessed, modified) = (NewTimestamp::NoChange, NewTimestamp::Timestamp(time));
    ask(path, |root| root.set_times_at(FOLLOW, path, accessed, modified))
}

pub fn identity(path: &str) -> io::Result<(u64, u64)> {
    ask(path, |root| root.metadata_hash_at(FOLLOW, path)).map(|hash| (hash.lower, hash.upper))
}

pub fn mode(path: &str, follows_link: bool) -> io::Result<u32> {
    ask(path, |_| modes::get(path, follows_link).map_err(error_code))
}

pub fn set_mode(path: &str, mode: u32) -> io::Result<()> {
    ask(path, |_| modes::set(path, mode).map_err(error_code))
}

pub fn count_reads(are_counted: bool) {
    reads::set_counted(are_counted);
}

pub fn umask() -> u32 {
    static UMASK: LazyLock<u32> = LazyLock::new(modes::umask);
    *UMASK
}

fn error_code(error: modes::Error) -> ErrorCode {
    match error {
        modes::Error::NotFound => ErrorCode::NoEntry,
        modes::Error::Denied => ErrorCode::Access,
        modes::Error::Other => ErrorCode::Io,
    }
}

/// Writes into the file rather than replacing it, so that it keeps its mode.
pub fn put(path: &str, mut bytes: &[u8], appends: bool) -> io::Result<()> {
    let how = if appends { OpenFlags::CREATE } else { OpenFlags::CREATE | OpenFlags::TRUNCATE };
    let file = ask(path, |root| root.open_at(FOLLOW, path, how, DescriptorFlags::WRITE))?;
    let mut position = if appends { file.stat().map_err(io_error)?.size } else { 0 };
    while !bytes.is_empty() {
        let part = &bytes[..bytes.len().min(1 << 20)];
        let written = file.write(part, position).unwrap_or_else(|code| {
            // The file is half written. The sandbox drops that after a crash, not after an error.
            eprintln!("cannot write {path}: {}", io_error(code));
            std::process::abort()
        });
        position += written;
        bytes = &bytes[written as usize..];
    }
    Ok(())
}

pub struct File {
    descriptor: Descriptor,
    position: u64,
    is_at_end: bool,
}

impl File {
    pub fn open(path: &str) -> io::Result<Self> {
        let descriptor = ask(path, |root| {
            root.open_at(FOLLOW, path, OpenFlags::empty(), DescriptorFlags::READ)
        })?;
        Ok(Self { descriptor, position: 0, is_at_end: false })
    }

    pub fn seek(&mut self, position: u64) -> io::Result<()> {
        (self.position, self.is_at_end) = (position, false);
        Ok(())
    }

    /// The next bytes: none at the end.
    pub fn chunk(&mut self) -> io::Result<Vec<u8>> {
        if self.is_at_end {
            return Ok(Vec::new());
        }
        let (bytes, is_at_end) = self.descriptor.read(64 << 10, self.position).map_err(io_error)?;
        self.position += bytes.len() as u64;
        self.is_at_end = is_at_end;
        Ok(bytes)
    }
}
