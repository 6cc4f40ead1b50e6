//! Notices that nobody is working on a run. It goes by the sizes of files alone, since whoever
//! hangs may hold the journal's lock.

use std::{
    fs,
    path::PathBuf,
    time::{Duration, Instant},
};

use crate::{history::SavedRun, state::is_locked};

/// Longer than it takes another worker to take over.
const PATIENCE: Duration = Duration::from_secs(9);
const PAUSE: Duration = Duration::from_millis(500);

/// Why a run has stood still for a while.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stall {
    /// No worker has any of its jobs.
    Unattended,
    /// A process that shows no sign of life holds a job, or the journal.
    Hung,
}

/// Never ends. `tell` hears each stall once, unless the run `waits_for_user`.
pub(super) async fn watch(
    saved: &SavedRun,
    waits_for_user: impl Fn() -> bool,
    tell: impl Fn(Stall),
) {
    let (mut seen, mut since, mut told) = (Vec::new(), Instant::now(), None);
    loop {
        tokio::time::sleep(PAUSE).await;
        let files = sizes(saved);
        if files != seen || waits_for_user() {
            (seen, since, told) = (files, Instant::now(), None);
        } else if since.elapsed() >= PATIENCE {
            let is_held = files.iter().any(|(file, _)| is_locked(file));
            let stall = if is_held { Stall::Hung } else { Stall::Unattended };
            if told.replace(stall) != Some(stall) {
                tell(stall);
            }
        }
    }
}

/// Of the journal, and of the claims, which grow while their workers live.
fn sizes(saved: &SavedRun) -> Vec<(PathBuf, Option<u64>)> {
    let size = |file: PathBuf| {
        let size = fs::File::open(&file).and_then(|file| file.metadata()).ok();
        (file, size.map(|metadata| metadata.len()))
    };
    saved.claim_files().chain([saved.journal()]).map(size).collect()
}
