//! The right to add to a run's journal and to commit its writes, which one process has at a time.

use std::{
    collections::HashSet,
    fs::{File, TryLockError},
    io,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use paddock_protocol::CallId;
use paddock_workspace::{Committed, Destination, Locks, Recovered, Store};

use crate::{
    Entry, Error, JournalReader, JournalWriter, Result, SavedRun, Setup, Step, Wanted,
    cleanup::Cleanup, error::IoContext, private, runs::now,
};

/// A commit's label is its call's id, or this plus the number of undos before it.
const UNDO_LABELS: u64 = 1 << 63;

/// A run that this process has claimed, and has yet to read.
#[derive(Debug)]
pub struct Claim {
    pub(crate) saved: SavedRun,
    pub(crate) reader: JournalReader,
    pub(crate) ownership: Ownership,
}

/// What keeps other processes from writing the run.
#[derive(Debug)]
pub(crate) enum Ownership {
    /// A lock on the journal.
    Lock,
    /// This folder, which a successor renames away.
    Folder(PathBuf),
}

/// A run that this process may add to.
#[derive(Debug)]
pub struct ClaimedRun {
    pub saved: SavedRun,
    pub setup: Setup,
    pub journal: JournalWriter,
    ownership: Ownership,
    store: Store,
    undos: u64,
    cleanup: Cleanup,
}

impl SavedRun {
    /// Claims a run that is not live.
    pub fn claim(&self) -> Result<Claim> {
        self.check_not_on_cluster()?;
        self.migrate()?;
        let path = self.journal_path();
        let mut file = private::appending().open(&path).context("open", &path)?;
        lock(&path, &file)?;
        if !private::is_named(&file, &path) {
            // Another claim replaced it with a copy while this one waited for the lock.
            return Err(Error::Live(path));
        }
        if let Some(copy) = self.take_from_cluster()? {
            file = copy;
        }
        let reader = JournalReader::new(&path, file)?;
        Ok(Claim { saved: self.clone(), reader, ownership: Ownership::Lock })
    }

    /// Begins the journal of a run whose folder has just been made.
    pub(crate) fn begin(self, setup: Setup) -> Result<ClaimedRun> {
        let path = self.journal_path();
        let file = private::appending().create_new(true).open(&path).context("create", &path)?;
        lock(&path, &file)?;
        let journal = JournalWriter::create(&path, file, &setup)?;
        Ok(ClaimedRun::new(self, setup, journal, Ownership::Lock))
    }

    /// Whether some process holds the lock on its journal.
    pub(crate) fn is_locked(&self) -> bool {
        let is_held = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        File::open(self.journal_path()).is_ok_and(is_held)
    }
}

impl Claim {
    pub fn saved(&self) -> &SavedRun {
        &self.saved
    }

    pub fn setup(&self) -> &Setup {
        &self.reader.setup
    }

    /// Shows each step to `read`. Then completes the commits that the last owner left unrecorded,
    /// records them, and shows those steps too.
    pub fn open(
        self,
        wanted: Wanted,
        mut read: impl FnMut(Step, &JournalReader) -> Result<()>,
    ) -> Result<ClaimedRun> {
        let Self { saved, mut reader, ownership } = self;
        let (mut recorded, mut undos) = (HashSet::new(), 0);
        while let Some(step) = reader.next_step(wanted)? {
            for entry in &step.entries {
                match entry {
                    Entry::Changes { call, .. } => drop(recorded.insert(call.0)),
                    Entry::Undo { .. } => undos += u64::from(recorded.insert(UNDO_LABELS + undos)),
                    _ => {}
                }
            }
            read(step, &reader)?;
        }

        let (setup, end) = (reader.setup.clone(), reader.position());
        let mut run = ClaimedRun::new(saved, setup, JournalWriter::after(reader)?, ownership);
        run.undos = undos;
        if run.recover(&recorded)? {
            let mut reader = run.saved.reader()?;
            reader.reopen_at(end)?;
            while let Some(step) = reader.next_step(wanted)? {
                read(step, &reader)?;
            }
        }
        Ok(run)
    }
}

impl ClaimedRun {
    fn new(saved: SavedRun, setup: Setup, journal: JournalWriter, ownership: Ownership) -> Self {
        let (store, cleanup) = (saved.store(), Cleanup::default());
        Self { store, saved, setup, journal, ownership, undos: 0, cleanup }
    }

    /// Writes the steps that have ended. Nothing that follows from them may begin before this.
    pub fn flush(&mut self) -> Result<()> {
        self.journal.flush()?;
        self.check_owner()
    }

    /// Like [`flush`](Self::flush), and waits until the steps would outlive a power cut.
    pub fn sync(&mut self) -> Result<()> {
        self.journal.flush()?;
        self.journal.sync()?;
        self.check_owner()
    }

    /// Syncs the journal, which has been flushed with the changes of `commits`, and finishes them.
    /// Except on a cluster that happens in the background: their logs are on disk until then.
    pub fn finish_commits(&mut self, commits: Vec<Committed>) -> Result<()> {
        if let Ownership::Lock = self.ownership {
            let journal = self.saved.journal_path();
            return self.cleanup.start(journal.clone(), commits).context("sync", &journal);
        }
        self.sync()?;
        commits.into_iter().for_each(Committed::finish);
        Ok(())
    }

    /// Waits for what [`finish_commits`](Self::finish_commits) began.
    pub fn wait_for_commits(&mut self) {
        self.cleanup.wait();
    }

    /// Where the writes of `call` are committed. Its start must be on disk before they are.
    pub fn destination(&mut self, call: CallId) -> Result<Destination> {
        self.destination_labelled(call.0)
    }

    /// Holds its saved copies, and the large values of its plugins' state.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Lets others resume or undo the run, while this process has nothing to do for it.
    pub fn release(&mut self) {
        match &self.ownership {
            Ownership::Lock => drop(self.journal.file().unlock()),
            Ownership::Folder(folder) => drop(self.saved.leave_cluster(folder)),
        }
    }

    /// Takes a released run back. False if somebody else holds it, or has added to it since.
    pub fn reclaim(&mut self) -> bool {
        let is_locked = matches!(self.ownership, Ownership::Lock)
            && lock(&self.saved.journal_path(), self.journal.file()).is_ok();
        let is_ours = is_locked && self.journal.is_current();
        if is_locked && !is_ours {
            self.release();
        }
        is_ours
    }

    /// A successor first renames the folder and then reads the journal. So if the folder is still
    /// there, it will read all that has been written.
    pub fn check_owner(&self) -> Result<()> {
        match &self.ownership {
            Ownership::Folder(folder) if !folder.exists() => Err(Error::TakenOver),
            _ => Ok(()),
        }
    }

    pub(crate) fn undo_destination(&mut self) -> Result<Destination> {
        self.destination_labelled(UNDO_LABELS + self.undos)
    }

    fn destination_labelled(&mut self, label: u64) -> Result<Destination> {
        let staging = self.staging();
        if matches!(self.ownership, Ownership::Lock) && !staging.exists() {
            private::create_folder(&staging).context("create", &staging)?;
            self.journal.folder_has_changed();
        }
        // The commit syncs the journal along with its own files, which saves 6% of a small write's
        // time. On a cluster, other machines must be able to read it before the owner is checked.
        let is_left_to_commit =
            matches!(self.ownership, Ownership::Lock) && self.journal.is_folder_synced();
        if is_left_to_commit {
            self.flush()?
        } else {
            self.sync()?
        }
        let unsynced_journal = is_left_to_commit.then(|| self.saved.journal_path());
        Ok(Destination { staging, store: self.store.clone(), label, unsynced_journal })
    }

    fn staging(&self) -> PathBuf {
        let parent = match &self.ownership {
            Ownership::Lock => self.saved.folder(),
            Ownership::Folder(folder) => folder,
        };
        parent.join(crate::saved::STAGING)
    }

    /// Records the logged commits whose labels are not `recorded`, and says whether there were any.
    fn recover(&mut self, recorded: &HashSet<u64>) -> Result<bool> {
        let staging = self.staging();
        if !staging.exists() {
            return self.check_owner().map(|()| false);
        }
        let locks = Locks::new(self.saved.runs().state());
        let mut has_news = false;
        for Recovered { label, receipt, seen, committed } in
            paddock_workspace::recover(&locks, &staging, &self.store)?
        {
            if !recorded.contains(&label) {
                tracing::debug!(
                    run = self.saved.id(),
                    label,
                    "recording a commit that a crash interrupted"
                );
                if label >= UNDO_LABELS {
                    self.journal.undo(committed.changes())?;
                    self.undos += 1;
                } else {
                    self.journal.changes(CallId(label), committed.changes())?;
                    self.journal.recovered(
                        CallId(label),
                        &String::from_utf8_lossy(&receipt),
                        &seen,
                    )?;
                }
                self.journal.end_step(now())?;
                has_news = true;
            }
            // Also if it was recorded: its owner may not have lived to sync that.
            self.sync()?;
            committed.finish();
        }
        Ok(has_news)
    }
}

impl Drop for ClaimedRun {
    fn drop(&mut self) {
        self.wait_for_commits();
        // Closing alone would not do while a child that is being started shares the file.
        let _ = self.journal.file().unlock();
    }
}

pub(crate) fn lock(path: &Path, file: &File) -> Result<()> {
    // `is_locked` holds the lock for an instant, so one refusal proves nothing.
    for _ in 0..5 {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(10)),
            other => return other.map_err(io::Error::from).context("lock", path),
        }
    }
    Err(Error::Live(path.to_owned()))
}
