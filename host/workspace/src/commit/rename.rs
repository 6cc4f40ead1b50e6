//! Renames between a slot in a work folder and a path in the workspace.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use rustix::{
    fs::{AtFlags, CWD, RenameFlags, renameat, renameat_with, unlinkat},
    io::Errno,
};

use super::checkpoint;
use crate::{Metadata, exact};

/// Renames `slot` to `path` with `flags`, or plainly on a file system that has none, such as NFS.
fn rename_in(slot: &Path, path: &Path, flags: RenameFlags) -> rustix::io::Result<()> {
    let (folder, name) = exact::parent(path)?;
    checkpoint();
    match renameat_with(CWD, slot, &folder, name, flags) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
        result => return result,
    }
    if flags == RenameFlags::NOREPLACE && exact::find(path)?.is_some() {
        return Err(Errno::EXIST);
    }
    renameat(CWD, slot, &folder, name)
}

/// Leaves the old file in `slot`, where the file system can do that.
pub(super) fn exchange(slot: &Path, path: &Path) -> io::Result<()> {
    Ok(rename_in(slot, path, RenameFlags::EXCHANGE)?)
}

/// Fails if something is at `path`.
pub(super) fn move_in(slot: &Path, path: &Path) -> io::Result<()> {
    match rename_in(slot, path, RenameFlags::NOREPLACE) {
        // A folder can change its parent only while it is writable.
        Err(Errno::ACCESS) if slot.symlink_metadata()?.is_dir() => {
            let folder = File::open(slot)?;
            let mode = folder.metadata()?.permissions();
            folder.set_permissions(PermissionsExt::from_mode(mode.mode() | 0o200))?;
            rename_in(slot, path, RenameFlags::NOREPLACE)?;
            folder.set_permissions(mode)
        }
        result => Ok(result?),
    }
}

pub(super) fn move_out(path: &Path, slot: &Path) -> io::Result<()> {
    let (folder, name) = exact::parent(path)?;
    checkpoint();
    match renameat(&folder, name, CWD, slot) {
        // A folder cannot be renamed if it is read-only, or in a container's image.
        Err(Errno::ACCESS | Errno::XDEV) if exact::is_folder(path) => {}
        result => return Ok(result?),
    }
    let metadata = Metadata::of(&exact::open(path, exact::LIST)?)?;
    fs::create_dir(slot)?;
    let children = exact::children(path)?;
    let inner_slot = |child: &Path| slot.join(child.file_name().unwrap_or_default());
    let emptied = children.iter().try_for_each(|child| move_out(child, &inner_slot(child)));
    let remove = || unlinkat(&folder, name, AtFlags::REMOVEDIR);
    if let Err(error) = emptied.and_then(|()| Ok(remove()?)) {
        children.iter().for_each(|child| drop(move_in(&inner_slot(child), child)));
        return Err(error);
    }
    Ok(metadata.apply(&File::open(slot)?)?)
}
