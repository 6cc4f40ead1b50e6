//! Where guests run, and what interrupts them.

use std::{
    future::poll_fn,
    io,
    pin::pin,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    task::Poll,
    thread::{self, Thread},
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;
use wasmtime::Engine;

/// How long a busy guest keeps a thread.
const TICK: Duration = Duration::from_millis(2);

/// Guests block on files and compute for long, so they get threads of their own.
static GUESTS: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(guest_threads()).thread_name("paddock-guest").enable_all().build()
});

pub(crate) fn guest_threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from).clamp(2, 16)
}

/// Runs `work` where it may wait for the disk. Dropping this future does not stop it.
pub(crate) async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let runtime = GUESTS.as_ref().map_err(io::Error::other)?;
    Ok(runtime.spawn_blocking(work).await?)
}

/// Runs `work` on the guests' threads until it ends or this future is dropped.
async fn run_on_guest_thread<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> io::Result<T> {
    let runtime = GUESTS.as_ref().map_err(io::Error::other)?;
    Ok(AbortOnDropHandle::new(runtime.spawn(work)).await?)
}

/// Like [`run_on_guest_thread`], but stays on this thread until `work` first has to wait: most
/// calls end in less time than it takes to wake another thread. Saves 31% of an MCP echo.
pub(crate) async fn start_here<T: Send + 'static>(work: BoxFuture<'static, T>) -> io::Result<T> {
    let mut work = std::panic::AssertUnwindSafe(work).catch_unwind();
    let ended = match futures::poll!(&mut work) {
        Poll::Ready(ended) => ended,
        Poll::Pending => run_on_guest_thread(work).await?,
    };
    ended.map_err(|_| io::Error::other("the host panicked"))
}

/// Advances an engine's epoch while guest code runs, and sleeps while none does.
pub(crate) struct Ticker {
    state: Arc<TickerState>,
    thread: Thread,
}

#[derive(Default)]
struct TickerState {
    running: AtomicUsize,
    awake: AtomicBool,
    stopped: AtomicBool,
}

struct Running<'a>(&'a TickerState);

impl Ticker {
    pub fn start(engine: Engine) -> io::Result<Self> {
        let state = Arc::new(TickerState::default());
        let shared = state.clone();
        let tick = move || {
            while !shared.stopped.load(SeqCst) {
                // In this order, a guest that starts now is either seen here or wakes the thread.
                shared.awake.store(false, SeqCst);
                if shared.running.load(SeqCst) == 0 {
                    thread::park();
                }
                shared.awake.store(true, SeqCst);
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        };
        let thread = thread::Builder::new().name("paddock-ticker".to_owned()).spawn(tick)?;
        Ok(Self { state, thread: thread.thread().clone() })
    }

    /// Keeps the epoch advancing whenever `guest` is being polled, but not while it waits.
    pub async fn during<T>(&self, guest: impl Future<Output = T>) -> T {
        let mut guest = pin!(guest);
        poll_fn(|context| {
            self.state.running.fetch_add(1, SeqCst);
            let _running = Running(&self.state);
            if !self.state.awake.swap(true, SeqCst) {
                self.thread.unpark();
            }
            guest.as_mut().poll(context)
        })
        .await
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.state.stopped.store(true, SeqCst);
        self.thread.unpark();
    }
}
