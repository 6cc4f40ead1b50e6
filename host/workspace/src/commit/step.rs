//! The renames that make a list of changes, and taking them back.

use std::{
    collections::{BTreeSet, HashSet},
    fs::{self, File},
    io,
    ops::Range,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use rustix::{
    fs::{CWD, RenameFlags, renameat, renameat_with},
    io::Errno,
};

use super::{WorkFolder, checkpoint, draft};
use crate::{Change, Entry, Error, Metadata, Store, error::About, exact};

/// For more paths than this, it is quicker to sync their whole file system once.
const MAX_SINGLE_SYNCS: usize = if cfg!(target_os = "linux") { 8 } else { usize::MAX };

pub(super) struct Steps {
    steps: Vec<Step>,
    taken: usize,
}

/// What happens to one path. A folder comes or goes with all that is in it.
struct Step {
    action: Action,
    /// Which of the changes it makes.
    changes: Range<usize>,
    slot: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Create,
    Replace,
    Remove,
    /// Sets the mode and dates of a folder that stays.
    Adjust,
}

impl Steps {
    /// Builds and syncs the drafts, which completes the metadata of `changes`.
    pub fn prepare(
        changes: &mut [Change],
        work: &mut WorkFolder,
        store: &Store,
    ) -> io::Result<Self> {
        let sync_each = changes.iter().filter(|c| !c.after.is_absent()).count() <= MAX_SINGLE_SYNCS;
        let mut steps = Vec::new();
        for (action, range) in actions(changes) {
            let slot = work.slot_for(&changes[range.start].path)?;
            if matches!(action, Action::Create | Action::Replace) {
                draft::build(&slot, &mut changes[range.clone()], store, sync_each)?;
                checkpoint();
            }
            steps.push(Step { action, changes: range, slot });
        }
        if !sync_each {
            sync_file_systems(work.sites().map(|site| File::open(site).about(site)))?;
        }
        // Deleting comes last, so that a moved file is always in at least one of its places.
        steps.sort_by_key(|step| match step.action {
            Action::Adjust => 2,
            _ => u8::from(changes[step.changes.start].after.is_absent()),
        });
        Ok(Self { steps, taken: 0 })
    }

    pub fn apply(&mut self, changes: &[Change]) -> Result<(), Error> {
        for step in &self.steps {
            let changes = &changes[step.changes.clone()];
            let conflict = || Error::Conflict(changes[0].path.clone());
            checkpoint();
            match step.take(changes) {
                Err(error) if is_in_the_way(&error) => return Err(conflict()),
                taken => taken.about(&changes[0].path)?,
            }
            // Programs that take no lock may have saved the file since it was checked.
            if step.has_old() && !draft::holds(&step.slot, changes, |change| &change.before) {
                step.put_back(&changes[0].path).about(&changes[0].path)?;
                return Err(conflict());
            }
            self.taken += 1;
        }
        Ok(self.sync(changes)?)
    }

    pub fn take_back(&mut self, changes: &[Change], store: &Store) -> io::Result<()> {
        for step in self.steps[..self.taken].iter().rev() {
            let changes = &changes[step.changes.clone()];
            checkpoint();
            match step.take_back(changes, store) {
                // Someone has put something else there since.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                result => result.about(&changes[0].path)?,
            }
        }
        self.sync(changes)
    }

    fn sync(&self, changes: &[Change]) -> io::Result<()> {
        let folders = self.steps[..self.taken].iter().filter_map(|step| {
            let path = changes[step.changes.start].path.as_path();
            if step.action == Action::Adjust { Some(path) } else { path.parent() }
        });
        sync_folders(folders)
    }
}

fn actions(changes: &[Change]) -> Vec<(Action, Range<usize>)> {
    let (mut actions, mut start) = (Vec::new(), 0);
    while let Some(Change { path, before, after }) = changes.get(start) {
        let needed: &[Action] = match (before, after) {
            (Entry::Folder { .. }, Entry::Folder { .. }) => &[Action::Adjust],
            (Entry::Absent, _) => &[Action::Create],
            (_, Entry::Absent) => &[Action::Remove],
            _ if before.is_folder() || after.is_folder() => &[Action::Remove, Action::Create],
            _ => &[Action::Replace],
        };
        let below = changes[start..].iter().take_while(|change| change.path.starts_with(path));
        let end = start + if needed == [Action::Adjust] { 1 } else { below.count() };
        actions.extend(needed.iter().map(|action| (*action, start..end)));
        start = end;
    }
    actions
}

impl Step {
    fn take(&self, changes: &[Change]) -> io::Result<()> {
        let Change { path, after, .. } = &changes[0];
        match self.action {
            Action::Create => move_in(&self.slot, path),
            Action::Remove => move_out(path, &self.slot),
            Action::Replace => {
                // Without an exchange the old file is lost at once, so it is checked beforehand.
                if !draft::holds(path, changes, |change| &change.before) {
                    return Err(Errno::EXIST.into());
                }
                exchange(&self.slot, path)
            }
            Action::Adjust => {
                // No rename can do this, so it only checks that the fence is not up yet.
                self.slot.parent().map(fs::metadata).transpose()?;
                adjust(path, after)
            }
        }
    }

    /// Whether the step, once taken, has left in its slot what it took out of the workspace.
    fn has_old(&self) -> bool {
        matches!(self.action, Action::Remove | Action::Replace)
            && self.slot.symlink_metadata().is_ok()
    }

    fn put_back(&self, path: &Path) -> io::Result<()> {
        match self.action {
            Action::Replace => exchange(&self.slot, path),
            _ => move_in(&self.slot, path),
        }
    }

    fn take_back(&self, changes: &[Change], store: &Store) -> io::Result<()> {
        let Change { path, before, after } = &changes[0];
        match self.action {
            Action::Adjust => adjust(path, before),
            Action::Remove => self.put_back(path),
            _ if !draft::holds(path, changes, |change| &change.after) => Ok(()),
            Action::Create => move_out(path, &self.slot),
            Action::Replace => {
                if !self.has_old() {
                    let (before, after) = (after.clone(), before.clone());
                    let reverse = Change { path: path.clone(), before, after };
                    draft::build(&self.slot, &mut [reverse], store, true)?;
                }
                self.put_back(path)
            }
        }
    }
}

/// Whether someone else's work is the cause: something is there, or is gone.
fn is_in_the_way(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::NOTEMPTY | Errno::EXIST | Errno::NOENT | Errno::NOTDIR | Errno::LOOP)
    )
}

