//! One process's view of a shared journal.

use std::{
    fs::{self, File, TryLockError},
    io, thread,
    time::{Duration, Instant},
};

use super::{Agenda, Job, TICK, board::Board};
use crate::{
    Paddock, Result,
    driver::{Due, Happening, now},
    error::Doing,
    history::SavedRun,
    journal::{Journal, Reader},
    state::is_locked,
};

const LOCK_PAUSE: Duration = Duration::from_micros(200);
/// How long a release waits for guests to stop.
const STOPPING_TIME: Duration = Duration::from_secs(10);

/// The board changes only by reading the journal, so a failed write cannot set the two apart.
pub(super) struct Record {
    saved: SavedRun,
    file: File,
    pub reader: Reader,
    pub board: Board,
    is_shared: bool,
    pub read_at: Instant,
}

impl Record {
    pub fn open(saved: &SavedRun) -> Result<Self> {
        let path = saved.journal();
        let opening = || format!("open {}", path.display());
        let file = File::options().read(true).append(true).open(&path).doing(opening)?;
        let (reader, _) = Reader::new(&path, file.try_clone().doing(opening)?)?;
        let (saved, board) = (saved.clone(), Board::default());
        Ok(Self { saved, file, reader, board, is_shared: true, read_at: Instant::now() })
    }

    pub fn is_open(&self, job: Job) -> bool {
        !self.is_over() && self.board.is_open(job)
    }

    pub fn agenda(&self) -> Agenda {
        if self.is_over() { Agenda::over() } else { self.board.agenda() }
    }

    fn is_over(&self) -> bool {
        !self.is_shared || self.board.result.is_some()
    }

    /// Reads with no lock where it can, so that a process that is stopped seldom holds up the rest.
    pub fn catch_up(&mut self) -> Result<()> {
        // Opening it anew is what makes a network file system show what others have written.
        let _ = File::open(self.saved.journal());
        // What looks damaged may be a torn record that is being replaced. And the run's end is not
        // seen until its writer has let go, so that a resume or an undo can follow at once.
        if self.read().is_ok() && self.board.result.is_none() && self.saved.is_shared() {
            return Ok(());
        }
        self.locked(File::try_lock_shared, |_| Ok(()))
    }

    /// Puts what happened in `job` on record, unless that job is over. Then calls `recorded`, while
    /// a writer still has its turn.
    pub fn commit(
        &mut self,
        paddock: &Paddock,
        job: Job,
        happening: Happening,
        recorded: impl FnOnce(),
    ) -> Result<()> {
        self.locked(File::try_lock, |record| {
            if !record.is_open(job) {
                return Ok(());
            }
            // Clocks differ between machines, and time must not run backwards.
            let due_at = if let Job::Timer(due_at) = job { due_at } else { 0 };
            let time = now().max(record.board.time).max(due_at);
            let mut due = Due::default();
            Journal::extend(&mut record.reader, |journal| {
                let input = happening.into_input(paddock, journal, &mut due)?;
                journal.record(time, &input)?;
                due.write(journal)
            })?;
            recorded();
            record.read_locked()
        })
    }

    pub fn sync(&mut self) -> Result<()> {
        self.locked(File::try_lock, |record| match record.is_shared {
            true => Journal::extend(&mut record.reader, Journal::sync),
            false => Ok(()),
        })
    }

    /// Ends all work on the run where it stands. It is live until its guests have stopped.
    pub fn release(&mut self) -> Result<()> {
        // Without reading, since a damaged journal is one reason for a release.
        let has_lock = self.lock(File::try_lock)?;
        let _ = fs::remove_file(self.saved.ticket_file());
        if has_lock {
            let _ = self.file.unlock();
        }
        let start = Instant::now();
        let is_at_work = || self.saved.claim_files().any(|file| is_locked(&file));
        while is_at_work() && start.elapsed() < STOPPING_TIME {
            thread::sleep(TICK);
        }
        self.saved.stop_sharing();
        Ok(())
    }

    /// Deletes the run if no worker has begun it, and says whether it did.
    pub fn remove_if_not_begun(&mut self) -> Result<bool> {
        self.locked(File::try_lock, |record| {
            Ok(record.board.inputs == 0 && fs::remove_dir_all(record.saved.folder()).is_ok())
        })
    }

    /// Reads to the end and does `work`, under the lock unless the run is no longer shared.
    fn locked<T>(
        &mut self,
        try_lock: fn(&File) -> Result<(), TryLockError>,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let has_lock = self.lock(try_lock)?;
        self.is_shared = has_lock && self.saved.is_shared();
        let result = self.read_locked().and_then(|()| work(self));
        if has_lock {
            let _ = self.file.unlock();
        }
        result
    }

    /// Polls, because a resume on one machine keeps the lock for as long as it runs.
    fn lock(&self, try_lock: fn(&File) -> Result<(), TryLockError>) -> Result<bool> {
        while self.saved.is_shared() {
            match try_lock(&self.file) {
                Err(TryLockError::WouldBlock) => thread::sleep(LOCK_PAUSE),
                locked => {
                    let locking = || format!("lock {}", self.saved.journal().display());
                    return locked.map(|()| true).map_err(io::Error::from).doing(locking);
                }
            }
        }
        Ok(false)
    }

    fn read(&mut self) -> Result<()> {
        self.reader.look_again()?;
        while self.board.result.is_none()
            && let Some((time, input)) = self.reader.next_input()?
        {
            self.board.apply(time, input);
        }
        self.read_at = Instant::now();
        Ok(())
    }

    fn read_locked(&mut self) -> Result<()> {
        self.read()?;
        // Whoever sees the end first, as its writer may have been killed.
        if let Some(result) = self.board.result.as_ref().filter(|_| self.is_shared) {
            self.saved.note_outcome(result);
            self.saved.stop_sharing();
            self.is_shared = false;
        }
        Ok(())
    }
}
