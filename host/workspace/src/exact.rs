//! Reaches exactly the path that was named: no link is followed, in any component.
//!
//! So a path that was judged is the path that is acted on, whatever is renamed or linked in
//! between. Paths are absolute and normalised. A link on the way fails with `ELOOP`.

use std::{
    ffi::OsStr,
    fs::File,
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
    sync::Mutex,
    time::{Duration, Instant},
};

use rustix::{
    fs::{self, AtFlags, Dir, FileType, Mode, OFlags},
    io::{Errno, Result},
};

use crate::{Status, commit::is_reserved, locked};

/// Opening a pipe must not block, nor may a terminal become ours.
pub(crate) const READ: OFlags = OFlags::RDONLY.union(OFlags::NONBLOCK).union(OFlags::NOCTTY);
pub(crate) const LIST: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY);
#[cfg(target_os = "linux")]
pub(crate) const TRAVERSE: OFlags = OFlags::PATH.union(OFlags::DIRECTORY);
#[cfg(not(target_os = "linux"))]
pub(crate) const TRAVERSE: OFlags = LIST;

/// How long [`LastFolder`] takes a path to lead to the same folder.
const FOLDER_LIFETIME: Duration = Duration::from_millis(1);

/// The folder of the last path that was described. A walk describes a folder's entries one after
/// another, and this makes that one system call for each, not three.
/// Saves 19% of a walk with `os.stat`.
#[derive(Default)]
pub(crate) struct LastFolder(Mutex<Option<(PathBuf, File, Instant)>>);

impl LastFolder {
    /// Like [`stat`].
    pub fn stat(&self, path: &Path) -> Result<Status> {
        let ((parent, name), mut last) = (split(path), locked(&self.0));
        let known = last.take().filter(|(path, _, opened)| {
            path.as_os_str() == parent && opened.elapsed() < FOLDER_LIFETIME
        });
        let (_, folder, _) = last.insert(match known {
            Some(known) => known,
            None => (parent.to_owned(), open(parent, TRAVERSE)?, Instant::now()),
        });
        fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).map(Status::from)
    }
}

pub(crate) fn open(path: &Path, flags: OFlags) -> Result<File> {
    let flags = flags | OFlags::CLOEXEC;
    #[cfg(target_os = "linux")]
    match fs::openat2(fs::CWD, path, flags, Mode::empty(), fs::ResolveFlags::NO_SYMLINKS) {
        // Kernels before 5.6 lack the call, and some containers filter it.
        Err(Errno::NOSYS | Errno::PERM) => {}
        result => return result.map(File::from),
    }
    open_stepwise(path, flags).map(File::from)
}

fn open_stepwise(path: &Path, flags: OFlags) -> Result<OwnedFd> {
    let step = |folder: &OwnedFd, name: &OsStr, flags: OFlags| {
        fs::openat(folder, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()).map_err(
            |error| match fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
                Ok(stat) if Status::from(stat).kind == FileType::Symlink => Errno::LOOP,
                _ => error,
            },
        )
    };
    let (parent, name) = split(path);
    let mut folder = fs::open("/", TRAVERSE | OFlags::CLOEXEC, Mode::empty())?;
    for name in parent.iter().skip(1) {
        folder = step(&folder, name, TRAVERSE)?;
    }
    step(&folder, name, flags)
}

/// The folder that holds `path`, and its name there.
pub(crate) fn parent(path: &Path) -> Result<(File, &OsStr)> {
    let (parent, name) = split(path);
    Ok((open(parent, TRAVERSE)?, name))
}

/// Describes `path` itself, which may be a link.
pub(crate) fn stat(path: &Path) -> Result<Status> {
    let (folder, name) = parent(path)?;
    fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).map(Status::from)
}

/// Like [`stat`], but `None` where nothing has exactly this path.
pub(crate) fn find(path: &Path) -> Result<Option<Status>> {
    match stat(path) {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
        result => result.map(Some),
    }
}

pub(crate) fn is_folder(path: &Path) -> bool {
    open(path, TRAVERSE).is_ok()
}

/// The path of everything in `folder`, but for Paddock's own staging folders.
pub(crate) fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut children = Vec::new();
    for entry in Dir::new(open(folder, LIST)?)? {
        match entry?.file_name().to_bytes() {
            b"." | b".." => {}
            name if is_reserved(name) => {}
            name => children.push(folder.join(OsStr::from_bytes(name))),
        }
    }
    Ok(children)
}

fn split(path: &Path) -> (&Path, &OsStr) {
    path.parent().zip(path.file_name()).unwrap_or((path, OsStr::new(".")))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn both_ways_of_opening_refuse_a_link_in_any_component() {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("folder")).unwrap();
        std::fs::write(root.join("folder/file"), "").unwrap();
        symlink("folder", root.join("to-folder")).unwrap();
        symlink("folder/file", root.join("to-file")).unwrap();
        for (name, flags, error) in [
            ("/", LIST, None),
            ("folder/file", READ, None),
            ("folder/file/below", READ, Some(Errno::NOTDIR)),
            ("missing/file", READ, Some(Errno::NOENT)),
            ("to-file", READ, Some(Errno::LOOP)),
            ("to-folder", LIST, Some(Errno::LOOP)),
            ("to-folder/file", READ, Some(Errno::LOOP)),
        ] {
            let path = root.join(name);
            assert_eq!(open(&path, flags).err(), error, "{name}");
            assert_eq!(open_stepwise(&path, flags).err(), error, "{name}");
        }
    }
}
