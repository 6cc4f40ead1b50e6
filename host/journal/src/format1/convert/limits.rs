//! Whether a limit may have stopped an agent, or made it wait.
//!
//! Limits on counts follow from the inputs. Budgets and context windows went by estimates that are
//! not on record, so for them this only tells "surely not" from "perhaps", by generous bounds.

use paddock_agent::ModelInfo;
use paddock_protocol::StopReason;

use super::{Converter, ROOT, batch::OldBatch};

/// The least output that a request was sent with.
const LEAST_OUTPUT: u64 = 200;

/// How many times in a row each thing has gone wrong.
#[derive(Default)]
pub struct Counters {
    failed_batches: u32,
    same_batches: u32,
    batch_digest: u32,
    /// The failed batches include some that may not have failed.
    has_unsure_failure: bool,
    pub cut_offs: u32,
    pub overflows: u32,
    pub schema_failures: u32,
    /// A gap may hide some of the agent's steps.
    pub is_incomplete: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub tokens: f64,
    pub dollars: f64,
}

/// What may have happened to an agent that was about to ask its model.
#[derive(Default)]
pub struct Risks {
    /// The limit that may have stopped it; `Unknown` if there are several.
    pub stop: Option<StopReason>,
    /// It may have waited for other requests to end.
    pub may_wait: bool,
}

impl std::ops::Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { tokens: self.tokens + other.tokens, dollars: self.dollars + other.dollars }
    }
}

impl Counters {
    /// A resume starts them anew, but not the count of steps.
    pub fn reset(&mut self) {
        *self = Self { is_incomplete: self.is_incomplete, ..Self::default() };
    }

    /// Some call of the last batch did succeed.
    pub fn note_success(&mut self) {
        (self.failed_batches, self.has_unsure_failure) = (0, false);
    }

    pub fn count_batch(&mut self, batch: &OldBatch) {
        let (mut hasher, mut has_success, mut is_unsure) = (crc32fast::Hasher::new(), false, false);
        for (call, answer) in
            batch.slots.iter().filter_map(|it| Some((&it.call, it.answer.as_ref()?)))
        {
            for part in
                [call.name.as_bytes(), call.arguments.as_bytes(), &answer.digest.to_le_bytes()]
            {
                hasher.update(part);
            }
            has_success |= !answer.recorded.is_error && !answer.is_unsure;
            is_unsure |= answer.is_unsure;
        }
        self.failed_batches = if has_success { 0 } else { self.failed_batches + 1 };
        self.has_unsure_failure = !has_success && (self.has_unsure_failure || is_unsure);
        let previous = std::mem::replace(&mut self.batch_digest, hasher.finalize());
        self.same_batches = if previous == self.batch_digest { self.same_batches + 1 } else { 1 };
    }
}

impl Risks {
    fn add_stop(&mut self, reason: StopReason) {
        let is_only = self.stop.is_none_or(|other| other == reason);
        self.stop = Some(if is_only { reason } else { StopReason::Unknown });
    }
}

