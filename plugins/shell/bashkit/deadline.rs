//! The deadline of the `timeout` commands around the running one. The patch adds this to the library.

use std::cell::Cell;
use std::time::{Duration, Instant};

use tokio::time::error::Elapsed;

tokio::task_local!(static DEADLINE: Instant);

/// How long the running command may still take. What waits in the host must keep to this itself.
pub fn time_left() -> Option<Duration> {
    DEADLINE.try_with(|deadline| deadline.saturating_duration_since(Instant::now())).ok()
}

/// Runs `command` for at most `time`. As for GNU's `timeout`, zero is no limit.
pub(crate) async fn within<F: Future>(time: Duration, command: F) -> Result<F::Output, Elapsed> {
    if time.is_zero() {
        return Ok(command.await);
    }
    let deadline = Instant::now() + time_left().map_or(time, |left| left.min(time));
    tokio::time::timeout(time, DEADLINE.scope(deadline, command)).await
}

/// Whether the time is up, for loops that cannot wait. Reading the clock is a call to the host,
/// so this notices only after some calls, and from then on at each.
pub(crate) fn poll_passed() -> bool {
    thread_local!(static CALLS_TO_SKIP: Cell<u32> = const { Cell::new(0) });
    match CALLS_TO_SKIP.get() {
        0 if time_left() == Some(Duration::ZERO) => return true,
        0 => CALLS_TO_SKIP.set(256),
        left => CALLS_TO_SKIP.set(left - 1),
    }
    false
}

/// Waits to be stopped if the time is up. A `timeout` can end only a command that waits.
pub async fn stop_if_passed() {
    if time_left() == Some(Duration::ZERO) {
        std::future::pending().await
    }
}
