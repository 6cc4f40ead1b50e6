//! A plugin's processes: one for each set of rights that it is called with.

use std::sync::{Arc, Mutex, PoisonError};

use paddock_grants::{CallGrant, Reach};

use super::process::Process;

const MAX_IDLE: usize = 8;

/// Holds the process, if one is running.
pub(super) type Slot = tokio::sync::Mutex<Option<Arc<Process>>>;

/// The one that was used last is at the end.
#[derive(Default)]
pub(super) struct Pool(Mutex<Vec<PoolEntry>>);

struct PoolEntry {
    reach: Reach,
    grant: CallGrant,
    slot: Arc<Slot>,
}

impl PoolEntry {
    /// Whether its process has written since its last call, which only its next call can keep.
    fn has_writes(&self) -> bool {
        let Ok(kept) = self.slot.try_lock() else { return false };
        kept.as_ref().is_some_and(|process| !process.program.jail.written_paths().is_empty())
    }
}

impl Pool {
    pub fn slot(&self, grant: &CallGrant) -> Arc<Slot> {
        let reach = grant.reach();
        // On a cluster's worker, each run hides files of its own.
        let is_same = |entry: &PoolEntry| {
            entry.reach == reach
                && (grant.readable_roots().is_empty()
                    || entry.grant.workspace() == grant.workspace())
        };
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = match entries.iter().position(is_same) {
            Some(at) => entries.remove(at),
            None => PoolEntry { reach, grant: grant.clone(), slot: Arc::default() },
        };
        let slot = entry.slot.clone();
        entries.push(entry);
        let is_idle = |entry: &PoolEntry| Arc::strong_count(&entry.slot) == 1;
        let mut excess = entries.len().saturating_sub(MAX_IDLE);
        entries.retain(|entry| {
            let is_dropped = excess > 0 && is_idle(entry) && !entry.has_writes();
            excess -= usize::from(is_dropped);
            !is_dropped
        });
        slot
    }
}
