use wasmtime::ResourceLimiter;

use crate::{Breach, report::Report};

/// Holds the sum of a call's memories and tables to its `max_memory`.
pub(super) struct MemoryMeter {
    limit: u64,
    used: u64,
    report: Report,
}

impl MemoryMeter {
    pub fn new(limit: u64, report: Report) -> Self {
        Self { limit, used: 0, report }
    }

    /// Stops the guest, since one that is merely refused would crash with no word of the limit.
    fn charge(&mut self, bytes: usize, within_own_maximum: bool) -> wasmtime::Result<bool> {
        let total = self.used.saturating_add(bytes as u64);
        if total > self.limit {
            return Err(self.report.breach(Breach::of_bytes("max_memory", self.limit)).into());
        }
        if within_own_maximum {
            self.used = total;
        }
        Ok(within_own_maximum)
    }
}

impl ResourceLimiter for MemoryMeter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.charge(desired.saturating_sub(current), maximum.is_none_or(|most| desired <= most))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let bytes = desired.saturating_sub(current).saturating_mul(size_of::<usize>());
        self.charge(bytes, maximum.is_none_or(|most| desired <= most))
    }
}
