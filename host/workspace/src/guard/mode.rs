//! Permission bits, which WASI lacks. They are read like a file's size, and written like its content.

use std::{path::Path, sync::LazyLock};

use paddock_grants::Access;
use rustix::{
    fs::{self, AtFlags, FileType, Mode, Stat},
    io::Errno,
    process,
};

use super::{LastLink, Result, Transaction};
use crate::{
    Status, exact, locked,
    metadata::PERMISSIONS,
    stage::{Node, is_private},
};

/// The bits that the system takes from the mode of a new file or folder.
pub fn umask() -> u32 {
    static UMASK: LazyLock<u32> = LazyLock::new(|| {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let listed = status.lines().find_map(|line| line.strip_prefix("Umask:"));
        listed.and_then(|mask| u32::from_str_radix(mask.trim(), 8).ok()).unwrap_or_else(|| {
            // It can be read only by setting it. A file that is made meanwhile is at worst private.
            let mask = process::umask(Mode::RWXG | Mode::RWXO);
            process::umask(mask);
            #[allow(clippy::unnecessary_cast, reason = "the type differs between systems")]
            return mask.as_raw_mode() as u32;
        })
    });
    *UMASK
}

impl Transaction {
    /// The permission bits that `spelled` would have if the call were committed now.
    pub fn mode_at(&mut self, spelled: &Path, last: LastLink) -> Result<u32> {
        let status = self.stat(spelled, last)?;
        if status.kind == FileType::Symlink {
            return Ok(PERMISSIONS);
        } else if self.is_null(spelled) {
            return Ok(0o666);
        }
        let path = self.resolve(spelled, LastLink::Follow, Access::Read);
        if !self.is_visible(&path) {
            return Err(self.refuse(spelled, &path, Access::Read));
        }
        Ok(self.mode_or_default(&path, &status))
    }

    /// The permission bits that the file at `path` has, or will keep. `None` for a new file.
    pub fn mode(&self, path: &Path) -> Option<u32> {
        self.known_mode(path, FileType::RegularFile)
    }

    pub fn set_mode_at(&mut self, spelled: &Path, mode: u32) -> Result<()> {
        let path = self.writing(spelled, LastLink::Follow)?;
        let status = self.stage.status(&path)?;
        let origin = self.path_on_disk(&path)?;
        // A new file is given even the mode that it has, or it would take that of one it replaces.
        // So is one with setuid or the like, which it then loses.
        let is_plain = status.is_folder() || origin.as_deref().is_some_and(has_only_permissions);
        if is_plain && mode == self.mode_or_default(&path, &status) {
            return Ok(());
        }
        if let Some(reason) = objection(mode, &status) {
            return Err(self.forbid(Access::Write, &path, reason));
        } else if !status.is_folder() {
            self.check_writable_file(&path, &status)?;
        }
        // A commit renames, which would get past the rule that only the owner sets a mode.
        let user = process::geteuid();
        if let Some(origin) = origin.filter(|_| !user.is_root())
            && stat(&origin)?.st_uid != user.as_raw()
        {
            return Err(Errno::PERM.into());
        }
        let node = self.stage_existing(&path, status)?;
        locked(&node).mode = Some(mode);
        Ok(())
    }

    /// Whether the mode that this call gave the file at `path` lets it be written, if it gave one.
    pub(super) fn staged_mode_allows_writing(&self, path: &Path) -> Option<bool> {
        let node = locked(self.stage.lookup(path).ok()??);
        let mode = node.mode.filter(|_| node.status.is_file())?;
        Some(mode & 0o200 != 0 || process::geteuid().is_root())
    }

    pub(super) fn has_staged_mode(&self, path: &Path) -> bool {
        matches!(self.stage.lookup(path), Ok(Some(node)) if locked(node).mode.is_some())
    }

    fn mode_or_default(&self, path: &Path, status: &Status) -> u32 {
        let widest = if status.is_folder() { 0o777 } else { 0o666 };
        self.known_mode(path, status.kind).unwrap_or_else(|| widest & !umask())
    }

    fn known_mode(&self, path: &Path, kind: FileType) -> Option<u32> {
        match self.stage.lookup(path).ok()?.map(|node| locked(node)) {
            Some(node) if node.mode.is_some() || node.origin.is_some() => own_mode(&node),
            // As in the commit, what is new takes after what it replaces.
            _ if is_private(path) => None,
            _ => mode_on_disk(path, kind),
        }
    }
}

/// The mode that goes with `node` wherever it is moved.
pub(super) fn own_mode(node: &Node) -> Option<u32> {
    node.mode.or_else(|| mode_on_disk(node.origin.as_deref()?, node.status.kind))
}

/// The bits that a file or folder must keep, so that its changes can be undone.
pub fn required_mode(is_folder: bool) -> u32 {
    if is_folder { 0o700 } else { 0o400 }
}

/// Why no tool may set `mode`.
fn objection(mode: u32, status: &Status) -> Option<&'static str> {
    let required = required_mode(status.is_folder());
    if mode & !PERMISSIONS != 0 {
        Some("tools may not set setuid, setgid or the sticky bit")
    } else if mode & required == required {
        None
    } else if status.is_folder() {
        Some("a folder must keep u+rwx, or its changes could not be undone")
    } else {
        Some("a file must keep u+r, or its changes could not be undone")
    }
}

fn has_only_permissions(path: &Path) -> bool {
    let special = Mode::SUID | Mode::SGID | Mode::SVTX;
    !stat(path).is_ok_and(|found| Mode::from_raw_mode(found.st_mode).intersects(special))
}

fn mode_on_disk(path: &Path, kind: FileType) -> Option<u32> {
    let found = stat(path).ok().filter(|it| FileType::from_raw_mode(it.st_mode) == kind)?;
    #[allow(clippy::unnecessary_cast, reason = "the type differs between systems")]
    Some(found.st_mode as u32 & PERMISSIONS)
}

fn stat(path: &Path) -> rustix::io::Result<Stat> {
    let (folder, name) = exact::parent(path)?;
    fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)
}
