//! Operations that change nothing.

use std::{
    ffi::OsStr,
    fs::File,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use paddock_grants::{Access, is_within};
use rustix::{
    fs::{self, Dir, FileType},
    io::Errno,
};

use super::{FileError, Handle, LastLink, Result, Transaction, file::Backing, resolve::NULL};
use crate::{
    Identity, Status, exact, locked,
    stage::{SharedNode, is_private},
};

pub(super) const NOT_REGULAR: &str = "it is not a regular file or a folder";
/// How many names that are not UTF-8 a listing keeps.
const MAX_NOT_UTF8: usize = 1000;

/// A folder that is being listed: first what is on disk, then what the call has added.
pub struct Listing {
    folder: PathBuf,
    /// With the folder's device.
    on_disk: Option<(Dir, u64)>,
    last_added: PathBuf,
    /// Entries whose names are not UTF-8, which come after the end.
    not_utf8: Vec<(String, FileType)>,
    has_ended: bool,
}

enum Opened {
    Disk(File),
    Staged(SharedNode),
}

impl Transaction {
    pub fn open_to_read(&mut self, spelled: &Path, last: LastLink) -> Result<Handle> {
        if self.is_null(spelled) {
            return Ok(null_file());
        }
        let opened = self.reading(spelled, last, |path| {
            let opened = match self.stage.lookup(path)? {
                Some(node) => Opened::Staged(node.clone()),
                None => Opened::Disk(exact::open(path, exact::READ)?),
            };
            Ok((path.to_owned(), opened))
        });
        let (path, opened) =
            opened.inspect_err(|failure| self.note_missing(spelled, last, failure))?;
        let opened_as = match &opened {
            Opened::Disk(file) => fs::fstat(file)?.into(),
            Opened::Staged(node) => locked(node).status,
        };
        self.check_passed_through(spelled, &path, &opened_as)?;
        match opened_as.kind {
            FileType::Directory => return Ok(Handle::Folder(path)),
            FileType::RegularFile => self.check_hard_link(&path, &opened_as)?,
            _ => return Err(self.forbid(Access::Read, &path, NOT_REGULAR)),
        }
        let backing = match opened {
            Opened::Disk(file) => {
                self.check_content(&path, &file, Access::Read)?;
                self.note_read(&path, &file, &opened_as)?;
                Backing::Disk(file)
            }
            Opened::Staged(node) => self.read_staged(node)?,
        };
        Ok(Handle::file(path, opened_as, true, backing))
    }

    fn read_staged(&mut self, node: SharedNode) -> Result<Backing> {
        let unwritten = {
            let mut node = locked(&node);
            if let Some(bytes) = self.load_kept(&mut node)? {
                return Ok(Backing::Kept(bytes));
            }
            node.origin.clone().filter(|_| node.pages.is_none())
        };
        Ok(match unwritten {
            Some(origin) => Backing::Disk(self.open_origin(&origin)?),
            None => Backing::Staged { node, meter: self.meter.clone(), is_writable: false },
        })
    }

    /// Opens the file on disk that a staged file came from.
    pub(super) fn open_origin(&mut self, origin: &Path) -> Result<File> {
        let file = exact::open(origin, exact::READ)?;
        self.check_content(origin, &file, Access::Read)?;
        if let Some(staged) = self.stage.paths.get_mut(origin) {
            staged.base.note_content(&file, &fs::fstat(&file)?.into())?;
        }
        Ok(file)
    }

    fn note_read(&mut self, path: &Path, file: &File, status: &Status) -> Result<()> {
        self.note_look(path, Some(*status));
        if let Some(base) = self.looks.first.get_mut(path) {
            base.note_content(file, status)?;
        }
        if self.view.counts_reads() {
            self.looks.note_read(&self.seen, path, file, status)?;
        }
        Ok(())
    }

    fn note_look(&mut self, path: &Path, status: Option<Status>) {
        let is_writable = self.view.grant.writable_roots().iter().any(|root| is_within(path, root));
        if is_writable && self.stage.is_on_disk(path) {
            self.looks.note(path, status);
        }
    }

    fn note_missing(&mut self, spelled: &Path, last: LastLink, failure: &FileError) {
        if *failure != Errno::NOENT.into() || is_private(spelled) {
            return;
        }
        if self.can_write() {
            self.note_look(&self.resolve(spelled, last, Access::Read), None);
        } else if self.view.counts_reads() {
            self.looks.last_missing = Some((spelled.to_owned(), last));
        }
    }

    pub fn stat(&mut self, spelled: &Path, last: LastLink) -> Result<Status> {
        if let Some(status) = self.recent.status.take(spelled, last) {
            return Ok(status);
        }
        let status = self.describe(spelled, last)?;
        self.recent.identity.keep(spelled.to_owned(), last, status.identity);
        Ok(status)
    }

    fn describe(&mut self, spelled: &Path, last: LastLink) -> Result<Status> {
        if self.is_null(spelled) {
            return Ok(Status::NULL_DEVICE);
        }
        let found = self.reading(spelled, last, |path| {
            let status = match self.stage.lookup(path)? {
                Some(node) => locked(node).status,
                None => self.recent.folder.stat(path)?,
            };
            if status.kind == FileType::Symlink
                && (last == LastLink::Follow || !self.may_read(path))
            {
                return Err(Errno::LOOP);
            }
            Ok((path.to_owned(), status))
        });
        let (path, status) =
            found.inspect_err(|failure| self.note_missing(spelled, last, failure))?;
        self.check_passed_through(spelled, &path, &status)?;
        self.note_look(&path, Some(status));
        Ok(status)
    }

    /// A path that is visible only because a grant lies below it has to be a folder.
    fn check_passed_through(&self, spelled: &Path, path: &Path, status: &Status) -> Result<()> {
        if status.is_folder() || !self.leads_through(path) || self.may_read(path) {
            Ok(())
        } else {
            Err(self.refuse(spelled, path, Access::Read))
        }
    }

    pub fn identify(&mut self, spelled: &Path, last: LastLink) -> Result<Identity> {
        if let Some(identity) = self.recent.identity.take(spelled, last) {
            return Ok(identity);
        }
        let status = self.describe(spelled, last)?;
        // A staged file may be written through a handle before the next operation here.
        if self.stage.is_on_disk(spelled) {
            self.recent.status.keep(spelled.to_owned(), last, status);
        }
        Ok(status.identity)
    }

    pub fn read_link(&self, spelled: &Path) -> Result<String> {
        let target = self.reading(spelled, LastLink::Keep, |path| {
            if self.stage.lookup(path)?.is_some() {
                return Err(Errno::INVAL);
            }
            let (folder, name) = exact::parent(path)?;
            match fs::readlinkat(folder, name, Vec::new()) {
                Ok(_) if !self.may_read(path) => Err(Errno::LOOP),
                result => result,
            }
        })?;
        Ok(target.into_string().map_err(|_| Errno::ILSEQ)?)
    }

    /// Lists `folder`, the path of a [`Handle`].
    pub fn list(&mut self, folder: &Path) -> Result<Listing> {
        if !self.may_read(folder) && !self.view.grant.leads_to_grant(folder) {
            return Err(self.refuse(folder, folder, Access::Read));
        }
        let on_disk = match self.stage.lookup(folder)?.map(|node| locked(node)) {
            Some(node) if !node.status.is_folder() => return Err(Errno::NOTDIR.into()),
            Some(node) if node.is_opaque => None,
            _ => {
                let entries = Dir::new(exact::open(folder, exact::LIST)?)?;
                let (device, _) = Status::from(entries.stat()?).identity;
                Some((entries, device))
            }
        };
        if self.view.counts_reads() {
            self.looks.note_listing(folder);
        }
        Ok(Listing {
            folder: folder.to_owned(),
            on_disk,
            last_added: folder.to_owned(),
            not_utf8: Vec::new(),
            has_ended: false,
        })
    }

    /// The next entry that the call may see. A name that is not UTF-8 cannot be opened, and would
    /// make most programs fail. So only one that reads on after the end gets those, with U+FFFD.
    pub fn next_entry(&mut self, listing: &mut Listing) -> Result<Option<(String, FileType)>> {
        if listing.has_ended {
            return Ok(listing.not_utf8.pop());
        }
        while let Some((path, kind, identity)) = self.next_unjudged(listing)? {
            let is_seen =
                self.may_read(&path) || kind == FileType::Directory && self.is_visible(&path);
            let Some(name) = path.file_name().filter(|_| is_seen) else { continue };
            if let Some(name) = name.to_str().map(str::to_owned) {
                self.recent.identity.keep(path, LastLink::Keep, identity);
                return Ok(Some((name, kind)));
            } else if listing.not_utf8.len() < MAX_NOT_UTF8 {
                listing.not_utf8.push((name.to_string_lossy().into_owned(), kind));
            }
        }
        listing.has_ended = true;
        Ok(None)
    }

    fn next_unjudged(
        &self,
        listing: &mut Listing,
    ) -> Result<Option<(PathBuf, FileType, Identity)>> {
        let describe = |path: &PathBuf, node: &SharedNode| {
            let status = locked(node).status;
            (path.clone(), status.kind, status.identity)
        };
        while let Some((entries, device)) = &mut listing.on_disk
            && let Some(entry) = entries.next().transpose()?
        {
            let path = match entry.file_name().to_bytes() {
                b"." | b".." => continue,
                name => listing.folder.join(OsStr::from_bytes(name)),
            };
            if let Some(staged) = self.stage.paths.get(&path) {
                let Some(node) = &staged.node else { continue };
                return Ok(Some(describe(&path, node)));
            }
            let kind = match entry.file_type() {
                FileType::Unknown => exact::stat(&path).map_or(FileType::Unknown, |s| s.kind),
                known => known,
            };
            return Ok(Some((path, kind, (*device, entry.ino()))));
        }
        listing.on_disk = None;
        let added = self.stage.added(&listing.folder, &listing.last_added).next();
        let added = added.map(|(path, node)| describe(path, node));
        Ok(added.inspect(|(path, ..)| listing.last_added.clone_from(path)))
    }
}

pub(super) fn null_file() -> Handle {
    Handle::file(PathBuf::from(NULL), Status::NULL_DEVICE, true, Backing::Null)
}
