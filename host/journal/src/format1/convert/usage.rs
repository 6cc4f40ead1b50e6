//! What each request cost. Where the provider did not say, the journal holds no figure: the run's
//! total is then shared out by the size of each prompt, or without a total, the size is the figure.

use paddock_protocol::{EventKind, Price, RequestId, TokenUsage};
use serde_json::Value;

use super::{Converter, ROOT, agent::OldAgent, limits::Amount, rights};
use crate::format1::records::{OldBody, OldReply};

/// The size of some messages.
#[derive(Clone, Copy, Default)]
pub struct TextSize {
    /// Of the text that is in the inputs themselves.
    pub bytes: u64,
    /// Of bodies, as recorded with them, and of what surrounds a message.
    tokens: u64,
}

/// The parts of an agent's prompt.
#[derive(Default)]
pub struct PromptSize {
    /// The system prompt and the tools.
    pub fixed: TextSize,
    pub goal: TextSize,
    pub follow_up: TextSize,
    /// With the goal and follow-ups, and with all that compaction may have removed.
    pub messages: TextSize,
    /// The provider's latest count, and [`TextSize::most`] of the prompt that it counted.
    pub counted: Option<(u64, u64)>,
    /// How much of what was added since is pages, which may as well have been short errors.
    uncounted_pages: u64,
}

/// What the requests so far add up to.
#[derive(Default)]
pub struct Meter {
    /// Input and output.
    reported: [u64; 2],
    estimated: [u64; 2],
    /// The most by which a provider's count was above the likely size of its prompt.
    pub excess: u64,
    /// [`TextSize::most`] of the longest text that may have got a handle.
    pub longest_text: u64,
}

impl TextSize {
    const FRAME: u64 = 24;

    pub fn of(text: &str) -> Self {
        Self { bytes: text.len() as u64, tokens: Self::FRAME }
    }

    pub fn of_body(body: OldBody) -> Self {
        Self { bytes: 0, tokens: body.tokens.min(u32::MAX.into()) + Self::FRAME }
    }

    pub fn of_reply(reply: &OldReply) -> Self {
        let mut size = Self { tokens: Self::FRAME / 2, ..Self::of(&reply.text) };
        size += reply.reasoning.map(Self::of_body).unwrap_or_default();
        for call in &reply.calls {
            size += Self::of(&call.arguments);
            size.bytes += call.name.len() as u64;
        }
        size
    }

    pub fn shared_by(self, count: u64) -> Self {
        Self { bytes: self.bytes / count, tokens: self.tokens / count }
    }

    /// In tokens.
    pub fn likely(self) -> u64 {
        self.bytes * 3 / 8 + self.tokens
    }

    /// In tokens, before a provider's counts had corrected them.
    pub fn most(self) -> u64 {
        self.bytes + self.tokens
    }
}

impl std::ops::AddAssign for TextSize {
    fn add_assign(&mut self, other: Self) {
        (self.bytes, self.tokens) = (self.bytes + other.bytes, self.tokens + other.tokens);
    }
}

impl PromptSize {
    pub fn whole(&self) -> TextSize {
        let mut size = self.fixed;
        size += self.messages;
        size
    }
}

impl Meter {
    pub fn has_reports(&self) -> bool {
        self.reported[0] > 0
    }
}

