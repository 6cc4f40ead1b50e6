//! How busy a worker is.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use paddock_runtime::remote::CoreReservation;
use paddock_sandbox::Sandbox;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::task::AbortOnDropHandle;

/// After this a call shares its core with the next, so one that never ends holds up nobody.
const LONGEST_RESERVATION: Duration = Duration::from_secs(5);

pub(super) struct WorkerLoad {
    count: usize,
    sandbox: Sandbox,
    /// For the long calls that could run on any worker.
    free: Arc<Semaphore>,
    waiting: AtomicUsize,
}

struct Waiting<'a>(&'a AtomicUsize);

impl WorkerLoad {
    pub fn new(sandbox: Sandbox) -> Self {
        let count = thread::available_parallelism().map_or(1, usize::from);
        Self { count, sandbox, free: Arc::new(Semaphore::new(count)), waiting: 0.into() }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The calls that compute or wait to, in percent of the cores.
    pub fn load(&self) -> u32 {
        let calls = self.sandbox.computing_calls() + self.waiting.load(Relaxed);
        (100 * calls / self.count).try_into().unwrap_or(u32::MAX)
    }

    pub fn try_reserve(&self) -> Option<CoreReservation> {
        Some(hold(Some(self.free.clone().try_acquire_owned().ok()?)))
    }

    /// First come, first served.
    pub async fn reserve(&self) -> CoreReservation {
        hold(self.free.clone().acquire_owned().await.ok())
    }

    /// Like [`reserve`](Self::reserve), for a call that is this worker's to make if no other does.
    pub async fn reserve_for_own_call(&self) -> CoreReservation {
        self.waiting.fetch_add(1, Relaxed);
        let _waiting = Waiting(&self.waiting);
        self.reserve().await
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

fn hold(core: Option<OwnedSemaphorePermit>) -> CoreReservation {
    Box::new(AbortOnDropHandle::new(tokio::spawn(async move {
        tokio::time::sleep(LONGEST_RESERVATION).await;
        drop(core);
    })))
}
