//! Operations that change something. Each saves what it will replace before it acts.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use paddock_grants::Access;
use rustix::{
    fs::{self, AtFlags, FileType, Mode, OFlags, Stat, Timestamps},
    io::Errno,
};

use super::{
    FileGuard,
    handles::{Handle, OpenFile, Result},
    read::{NOT_REGULAR, children},
    resolve::{Last, MAX_PATH},
};
use crate::exact::{self, kind};

const MOVES_LINK: &str = "a link that is moved may lead somewhere else";

/// Paths that are about to change for the first time in this call, each with what is there now.
type Unsaved = Vec<(PathBuf, Option<Stat>)>;

impl FileGuard {
    pub(super) fn open_to_write(
        &mut self,
        spelled: &Path,
        last: Last,
        flags: OFlags,
    ) -> Result<Handle> {
        let exclusive = flags.contains(OFlags::CREATE | OFlags::EXCL);
        let path = self.writing(spelled, if exclusive { Last::Itself } else { last })?;
        let found = if flags.contains(OFlags::CREATE) {
            find_in_folder(&path)?
        } else {
            Some(exact::stat(&path)?)
        };
        match &found {
            Some(_) if exclusive => return Err(Errno::EXIST.into()),
            Some(stat) => self.check_writable_file(&path, stat)?,
            None => {}
        }
        self.save_one(&path, found)?;
        // Truncate only once it is certain what was opened.
        let careful = flags.difference(OFlags::TRUNC) | OFlags::NONBLOCK | OFlags::NOCTTY;
        let file = exact::open(&path, careful)?;
        let opened_as = fs::fstat(&file)?;
        self.check_writable_file(&path, &opened_as)?;
        if flags.contains(OFlags::TRUNC) && opened_as.st_size > 0 {
            fs::ftruncate(&file, 0)?;
        }
        let (readable, meter) = (flags.contains(OFlags::RDWR), Some(self.meter.clone()));
        Ok(Handle::File(Arc::new(OpenFile { file: file.into(), path, opened_as, readable, meter })))
    }

    fn check_writable_file(&self, path: &Path, stat: &Stat) -> Result<()> {
        match kind(stat) {
            FileType::RegularFile if stat.st_nlink > 1 => {
                let reason = "it is a hard link, so a file elsewhere would change with it";
                Err(self.forbid(Access::Write, path, reason))
            }
            FileType::RegularFile => Ok(()),
            FileType::Directory => Err(Errno::ISDIR.into()),
            FileType::Symlink => Err(Errno::LOOP.into()),
            _ => Err(self.forbid(Access::Write, path, NOT_REGULAR)),
        }
    }

    pub(super) fn create_folder(&mut self, spelled: &Path) -> Result<()> {
        // Programs make sure of a folder by trying to create it, so that needs no right to write.
        let seen = self.resolve(spelled, Last::Follow, Access::Read);
        if self.is_visible(&seen) && exact::stat(&seen).is_ok() {
            return Err(Errno::EXIST.into());
        }
        let path =
            if self.leads_to_writable(&seen) { seen } else { self.writing(spelled, Last::Itself)? };
        if find_in_folder(&path)?.is_some() {
            return Err(Errno::EXIST.into());
        }
        self.save_one(&path, None)?;
        let (folder, name) = exact::parent(&path)?;
        Ok(fs::mkdirat(folder, name, Mode::from_raw_mode(0o777))?)
    }

    /// Whether `folder` has to exist before something that the call may write can.
    fn leads_to_writable(&self, folder: &Path) -> bool {
        self.grant
            .writable_roots()
            .iter()
            .chain(self.grant.plugin_roots())
            .any(|root| root.starts_with(folder) && self.grant.allows_path(root, Access::Write))
    }

    /// Removes an empty folder if `flags` has `REMOVEDIR`, and otherwise a file or link.
    pub(super) fn remove(&mut self, spelled: &Path, flags: AtFlags) -> Result<()> {
        let path = self.writing(spelled, Last::Itself)?;
        let stat = exact::stat(&path)?;
        check_replaceable(&path, &stat, flags.contains(AtFlags::REMOVEDIR))?;
        self.save_one(&path, Some(stat))?;
        let (folder, name) = exact::parent(&path)?;
        Ok(fs::unlinkat(folder, name, flags)?)
    }

