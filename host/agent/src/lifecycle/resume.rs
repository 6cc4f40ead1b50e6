//! Going on with a run that was killed, stopped or finished.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    Action, AgentId, EventKind, Fact, GrantAnswer, Message, RunConfig, StopReason, Toolbox,
    agent::Phase, budget::ledger::Ledger, config::merge::merge, context::prompts, tree::Tree,
};

impl Tree {
    pub fn resume(
        &mut self,
        config: &Arc<RunConfig>,
        message: Option<String>,
        is_takeover: bool,
        widens: bool,
    ) {
        (self.is_restored, self.is_paused, self.is_takeover) = (false, false, is_takeover);
        let message = message.filter(|message| !message.trim().is_empty());
        let has_news = message.is_some() || !self.agents[AgentId::ROOT].inbox.is_empty();
        if let Some(result) = &self.agents[AgentId::ROOT].task.result
            && (is_takeover || result.stop_reason == StopReason::Finished && !has_news)
        {
            return self.actions.push(Action::Finish(result.clone()));
        }

        let was_stopped = self.has_ended() || self.halted.is_some();
        self.emit(AgentId::ROOT, EventKind::RunResumed { is_takeover });
        self.forget_windows_after_failure();
        match self.halted {
            _ if self.has_ended() => self.close_lost_summary(),
            Some(reason) => {
                self.halt_lost_work(reason);
                if is_takeover {
                    return;
                }
                self.actions.retain(|action| !matches!(action, Action::Finish(_)));
            }
            None => self.interrupt(),
        }
        (self.halted, self.clock.is_closing) = (None, false);
        self.grant_answers.forget(GrantAnswer::Once);
        self.reconfigure(config, widens);

        if let Some(message) = message {
            self.queue_message(AgentId::ROOT, message);
            if was_stopped {
                self.accept_ending(AgentId::ROOT);
            }
        }
        self.reopen(AgentId::ROOT);
    }

    /// Its user or parent has seen how the agent ended and moves on, so that ending stands.
    pub fn accept_ending(&mut self, id: AgentId) {
        self.retire_batch(id);
        self.agents[id].wrap_up_at = None;
        // Some providers insist that the assistant speaks before the user does again.
        if !self.agents[id].conversation.ends_with_assistant() {
            self.add_message(id, Message::said(prompts::INTERRUPTED));
        }
    }

    /// After a crash, closes every request and call. The agents stop with no event, since they
    /// are about to be reopened.
    fn interrupt(&mut self) {
        self.abort_requests();
        self.abort_calls();
        self.close_lost_calls();
        self.close_sub_agent_calls();
        self.to_advance.clear();
        self.drop_orders_for_lost_driver();
        for id in (0..self.next_agent_id().0).map(AgentId) {
            if self.agents[id].phase != Phase::Ended {
                self.set_result(id, StopReason::Cancelled, prompts::INTERRUPTED.into(), None);
            }
        }
    }

    /// Nothing is in flight, so the ledger can be made anew from what each agent has spent.
    pub fn reconfigure(&mut self, new: &Arc<RunConfig>, widens: bool) {
        let merged = (*new != self.config).then(|| merge(&self.config, new));
        if widens {
            self.renew_rights(new.clone(), true);
        } else if let Some(merged) = merged.filter(|merged| *merged != *self.config) {
            self.renew_rights(Arc::new(merged), false);
        }
        self.ledger = Ledger::default();
        for id in (0..self.next_agent_id().0).map(AgentId) {
            self.configure(id);
        }
    }

    /// Puts `config` in force, and takes from each agent what that no longer allows. Only if
    /// it `widens` does a sub-agent gain what its own table and those above it have gained.
    fn renew_rights(&mut self, config: Arc<RunConfig>, widens: bool) {
        self.record(AgentId::ROOT, Fact::Configured(config.clone()));
        let old = self.set_config(config);
        for id in (0..self.next_agent_id().0).map(AgentId) {
            let agent = &self.agents[id];
            let toolbox = match agent.parent {
                Some(parent) => self.toolbox(parent).renew_child(
                    &Toolbox::open(&old, &agent.scope),
                    agent.table.as_deref(),
                    widens,
                ),
                None => Toolbox::root(&self.config),
            };
            self.agents[id].scope = toolbox.scope();
            self.record_rights(id);
        }
    }

    /// Replaces the configuration, forgets what was learnt of the models that it changes, and
    /// returns the old one. Every agent needs a new scope afterwards.
    pub fn set_config(&mut self, config: Arc<RunConfig>) -> Arc<RunConfig> {
        let old = std::mem::replace(&mut self.config, config);
        let is_unchanged = |key: &String| old.models.get(key) == self.config.models.get(key);
        self.learnt_windows.retain(|key, _| is_unchanged(key));
        self.estimators.retain(|key, _| is_unchanged(key));
        for agent in self.agents.iter_mut() {
            agent.conversation.known.take_if(|_| !self.estimators.contains_key(&agent.model));
        }
        old
    }

    /// Takes back an agent's ending, and with it every result that a resume can improve on.
    pub fn reopen(&mut self, id: AgentId) {
        if let Some(length) = self.agents[id].wrap_up_at {
            self.truncate(id, length);
        }
        if self.agents[id].told.is_none() {
            self.write_system_prompt(id);
        }
        self.record(id, Fact::Reopened);
        let kept = self.kept_children(id);
        let has_calls = self.agents[id].reopen(&kept);
        let conversation = &self.agents[id].conversation;
        if has_calls {
            let is_batch = |message: &Message| matches!(message, Message::Assistant { calls, .. } if !calls.is_empty());
            if let Some(at) = conversation.messages().iter().rposition(is_batch) {
                self.truncate(id, at + 1);
            }
        } else if conversation.ends_with_assistant() && self.agents[id].inbox.is_empty() {
            self.add_message(id, Message::User(prompts::GO_ON.into()));
        }
        self.ledger.set_live(&self.agents[id].account, true);
        self.mark_running(id);
        self.to_advance.push_back(id);
    }

    /// The children whose endings stand when `id` is reopened. A takeover raises no limit, so it
    /// goes on only with those that it interrupted.
    pub fn kept_children(&self, id: AgentId) -> BTreeSet<AgentId> {
        let children = self.agents[id].batch.slots.iter().filter_map(|slot| slot.child);
        let ended_by_itself = |child: &AgentId| {
            let result = self.agents[*child].task.result.as_ref();
            result.is_some_and(|result| result.stop_reason != StopReason::Cancelled)
        };
        children.filter(|child| self.is_takeover && ended_by_itself(child)).collect()
    }
}
