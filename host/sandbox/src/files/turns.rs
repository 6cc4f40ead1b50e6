//! Writers to overlapping paths go one at a time, in the order in which they came.
//!
//! A writer queues twice: in memory behind this process's writers, then on disk behind those of
//! other processes. On disk its ticket is a locked file, so a ticket dies with its process.

use std::{
    collections::BTreeMap,
    fs::{File, TryLockError},
    hash::{BuildHasher, RandomState},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use cap_std::fs::Dir;
use tokio_util::sync::CancellationToken;

use crate::store::{self, about};

/// Held while a ticket is drawn.
const GATE: &str = "gate";
const LONGEST_PAUSE: Duration = Duration::from_millis(16);

/// The right to write under a call's roots. Dropping it lets the next writer in.
#[derive(Debug, Default)]
pub struct Turn {
    // In this order, so that the next in memory does not find a spent ticket on disk.
    _ticket: Option<Ticket>,
    _place: Option<Place>,
}

pub(super) struct Turns {
    folder: PathBuf,
    /// Marks our own tickets, whose order the queue in memory has settled.
    owner: String,
    queue: Arc<Queue>,
}

#[derive(Debug, Default)]
struct Queue(Mutex<BTreeMap<u64, (Roots, CancellationToken)>>);

/// In lower case, since the file system may ignore case, and each ended by a NUL.
#[derive(Debug, Clone)]
struct Roots(Arc<str>);

#[derive(Debug)]
struct Place {
    queue: Arc<Queue>,
    number: u64,
}

#[derive(Debug)]
struct Ticket {
    path: PathBuf,
    file: File,
}

impl Turns {
    pub fn new(folder: PathBuf) -> Self {
        let owner = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        Self { folder, owner, queue: Arc::default() }
    }

    pub async fn take(&self, roots: &[PathBuf]) -> io::Result<Turn> {
        let roots = Roots::new(roots);
        let place = self.queue.join(&roots);
        while let Some(left) = self.queue.nearest_ahead(&place, &roots) {
            left.cancelled().await;
        }
        let ticket = self.wait_on_disk(&roots).await.map_err(|error| about(&self.folder, error))?;
        Ok(Turn { _ticket: Some(ticket), _place: Some(place) })
    }

    async fn wait_on_disk(&self, roots: &Roots) -> io::Result<Ticket> {
        let folder = store::create_folder(&self.folder)?;
        let gate = store::open_file(&folder, GATE)?;
        wait_for(|| gate.try_lock()).await?;
        let drawn = self.draw(&folder, roots);
        gate.unlock()?;
        drop((gate, folder));
        let (ticket, ahead) = drawn?;
        for other in ahead {
            wait_for(|| other.try_lock_shared()).await?;
        }
        Ok(ticket)
    }

    /// A new ticket, and the live ones that it has to wait for.
    fn draw(&self, folder: &Dir, roots: &Roots) -> io::Result<(Ticket, Vec<File>)> {
        let mut ahead = Vec::new();
        for entry in folder.entries()? {
            let entry = entry?;
            let name = entry.file_name();
            if name == GATE || name.as_encoded_bytes().starts_with(self.owner.as_bytes()) {
                continue;
            }
            let mut other = match entry.open() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                result => result?.into_std(),
            };
            if other.try_lock_shared().is_ok() {
                // Its process is gone, or has just removed it.
                let _ = entry.remove_file();
                continue;
            }
            let mut theirs = String::new();
            other.read_to_string(&mut theirs)?;
            if roots.overlap(&Roots(theirs.into())) {
                ahead.push(other);
            }
        }
        let name = format!("{}-{:016x}", self.owner, RandomState::new().hash_one(()));
        let file = store::open_file(folder, &name)?;
        let mut ticket = Ticket { path: self.folder.join(name), file };
        ticket.file.lock()?;
        ticket.file.write_all(roots.0.as_bytes())?;
        Ok((ticket, ahead))
    }
}

/// Polls, because a thread that waits for a lock cannot be cancelled.
async fn wait_for(try_lock: impl Fn() -> Result<(), TryLockError>) -> io::Result<()> {
    let mut pause = Duration::from_millis(1);
    while let Err(error) = try_lock() {
        if let TryLockError::Error(error) = error {
            return Err(error);
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    Ok(())
}

impl Queue {
    fn join(self: &Arc<Self>, roots: &Roots) -> Place {
        let mut places = self.places();
        let number = places.last_key_value().map_or(0, |(last, _)| last + 1);
        places.insert(number, (roots.clone(), CancellationToken::new()));
        Place { queue: self.clone(), number }
    }

    /// Waiting for the nearest alone means that one who leaves wakes one who waits, not all.
    fn nearest_ahead(&self, place: &Place, roots: &Roots) -> Option<CancellationToken> {
        let places = self.places();
        let mut ahead = places.range(..place.number).rev().map(|(_, other)| other);
        ahead.find(|(theirs, _)| roots.overlap(theirs)).map(|(_, left)| left.clone())
    }

    fn places(&self) -> MutexGuard<'_, BTreeMap<u64, (Roots, CancellationToken)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Roots {
    fn new(roots: &[PathBuf]) -> Self {
        let spell = |root: &PathBuf| root.to_string_lossy().to_lowercase() + "\0";
        Self(roots.iter().map(spell).collect::<String>().into())
    }

    fn overlap(&self, other: &Self) -> bool {
        self.iter().any(|a| other.iter().any(|b| a.starts_with(b) || b.starts_with(a)))
    }

    fn iter(&self) -> impl Iterator<Item = &Path> {
        self.0.split_terminator('\0').map(Path::new)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if let Some((_, left)) = self.queue.places().remove(&self.number) {
            left.cancel();
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        // Another process clears away a ticket that stays behind.
        let _ = std::fs::remove_file(&self.path);
        // Closing alone would not do while a child that is being started shares the file.
        let _ = self.file.unlock();
    }
}
