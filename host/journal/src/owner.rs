//! The owner of a run that is on a cluster. No lock is used, since locks may not hold between
//! machines, and a process that hangs would keep one.
//!
//! `owners/` holds one folder, named by its owner's number, in which that owner stages its writes.
//! A successor renames the folder, after which the former owner can commit nothing. Then it replaces
//! the journal with a copy, so that the former owner can append only to a file that has no name.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Seek, Write},
    path::{Path, PathBuf},
};

use crate::{
    Claim, ClaimedRun, Error, JournalReader, Result, SavedRun,
    claim::{Ownership, lock},
    error::IoContext,
    private,
    saved::STAGING,
};

/// The number under which a run is taken off its cluster, which no worker can outbid.
const LOCAL: u64 = u64::MAX;

impl ClaimedRun {
    /// Hands a new run over to the workers of `cluster`, which is named in messages.
    pub fn send_to_cluster(mut self, cluster: &str) -> Result<SavedRun> {
        self.sync()?;
        let saved = &self.saved;
        let share = || {
            private::create_folder(&saved.owner_folder(0).join(STAGING))?;
            mark_ready(&saved.owner_folder(0), 0)?;
            let marker = saved.cluster_marker();
            private::appending().create_new(true).open(marker)?.write_all(cluster.as_bytes())
        };
        share().context("write in", saved.folder())?;
        Ok(saved.clone())
    }
}

impl SavedRun {
    /// Makes this process the owner of a run that is on a cluster. Fails with
    /// [`Error::TakenOver`] if an owner with this `number` or a higher one has it, or it has left.
    pub fn take_over(&self, number: u64) -> Result<Claim> {
        let file = self.fence(number)?.ok_or(Error::TakenOver)?;
        let reader = JournalReader::new(&self.journal_path(), file)?;
        let ownership = Ownership::Folder(self.owner_folder(number));
        Ok(Claim { saved: self.clone(), reader, ownership })
    }

    /// The number of its owner, which is 0 until a worker has taken it. `None` once it has left
    /// its cluster.
    pub fn owner(&self) -> Option<u64> {
        let folders = fs::read_dir(self.owners()).ok()?.flatten();
        folders.filter_map(|folder| folder.file_name().to_str()?.parse().ok()).max()
    }

    /// Whether the owner with this number has put its own copy of the journal in place.
    pub(crate) fn is_owner_ready(&self, number: u64) -> bool {
        self.owner_folder(number).join(format!("ready-{number}")).exists()
    }

    pub fn is_on_cluster(&self) -> bool {
        self.cluster_marker().exists()
    }

    pub(crate) fn check_not_on_cluster(&self) -> Result<()> {
        let marker = self.cluster_marker();
        fs::read_to_string(&marker)
            .map_or(Ok(()), |cluster| Err(Error::LiveOnCluster { marker, cluster }))
    }

    /// If the run still has an owner folder, shuts that owner out and returns the new journal,
    /// locked. The caller holds the lock on the present one.
    pub(crate) fn take_from_cluster(&self) -> Result<Option<File>> {
        let Some(file) = self.fence(LOCAL)? else { return Ok(None) };
        self.remove_owner(&self.owner_folder(LOCAL)).context("write in", self.folder())?;
        Ok(Some(file))
    }

    /// Makes it an ordinary run that is not live, if the owner of `folder` still has it.
    pub(crate) fn leave_cluster(&self, folder: &Path) {
        // The marker goes first: a run that has only an owner folder can still be claimed.
        if folder.exists() && fs::remove_file(self.cluster_marker()).is_ok() {
            let _ = self.remove_owner(folder);
        }
    }

    /// Keeps what is staged in `folder`, where the next claim looks for it.
    fn remove_owner(&self, folder: &Path) -> io::Result<()> {
        match fs::rename(folder.join(STAGING), self.folder().join(STAGING)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            other => other?,
        }
        fs::remove_dir_all(folder)?;
        fs::remove_dir(self.owners())
    }

    /// Shuts the present owner out, and returns the new journal. `None` if there is no owner.
    fn fence(&self, number: u64) -> Result<Option<File>> {
        let folder = self.owner_folder(number);
        loop {
            let Some(present) = self.owner() else { return Ok(None) };
            if present >= number && number != LOCAL {
                return Err(Error::TakenOver);
            }
            match fs::rename(self.owner_folder(present), &folder) {
                // Somebody else was quicker.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                renamed => break renamed.context("take over", &folder)?,
            }
        }
        tracing::debug!(run = self.id(), number, "took the run over");
        self.replace_journal(&folder, number).map(Some).map_err(|error| match folder.exists() {
            true => error,
            false => Error::TakenOver,
        })
    }

    /// The copy is made in the owner's `folder`, so an owner that was shut out meanwhile fails.
    fn replace_journal(&self, folder: &Path, number: u64) -> Result<File> {
        let (path, draft) = (self.journal_path(), folder.join(format!("journal-{number}")));
        let mut copy = private::appending().create(true).open(&draft).context("create", &draft)?;
        if number == LOCAL {
            lock(&draft, &copy)?;
        }
        let mut replace = || {
            copy.set_len(0)?;
            io::copy(&mut File::open(&path)?, &mut copy)?;
            copy.sync_data()?;
            fs::rename(&draft, &path)?;
            private::sync_folders_above(folder)?;
            mark_ready(folder, number)?;
            copy.rewind()
        };
        replace().context("copy", &path)?;
        Ok(copy)
    }

    fn owners(&self) -> PathBuf {
        self.folder().join("owners")
    }

    fn owner_folder(&self, number: u64) -> PathBuf {
        self.owners().join(number.to_string())
    }

    /// Exists while a cluster has the run, and says which.
    fn cluster_marker(&self) -> PathBuf {
        self.folder().join("cluster")
    }
}

fn mark_ready(folder: &Path, number: u64) -> io::Result<()> {
    private::appending().create(true).open(folder.join(format!("ready-{number}"))).map(drop)
}
