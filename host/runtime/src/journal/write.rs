use std::{
    collections::VecDeque,
    fs::{File, TryLockError},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use paddock_agent::{Bodies, Body, BodyId, Input};

use super::{
    Reader, Setup, StoredBodies,
    record::{self, FORMAT, Kind, MAGIC},
};
use crate::{Error, Result, error::Doing, state};

/// Most bodies are wanted once, a moment after they were stored; this much stays in memory.
const RECENT_BYTES: usize = 512 << 10;

/// The open journal of a live run. Holding it keeps other processes from resuming the run.
#[derive(Debug)]
pub(crate) struct Journal {
    path: PathBuf,
    stored: StoredBodies,
    written: u64,
    /// Records that the next `flush` writes.
    pending: Vec<u8>,
    /// The last bodies, oldest first; always all of those in `pending`.
    recent: VecDeque<Arc<str>>,
    recent_bytes: usize,
    folders_synced: bool,
}

impl Journal {
    pub fn create(path: &Path, setup: &Setup) -> Result<Self> {
        let file = File::options().read(true).append(true).create_new(true).mode(0o600).open(path);
        let file = file.doing(|| format!("create {}", path.display()))?;
        lock(path, &file)?;
        let mut journal = Self::at(path.to_owned(), StoredBodies { file, places: Vec::new() }, 0);
        journal.pending.extend_from_slice(format!("{MAGIC} {FORMAT}\n").as_bytes());
        journal.append(Kind::Setup, 0, setup)?;
        Ok(journal)
    }

    /// Takes over a journal that no process holds. Read it to its end, then pass it to `reopen`.
    pub fn claim(path: &Path) -> Result<(Reader, Setup)> {
        let file = File::options().read(true).append(true).open(path);
        let file = file.doing(|| format!("open {}", path.display()))?;
        lock(path, &file)?;
        Reader::new(path, file)
    }

    /// Goes on after the last whole record of a claimed journal.
    pub fn reopen(reader: Reader) -> Result<Self> {
        let (path, stored, end) = reader.finish();
        stored.file.set_len(end).doing(|| format!("write {}", path.display()))?;
        Ok(Self::at(path, stored, end))
    }

    /// Lets `write` add records after the last one that `reader`, now at its end, has read. It is
    /// for `write` to flush them, and `reader` then reads them like any others.
    pub fn extend<T>(reader: &mut Reader, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let writing = || format!("write the journal {}", reader.path.display());
        let file = reader.bodies.file.try_clone().doing(writing)?;
        if file.metadata().doing(writing)?.len() > reader.end {
            file.set_len(reader.end).doing(writing)?;
        }
        let places = std::mem::take(&mut reader.bodies.places);
        let known = places.len();
        let mut journal = Self::at(reader.path.clone(), StoredBodies { file, places }, reader.end);
        let written = write(&mut journal);
        reader.bodies.places = journal.stored.places;
        reader.bodies.places.truncate(known);
        written
    }

    fn at(path: PathBuf, stored: StoredBodies, written: u64) -> Self {
        let (pending, recent) = Default::default();
        Self { path, stored, written, pending, recent, recent_bytes: 0, folders_synced: false }
    }

    pub fn record(&mut self, time: u64, input: &Input) -> Result<()> {
        self.append(Kind::Input, time, input)
    }

    pub fn store(&mut self, text: String) -> Result<Body> {
        let id = self.stored.places.len() as u64;
        let start = self.end();
        self.append(Kind::Body, id, &text)?;
        self.stored.places.push(start..self.end());
        let body = Body::measure(BodyId(id), &text);
        self.recent_bytes += text.len();
        self.recent.push_back(text.into());
        Ok(body)
    }

    /// Hands the records to the system, so that they outlive this process.
    pub fn flush(&mut self) -> Result<()> {
        (&self.stored.file).write_all(&self.pending).doing(|| self.writing())?;
        self.written = self.end();
        self.pending.clear();
        self.pending.shrink_to(RECENT_BYTES);
        while self.recent_bytes > RECENT_BYTES {
            self.recent_bytes -=
                self.recent.pop_front().map_or(self.recent_bytes, |body| body.len());
        }
        Ok(())
    }

    /// Waits until what was flushed would outlive a power cut too.
    pub fn sync(&mut self) -> Result<()> {
        let synced = if self.folders_synced {
            self.stored.file.sync_data()
        } else {
            state::sync(&self.path)
        };
        synced.doing(|| self.writing())?;
        self.folders_synced = true;
        Ok(())
    }

    fn append(&mut self, kind: Kind, number: u64, value: &impl serde::Serialize) -> Result<()> {
        record::encode(&mut self.pending, kind, number, value).doing(|| self.writing())
    }

    fn end(&self) -> u64 {
        self.written + self.pending.len() as u64
    }

    fn writing(&self) -> String {
        format!("write the journal {}", self.path.display())
    }
}

impl Bodies for Journal {
    fn load(&self, id: BodyId) -> io::Result<Arc<str>> {
        let first_recent = self.stored.places.len() - self.recent.len();
        match (id.0 as usize).checked_sub(first_recent).and_then(|index| self.recent.get(index)) {
            Some(body) => Ok(body.clone()),
            None => self.stored.load(id),
        }
    }
}

fn lock(path: &Path, file: &File) -> Result<()> {
    // `is_locked` holds the lock for an instant, so one refusal proves nothing.
    for _ in 0..5 {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(10)),
            other => {
                return other.map_err(io::Error::from).doing(|| format!("lock {}", path.display()));
            }
        }
    }
    let problem = "the run is still live in another process".to_owned();
    Err(Error::Journal { path: path.to_owned(), problem })
}
