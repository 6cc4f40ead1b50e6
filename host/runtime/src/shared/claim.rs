//! Who is doing a job. Its file is locked by the worker and grows by a byte at each pulse, so others
//! can tell a worker that is busy from one that has died or hangs.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::TICK;
use crate::{
    Result,
    state::{append, open_private},
};

const PULSE: Duration = Duration::from_millis(500);
/// A worker with no pulse for this long counts as lost.
const SILENCE: Duration = Duration::from_millis(2500);

pub(super) struct Claim {
    path: PathBuf,
    file: File,
    pub previous: Previous,
}

/// Who had the job before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Previous {
    Nobody,
    Gone,
    /// It holds the lock, so it may yet wake up.
    Silent,
}

impl Claim {
    /// Waits until nobody has the job, or with `may_overtake` until its worker is silent. `clock` is
    /// a file on the same file system.
    pub async fn take(path: PathBuf, clock: &Path, may_overtake: bool) -> io::Result<Self> {
        let mut heard: Option<(u64, Instant)> = None;
        let (file, previous) = loop {
            // Anew each time, which is what makes a network file system show its present size.
            let file = open_private(&path)?;
            let locked = file.try_lock();
            let pulses = file.metadata()?.len();
            match locked {
                Ok(()) if pulses == 0 => break (file, Previous::Nobody),
                Ok(()) => break (file, Previous::Gone),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(_) if may_overtake => match heard {
                    None => heard = Some((pulses, last_written(&file, clock)?)),
                    Some((known, _)) if known != pulses => heard = Some((pulses, Instant::now())),
                    Some((_, time)) if time.elapsed() > SILENCE => {
                        break (replace(&path)?, Previous::Silent);
                    }
                    Some(_) => {}
                },
                Err(_) => {}
            }
            tokio::time::sleep(TICK).await;
        };
        // Not `append`: a worker that has just finished the job has removed the file.
        open_private(&path)?.write_all(b".")?;
        Ok(Self { path, file, previous })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Keeps the pulse going through `work`. If that fails the file stays, to show that it was begun.
    pub async fn during(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        let pulse = async {
            loop {
                tokio::time::sleep(PULSE).await;
                let _ = append(&self.path, b".");
            }
        };
        tokio::select! {
            done = work => done?,
            never = pulse => never,
        }
        let _ = fs::remove_file(&self.path);
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // Closing alone would not do while a child that is being started shares the file.
        let _ = self.file.unlock();
    }
}

/// Goes by the file system's own clock, since those of machines differ.
fn last_written(file: &File, clock: &Path) -> io::Result<Instant> {
    open_private(clock)?.write_all(b".")?;
    let age = fs::metadata(clock)?.modified()?.duration_since(file.metadata()?.modified()?);
    Ok(Instant::now().checked_sub(age.unwrap_or_default()).unwrap_or_else(Instant::now))
}

/// Puts a locked file in the place of a silent worker's, whose lock then means nothing more.
fn replace(path: &Path) -> io::Result<File> {
    let draft = path.with_extension(getrandom::u64().map_err(io::Error::other)?.to_string());
    let mut file = open_private(&draft)?;
    file.lock()?;
    file.write_all(b".")?;
    fs::rename(draft, path).map(|()| file)
}