impl Converter<'_> {
    /// The limit on a count that the agent has surely reached.
    pub(super) fn limit_reached(&self, id: usize) -> Option<StopReason> {
        let (agent, limits) = (&self.agents[id], &self.config.limits);
        let counters = &agent.counters;
        let has_failed = counters.failed_batches >= limits.max_consecutive_failures;
        Some(match () {
            _ if has_failed && !counters.has_unsure_failure => StopReason::MaxConsecutiveFailures,
            _ if counters.same_batches >= 6 => StopReason::RepeatedCalls,
            _ if counters.cut_offs >= 3 => StopReason::MaxOutputTokens,
            _ if counters.overflows >= 5 => StopReason::ContextBudget,
            _ if agent.steps >= limits.max_steps => StopReason::MaxSteps,
            _ => return None,
        })
    }

    pub(super) fn risks(&self, id: usize) -> Risks {
        let (agent, limits, mut risks) = (&self.agents[id], &self.config.limits, Risks::default());
        if agent.counters.is_incomplete {
            risks.add_stop(StopReason::Unknown);
        }
        if agent.counters.has_unsure_failure
            && agent.counters.failed_batches >= limits.max_consecutive_failures
        {
            risks.add_stop(StopReason::MaxConsecutiveFailures);
        }
        if self.may_not_fit(id) {
            risks.add_stop(StopReason::ContextBudget);
        }
        let tokens = |amount: Amount| amount.tokens;
        let size = limits.max_total_tokens as f64;
        self.check_budget(id, ROOT, (StopReason::MaxTotalTokens, size), tokens, &mut risks);
        if let Some(size) = limits.max_cost_usd {
            self.check_budget(
                id,
                ROOT,
                (StopReason::MaxCostUsd, size),
                |it| it.dollars,
                &mut risks,
            );
        }
        for owner in self.ancestry(id) {
            if let Some(size) = self.token_budget(owner) {
                self.check_budget(
                    id,
                    owner,
                    (StopReason::TokenBudget, size as f64),
                    tokens,
                    &mut risks,
                );
            }
        }
        risks
    }

    /// Adds the risks from one budget, which caps `owner` and the agents below it.
    fn check_budget(
        &self,
        id: usize,
        owner: usize,
        (limit, size): (StopReason, f64),
        measure: fn(Amount) -> f64,
        risks: &mut Risks,
    ) {
        let (level, owner) =
            (self.agents[id].depth - self.agents[owner].depth, &self.agents[owner]);
        // Part of a budget was kept for last reports, and for each level above the agent.
        let (fraction, most_tokens) = match level {
            0 => (0.25, 32_000),
            1 => (0.4, 200_000 + 2000 * self.agents.len() as u64),
            _ => (0.6, 400_000 + 2000 * self.agents.len() as u64),
        };
        let kept =
            (size * fraction).min(measure(self.amount(id, most_tokens / 5 * 4, most_tokens / 5)));
        let total = self.ahead.outcome.map(|it| it.token_usage).map_or(f64::MAX, |total| {
            measure(Amount { tokens: total.total as f64, dollars: total.cost_usd.unwrap_or(0.0) })
        });
        let mut left = size - kept - measure(owner.most_spent).min(total);
        if owner.requests_in_flight > 0 {
            let unreserved = left - measure(owner.most_reserved);
            if measure(self.most_reservation(id)) > unreserved {
                (risks.may_wait, left) = (true, unreserved);
            }
        }
        if measure(self.amount(id, self.most_input(id), LEAST_OUTPUT)) > left {
            risks.add_stop(limit);
        }
    }

    /// Whether the agent's own `token_budget` surely had no room for its first request.
    pub(super) fn cannot_begin(&self, id: usize) -> bool {
        let agent = &self.agents[id];
        let output = agent.model.as_ref().map_or(0, |it| it.max_output_tokens.min(LEAST_OUTPUT));
        let least =
            agent.prompt.goal.bytes / 4 + 100 * agent.rights.tools.len().min(1) as u64 + output;
        agent.messages == 2 && self.token_budget(id).is_some_and(|budget| budget < least)
    }

    /// Whether even compaction may have left the prompt too large, or removed its last calls.
    pub(super) fn may_not_fit(&self, id: usize) -> bool {
        let (agent, limit) = (&self.agents[id], self.input_limit(id));
        let calls = agent.batch.slots.iter().map(|slot| 100 + slot.call.arguments.len() as u64);
        let prompt = &agent.prompt;
        let kept = prompt.fixed.most() + prompt.goal.most() + prompt.follow_up.most() + 200;
        let kept =
            ((kept + calls.sum::<u64>()) * self.most_scale()).saturating_add(self.meter.excess);
        agent.counters.overflows > 0 || kept.min(self.most_uncompacted(id)) > limit
    }

    /// The most that the agent's next request can have held back from a budget.
    pub(super) fn most_reservation(&self, id: usize) -> Amount {
        let output = self.agents[id].model.as_ref().map_or(0, |model| model.max_output_tokens);
        self.amount(id, self.most_input(id), output)
    }

    /// The most input that the agent's next request can have been estimated at.
    pub(super) fn most_input(&self, id: usize) -> u64 {
        self.most_uncompacted(id).min(self.input_limit(id).saturating_add(self.meter.excess))
    }

    fn most_uncompacted(&self, id: usize) -> u64 {
        let prompt = &self.agents[id].prompt;
        let (counted, size) = prompt.counted.unwrap_or((self.meter.excess, 0));
        // A count far below the prompt's size was not believed.
        let start = if counted < size / 4 { size } else { counted };
        start.saturating_add(prompt.whole().most().saturating_sub(size) * self.most_scale())
    }

    /// The most that a provider's counts can have multiplied an estimate by.
    pub(super) fn most_scale(&self) -> u64 {
        if self.meter.has_reports() { 4 } else { 1 }
    }

    /// No request had more input than this.
    pub(super) fn input_limit(&self, id: usize) -> u64 {
        let fits =
            |it: &ModelInfo| it.context_window - it.max_output_tokens.min(it.context_window / 8);
        let window = self.agents[id].model.as_ref().map_or(0, fits);
        window.min(self.config.limits.context_budget.unwrap_or(u64::MAX))
    }

    fn amount(&self, id: usize, input: u64, output: u64) -> Amount {
        let (input, output) = (input as f64, output as f64);
        let rates = self.price(id).map(|price| price.worst_rates()).unwrap_or_default();
        Amount { tokens: input + output, dollars: input * rates.0 + output * rates.1 }
    }
}
