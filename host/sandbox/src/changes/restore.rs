//! Makes paths hold what they once did, following no link.

use std::{
    collections::{BTreeSet, HashMap},
    fs::File,
    io::{self, Read},
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
};

use rustix::{
    fs::{self, AtFlags, Mode, OFlags},
    io::Errno,
};

use super::{Entry, Restored};
use crate::{exact, store::about};

const OWNER: u32 = 0o700;
/// For more paths than this, it is quicker to sync their whole file system once.
#[cfg(target_os = "linux")]
const MAX_SINGLE_SYNCS: usize = 200;

pub(super) struct Step<'a> {
    pub path: &'a Path,
    pub now: Entry,
    pub wanted: &'a Entry,
}

/// How a file's content is replaced.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Overwrite {
    /// Needs no spare room and no right that the tool lacked. For what is redone if interrupted.
    InPlace,
    /// Never leaves half a file.
    Atomically,
}

/// Takes `steps`, which are sorted by path. A failure does not stop the others; the first is
/// returned once all that could be restored is.
pub(super) fn restore(
    steps: &[Step<'_>],
    left_alone: Vec<PathBuf>,
    how: Overwrite,
) -> io::Result<Restored> {
    let copies = steps.iter().filter_map(|step| step.wanted.content());
    let copies: HashMap<_, _> = copies.map(|copy| (copy.digest, copy)).collect();
    let prepare = |step: &Step<'_>| {
        // If the saved copy of a moved file is damaged, the file itself is all that is left of it.
        if let Some(copy) = step.now.content().and_then(|now| copies.get(&now.digest)) {
            copy.open()?;
        }
        step.open_up()
    };
    let mut results: Vec<_> = steps.iter().map(prepare).collect();
    for (step, result) in steps.iter().zip(&mut results).rev().filter(|(_, so_far)| so_far.is_ok())
    {
        *result = step.clear();
    }
    for (step, result) in steps.iter().zip(&mut results).filter(|(_, so_far)| so_far.is_ok()) {
        *result = step.fill(how);
    }
    let mut restored = Restored { left_alone, ..Restored::default() };
    let mut failure = None;
    for (step, result) in steps.iter().zip(results).rev() {
        let closed = step.close_up(result.is_ok());
        match result.and(closed) {
            Ok(()) => restored.restored.push(step.path.to_owned()),
            Err(error) if is_in_the_way(&error) => restored.left_alone.push(step.path.to_owned()),
            Err(error) => failure = Some(about(step.path, error)),
        }
    }
    sync(&restored.restored)?;
    restored.restored.reverse();
    restored.left_alone.sort();
    failure.map_or(Ok(restored), Err)
}

/// Makes what was restored outlast a power cut, since its saved copies may be removed next.
fn sync(restored: &[PathBuf]) -> io::Result<()> {
    let paths: BTreeSet<_> = restored.iter().flat_map(|path| path.ancestors().take(2)).collect();
    #[cfg(target_os = "linux")]
    let mut devices = BTreeSet::new();
    for path in &paths {
        // What does not open was removed or is a link, and its folder records that.
        let Ok(open) = exact::open(path, exact::READ) else { continue };
        #[cfg(target_os = "linux")]
        if paths.len() > MAX_SINGLE_SYNCS {
            if devices.insert(fs::fstat(&open)?.st_dev) {
                fs::syncfs(open).map_err(|error| about(path, error.into()))?;
            }
            continue;
        }
        // On macOS a plain `fsync` stops short of the disk's own cache.
        File::from(open).sync_all().map_err(|error| about(path, error))?;
    }
    Ok(())
}

/// Whether somebody else's work is the cause: a file in a folder that was to go, or a folder that
/// is gone or has become something else.
fn is_in_the_way(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::NOTEMPTY | Errno::EXIST | Errno::NOENT | Errno::NOTDIR | Errno::LOOP)
    )
}

