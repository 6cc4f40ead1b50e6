//! Replaces a journal of format 1 with one of format 2. The run changes format by one rename, so a
//! migration that is killed before it is simply done again.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use crate::{Error, Result, SavedRun, error::IoContext, private, saved::COPIES};

/// Lets one process at a time migrate a run. Dropping it removes its file.
struct MigrationLock {
    path: PathBuf,
    _file: File,
}

impl SavedRun {
    /// Does nothing to a run of another format. After an error the run is as it was.
    pub(crate) fn migrate(&self) -> Result<()> {
        let (path, Some(old)) = (self.journal_path(), self.open_format1()?) else { return Ok(()) };
        self.check_not_on_cluster()?;
        // A shared lock keeps the earlier release out, and does not make the run look live.
        match old.try_lock_shared() {
            Err(TryLockError::WouldBlock) => return Err(Error::Live(path)),
            locked => locked.map_err(io::Error::from).context("lock", &path)?,
        }
        let _lock = MigrationLock::take(self.folder().join("migration.lock"))
            .context("migrate the run in", self.folder())?;
        if !self.is_format1() {
            return Ok(());
        }

        let draft = self.folder().join("journal.draft");
        self.remove_leftovers(&draft);
        let replaced = self.write_converted(&old, &draft).and_then(|copies_error| {
            copies_error.map_or(Ok(()), Err).context("read the saved copies in", self.folder())?;
            self.put_in_place(&old, &draft).context("replace", &path)
        });
        replaced.inspect_err(|_| self.remove_leftovers(&draft))?;
        tracing::debug!(run = self.id(), "migrated the journal from format 1");
        private::sync_folders_above(&path).context("write", &path)
    }

    fn put_in_place(&self, old: &File, draft: &Path) -> io::Result<()> {
        let (path, original) = (self.journal_path(), self.original_journal());
        // `prune` goes by this time.
        let new = File::options().write(true).open(draft)?;
        new.set_modified(old.metadata()?.modified()?)?;
        new.sync_all()?;
        // Not every file system has hard links.
        if fs::hard_link(&path, &original).is_err() {
            let mut copy = private::appending().create_new(true).open(&original)?;
            io::copy(&mut File::open(&path)?, &mut copy)?;
            copy.sync_all()?;
        }
        private::sync_folders_above(&original)?;
        fs::rename(draft, path)
    }

    /// While the journal has format 1, only a migration can have made these.
    fn remove_leftovers(&self, draft: &Path) {
        let _ = fs::remove_file(draft);
        let _ = fs::remove_file(self.original_journal());
        let _ = fs::remove_dir_all(self.folder().join(COPIES));
    }
}

impl MigrationLock {
    fn take(path: PathBuf) -> io::Result<Self> {
        loop {
            let file = private::appending().create(true).open(&path)?;
            file.lock()?;
            // Whoever held it before may have removed this file.
            match path.metadata() {
                Ok(named) if named.ino() == file.metadata()?.ino() => {
                    return Ok(Self { path, _file: file });
                }
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }
}

impl Drop for MigrationLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
