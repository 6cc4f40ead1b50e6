//! How a model's context window is divided.

use crate::{Limits, budget::ledger::RequestSize};

/// In tokens.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Window {
    pub size: u64,
    pub max_output: u64,
}

impl Window {
    /// The input beyond which no request is sent.
    pub fn most_input(&self, limits: &Limits) -> u64 {
        let fits = self.size - self.max_output.min(self.size / 8);
        fits.min(limits.context_budget.unwrap_or(u64::MAX))
    }

    /// The input beyond which the conversation is compacted.
    pub fn budget(&self, limits: &Limits) -> u64 {
        let default = (self.size - self.max_output.min(self.size / 4)) / 10 * 9;
        limits.context_budget.unwrap_or(default).min(self.most_input(limits))
    }

    /// A request of `input`, with as much output as fits even if the estimate is a little low.
    pub fn request(&self, input: u64) -> RequestSize {
        let room = self.size.saturating_sub(input).saturating_sub(input / 20);
        RequestSize { input, output: self.max_output.min(room).max(1) }
    }

    /// The provider found `refused` too big, by its input or by the output that it asked for.
    pub fn shrink(&mut self, refused: RequestSize) {
        self.size =
            self.size.min((refused.input / 5 * 4).max(refused.input.midpoint(refused.output)));
    }
}
