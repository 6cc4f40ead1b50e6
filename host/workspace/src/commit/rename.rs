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
    match may_use_flags().then(|| renameat_with(CWD, slot, &folder, name, flags)) {
        None | Some(Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP)) => {}
        Some(result) => return result,
    }
    if flags == RenameFlags::NOREPLACE && exact::find(path)?.is_some() {
        return Err(Errno::EXIST);
    }
    renameat(CWD, slot, &folder, name)
}

/// Leaves the old file in `slot`, where the file system can do that.
pub(super) fn exchange(slot: &Path, path: &Path) -> io::Result<()> {
    checkpoint();
    Ok(rename_in(slot, path, RenameFlags::EXCHANGE)?)
}

/// Fails if something is at `path`.
pub(super) fn move_in(slot: &Path, path: &Path) -> io::Result<()> {
    let rename = || rename_in(slot, path, RenameFlags::NOREPLACE);
    match rename() {
        Err(Errno::ACCESS) if slot.symlink_metadata()?.is_dir() => {
            while_writable(&File::open(slot)?, rename)
        }
        result => Ok(result?),
    }
}

pub(super) fn move_out(path: &Path, slot: &Path) -> io::Result<()> {
    let (folder, name) = exact::parent(path)?;
    let rename = || renameat(&folder, name, CWD, slot);
    checkpoint();
    match rename() {
        Err(Errno::ACCESS) if exact::is_folder(path) => {
            while_writable(&exact::open(path, exact::LIST)?, rename)
        }
        Err(Errno::XDEV) if exact::is_folder(path) => move_out_piecemeal(path, slot),
        result => Ok(result?),
    }
}

/// A folder can change its parent only while it is writable.
fn while_writable(folder: &File, rename: impl Fn() -> rustix::io::Result<()>) -> io::Result<()> {
    let mode = folder.metadata()?.permissions();
    folder.set_permissions(PermissionsExt::from_mode(mode.mode() | 0o200))?;
    let renamed = rename();
    folder.set_permissions(mode)?;
    Ok(renamed?)
}

/// For a folder in a container's image, which overlayfs does not rename.
fn move_out_piecemeal(path: &Path, slot: &Path) -> io::Result<()> {
    let (folder, name) = exact::parent(path)?;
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

#[cfg(not(test))]
fn may_use_flags() -> bool {
    true
}

#[cfg(test)]
fn may_use_flags() -> bool {
    crate::tests::HAS_RENAME_FLAGS.get()
}
