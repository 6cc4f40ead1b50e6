//! The order of one process's writers.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use tokio_util::sync::CancellationToken;

use super::LockRequest;
use crate::locked;

/// A writer's request, and a token that is cancelled when it leaves.
type Queued = (Arc<LockRequest>, CancellationToken);

#[derive(Debug, Default)]
pub(super) struct Queue {
    writers: Mutex<BTreeMap<u64, Queued>>,
    next_number: AtomicU64,
}

/// Dropping it leaves the queue.
#[derive(Debug)]
pub(super) struct QueuePlace {
    queue: Arc<Queue>,
    number: u64,
    request: Arc<LockRequest>,
}

impl Queue {
    pub fn join(self: &Arc<Self>, request: Arc<LockRequest>) -> QueuePlace {
        let mut writers = locked(&self.writers);
        let number = self.next_number.fetch_add(1, Ordering::Relaxed);
        writers.insert(number, (request.clone(), CancellationToken::new()));
        QueuePlace { queue: self.clone(), number, request }
    }

    pub fn evict(&self, is_void: impl Fn(&LockRequest) -> bool) {
        let mut writers = locked(&self.writers);
        let void = writers.extract_if(.., |_, (request, _)| is_void(request));
        void.for_each(|(_, (_, left))| left.cancel());
    }
}

impl QueuePlace {
    /// Waiting for the nearest alone means that one who leaves wakes one who waits, not all.
    pub fn nearest_ahead(&self) -> Option<Queued> {
        let writers = locked(&self.queue.writers);
        let mut ahead = writers.range(..self.number).rev().map(|(_, other)| other);
        ahead.find(|(theirs, _)| theirs.paths.overlaps(&self.request.paths)).cloned()
    }
}

impl Drop for QueuePlace {
    fn drop(&mut self) {
        if let Some((_, left)) = locked(&self.queue.writers).remove(&self.number) {
            left.cancel();
        }
    }
}
