//! Going on with a run that was killed, stopped or finished.

use std::sync::Arc;

use crate::{
    Action, AgentId, CALL_SUB_AGENT, Event, EventKind, Message, RunConfig, StopReason, Toolbox,
    agent::{Phase, Strikes},
    launch::Cache,
    ledger::Ledger,
    merge::merge,
    prompts,
    tree::Tree,
};

impl Tree {
    pub fn resume(&mut self, config: &Arc<RunConfig>, message: Option<String>) {
        let message = message.filter(|message| !message.trim().is_empty());
        let was_stopped = self.has_ended() || self.halted.is_some();
        if !self.has_ended() {
            self.stop_after_kill();
        }
        self.mailbox.extend(message.clone());
        let result = self.agents[AgentId::ROOT].task.result.as_ref();
        if let Some(result) = result
            .filter(|result| result.stop_reason == StopReason::Finished && self.mailbox.is_empty())
        {
            return self.actions.push(Action::Finish(result.clone()));
        }
        (self.halted, self.clock.is_closing) = (None, false);
        self.reconfigure(config);
        if was_stopped && message.is_some() {
            // The user has seen how it ended and moves on, so that ending stands.
            self.retire_turn(AgentId::ROOT);
            self.agents[AgentId::ROOT].wrap_up_at = None;
        }
        self.reopen(AgentId::ROOT);
    }

    /// A kill is a cancel that nobody saw through. Of its events only the ends of calls are true.
    fn stop_after_kill(&mut self) {
        self.halt(StopReason::Cancelled);
        self.lose_calls();
        self.settle();
        self.actions.retain(|action| match action {
            Action::Emit(Event { kind, .. }) => {
                matches!(
                    kind,
                    EventKind::ToolError { .. }
                        | EventKind::ToolCallFinished { .. }
                        | EventKind::ApprovalAnswered { .. }
                )
            }
            _ => false,
        });
        for action in &mut self.actions {
            if let Action::Emit(Event { kind: EventKind::ToolError { tool, error, .. }, .. }) =
                action
                && tool == CALL_SUB_AGENT
            {
                *error = "interrupted".to_owned();
            }
        }
    }

    /// Nothing is in flight, so the ledger can be made anew from what each agent has spent.
    fn reconfigure(&mut self, new: &Arc<RunConfig>) {
        let merged =
            if *new == self.config { new.clone() } else { Arc::new(merge(&self.config, new)) };
        let old = std::mem::replace(&mut self.config, merged);
        (self.ledger, self.cache) = (Ledger::default(), Cache::default());
        self.estimators.retain(|key, _| old.models.get(key) == new.models.get(key));
        for id in (0..self.next_agent_id().0).map(AgentId) {
            let agent = &self.agents[id];
            let toolbox = match agent.parent {
                Some(parent) => self
                    .toolbox(parent)
                    .renew_child(&Toolbox::open(&old, &agent.scope), agent.table.as_deref()),
                None => Toolbox::root(&self.config),
            };
            let agent = &mut self.agents[id];
            agent.scope = toolbox.scope();
            agent.conversation.known.take_if(|_| !self.estimators.contains_key(&agent.model));
            if !agent.conversation.messages().is_empty() {
                self.configure(id);
            }
        }
    }

    /// Takes back an agent's ending, and with it every result that a resume can improve on.
    pub fn reopen(&mut self, id: AgentId) {
        let agent = &mut self.agents[id];
        let reason = agent.task.result.take().map(|result| result.stop_reason);
        if let Some(length) = agent.wrap_up_at.take() {
            agent.conversation.truncate(length);
        }
        let has_calls = agent.turn.reopen();
        if has_calls {
            let is_calls = |message: &Message| matches!(message, Message::Assistant { calls, .. } if !calls.is_empty());
            if let Some(at) = agent.conversation.messages().iter().rposition(is_calls) {
                agent.conversation.truncate(at + 1);
            }
        }
        // An agent that was merely interrupted is still on the same course.
        if has_calls || reason != Some(StopReason::Cancelled) {
            agent.strikes = Strikes::default();
        }
        let spoke_last =
            matches!(agent.conversation.messages().last(), Some(Message::Assistant { .. }));
        if spoke_last && !has_calls && (id != AgentId::ROOT || self.mailbox.is_empty()) {
            agent.conversation.push(Message::User(prompts::GO_ON.into()));
        }
        agent.phase = Phase::Calling;
        self.ledger.set_live(&agent.account, true);
        self.mark_running(id);
        self.to_advance.push_back(id);
    }

    /// Called when the root has no open call.
    pub fn deliver_follow_ups(&mut self) {
        if self.mailbox.is_empty() {
            return;
        }
        self.retire_turn(AgentId::ROOT);
        let estimator = self.estimator(AgentId::ROOT);
        let root = &mut self.agents[AgentId::ROOT];
        let words = std::mem::take(&mut self.mailbox).join("\n\n");
        // A follow-up is pinned, so a long log must leave room to work on it.
        let room = estimator.weight_for(root.window.budget(&self.config.limits) / 2);
        root.conversation.push_follow_up(root.handles.abridge(words.into(), room));
        (root.steps, root.strikes, root.last_report) = (0, Strikes::default(), None);
    }
}
