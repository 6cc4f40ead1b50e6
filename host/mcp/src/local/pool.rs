//! A plugin's processes: one for each set of rights that it is called with.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use paddock_grants::{CallGrant, Reach};

use super::{blocking, process::Process};

const MAX_IDLE: usize = 8;
/// One that has written since its last call goes last, since only its next call can keep that.
const MAX_IDLE_WITH_WRITES: usize = 16;

/// Holds the process, if one is running.
pub(super) type Slot = tokio::sync::Mutex<Option<Arc<Process>>>;

/// The one that was used last is at the end.
#[derive(Clone, Default)]
pub(super) struct Pool(Arc<Mutex<Vec<PoolEntry>>>);

struct PoolEntry {
    reach: Reach,
    grant: CallGrant,
    slot: Arc<Slot>,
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
        let mut entries = self.entries();
        let entry = match entries.iter().position(is_same) {
            Some(at) => entries.remove(at),
            None => PoolEntry { reach, grant: grant.clone(), slot: Arc::default() },
        };
        let slot = entry.slot.clone();
        entries.push(entry);
        slot
    }

    /// Ends the idle processes that are too many. Returns the paths whose writes go with them.
    pub async fn trim(&self) -> Vec<PathBuf> {
        if self.entries().len() <= MAX_IDLE {
            return Vec::new();
        }
        let pool = self.clone();
        let evict = move || {
            pool.evict(MAX_IDLE, false);
            pool.evict(MAX_IDLE_WITH_WRITES, true)
        };
        blocking(evict).await.unwrap_or_default()
    }

    /// Blocks, but does not hold the pool while it looks at the disk.
    fn evict(&self, limit: usize, may_drop_writes: bool) -> Vec<PathBuf> {
        let slots = Vec::from_iter(self.entries().iter().map(|it| Arc::downgrade(&it.slot)));
        let mut dropped = Vec::new();
        for slot in slots.iter().filter_map(|slot| slot.upgrade()) {
            if self.entries().len() <= limit {
                break;
            }
            let Ok(kept) = slot.try_lock() else { continue };
            let written =
                kept.as_ref().map(|it| it.program.jail.written_paths()).unwrap_or_default();
            let mut entries = self.entries();
            // Held by its entry and by this loop, and so by no call.
            let is_idle = Arc::strong_count(&slot) == 2;
            if is_idle
                && (may_drop_writes || written.is_empty())
                && let Some(at) = entries.iter().position(|it| Arc::ptr_eq(&it.slot, &slot))
            {
                entries.remove(at);
                dropped.extend(written);
            }
        }
        dropped
    }

    fn entries(&self) -> MutexGuard<'_, Vec<PoolEntry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
