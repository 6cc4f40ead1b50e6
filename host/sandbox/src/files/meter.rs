//! Holds a call to its `max_write`.

use std::{
    io,
    path::Path,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use bytesize::ByteSize;

use crate::{Breach, report::Report};

/// Lets a call with a tiny `max_write` still touch about a thousand paths.
const MIN_PATH_ALLOWANCE: u64 = 1 << 20;

/// Three allowances of `max_write` each, so that a file of that size can still be rewritten.
/// Shared with output streams, which outlive the host call that made them.
pub(super) struct Meter {
    limit: u64,
    written: AtomicU64,
    saved: AtomicU64,
    paths: AtomicU64,
    report: Report,
    failure: Mutex<Option<io::Error>>,
}

impl Meter {
    pub fn new(limit: u64, report: Report) -> Self {
        let [written, saved, paths] = Default::default();
        Self { limit, written, saved, paths, report, failure: Mutex::default() }
    }

    pub fn write(&self, bytes: u64) -> Result<(), Breach> {
        self.spend(&self.written, bytes, self.limit, "")
    }

    pub fn save(&self, bytes: u64) -> Result<(), Breach> {
        self.spend(&self.saved, bytes, self.limit, ", in saved copies of old content")
    }

    /// Even an empty file takes room: on disk, in the log and in the host's memory.
    pub fn touch(&self, path: &Path) -> Result<(), Breach> {
        let cost = 512 + 8 * path.as_os_str().len() as u64;
        let allowance = self.limit.max(MIN_PATH_ALLOWANCE);
        self.spend(&self.paths, cost, allowance, ", by changing too many files")
    }

    fn spend(&self, used: &AtomicU64, cost: u64, allowance: u64, how: &str) -> Result<(), Breach> {
        let add = |used: u64| used.checked_add(cost).filter(|total| *total <= allowance);
        used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).map(drop).map_err(|_| {
            let limit = format!("{}{how}", ByteSize(self.limit));
            self.report.breach(Breach { key: "max_write", limit })
        })
    }

    /// Notes that storage failed, which fails the call whatever the guest makes of it.
    pub fn fail(&self, error: io::Error) {
        self.failure().get_or_insert(error);
    }

    pub fn has_failed(&self) -> bool {
        self.failure().is_some()
    }

    pub fn take_failure(&self) -> Option<io::Error> {
        self.failure().take()
    }

    fn failure(&self) -> MutexGuard<'_, Option<io::Error>> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
