use std::{
    future::poll_fn,
    pin::pin,
    sync::{Arc, Mutex, PoisonError},
};

use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::yield_now,
};

/// One guest's place in the queue for a core.
///
/// A guest's first time slice is free, so a short call never queues. It holds a core only while
/// it computes, so one that waits for the network or another tool holds up nobody.
#[derive(Clone)]
pub(crate) struct CoreShare {
    cores: Arc<Cores>,
    held: Arc<Mutex<Option<HeldCore>>>,
}

type HeldCore = (OwnedSemaphorePermit, Arc<()>);

pub(crate) struct Cores {
    free: Arc<Semaphore>,
    /// Each guest that has a core, or waits for one, holds a clone.
    computing: Arc<()>,
}

impl Cores {
    pub(super) fn new(count: usize) -> Self {
        Self { free: Arc::new(Semaphore::new(count)), computing: Arc::default() }
    }

    pub fn computing(&self) -> usize {
        Arc::strong_count(&self.computing) - 1
    }
}

impl CoreShare {
    pub(super) fn new(cores: Arc<Cores>) -> Self {
        Self { cores, held: Arc::default() }
    }

    /// Goes to the back of the queue, and waits for a core.
    pub async fn next_slice(self) {
        let computing = self.cores.computing.clone();
        // Unlike a plain wake, Tokio's yield has timers and I/O served before the guest goes on.
        yield_now().await;
        self.hold(self.cores.free.clone().acquire_owned().await.ok().zip(Some(computing)));
    }

    /// Runs `guest`, and gives up its core whenever it stops computing.
    pub async fn during<T>(&self, guest: impl Future<Output = T>) -> T {
        let mut guest = pin!(guest);
        poll_fn(|context| {
            let polled = guest.as_mut().poll(context);
            self.hold(None);
            polled
        })
        .await
    }

    fn hold(&self, core: Option<HeldCore>) {
        *self.held.lock().unwrap_or_else(PoisonError::into_inner) = core;
    }
}
