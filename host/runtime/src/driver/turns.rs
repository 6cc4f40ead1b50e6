//! How a turn begins and ends.

use std::sync::{Arc, MutexGuard};

use paddock_agent::{Input, RunConfig, Text};
use paddock_journal::{Claim, ClaimedRun, SavedRun};
use paddock_protocol::{AgentResult, Content};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::{Driver, State, record::Record};
use crate::{
    Error, Goal, Notice, Result,
    bus::{Past, StopCause},
    history,
};

/// What a run that has begun is to do in its next turn.
pub(crate) enum NextTurn {
    /// With `widens`, it gets the rights that its configuration has gained.
    Work {
        message: Option<Goal>,
        widens: bool,
    },
    Compact,
}

impl Driver {
    pub fn start(
        self: &Arc<Self>,
        run: ClaimedRun,
        goal: Goal,
        config: Arc<RunConfig>,
    ) -> Result<()> {
        let mut state = self.lock();
        state.record = Record::Run(Box::new(run));
        self.begin_run(state, None, goal, config)
    }

    /// Stores what is attached to the `goal`, and begins the first turn.
    pub(super) fn begin_run(
        self: &Arc<Self>,
        mut state: MutexGuard<'_, State>,
        past: Option<Past>,
        Goal { text: goal, attached }: Goal,
        config: Arc<RunConfig>,
    ) -> Result<()> {
        let attached = state.store_attached(attached)?;
        let warning = unseen_pictures(attached.as_ref(), &config);
        self.begin_turn(state, past, Input::Start { goal, attached, config })?;
        warning.into_iter().for_each(|warning| self.bus.tell(Notice::Warning(warning)));
        Ok(())
    }

    pub fn resume(
        self: &Arc<Self>,
        claim: Claim,
        config: Arc<RunConfig>,
        next: NextTurn,
    ) -> Result<()> {
        self.resume_locked(self.lock(), claim, config, next)
    }

    /// Gives the root a message if a turn is under way, and says whether one is.
    pub fn steer(self: &Arc<Self>, message: &str) -> Result<bool> {
        let mut state = self.lock();
        let is_working = state.is_working;
        self.steer_locked(&mut state, message.into()).map(|()| is_working)
    }

    fn steer_locked(self: &Arc<Self>, state: &mut State, message: Goal) -> Result<()> {
        if state.stop.is_some() {
            return Err(Error::usage("the run is being stopped; send the message once it has"));
        } else if state.run.is_compacting() {
            return Err(Error::usage("the run is being compacted; send the message after that"));
        }
        self.update_locked(state, |state| {
            let warning = self.attach(state, message.attached, None)?;
            warning.into_iter().for_each(|warning| self.bus.tell(Notice::Warning(warning)));
            self.step(state, Input::Message(message.text))
        });
        Ok(())
    }

    /// Begins the `next` turn. If one is under way, a message joins that one.
    pub async fn go_on(self: &Arc<Self>, saved: &SavedRun, next: NextTurn) -> Result<()> {
        let present = self.paddock.prepare_run().await?;
        let mut state = self.lock();
        if state.is_working {
            let NextTurn::Work { message: Some(message), .. } = next else {
                return Err(Error::turn_under_way());
            };
            return self.steer_locked(&mut state, message);
        }
        state.runtime = Handle::try_current().ok();
        let Some(setup) = state.record.reclaim() else {
            // Somebody has undone or resumed it meanwhile, so what is in memory is out of date.
            let claim = saved.claim()?;
            let config = self.paddock.configure(present, claim.setup())?;
            return self.resume_locked(state, claim, config, next);
        };
        let config =
            self.paddock.configure(present, setup).inspect_err(|_| state.record.release())?;
        self.begin_next(state, None, saved.id(), config, next)
    }

    fn resume_locked(
        self: &Arc<Self>,
        mut state: MutexGuard<'_, State>,
        claim: Claim,
        config: Arc<RunConfig>,
        next: NextTurn,
    ) -> Result<()> {
        let saved = claim.saved().clone();
        let loaded = self.load(&mut state, claim).and_then(|loaded| {
            state.run.config().ok_or(history::Error::NotBegun(saved.folder().to_owned()))?;
            Ok(loaded)
        });
        let loaded = loaded.inspect_err(|_| state.record = Record::Closed)?;
        self.begin_next(state, Some(loaded.past), saved.id(), config, next)
    }

    fn begin_next(
        self: &Arc<Self>,
        mut state: MutexGuard<'_, State>,
        past: Option<Past>,
        id: &str,
        config: Arc<RunConfig>,
        next: NextTurn,
    ) -> Result<()> {
        let prepared = self.first_input(&mut state, id, config, next);
        let (input, warning) = prepared.inspect_err(|_| state.record = Record::Closed)?;
        self.begin_turn(state, past, input)?;
        warning.into_iter().for_each(|warning| self.bus.tell(Notice::Warning(warning)));
        Ok(())
    }

