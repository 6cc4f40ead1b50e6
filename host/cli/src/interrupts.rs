//! Ctrl-C and SIGTERM.

use std::{
    io,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::exit::Status;

/// Whether the next one ends the process at once. Tokio's handlers stay for good, so without this
/// a process that waits for a full pipe could not be ended.
static IS_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let is_fatal = Arc::new(AtomicBool::new(true));
    for signal in [SIGINT, SIGTERM] {
        // It fails only where Tokio's own handler will fail too.
        let _ =
            flag::register_conditional_shutdown(signal, Status::Cancelled as i32, is_fatal.clone());
    }
    is_fatal
});

/// Catches them from the moment that it is made until it is dropped. There is one at a time.
pub struct Interrupts([Signal; 2]);

impl Interrupts {
    pub fn catch() -> io::Result<Self> {
        // First, so that a signal finds the flag as it was before anybody heard of that signal.
        LazyLock::force(&IS_FATAL);
        let signals = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
        IS_FATAL.store(false, Ordering::SeqCst);
        Ok(Self(signals))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }

    /// Awaits `work`. The first interrupt calls `cancel`; a second ends the process at once.
    pub async fn during<T>(mut self, work: impl Future<Output = T>, cancel: impl FnOnce()) -> T {
        let interrupted = async {
            self.next().await;
            drop(self);
            cancel();
            std::future::pending().await
        };
        tokio::select! {
            result = work => result,
            never = interrupted => never,
        }
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        IS_FATAL.store(true, Ordering::SeqCst);
    }
}
