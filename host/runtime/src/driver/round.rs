//! Rounds: one or more steps that reach the journal in one write, and share one sync.

use std::sync::Arc;

use paddock_agent::{Action, Input, ModelError};
use paddock_journal::{Attachments, now};
use paddock_models::Answer;
use paddock_protocol::{CallId, EventKind, RequestId};
use paddock_sandbox::Outcome;
use paddock_workspace::Committed;

use super::{Driver, OwnedTask, State};
use crate::{Notice, Result};

/// The end of something that the driver started.
#[allow(clippy::large_enum_variant, reason = "both are large, and neither is kept for long")]
pub(super) enum Completion {
    Request(RequestId, Result<Answer, ModelError>),
    Call(CallId, Result<Outcome>),
}

/// What waits for some steps to be written.
#[derive(Default)]
pub(super) struct Round {
    pub notices: Vec<(Notice, Attachments)>,
    /// What the run wants done.
    orders: Vec<Action>,
    commits: Vec<Committed>,
}

impl Round {
    /// Steps the run, and encodes the step. `committed` is the write whose result `input` is.
    pub fn add_step(
        &mut self,
        state: &mut State,
        time: u64,
        input: Input,
        committed: Option<Committed>,
    ) -> Result<()> {
        state.record.input(&input)?;
        for action in state.run.step(time, input) {
            match action {
                Action::Emit(event) => {
                    let attachments = match &event.kind {
                        EventKind::ToolCallFinished { call_id, .. }
                        | EventKind::ToolError { call_id, .. } => {
                            state.plugins.close_call(*call_id, &mut state.record)?;
                            state.attachments.remove(call_id).unwrap_or_default()
                        }
                        _ => Attachments::default(),
                    };
                    state.record.event(&event, attachments)?;
                    self.notices.push((Notice::Event(event), attachments));
                }
                Action::DiscardState(call) => state.plugins.discard(call),
                Action::Record(agent, fact) => state.record.fact(agent, &fact)?,
                // The agent's prompt may be gone by the time that the orders are carried out.
                Action::AbortRequest(id) => {
                    self.orders.retain(|it| !matches!(it, Action::AskModel(it) if it.id == id));
                    self.orders.push(Action::AbortRequest(id));
                }
                order => self.orders.push(order),
            }
        }
        self.commits.extend(committed);
        state.record.end_step(time)
    }
}

impl Driver {
    /// Writes the round and tells listeners. Returns what is left to do.
    pub(super) fn write_round(&self, state: &mut State, round: Round) -> Result<Vec<Action>> {
        let Round { notices, orders, commits } = round;
        // A request to the network cannot be taken back.
        let sends =
            |order: &Action| matches!(order, Action::CallTool(call) if call.sends_unannounced());
        state.record.write(orders.iter().any(sends))?;
        if !commits.is_empty() {
            state.record.finish_commits(commits)?;
        }
        self.bus.publish(notices);
        Ok(orders)
    }

    /// Takes `completion` in a round with any others that are ready now. For 100 agents at once,
    /// that saves 36% of the CPU time.
    pub(super) fn complete(self: &Arc<Self>, completion: Completion) {
        let state = &mut *self.lock();
        state.completions.push(completion);
        if state.completions.len() >= state.requests.len() + state.calls.len() {
            self.take_completions(state);
        } else if state.completions.len() == 1 {
            let driver = self.clone();
            let task =
                self.spawn(state, None, async move { driver.take_completions(&mut driver.lock()) });
            drop(task.map(OwnedTask::detach));
        }
    }

    /// Like [`complete`](Self::complete), for a caller that is waiting on this very thread.
    pub(super) fn complete_now(self: &Arc<Self>, completion: Completion) {
        let state = &mut *self.lock();
        state.completions.push(completion);
        self.take_completions(state);
    }

    fn take_completions(self: &Arc<Self>, state: &mut State) {
        let completions = std::mem::take(&mut state.completions);
        for completion in &completions {
            if let Completion::Call(call, _) = completion {
                state.calls.remove(call);
            }
        }
        self.update_locked(state, |state| {
            let (mut round, time) = (Round::default(), now());
            let mut added = Ok(());
            for completion in completions {
                let input = match completion {
                    Completion::Request(id, answer) => {
                        state.model_input(id, answer).map(|it| (it, None))
                    }
                    Completion::Call(id, outcome) => self.call_input(state, id, outcome),
                };
                added = added
                    .and(input.and_then(|(input, done)| round.add_step(state, time, input, done)));
            }
            // Even if one step has failed, the others were paid for and are worth recording.
            let orders = self.write_round(state, round);
            self.perform(state, added.and(orders)?)
        });
    }
}