impl Step<'_> {
    /// Lets us work inside a read-only folder.
    fn open_up(&self) -> io::Result<()> {
        match self.now {
            Entry::Folder { mode } if mode & OWNER != OWNER => self.set_folder_mode(mode | OWNER),
            _ => Ok(()),
        }
    }

    /// Removes what cannot be turned into what is wanted.
    fn clear(&self) -> io::Result<()> {
        let flags = match (&self.now, self.wanted) {
            (Entry::Absent, _)
            | (Entry::Folder { .. }, Entry::Folder { .. })
            | (Entry::File { .. }, Entry::File { .. }) => return Ok(()),
            (Entry::Folder { .. }, _) => AtFlags::REMOVEDIR,
            _ => AtFlags::empty(),
        };
        let (folder, name) = exact::parent(self.path)?;
        Ok(fs::unlinkat(folder, name, flags)?)
    }

    fn fill(&self, how: Overwrite) -> io::Result<()> {
        let parent = || exact::parent(self.path);
        match self.wanted {
            Entry::Absent => {}
            Entry::Folder { .. } if self.now.is_folder() => {}
            Entry::Folder { mode } => {
                let (folder, name) = parent()?;
                fs::mkdirat(folder, name, to_mode(mode | OWNER))?;
            }
            Entry::Link { target } => {
                let (folder, name) = parent()?;
                fs::symlinkat(target, folder, name)?;
            }
            Entry::File { content, mode, .. } => {
                let source = content.open()?;
                match (how == Overwrite::InPlace).then(|| self.open_unshared()).flatten() {
                    Some(file) => write(&file.into(), source, *mode)?,
                    None => self.replace(source, *mode)?,
                }
            }
        }
        Ok(())
    }

    /// Gives a folder its final mode, once nothing more is done inside it.
    fn close_up(&self, is_restored: bool) -> io::Result<()> {
        match if is_restored { self.wanted } else { &self.now } {
            Entry::Folder { mode } => self.set_folder_mode(*mode),
            _ => Ok(()),
        }
    }

    fn set_folder_mode(&self, mode: u32) -> io::Result<()> {
        Ok(fs::fchmod(exact::open(self.path, exact::LIST)?, to_mode(mode))?)
    }

    /// The file, if writing to it would change it under no other name.
    fn open_unshared(&self) -> Option<OwnedFd> {
        let file = exact::open(self.path, OFlags::WRONLY | OFlags::NONBLOCK).ok()?;
        (fs::fstat(&file).ok()?.st_nlink == 1).then_some(file)
    }

    fn replace(&self, source: impl Read, mode: u32) -> io::Result<()> {
        let (folder, name) = exact::parent(self.path)?;
        // Always the same name, so that the next attempt clears away an interrupted one.
        let draft = format!(".paddock-{:08x}", crc32fast::hash(name.as_bytes()));
        let discard = || fs::unlinkat(&folder, &draft, AtFlags::empty()).unwrap_or_default();
        discard();
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = File::from(fs::openat(&folder, &draft, flags, to_mode(0o600))?);
        write(&file, source, mode)
            // A power cut must not leave an empty file where a whole one was.
            .and_then(|()| if self.now.content().is_some() { file.sync_all() } else { Ok(()) })
            .and_then(|()| Ok(fs::renameat(&folder, &draft, &folder, name)?))
            .inspect_err(|_| discard())
    }
}

fn write(mut file: &File, mut source: impl Read, mode: u32) -> io::Result<()> {
    let size = io::copy(&mut source, &mut file)?;
    file.set_len(size)?;
    // Only an owner may set a mode, even the one that the file has.
    if Mode::from_raw_mode(fs::fstat(file)?.st_mode) != to_mode(mode) {
        fs::fchmod(file, to_mode(mode))?;
    }
    Ok(())
}

fn to_mode(mode: u32) -> Mode {
    Mode::from_raw_mode(mode as _)
}
