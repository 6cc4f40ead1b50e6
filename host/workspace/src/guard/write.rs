//! Operations that change something. They fail as the system would, and change only the stage.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use paddock_grants::Access;
use rustix::{
    fs::{self, AtFlags, FileType, OFlags},
    io::Errno,
};

use super::{
    Allowance, FileError, Handle, LastLink, Result, Transaction,
    file::Backing,
    read::{NOT_REGULAR, null_file},
    resolve::MAX_PATH,
};
use crate::{
    NewTimes, Status, exact, locked,
    stage::{Base, Node, PRIVATE_ROOT, Pages, SharedNode, Staged},
};

const MAX_NAME: usize = 255;

impl Transaction {
    /// Heeds `RDWR`, `CREATE`, `EXCL` and `TRUNC` among `flags`.
    pub fn open_to_write(
        &mut self,
        spelled: &Path,
        last: LastLink,
        flags: OFlags,
    ) -> Result<Handle> {
        if self.is_null(spelled) {
            return Ok(null_file());
        }
        let exclusive = flags.contains(OFlags::CREATE | OFlags::EXCL);
        let path = self.writing(spelled, if exclusive { LastLink::Keep } else { last })?;
        let node = match self.find_in_folder(&path)? {
            Some(_) if exclusive => return Err(Errno::EXIST.into()),
            Some(status) => {
                self.check_writable_file(&path, &status)?;
                self.check_permission(&path)?;
                let node = self.stage_existing(&path, status)?;
                self.load_content(&node, flags.contains(OFlags::TRUNC))?;
                if self.view.is_replacing
                    && flags.contains(OFlags::TRUNC)
                    && let Some(staged) = self.stage.paths.get_mut(&path)
                {
                    staged.base.was_read = false;
                }
                node
            }
            None if flags.contains(OFlags::CREATE) => {
                self.create(&path, Some(Pages::new(self.pool.clone())))?
            }
            None => return Err(Errno::NOENT.into()),
        };
        let (opened_as, is_readable) = (locked(&node).status, flags.contains(OFlags::RDWR));
        let backing = Backing::Staged { node, meter: self.meter.clone(), is_writable: true };
        Ok(Handle::file(path, opened_as, is_readable, backing))
    }

    /// Gives a staged file content of its own: none, or a copy of what it had.
    pub(super) fn load_content(&mut self, node: &SharedNode, truncate: bool) -> Result<()> {
        let (mut node, mut pages) = (locked(node), Pages::new(self.pool.clone()));
        if truncate {
            node.pages = Some(pages);
            node.note_write();
        } else if let Some(bytes) = self.load_kept(&mut node)? {
            pages.write(&bytes, 0).map_err(|error| self.meter.fail(error))?;
            node.pages = Some(pages);
        } else if let (None, Some(origin)) = (&node.pages, &node.origin) {
            let mut source = self.open_origin(origin)?.take(node.status.size);
            let mut buffer = vec![0; 64 << 10];
            while let length @ 1.. = source.read(&mut buffer)? {
                let copied = pages.write(&buffer[..length], pages.size());
                copied.map_err(|error| self.meter.fail(error))?;
            }
            node.pages = Some(pages);
        }
        Ok(())
    }

    pub(super) fn check_writable_file(&self, path: &Path, status: &Status) -> Result<()> {
        match status.kind {
            FileType::RegularFile if status.links > 1 => {
                let reason = "it is a hard link, so a file elsewhere would change with it";
                Err(self.forbid(Access::Write, path, reason))
            }
            FileType::RegularFile => Ok(()),
            FileType::Directory => Err(Errno::ISDIR.into()),
            FileType::Symlink => Err(Errno::LOOP.into()),
            _ => Err(self.forbid(Access::Write, path, NOT_REGULAR)),
        }
    }

    pub fn create_folder(&mut self, spelled: &Path) -> Result<()> {
        // Programs make sure of a folder by trying to create it, so that needs no right to write.
        let seen = self.resolve(spelled, LastLink::Follow, Access::Read);
        if self.is_visible(&seen) && self.stage.status(&seen).is_ok() {
            return Err(Errno::EXIST.into());
        }
        let path = if self.leads_to_writable(&seen) {
            seen
        } else {
            self.writing(spelled, LastLink::Keep)?
        };
        if self.find_in_folder(&path)?.is_some() {
            return Err(Errno::EXIST.into());
        }
        self.create(&path, None).map(drop)
    }

    /// Whether `folder` has to exist before something that the call may write can.
    fn leads_to_writable(&self, folder: &Path) -> bool {
        let mut roots =
            self.view.grant.writable_roots().iter().chain(self.view.grant.plugin_roots());
        roots.any(|root| root.starts_with(folder) && self.may_write(root))
    }

    fn create(&mut self, path: &Path, pages: Option<Pages>) -> Result<SharedNode> {
        self.check_folder_permission(path)?;
        Ok(self.stage_path(path, None)?.node.insert(Node::created(pages)).clone())
    }

    /// Removes a file or a link.
    pub fn remove_file(&mut self, spelled: &Path) -> Result<()> {
        self.remove(spelled, false)
    }

    pub fn remove_folder(&mut self, spelled: &Path) -> Result<()> {
        self.remove(spelled, true)
    }

    fn remove(&mut self, spelled: &Path, is_folder: bool) -> Result<()> {
        let path = self.writing(spelled, LastLink::Keep)?;
        let status = self.stage.status(&path)?;
        self.check_replaceable(&path, &status, is_folder)?;
        self.check_removable(&path)?;
        self.stage_path(&path, Some(status))?.node = None;
        Ok(())
    }

