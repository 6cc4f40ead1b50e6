//! The one driver. It records what a `Run` decides, then does it, and holds no rule of its own.
//!
//! The driver has no task of its own. Whoever has an input locks it and takes a step: the step is
//! written to the journal, and only then are its requests and calls started. So nothing runs ahead
//! of the record, and a quick call never has to change threads.

mod approvals;
mod call_log;
mod calls;
mod commands;
mod direct;
mod execute;
mod grants;
mod handover;
mod load;
mod nested_changes;
mod offload;
mod plugin_state;
mod record;
mod requests;
mod round;
mod shared_caller;
mod turns;

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, atomic::AtomicBool},
};

use futures::FutureExt;
use paddock_agent::{Action, ContextUse, Input, Run};
use paddock_journal::{Attachments, now};
use paddock_models::{MessageCache, Model};
use paddock_protocol::{AgentId, CallId, RequestId};
use paddock_workspace::{Root, Seen};
use tokio::runtime::Handle;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

pub(crate) use self::turns::NextTurn;
use self::{
    direct::Waiter,
    nested_changes::NestedChanges,
    plugin_state::PluginStates,
    record::Record,
    round::{Completion, Round},
    shared_caller::FirstSightings,
};
use crate::{
    Approver, Error, Paddock, Result,
    bus::{Bus, StopCause},
};

pub(crate) struct Driver {
    pub bus: Bus,
    pub on_wait: OnceLock<Box<OnWait>>,
    paddock: Paddock,
    models: BTreeMap<String, Model>,
    approver: Approver,

    root: Root,
    /// Set on a cluster's worker.
    offload: OnceLock<Arc<dyn crate::remote::Offload>>,
    /// The run was sent from elsewhere, so its user cannot widen this configuration.
    is_worker: AtomicBool,
    state: Mutex<State>,
}

type OnWait = dyn Fn(&str) + Send + Sync;

type OwnedTask = AbortOnDropHandle<()>;

#[derive(Default)]
struct State {
    run: Run,
    record: Record,
    /// A turn has begun and has not ended.
    is_working: bool,
    /// The run cannot go on. The turn ends once its guests have stopped.
    stop: Option<StopCause>,
    /// Where its tasks run.
    runtime: Option<Handle>,
    /// What has been encoded for each agent's model.
    conversations: BTreeMap<AgentId, MessageCache>,
    seen: BTreeMap<AgentId, Seen>,
    /// Set if the calls are those of several agents. It then stands in for `seen`.
    shared_caller: Option<FirstSightings>,
    plugins: PluginStates,
    requests: BTreeMap<RequestId, OwnedTask>,
    /// A call is cancelled rather than dropped, so that it always reports what it did.
    calls: BTreeMap<CallId, CancellationToken>,
    /// The bodies of calls that have reported, until their closing events.
    attachments: BTreeMap<CallId, Attachments>,
    approvals: BTreeMap<CallId, OwnedTask>,
    /// Whoever waits for a call that no model made.
    waiters: BTreeMap<CallId, Waiter>,
    /// For each running call, the files that the calls it made have changed.
    nested_changes: BTreeMap<CallId, NestedChanges>,
    timer: Option<OwnedTask>,
    /// Requests and calls that have ended, and wait for the next round.
    completions: Vec<Completion>,
    /// The warnings that have been given, so that none is given twice.
    warned: BTreeSet<String>,
    /// The paths that were undone since the root last worked.
    undone: Vec<String>,
}

impl Driver {
    pub fn new(
        paddock: &Paddock,
        models: BTreeMap<String, Model>,
        approver: Approver,
    ) -> Result<Arc<Self>> {
        let root = Root::open(paddock.config().workspace());
        let root = root.map_err(|error| Error::Workspace(error.to_string()))?;
        let state = Mutex::new(State { runtime: Handle::try_current().ok(), ..State::default() });
        Ok(Arc::new(Self {
            bus: Bus::default(),
            on_wait: OnceLock::new(),
            paddock: paddock.clone(),
            models,
            approver,

            root,
            offload: OnceLock::new(),
            is_worker: AtomicBool::new(false),
            state,
        }))
    }

    pub fn cancel(self: &Arc<Self>) {
        self.apply(Input::Cancel);
    }

    pub fn context(&self) -> Option<ContextUse> {
        self.lock().run.context(AgentId::ROOT)
    }

    pub fn apply(self: &Arc<Self>, input: Input) {
        self.update(|state| self.step(state, input));
    }

    /// Does `work` if the run is working. An error stops the run.
    fn update(self: &Arc<Self>, work: impl FnOnce(&mut State) -> Result<()>) {
        self.update_locked(&mut self.lock(), work);
    }

    fn update_locked(&self, state: &mut State, work: impl FnOnce(&mut State) -> Result<()>) {
        if state.is_working
            && state.stop.is_none()
            && let Err(error) = work(state)
        {
            self.stop(state, &error);
        }
        if let Some(cause) = state.stop.take_if(|_| state.calls.is_empty()) {
            self.end_stopped_turn(state, cause);
        }
    }

    fn step(self: &Arc<Self>, state: &mut State, input: Input) -> Result<()> {
        let mut round = Round::default();
        round.add_step(state, now(), input, None)?;
        let orders = self.write_round(state, round)?;
        self.perform(state, orders)
    }

    fn perform(self: &Arc<Self>, state: &mut State, orders: Vec<Action>) -> Result<()> {
        for order in orders {
            match order {
                Action::AskModel(request) => self.ask_model(state, &request)?,
                Action::CallTool(request) => self.spawn_call(state, request),
                Action::AskUser(request) => self.ask_user(state, request),
                Action::AskGrant(request) => self.ask_grant(state, request),
                Action::Answer { call, refusal } => state.answer_waiter(call, refusal),
                Action::AbortRequest(request) => drop(state.requests.remove(&request)),
                Action::AbortCall(call) => {
                    state.calls.get(&call).into_iter().for_each(CancellationToken::cancel)
                }
                Action::AbortApproval(call) => drop(state.approvals.remove(&call)),
                Action::SetTimer(delay) => {
                    let driver = self.clone();
                    state.timer = self.spawn(state, None, async move {
                        tokio::time::sleep(delay).await;
                        driver.apply(Input::TimerFired);
                    });
                }
                // The root may be sent another message.
                Action::Release(AgentId::ROOT) => {}
                Action::Release(agent) => {
                    state.conversations.get_mut(&agent).into_iter().for_each(MessageCache::release)
                }
                Action::Finish(result) => self.end_turn(state, result)?,
                Action::Emit(_) | Action::Record(..) | Action::DiscardState(_) => {}
            }
        }
        Ok(())
    }

    /// Runs `work` in a task. A panic in it ends `call`, if it runs one, and stops the run.
    fn spawn(
        self: &Arc<Self>,
        state: &State,
        call: Option<CallId>,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> Option<OwnedTask> {
        let driver = self.clone();
        let work = AssertUnwindSafe(work).catch_unwind().map(move |ended| {
            if ended.is_err() {
                let state = &mut *driver.lock();
                call.and_then(|call| state.calls.remove(&call));
                let cause = io::Error::other("it panicked, which is a fault in Paddock");
                driver.update_locked(state, |_| {
                    Err(Error::io("finish a request, call or question")(cause))
                });
            }
        });
        Some(AbortOnDropHandle::new(state.runtime.as_ref()?.spawn(work)))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
