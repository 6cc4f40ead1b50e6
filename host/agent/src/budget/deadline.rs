//! `max_duration`. Work stops a little early, so that agents can report within the limit.

use std::time::Duration;

use crate::{Action, StopReason, tree::Tree};

const MOST_TIME_FOR_WRAP_UPS: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(crate) struct RunClock {
    pub now_ms: u64,
    /// Time in which a driver was working on the run.
    pub elapsed_ms: u64,
    /// Only wrap-ups are left time for.
    pub is_closing: bool,
}

impl RunClock {
    pub fn new(now_ms: u64) -> Self {
        Self { now_ms, elapsed_ms: 0, is_closing: false }
    }

    pub fn advance(&mut self, now_ms: u64, counts: bool) {
        if counts {
            self.elapsed_ms = self.elapsed_ms.saturating_add(now_ms.saturating_sub(self.now_ms));
        }
        self.now_ms = now_ms;
    }
}

impl Tree {
    /// Goes by the time of each input, so a timer that fires early or twice does no harm.
    pub fn watch_deadline(&mut self, mut needs_timer: bool) {
        let Some(end) = self.config.limits.max_duration else { return };
        if self.has_ended() || self.halted.is_some() || self.is_serving() {
            return;
        }
        let elapsed = Duration::from_millis(self.clock.elapsed_ms);
        let closing = end - (end / 5).min(MOST_TIME_FOR_WRAP_UPS);
        if elapsed >= end {
            return self.halt(StopReason::MaxDuration);
        } else if elapsed >= closing && !self.clock.is_closing {
            (self.clock.is_closing, needs_timer) = (true, true);
            self.abort_calls();
        }
        if needs_timer {
            let next = if self.clock.is_closing { end } else { closing };
            self.actions.push(Action::SetTimer(next - elapsed));
        }
    }

    /// Why no call may start, if none may.
    pub fn stop_on_calls(&self) -> Option<StopReason> {
        self.halted.or(self.clock.is_closing.then_some(StopReason::MaxDuration))
    }
}