    pub fn set_times(&mut self, handle: &Handle, times: NewTimes) -> Result<()> {
        if let Handle::File(file) = handle
            && let Ok((node, _)) = file.writable()
        {
            locked(node).set_times(times);
            return Ok(());
        }
        let path = self.path_of(handle).to_owned();
        self.set_times_at(&path, LastLink::Keep, times)
    }

    pub fn set_times_at(&mut self, spelled: &Path, last: LastLink, times: NewTimes) -> Result<()> {
        let path = self.writing(spelled, last)?;
        let status = self.stage.status(&path)?;
        if !status.is_folder() {
            self.check_writable_file(&path, &status)?;
        }
        self.meter.spend_on_path(&path)?;
        let node = self.stage_existing(&path, status)?;
        locked(&node).set_times(times);
        Ok(())
    }

    /// Tools make no links, whatever their grant.
    pub fn refuse_link(&self, spelled: &Path) -> FileError {
        self.forbid(Access::Write, spelled, "tools may not make links")
    }

    pub(super) fn stage_existing(&mut self, path: &Path, status: Status) -> Result<SharedNode> {
        Ok(self.stage_path(path, Some(status))?.node.clone().ok_or(Errno::NOENT)?)
    }

    /// Puts `path` on the stage as it is, and pays for saving what was `found` there.
    pub(super) fn stage_path(&mut self, path: &Path, found: Option<Status>) -> Result<&mut Staged> {
        self.meter.note_change();
        self.recent = Default::default();
        if !self.stage.paths.contains_key(path) {
            check_length(path)?;
            self.meter.spend_on_path(path)?;
            if let Some(status) = found {
                self.admit_existing(path, &status)?;
            }
            let first =
                self.looks.first.remove(path).filter(|_| !found.is_some_and(|f| f.is_folder()));
            let is_outdated = first.is_some_and(|first| !first.matches(found.as_ref()));
            let base = Base { status: found, is_outdated, ..first.unwrap_or_default() };
            let node = found.map(|status| Node::existing(path, status));
            self.stage.paths.insert(path.to_owned(), Staged { base, node });
        }
        Ok(self.stage.paths.get_mut(path).ok_or(Errno::NOENT)?)
    }

    fn admit_existing(&mut self, path: &Path, status: &Status) -> Result<()> {
        match status.kind {
            FileType::RegularFile => self.meter.spend(Allowance::Saved, status.size)?,
            FileType::Directory | FileType::Symlink => {}
            _ => return Err(self.forbid(Access::Write, path, NOT_REGULAR)),
        }
        // Where letter case is ignored, deleting one spelling would delete the other too.
        if self.spellings.insert((status.identity, path.to_string_lossy().to_lowercase())) {
            Ok(())
        } else {
            Err(Errno::BUSY.into())
        }
    }

    /// What is at `path`, whose folder must exist.
    pub(super) fn find_in_folder(&self, path: &Path) -> Result<Option<Status>> {
        match self.stage.status(path) {
            Err(Errno::NOENT) => match self.stage.status(path.parent().unwrap_or(path))?.kind {
                FileType::Directory => Ok(None),
                _ => Err(Errno::NOTDIR.into()),
            },
            status => Ok(Some(status?)),
        }
    }

    pub(super) fn check_replaceable(
        &self,
        path: &Path,
        status: &Status,
        as_folder: bool,
    ) -> Result<()> {
        match (status.is_folder(), as_folder) {
            (true, true) if !self.stage.children(path)?.is_empty() => Err(Errno::NOTEMPTY.into()),
            (true, false) => Err(Errno::ISDIR.into()),
            (false, true) => Err(Errno::NOTDIR.into()),
            _ => Ok(()),
        }
    }

    pub(super) fn check_removable(&self, path: &Path) -> Result<()> {
        if self.view.grant.workspace().root().starts_with(path) || path.as_os_str() == PRIVATE_ROOT
        {
            return Err(Errno::BUSY.into());
        }
        self.check_folder_permission(path)
    }

    pub(super) fn check_folder_permission(&self, path: &Path) -> Result<()> {
        self.check_permission(path.parent().unwrap_or(path))
    }

    /// A commit renames, which would get past the mode of a read-only file or inner folder.
    fn check_permission(&self, path: &Path) -> Result<()> {
        if let Some(is_allowed) = self.staged_mode_allows_writing(path) {
            return if is_allowed { Ok(()) } else { Err(Errno::ACCESS.into()) };
        }
        let Some(on_disk) = self.path_on_disk(path)? else { return Ok(()) };
        let (folder, name) = exact::parent(&on_disk)?;
        match fs::accessat(folder, name, fs::Access::WRITE_OK, AtFlags::empty()) {
            // The commit would have to work in the folder while it is still read-only.
            Err(Errno::ACCESS) if self.has_staged_mode(path) => {
                let reason = "a folder's new mode counts only once the call has ended; \
                    run chmod in one call, and the rest in the next";
                Err(self.forbid(Access::Write, path, reason))
            }
            result => Ok(result?),
        }
    }

    /// Where the disk has what the call sees at `path`. `None` if the call made it.
    pub(super) fn path_on_disk(&self, path: &Path) -> Result<Option<PathBuf>> {
        Ok(match self.stage.lookup(path)? {
            Some(node) => locked(node).origin.clone(),
            None => Some(path.to_owned()),
        })
    }
}

pub(super) fn check_length(path: &Path) -> Result<()> {
    if path.as_os_str().len() > MAX_PATH || path.file_name().unwrap_or_default().len() > MAX_NAME {
        return Err(Errno::NAMETOOLONG.into());
    }
    Ok(())
}