    pub(super) fn rename(&mut self, from: &Path, to: &Path) -> Result<()> {
        let (from, to) = (self.writing(from, Last::Itself)?, self.writing(to, Last::Itself)?);
        let (moved, replaced) = (exact::stat(&from)?, find_in_folder(&to)?);
        let is_folder = kind(&moved) == FileType::Directory;
        if from == to {
            return Ok(());
        } else if kind(&moved) == FileType::Symlink {
            return Err(self.forbid(Access::Write, &from, MOVES_LINK));
        } else if to.starts_with(&from) {
            return Err(Errno::INVAL.into());
        } else if let Some(replaced) = &replaced {
            check_replaceable(&to, replaced, is_folder)?;
        }
        let mut unsaved = Unsaved::new();
        self.plan(&mut unsaved, &from, Some(moved))?;
        self.plan(&mut unsaved, &to, replaced)?;
        if is_folder {
            self.plan_folder_move(&mut unsaved, &from, &to)?;
        }
        self.save(unsaved)?;
        let ((from_folder, from_name), (to_folder, to_name)) =
            (exact::parent(&from)?, exact::parent(&to)?);
        Ok(fs::renameat(from_folder, from_name, to_folder, to_name)?)
    }

    /// Moving a folder writes everything in it, under its old name and under its new one.
    fn plan_folder_move(&self, unsaved: &mut Unsaved, from: &Path, to: &Path) -> Result<()> {
        let mut folders = vec![(from.to_owned(), to.to_owned())];
        while let Some((old_folder, new_folder)) = folders.pop() {
            for old in children(&old_folder)? {
                let old = old?;
                let new = new_folder.join(old.file_name().unwrap_or_default());
                if !self.grant.allows_path(&old, Access::Write) {
                    let reason = "it holds something hidden or protected";
                    return Err(self.forbid(Access::Write, from, reason));
                } else if !self.grant.allows_path(&new, Access::Write) {
                    return Err(self.refuse(&new, &new, Access::Write));
                }
                let stat = exact::stat(&old)?;
                if kind(&stat) == FileType::Symlink {
                    return Err(self.forbid(Access::Write, &old, MOVES_LINK));
                }
                self.plan(unsaved, &old, Some(stat))?;
                self.plan(unsaved, &new, None)?;
                if kind(&stat) == FileType::Directory {
                    folders.push((old, new));
                }
            }
        }
        Ok(())
    }

    pub(super) fn set_times_at(&self, spelled: &Path, last: Last, to: &Timestamps) -> Result<()> {
        let path = self.writing(spelled, last)?;
        let file = exact::open(&path, exact::READ)?;
        let stat = fs::fstat(&file)?;
        if kind(&stat) != FileType::Directory {
            self.check_writable_file(&path, &stat)?;
        }
        self.meter.touch(&path)?;
        Ok(fs::futimens(file, to)?)
    }

    fn save_one(&mut self, path: &Path, found: Option<Stat>) -> Result<()> {
        let mut unsaved = Unsaved::new();
        self.plan(&mut unsaved, path, found)?;
        self.save(unsaved)
    }

    /// Pays for saving `path`, so that what is too large is refused before any of it is copied.
    fn plan(&self, unsaved: &mut Unsaved, path: &Path, found: Option<Stat>) -> Result<()> {
        if path.as_os_str().len() > MAX_PATH {
            return Err(Errno::NAMETOOLONG.into());
        } else if self.recorder.has_saved(path) {
            return Ok(());
        }
        self.meter.touch(path)?;
        match found.as_ref().map(|stat| (kind(stat), stat.st_size)) {
            Some((FileType::RegularFile, size)) => self.meter.save(size as u64)?,
            Some((FileType::Directory | FileType::Symlink, _)) | None => {}
            Some(_) => return Err(self.forbid(Access::Write, path, NOT_REGULAR)),
        }
        unsaved.push((path.to_owned(), found));
        Ok(())
    }

    fn save(&mut self, unsaved: Unsaved) -> Result<()> {
        if !self.meter.has_failed() {
            match self.recorder.save(unsaved) {
                Ok(()) => return Ok(()),
                Err(error) => self.meter.fail(error),
            }
        }
        Err(Errno::IO.into())
    }
}

/// What is at `path`, whose folder must exist.
fn find_in_folder(path: &Path) -> Result<Option<Stat>> {
    let (folder, name) = exact::parent(path)?;
    match fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
        Err(Errno::NOENT) => Ok(None),
        result => Ok(Some(result?)),
    }
}

/// Fails as the system would, but before anything is saved in vain.
fn check_replaceable(path: &Path, stat: &Stat, as_folder: bool) -> Result<()> {
    match (kind(stat) == FileType::Directory, as_folder) {
        (true, true) if children(path)?.next().is_some() => Err(Errno::NOTEMPTY.into()),
        (true, false) => Err(Errno::ISDIR.into()),
        (false, true) => Err(Errno::NOTDIR.into()),
        _ => Ok(()),
    }
}
