//! Operations that change nothing.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use paddock_grants::Access;
use rustix::{
    fs::{self, Dir, FileType, Stat},
    io::Errno,
};

use super::{
    FileGuard,
    handles::{Handle, Identity, OpenFile, Result, identity},
    resolve::Last,
};
use crate::exact::{self, kind};

pub(super) const NOT_REGULAR: &str = "it is not a regular file or a folder";

pub(super) struct Listing {
    folder: PathBuf,
    device: u64,
    entries: Dir,
}

impl FileGuard {
    pub(super) fn open_to_read(&self, spelled: &Path, last: Last) -> Result<Handle> {
        let (path, file) = self.reading(spelled, last, |path| {
            Ok((path.to_owned(), exact::open(path, exact::READ)?))
        })?;
        let opened_as = fs::fstat(&file)?;
        self.check_passed_through(spelled, &path, &opened_as)?;
        match kind(&opened_as) {
            FileType::Directory => Ok(Handle::Folder(path)),
            FileType::RegularFile => {
                let file = file.into();
                let open = OpenFile { file, path, opened_as, readable: true, meter: None };
                Ok(Handle::File(Arc::new(open)))
            }
            _ => Err(self.forbid(Access::Read, &path, NOT_REGULAR)),
        }
    }

    pub(super) fn stat(&self, spelled: &Path, last: Last) -> Result<Stat> {
        let (path, stat) = self.reading(spelled, last, |path| {
            let stat = exact::stat(path)?;
            if kind(&stat) == FileType::Symlink && (last == Last::Follow || !self.may_read(path)) {
                return Err(Errno::LOOP);
            }
            Ok((path.to_owned(), stat))
        })?;
        self.check_passed_through(spelled, &path, &stat)?;
        Ok(stat)
    }

    /// A path that is visible only because a grant lies below it has to be a folder.
    fn check_passed_through(&self, spelled: &Path, path: &Path, stat: &Stat) -> Result<()> {
        if kind(stat) == FileType::Directory || self.may_read(path) {
            Ok(())
        } else {
            Err(self.refuse(spelled, path, Access::Read))
        }
    }

    pub(super) fn identify(&mut self, spelled: &Path, last: Last) -> Result<Identity> {
        match self.last_listed.take() {
            Some((path, identity)) if path.as_os_str() == spelled && last == Last::Itself => {
                Ok(identity)
            }
            _ => Ok(identity(&self.stat(spelled, last)?)),
        }
    }

    pub(super) fn read_link(&self, spelled: &Path) -> Result<String> {
        let target = self.reading(spelled, Last::Itself, |path| {
            let (folder, name) = exact::parent(path)?;
            match fs::readlinkat(folder, name, Vec::new()) {
                Ok(_) if !self.may_read(path) => Err(Errno::LOOP),
                result => result,
            }
        })?;
        Ok(target.into_string().map_err(|_| Errno::ILSEQ)?)
    }

    pub(super) fn list(&self, folder: &Path) -> Result<Listing> {
        if !self.may_read(folder) && !self.grant.leads_to_grant(folder) {
            return Err(self.refuse(folder, folder, Access::Read));
        }
        let entries = Dir::new(exact::open(folder, exact::LIST)?)?;
        let (device, _) = identity(&entries.stat()?);
        Ok(Listing { folder: folder.to_owned(), device, entries })
    }

    /// The next entry that the call may see. A name that is not UTF-8 cannot be told to a guest.
    pub(super) fn next_entry(&mut self, list: &mut Listing) -> Result<Option<(String, FileType)>> {
        for entry in &mut list.entries {
            let entry = entry?;
            let name = match entry.file_name().to_str() {
                Ok("." | "..") | Err(_) => continue,
                Ok(name) => name,
            };
            let path = list.folder.join(name);
            let kind = match entry.file_type() {
                FileType::Unknown => exact::stat(&path).as_ref().map_or(FileType::Unknown, kind),
                known => known,
            };
            if self.may_read(&path) || kind == FileType::Directory && self.is_visible(&path) {
                self.last_listed = Some((path, (list.device, entry.ino())));
                return Ok(Some((name.to_owned(), kind)));
            }
        }
        Ok(None)
    }
}

/// The path of everything in `folder`, whether or not a call may see it.
pub(super) fn children(folder: &Path) -> Result<impl Iterator<Item = Result<PathBuf>>> {
    let entries = Dir::new(exact::open(folder, exact::LIST)?)?;
    Ok(entries.filter_map(move |entry| match entry {
        Ok(entry) => match entry.file_name().to_bytes() {
            b"." | b".." => None,
            name => Some(Ok(folder.join(OsStr::from_bytes(name)))),
        },
        Err(errno) => Some(Err(errno.into())),
    }))
}