/// Renames `slot` to `path` with `flags`, or plainly on a file system that has none, such as NFS.
fn rename_in(slot: &Path, path: &Path, flags: RenameFlags) -> rustix::io::Result<()> {
    let (folder, name) = exact::parent(path)?;
    match renameat_with(CWD, slot, &folder, name, flags) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
        result => return result,
    }
    if flags == RenameFlags::NOREPLACE && exact::find(path)?.is_some() {
        return Err(Errno::EXIST);
    }
    renameat(CWD, slot, &folder, name)
}

fn exchange(slot: &Path, path: &Path) -> io::Result<()> {
    Ok(rename_in(slot, path, RenameFlags::EXCHANGE)?)
}

fn move_in(slot: &Path, path: &Path) -> io::Result<()> {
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

fn move_out(path: &Path, slot: &Path) -> io::Result<()> {
    let (folder, name) = exact::parent(path)?;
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
    let remove = || rustix::fs::unlinkat(&folder, name, rustix::fs::AtFlags::REMOVEDIR);
    if let Err(error) = emptied.and_then(|()| Ok(remove()?)) {
        children.iter().for_each(|child| drop(move_in(&inner_slot(child), child)));
        return Err(error);
    }
    Ok(metadata.apply(&File::open(slot)?)?)
}

fn adjust(folder: &Path, entry: &Entry) -> io::Result<()> {
    let open = exact::open(folder, exact::LIST)?;
    Ok(entry.metadata().map_or(Ok(()), |metadata| metadata.apply(&open))?)
}

/// Syncs those of `folders` that exist.
pub(super) fn sync_folders<'a>(folders: impl Iterator<Item = &'a Path>) -> io::Result<()> {
    let folders: BTreeSet<_> = folders.collect();
    let mut open = folders.iter().filter_map(|folder| match exact::open(folder, exact::LIST) {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => None,
        open => Some(open.about(folder)),
    });
    if folders.len() > MAX_SINGLE_SYNCS {
        return sync_file_systems(open);
    }
    open.try_for_each(|folder| folder?.sync_all())
}

/// Syncs each file system that holds one of `folders`.
fn sync_file_systems(folders: impl Iterator<Item = io::Result<File>>) -> io::Result<()> {
    let mut devices = HashSet::new();
    for folder in folders {
        let folder = folder?;
        if devices.insert(folder.metadata()?.dev()) {
            #[cfg(target_os = "linux")]
            rustix::fs::syncfs(folder)?;
        }
    }
    Ok(())
}
