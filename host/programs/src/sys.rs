//! File operations on folders that a program can change, and so can fill with links.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File, Metadata, Permissions},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{FileTypeExt, MetadataExt, PermissionsExt},
    },
    path::Path,
};

use paddock_workspace::{Time, required_mode};
use rustix::fs::{Dir, OFlags};

/// Opens exactly `path`: a link in any component is an error. A pipe does not block it.
pub fn open(path: &Path) -> io::Result<File> {
    open_with(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY)
}

/// The names in exactly the folder `path`, in order.
pub fn names(path: &Path) -> io::Result<Vec<OsString>> {
    let mut names = Vec::new();
    for entry in Dir::new(open_with(path, OFlags::RDONLY | OFlags::DIRECTORY)?)? {
        match entry?.file_name().to_bytes() {
            b"." | b".." => {}
            name => names.push(OsStr::from_bytes(name).to_owned()),
        }
    }
    names.sort();
    Ok(names)
}

#[cfg(target_os = "linux")]
fn open_with(path: &Path, flags: OFlags) -> io::Result<File> {
    use rustix::fs::{CWD, Mode, ResolveFlags, openat2};
    Ok(openat2(CWD, path, flags | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)?
        .into())
}

/// No jail is made here, so nothing races with this.
#[cfg(not(target_os = "linux"))]
fn open_with(path: &Path, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    Ok(rustix::fs::open(path, flags, rustix::fs::Mode::empty())?.into())
}

/// Makes the entry by which a layer of an overlay hides what the layers below it have.
#[cfg(target_os = "linux")]
pub fn make_whiteout(path: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, FileType, Mode, mknodat};
    Ok(mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)?)
}

#[cfg(not(target_os = "linux"))]
pub fn make_whiteout(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn is_whiteout(found: &Metadata) -> bool {
    found.file_type().is_char_device() && found.rdev() == 0
}

/// Whether this folder of an overlay's layer hides what the layers below have in it.
pub fn is_opaque(folder: &Path) -> bool {
    let mut value = [0; 1];
    rustix::fs::lgetxattr(folder, "user.overlay.opaque", &mut value).is_ok() && value == *b"y"
}

pub fn changed(found: &Metadata) -> Time {
    Time(found.ctime(), found.ctime_nsec() as u32)
}

pub fn modified(found: &Metadata) -> Time {
    Time(found.mtime(), found.mtime_nsec() as u32)
}

/// Restores the owner's permissions on `path`, which a program may have removed before it ended.
pub fn unlock(path: &Path, found: &Metadata) -> io::Result<()> {
    let needed = if found.is_dir() { 0o700 } else { 0o400 };
    if (found.is_dir() || found.is_file()) && found.mode() & needed != needed {
        fs::set_permissions(path, Permissions::from_mode(found.mode() | needed))?;
    }
    Ok(())
}

/// Removes whatever is at `path`, which no program is using. It is no error if nothing is.
pub fn remove(path: &Path) -> io::Result<()> {
    let Ok(found) = path.symlink_metadata() else { return Ok(()) };
    if !found.is_dir() {
        return fs::remove_file(path);
    } else if fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    unlock(path, &found)?;
    names(path)?.iter().try_for_each(|name| remove(&path.join(name)))?;
    fs::remove_dir(path)
}

/// The permission bits that a program's file or folder gets in the workspace.
pub fn kept_mode(found: &Metadata) -> u32 {
    found.mode() & 0o777 | required_mode(found.is_dir())
}
