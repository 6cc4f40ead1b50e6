//! The last request of an agent that is being stopped, in which it reports what it has.

use crate::{
    AgentId, EventKind, Fact, Message, Purpose, StopReason,
    budget::ledger::{BudgetId, Offer},
    context::{
        conversation::{Conversation, PINNED},
        notes::{briefing, entries},
        prompts,
    },
    tree::Tree,
};

/// Less output than this is not worth a request.
const LEAST_OUTPUT: u64 = 48;

impl Tree {
    /// Asks for the agent's report or ends it without one, unless it must wait for a budget.
    pub fn wrap_up(&mut self, id: AgentId, reason: StopReason) -> Result<(), BudgetId> {
        let (estimator, notice) =
            (self.estimator(id), Message::User(prompts::wrap_up(reason).into()));
        let agent = &self.agents[id];
        let conversation = &agent.conversation;
        if conversation.messages().len() == PINNED || agent.last_report.is_some() {
            self.end_unreported(id, reason, None);
            return Ok(());
        }
        let whole = estimator.tokens(conversation.weight() + notice.weight(), conversation.known);
        let fits = if whole <= agent.window.most_input(&self.config.limits)
            && agent.streaks.overflows == 0
        {
            whole
        } else {
            agent.window.budget(&self.config.limits).min(whole / 10 * 7)
        };
        let mut wanted = agent.window.request(fits);
        wanted.input = wanted.input.saturating_add(estimator.surcharge);
        let mut size = match self.ledger.offer(&agent.account, wanted) {
            Offer::Go(size) => size,
            Offer::Wait(budget) => return Err(budget),
            Offer::Spent(_) => self.ledger.wrap_up_size(&agent.account, wanted),
        };
        let room = size.input.saturating_sub(estimator.surcharge);
        let is_cut = room < whole;
        let brief =
            is_cut.then(|| brief(conversation, reason, estimator.weight_for(room))).flatten();
        if size.output < LEAST_OUTPUT.min(wanted.output) || is_cut && brief.is_none() {
            self.end_unreported(id, reason, None);
            return Ok(());
        }
        if let Some(brief) = &brief {
            size.input = estimator.tokens(brief.iter().map(Message::weight).sum(), None)
                + estimator.surcharge;
        }
        let agent = &mut self.agents[id];
        agent.wrap_up_at = Some(agent.conversation.messages().len());
        self.record(id, Fact::WrapUp);
        self.add_message(id, notice);
        self.agents[id].conversation.set_brief(brief);
        self.note_exhausted(id, reason);
        self.send(id, size, Purpose::WrapUp, Some(reason));
        Ok(())
    }

    pub fn note_exhausted(&mut self, id: AgentId, limit: StopReason) {
        if limit.is_budget() {
            self.emit(id, EventKind::BudgetExhausted { limit });
        }
    }

    pub fn wrapped_up(&mut self, id: AgentId, reason: StopReason, report: &str) {
        if !report.is_empty() {
            self.add_message(id, Message::said(report));
            self.agents[id].last_report = Some(report.to_owned());
        }
        // A message that came meanwhile starts the agent's steps, and the default budget, anew.
        let is_renewed = !reason.is_budget()
            || reason == StopReason::MaxTotalTokens && self.config.limits.tokens_per_message;
        if is_renewed && !self.agents[id].inbox.is_empty() {
            return self.to_advance.push_back(id);
        }
        self.end_unreported(id, reason, None);
    }
}

/// The task and the start of each recent finding, as a prompt of at most `room` with no tools.
fn brief(conversation: &Conversation, reason: StopReason, room: u64) -> Option<Vec<Message>> {
    let closing = prompts::wrap_up(reason);
    // The user's earlier messages are left out only if there is no room for them.
    [true, false].into_iter().find_map(|is_whole| {
        let findings = entries(conversation.messages(), PINNED, conversation.follow_ups());
        briefing(conversation.task(is_whole), findings, &closing, room)
    })
}