impl Converter<'_> {
    pub(super) fn fixed_prompt_size(&self, id: usize) -> TextSize {
        let (config, rights) = (&self.config, &self.agents[id].rights);
        let mut bytes = if rights.tools.is_empty() { 150 } else { 400 };
        for tool in rights.tools.iter().filter_map(|name| rights::tool(config, name)) {
            bytes += 80 + tool.spec.description.len() + tool.spec.input_schema.to_string().len();
        }
        if rights.delegates {
            bytes += 900 + 20 * rights.may_delegate.len();
            bytes += config.agents.values().map(|spec| 20 + spec.description.len()).sum::<usize>();
        }
        if let Some(spec) = self.spec(id) {
            bytes += spec.prompt.as_ref().map_or(0, String::len);
            bytes += spec.output_schema.as_ref().map_or(0, |schema| schema.to_string().len());
        }
        bytes += config.instructions.as_ref().map_or(0, |file| file.text.len());
        TextSize { bytes: bytes as u64, tokens: 0 }
    }

    /// The most that the agent's `read_artifact` with these `arguments` gave.
    pub(super) fn page_size(&mut self, id: usize, arguments: &str) -> TextSize {
        let length =
            serde_json::from_str::<Value>(arguments).ok().and_then(|it| it["length"].as_u64());
        let limit = self.config.limits.max_result_tokens.unwrap_or(25_000);
        let bytes = length.unwrap_or(limit).min(limit).min(self.meter.longest_text);
        self.agents[id].prompt.uncounted_pages += bytes;
        TextSize { bytes, tokens: 3 * TextSize::FRAME }
    }

    /// The likely input of the agent's next request.
    pub(super) fn likely_input(&self, id: usize) -> u64 {
        let prompt = &self.agents[id].prompt;
        let likely = prompt.whole().likely().max(prompt.counted.map_or(0, |(tokens, _)| tokens));
        likely.min(self.input_limit(id))
    }

    /// Charges a request of the agent. A count of 0 in `reported` is unknown, and `output` is what
    /// the model wrote. Returns the usage.
    pub(super) fn charge(
        &mut self,
        id: usize,
        reported: TokenUsage,
        output: TextSize,
    ) -> TokenUsage {
        let (mut usage, mut most) = (reported, reported);
        let estimates = [self.likely_input(id), output.likely()];
        let bounds = [self.most_input(id), output.most() * self.most_scale()];
        let counts = [(&mut usage.input, &mut most.input), (&mut usage.output, &mut most.output)];
        for (side, (count, most)) in counts.into_iter().enumerate() {
            if *count == 0 {
                let rate = self.findings.rates.map_or(1.0, |rates| rates[side]);
                // Rounding the running sum keeps the shares adding up to the total.
                let (sum, scaled) =
                    (&mut self.meter.estimated[side], |n: u64| (n as f64 * rate).round() as u64);
                let before = std::mem::replace(sum, sum.saturating_add(estimates[side]));
                (*count, *most) = (scaled(*sum) - scaled(before), bounds[side]);
            } else {
                self.meter.reported[side] = self.meter.reported[side].saturating_add(*count);
            }
        }
        if reported.input > 0 && Some(id) != self.unattributed {
            self.note_count(id, reported.input);
        }
        let price = self.price(id);
        usage.total = usage.input.saturating_add(usage.output);
        usage.cost_usd = price.map(|price| price.cost(&usage));
        let tokens = most.input.saturating_add(most.output) as f64;
        let most = Amount { tokens, dollars: price.map_or(0.0, |price| price.cost(&most)) };
        self.update_ancestry(id, |agent| {
            (agent.last_report, agent.most_spent) = (None, agent.most_spent + most)
        });
        self.add_usage(id, usage);
        usage
    }

    /// Notes that the provider counted `tokens` in the agent's prompt.
    fn note_count(&mut self, id: usize, tokens: u64) {
        let OldAgent { prompt, counters, .. } = &mut self.agents[id];
        let (size, pages) = (prompt.whole(), std::mem::take(&mut prompt.uncounted_pages));
        if let Some((before, size_before)) = prompt.counted.replace((tokens, size.most())) {
            let other_growth = size.most().saturating_sub(size_before + pages);
            if pages > 0 && tokens.saturating_sub(before) > other_growth + 200 {
                counters.note_success();
            }
        }
        self.meter.excess = self.meter.excess.max(tokens.saturating_sub(size.likely()));
    }

    /// An unattributed request may have gone to any model. A known total makes up for a price that
    /// is too low, and without one no spending may be lost.
    pub(super) fn price(&self, id: usize) -> Option<Price> {
        if Some(id) != self.unattributed {
            return self.agents[id].model.as_ref()?.price;
        }
        let prices = self.config.models.values().map(|model| model.price);
        let level = |price: &Option<Price>| price.map_or(0.0, |price| price.input + price.output);
        let order = |a: &Option<Price>, b: &Option<Price>| level(a).total_cmp(&level(b));
        if self.ahead.outcome.is_some() { prices.min_by(order)? } else { prices.max_by(order)? }
    }

    fn add_usage(&mut self, id: usize, usage: TokenUsage) {
        self.agents[id].own_usage += usage;
        self.update_ancestry(id, |agent| agent.usage += usage);
    }

    pub(super) fn emit_unanswered(&mut self, id: usize, request: u64, usage: TokenUsage) {
        let (agent_usage, tree_usage) = (self.agents[id].own_usage, self.agents[ROOT].usage);
        let request_id = RequestId(request);
        self.emit(id, EventKind::ModelUnanswered { request_id, usage, agent_usage, tree_usage });
    }

    /// Charges the agent with what the run's known total has beyond the charges so far.
    pub(super) fn charge_remainder(&mut self, id: usize) {
        let Some(known) = self.ahead.outcome.map(|outcome| outcome.token_usage) else { return };
        let counted = self.agents[ROOT].usage;
        let dollars = known.cost_usd.map(|cost| cost - counted.cost_usd.unwrap_or(0.0));
        let (input, output) = (
            known.input.saturating_sub(counted.input),
            known.output.saturating_sub(counted.output),
        );
        let (total, cost_usd) = (input.saturating_add(output), dollars.filter(|it| *it > 1e-9));
        let rest = TokenUsage { input, output, total, cost_usd, ..TokenUsage::default() };
        if rest != TokenUsage::default() {
            self.add_usage(id, rest);
            self.emit_unanswered(id, self.requests_made, rest);
        }
    }

    /// The rates for one more pass, if this one's estimates must be fitted to a known total.
    pub(super) fn rates_to_apply(&self) -> Option<[f64; 2]> {
        let Meter { reported, estimated, .. } = self.meter;
        let known =
            self.ahead.outcome.filter(|_| self.findings.rates.is_none() && estimated != [0, 0])?;
        let known = [known.token_usage.input, known.token_usage.output];
        // What gaps hide is no reason to raise the figures of the agents that are known.
        let most = if self.unattributed.is_some() { 1.0 } else { f64::MAX };
        Some([0, 1].map(|side| {
            (known[side].saturating_sub(reported[side]) as f64 / estimated[side].max(1) as f64)
                .min(most)
        }))
    }
}
