//! Keeps the safeguards up to date in a process that makes many calls.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use paddock_grants::Workspace;

use crate::Config;

/// A scan is reused for this many times as long as it took, so a stream of calls spends about 2%
/// of its time on scans. Among 4,000 files, that saves 71% of a read over MCP.
const REUSE_FACTOR: u32 = 50;
const MAX_REUSE: Duration = Duration::from_secs(2);

pub(crate) struct CurrentSafeguards {
    base: Arc<Workspace>,
    /// The result of the last scan, and when it expires.
    scanned: Mutex<Option<(Arc<Workspace>, Instant)>>,
}

impl CurrentSafeguards {
    pub fn new(base: Workspace) -> Self {
        Self { base: Arc::new(base), scanned: Mutex::default() }
    }

    /// The safeguards that do not depend on what is in the workspace.
    pub fn base(&self) -> &Arc<Workspace> {
        &self.base
    }

    /// All safeguards. Scans first if the last scan has expired.
    pub fn get(&self, config: &Config) -> Arc<Workspace> {
        let mut scanned = self.scanned.lock().unwrap_or_else(PoisonError::into_inner);
        let start = Instant::now();
        if let Some((workspace, _)) = scanned.as_ref().filter(|(_, expiry)| start < *expiry) {
            return workspace.clone();
        }
        let workspace = Arc::new(config.scan(Workspace::clone(&self.base)));
        let expiry = Instant::now() + MAX_REUSE.min(start.elapsed() * REUSE_FACTOR);
        *scanned = Some((workspace.clone(), expiry));
        workspace
    }
}
