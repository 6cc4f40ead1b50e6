//! Files, by their absolute paths on the host.

#[cfg_attr(target_family = "wasm", path = "wasi.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "native.rs")]
mod system;
mod view;

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::pin;
use std::time::SystemTime;

pub use bashkit::FileType;
use bashkit::files::changed_umask;
pub use bashkit::files::umask;
pub use system::{
    File, identity, mode, read_link, remove_dir, remove_file, rename, set_mode, set_modified, stat,
};
pub use view::ShellFiles;

#[derive(Clone, Copy)]
pub struct Stat {
    pub kind: FileType,
    pub size: u64,
    pub modified: SystemTime,
}

/// An error in the words of the C library, which scripts and models expect.
pub fn error(kind: ErrorKind) -> io::Error {
    let text = match kind {
        ErrorKind::NotFound => "No such file or directory",
        ErrorKind::PermissionDenied => "Permission denied",
        ErrorKind::AlreadyExists => "File exists",
        ErrorKind::IsADirectory => "Is a directory",
        ErrorKind::NotADirectory => "Not a directory",
        ErrorKind::DirectoryNotEmpty => "Directory not empty",
        _ => return kind.into(),
    };
    io::Error::new(kind, text)
}

pub fn join(folder: &str, name: &str) -> String {
    let slash = if folder.is_empty() || folder.ends_with('/') { "" } else { "/" };
    [folder, slash, name].concat()
}

/// The last part of a path.
pub fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

pub fn is_dir(path: &str) -> bool {
    stat(path, true).is_ok_and(|found| found.kind.is_dir())
}

/// A folder's entries, by name.
pub fn list(path: &str) -> io::Result<Vec<(String, FileType)>> {
    let mut entries = system::list_unsorted(path)?;
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

pub fn read(path: &str) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut bytes = file.chunk()?;
    loop {
        let chunk = file.chunk()?;
        if chunk.is_empty() {
            return Ok(bytes);
        }
        if bytes.capacity() - bytes.len() < chunk.len() {
            // Doubling could take twice the file's size of a memory that never shrinks.
            let size = usize::try_from(stat(path, true)?.size).unwrap_or(usize::MAX);
            bytes.reserve_exact(size.saturating_sub(bytes.len()));
        }
        bytes.extend(chunk);
    }
}

pub fn put(path: &str, bytes: &[u8], appends: bool) -> io::Result<()> {
    let mask = changed_umask().filter(|_| stat(path, true).is_err());
    system::put(path, bytes, appends)?;
    mask.map_or(Ok(()), |mask| carry_mode(path, 0o666 & !mask, false))
}

pub fn create_dir(path: &str) -> io::Result<()> {
    system::create_dir(path)?;
    changed_umask().map_or(Ok(()), |mask| carry_mode(path, !mask, true))
}

pub fn write(path: &str, bytes: &[u8]) -> io::Result<()> {
    put(path, bytes, false)
}

/// Writes even over a read-only file, as the commands do that elsewhere unlink it or rename over
/// it. Only such a file is given `mode`.
pub fn replace(path: &str, bytes: &[u8], mode: impl FnOnce() -> io::Result<u32>) -> io::Result<()> {
    match write(path, bytes) {
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
            // The grant refuses a change of mode as it did the write, so the host reports it once.
            let mode = mode().and_then(|mode| set_mode(path, 0o600).map(|()| mode));
            let mode = mode.map_err(|_| cause)?;
            write(path, bytes)?;
            carry_mode(path, mode, false)
        }
        written => written,
    }
}

/// Gives a copy or an unpacked member as much of its original's `mode` as the sandbox allows.
pub fn carry_mode(path: &str, mode: u32, is_folder: bool) -> io::Result<()> {
    let mode = mode & 0o777 | if is_folder { 0o700 } else { 0o400 };
    // A folder that only leads to the grant may not be given even the mode that it has.
    if is_folder && system::mode(path, true).is_ok_and(|present| present == mode) {
        return Ok(());
    }
    set_mode(path, mode)
}

/// Writes a file that stands for `original`, such as its backup, and so must be no more public.
pub fn write_like(path: &str, bytes: &[u8], original: &str) -> io::Result<()> {
    let mode = mode(original, true)?;
    replace(path, bytes, || Ok(mode))?;
    carry_mode(path, mode, false)
}

pub fn create_dir_all(path: &str) -> io::Result<()> {
    match stat(path, true) {
        Ok(found) if found.kind.is_dir() => return Ok(()),
        Err(cause) if cause.kind() == ErrorKind::NotFound => create_parents(path)?,
        _ => {}
    }
    // `a/..` exists as soon as `a` does.
    create_dir(path).or_else(|cause| if is_dir(path) { Ok(()) } else { Err(cause) })
}

pub fn create_parents(path: &str) -> io::Result<()> {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some((parent, _)) if !parent.is_empty() => create_dir_all(parent),
        _ => Ok(()),
    }
}

/// Removes a file, a link or a whole folder.
pub fn remove_all(path: &str) -> io::Result<()> {
    if !stat(path, false)?.kind.is_dir() {
        return remove_file(path);
    }
    list(path)?.iter().try_for_each(|(name, _)| remove_all(&join(path, name)))?;
    remove_dir(path)
}

/// Goes through a tree in name order, entering only the folders that the caller asks for.
pub struct Walk(Vec<Entry>);

pub struct Entry {
    /// As the user would spell it.
    pub name: String,
    pub path: String,
    pub kind: FileType,
    /// 0 for where the walk starts.
    pub depth: usize,
}

impl Entry {
    /// Makes a link stand for what it points to, unless that is a folder above it.
    pub fn follow_link(&mut self) {
        if self.kind.is_symlink() && !is_link_to_ancestor(&self.path) {
            // As a file, a broken link gives its error when it is opened.
            self.kind = stat(&self.path, true).map_or(FileType::File, |found| found.kind);
        }
    }
}

impl From<Entry> for Walk {
    fn from(top: Entry) -> Self {
        Self(vec![top])
    }
}

impl Walk {
    pub fn new(name: &str, path: String, follows_link: bool) -> io::Result<Self> {
        let kind = stat(&path, follows_link)?.kind;
        Ok(Entry { name: name.to_owned(), path, kind, depth: 0 }.into())
    }

    pub fn next(&mut self) -> Option<Entry> {
        self.0.pop()
    }

    /// Makes what is in the folder come next, and returns that.
    pub fn enter(&mut self, folder: &Entry) -> io::Result<&[Entry]> {
        let before = self.0.len();
        self.0.extend(list(&folder.path)?.into_iter().rev().map(|(name, kind)| Entry {
            name: join(&folder.name, &name),
            path: join(&folder.path, &name),
            kind,
            depth: folder.depth + 1,
        }));
        Ok(&self.0[before..])
    }
}

/// Whether a walk that followed this link would come back to it.
pub fn is_link_to_ancestor(path: &str) -> bool {
    let (link, target) = (bashkit::normalize_path(path.as_ref()), read_link(path));
    let target = link.parent().zip(target.ok()).map(|(folder, target)| folder.join(target));
    target.is_some_and(|target| link.starts_with(bashkit::normalize_path(&target)))
}

/// If `is_search`, the files that `work` opens do not count as read by the agent.
pub async fn searching<T>(is_search: bool, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    // For each poll, as the pipeline's other commands run in between.
    poll_fn(|context| {
        system::count_reads(!is_search);
        let polled = work.as_mut().poll(context);
        system::count_reads(true);
        polled
    })
    .await
}