    /// The input that begins the `next` turn of run `id`, and any warning to give once it has.
    fn first_input(
        self: &Arc<Self>,
        state: &mut State,
        id: &str,
        config: Arc<RunConfig>,
        next: NextTurn,
    ) -> Result<(Input, Option<String>)> {
        let NextTurn::Work { message, widens } = next else {
            let unfinished = format!("run {id} was interrupted; send it a message first");
            state.run.result().ok_or(Error::Usage(unfinished))?;
            return Ok((Input::Compact { config }, None));
        };
        let (message, attached) = message.map(|it| (it.text, it.attached)).unzip();
        // The root must not believe in changes that are gone.
        let message = match (std::mem::take(&mut state.undone).join("\n"), message) {
            (paths, message) if paths.is_empty() => message,
            (paths, Some(message)) => Some(history::with_undo_note(&paths, &message)),
            (_, None) => {
                let cure = "give it a message that says what to do now";
                return Err(Error::Usage(format!("run {id} was undone; {cure}")));
            }
        };
        let warning = self.attach(state, attached.flatten(), Some(&config))?;
        let input = match widens {
            true => Input::ResumeWider { config, message },
            false => Input::Resume { config, message, is_takeover: false },
        };
        Ok((input, warning))
    }

    /// Gives the run the files of the message that follows. `config` is the one that is about to
    /// come into force, if any. Returns a warning, if they call for one.
    fn attach(
        self: &Arc<Self>,
        state: &mut State,
        attached: Option<Content>,
        config: Option<&Arc<RunConfig>>,
    ) -> Result<Option<String>> {
        let Some(attached) = state.store_attached(attached)? else { return Ok(None) };
        let config = config.or(state.run.config());
        let warning = config.and_then(|config| unseen_pictures(Some(&attached), config));
        self.step(state, Input::Attach(attached))?;
        Ok(warning)
    }

    /// Takes a turn's first step, so that the turn is on record once this returns.
    pub(super) fn begin_turn(
        self: &Arc<Self>,
        mut state: MutexGuard<'_, State>,
        past: Option<Past>,
        mut input: Input,
    ) -> Result<()> {
        if let Input::Start { config, .. }
        | Input::Resume { config, .. }
        | Input::ResumeWider { config, .. }
        | Input::Compact { config } = &mut input
        {
            let config = Arc::make_mut(config);
            config.can_ask = self.approver.can_answer();
            config.can_grant = self.approver.can_grant();
        }
        state.is_working = true;
        self.bus.begin_turn(past);
        let begun = state.record.roll_back_half_written_files().and_then(|copies| {
            copies.into_iter().for_each(|copy| self.bus.tell(Notice::SetAside(copy)));
            state.record.note_activity()?;
            self.step(&mut state, input)
        });
        if let Err(error) = &begun {
            self.stop(&mut state, error);
            self.update_locked(&mut state, |_| Ok(()));
        }
        begun
    }

    pub(super) fn end_turn(&self, state: &mut State, result: AgentResult) -> Result<()> {
        tracing::debug!(status = ?result.status, reason = ?result.stop_reason, "the turn has ended");
        state.record.end_run(&result)?;
        // Before anyone hears of the end, so that a resume or an undo can follow at once.
        state.record.release();
        (state.is_working, state.timer) = (false, None);
        self.bus.end_turn(Ok(result));
        Ok(())
    }

    /// Stops every request, question and guest, and records nothing more. A resume goes on from
    /// the last step that is on record.
    pub(super) fn stop(&self, state: &mut State, error: &Error) {
        tracing::debug!(%error, "stopping the run");
        state.stop = Some(error.into());
        state.requests.clear();
        state.approvals.clear();
        state.timer = None;
        state.calls.values().for_each(CancellationToken::cancel);
        state.fail_waiters(error);
    }

    /// The run in memory may be ahead of its record, so none of it is kept.
    pub(super) fn end_stopped_turn(&self, state: &mut State, cause: StopCause) {
        let State { mut record, runtime, seen, shared_caller, .. } = std::mem::take(state);
        record.release();
        state.runtime = runtime;
        if let Record::Calls(log) = record {
            (state.seen, state.shared_caller) = (seen, shared_caller);
            self.open_for_calls(state, log.anew());
        }
        self.bus.end_turn(Err(cause));
    }
}

impl State {
    fn store_attached(&mut self, attached: Option<Content>) -> Result<Option<Text>> {
        let (Some(content), Record::Run(run)) = (attached, &mut self.record) else {
            return Ok(None);
        };
        let (body, pictures) = run.journal.result_with_pictures(&content)?;
        Ok(Some(Text::stored(&body, pictures)))
    }
}

/// A warning, if `attached` has pictures that the root's model is not sent.
fn unseen_pictures(attached: Option<&Text>, config: &RunConfig) -> Option<String> {
    attached?.pictures().next()?;
    let key = config.root.model.as_deref().unwrap_or(RunConfig::DEFAULT_MODEL);
    let name = &config.models.get(key).filter(|model| !model.sees_pictures)?.name;
    let cure = "if it can, set sees_pictures = true in its table";
    Some(format!("{name} is not known to see pictures, so it is only told their size; {cure}"))
}
