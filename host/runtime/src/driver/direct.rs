//! Calls that no model asked for: the user's, and those that a guest makes.

use std::{io, pin::pin, sync::Arc};

use paddock_agent::{Action, Input, Run, ToolRequest, Toolbox};
use paddock_journal::{Setup, now};
use paddock_protocol::CallId;
use paddock_sandbox::{CallError, Outcome, SharedTransaction};
use paddock_workspace::Seen;
use tokio::{runtime::Handle, sync::oneshot};

use super::{
    Driver, State,
    call_log::CallLog,
    execute::Execution,
    record::Record,
    round::{Completion, Round},
};
use crate::{Approver, CallOptions, CallResult, Error, Paddock, Result};

/// Whoever waits for one such call.
pub(super) struct Waiter {
    pub approver: Approver,
    /// The call whose guest made this one.
    pub caller: Option<CallId>,
    /// That guest's transaction, if the call works in it.
    pub shared: Option<SharedTransaction>,
    /// For a shared caller: what this call, and those that it makes, have seen.
    pub seen: Seen,
    /// So far: the call's own result, and what the calls that it made have done.
    result: CallResult,
    reply: Option<oneshot::Sender<Result<CallResult>>>,
}

/// A call that has been given to the run.
struct Submitted {
    id: CallId,
    answer: oneshot::Receiver<Result<CallResult>>,
    /// Set if it is for the caller to run.
    execution: Option<Execution>,
}

/// Stops a call whose caller has gone.
struct StopOnDrop<'a> {
    driver: &'a Arc<Driver>,
    call: Option<CallId>,
    /// Its guest is being dropped with the caller, so it will never report.
    is_running_here: bool,
}

impl Driver {
    pub fn for_calls(paddock: &Paddock, setup: Setup, toolbox: Toolbox) -> Result<Arc<Self>> {
        let driver = Self::new(paddock, Default::default(), Approver::default())?;
        driver.open_for_calls(&mut driver.lock(), CallLog::new(paddock.runs(), setup, toolbox));
        Ok(driver)
    }

    pub(super) fn open_for_calls(&self, state: &mut State, mut log: Box<CallLog>) {
        let open = Input::Open { title: log.setup.title.clone(), toolbox: log.toolbox.clone() };
        state.run = Run::default();
        log.opening = state.run.step(now(), open);
        (state.record, state.is_working) = (Record::Calls(log), true);
    }

    /// Makes a call for the guest of `caller`, which may offer its transaction, or with `options`
    /// for the user.
    pub async fn call(
        self: &Arc<Self>,
        caller: Option<CallId>,
        shared: Option<SharedTransaction>,
        name: String,
        arguments: String,
        options: Option<CallOptions>,
    ) -> Result<CallResult> {
        let (cancel, approver) = options.map(|it| (it.cancel, it.approver)).unzip();
        let Submitted { id, answer, execution } =
            self.submit(caller, shared, name, arguments, approver)?;
        let mut work = pin!(async {
            let mut guard =
                StopOnDrop { driver: self, call: Some(id), is_running_here: execution.is_some() };
            if let Some(execution) = execution {
                let outcome = self.execute(execution).await;
                guard.is_running_here = false;
                self.complete_now(Completion::Call(id, outcome));
            }
            let result = answer.await;
            guard.call = None;
            result.unwrap_or_else(|_| Err(stopped()))
        });
        let Some(cancel) = cancel else { return work.await };
        if !cancel.is_cancelled() {
            tokio::select! {
                biased;
                result = &mut work => return result,
                () = cancel.cancelled() => {}
            }
        }
        self.apply(Input::CancelCall(id));
        work.await
    }

    fn submit(
        self: &Arc<Self>,
        caller: Option<CallId>,
        shared: Option<SharedTransaction>,
        name: String,
        arguments: String,
        approver: Option<Approver>,
    ) -> Result<Submitted> {
        let state = &mut *self.lock();
        let is_orphan = caller.is_some_and(|caller| state.run.agent_of(caller).is_none());
        if is_orphan || !state.is_working || state.stop.is_some() {
            return Err(stopped());
        } else if caller.is_none() {
            state.runtime = Handle::try_current().ok();
        }
        let inherited = || Some(state.waiters.get(&caller?)?.approver.clone());
        let approver = approver.or_else(inherited).unwrap_or_else(|| self.approver.clone());
        let (id, (reply, answer)) = (state.run.next_call_id(), oneshot::channel());
        let waiter = Waiter {
            approver,
            caller,
            shared,
            seen: Seen::default(),
            result: CallResult::default(),
            reply: Some(reply),
        };
        state.waiters.insert(id, waiter);

        let mut execution = None;
        self.update_locked(state, |state| {
            let mut round = Round::default();
            round.add_step(state, now(), Input::Call { caller, name, arguments }, None)?;
            let mut orders = self.write_round(state, round)?;
            // Going without a task saves 44% of a script's loop of reads. Only a call that can
            // leave no trace does, since the caller may be dropped at any moment.
            let only_reads = |order: &mut Action| {
                matches!(order, Action::CallTool(call) if call.id == id && leaves_no_trace(call))
            };
            let own = orders.pop_if(only_reads);
            self.perform(state, orders)?;
            if let Some(Action::CallTool(request)) = own {
                execution = Some(state.begin_call(request));
            }
            Ok(())
        });
        Ok(Submitted { id, answer, execution })
    }
}

impl State {
    pub(super) fn keep_for_waiter(&mut self, call: CallId, mut result: CallResult) {
        let Some(waiter) = self.waiters.get(&call) else { return };
        let outer = waiter.caller.and_then(|caller| self.waiters.get_mut(&caller));
        if let Some(outer) = outer {
            add_effects(&mut outer.result, &result);
        }
        if let Some(waiter) = self.waiters.get_mut(&call) {
            add_effects(&mut result, &waiter.result);
            waiter.result = result;
        }
    }

    pub(super) fn answer_waiter(&mut self, call: CallId, refusal: Option<String>) {
        let Some(Waiter { mut result, reply: Some(reply), .. }) = self.waiters.remove(&call) else {
            return;
        };
        if let Some(refusal) = refusal {
            (result.content, result.error) = (refusal.as_str().into(), Some(refusal));
        }
        let _ = reply.send(Ok(result));
    }

    pub(super) fn fail_waiters(&mut self, error: &Error) {
        for (_, mut waiter) in std::mem::take(&mut self.waiters) {
            waiter.fail(Error::io("finish the call")(io::Error::other(error.to_string())));
        }
    }
}

impl Waiter {
    pub fn is_the_users(&self) -> bool {
        self.caller.is_none()
    }

    pub fn fail(&mut self, error: Error) {
        if let Some(reply) = self.reply.take() {
            let _ = reply.send(Err(error));
        }
    }
}

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        match self.call {
            Some(call) if self.is_running_here => self
                .driver
                .complete_now(Completion::Call(call, Ok(Outcome::of(Err(CallError::Cancelled))))),
            Some(call) => self.driver.apply(Input::CancelCall(call)),
            None => {}
        }
    }
}

fn leaves_no_trace(call: &ToolRequest) -> bool {
    // What a shell's nested calls write is committed with it.
    let commits_for_others = call.is_shell && !call.nested_tools.is_empty();
    !(call.can_write() || call.can_send() || commits_for_others)
}

fn add_effects(result: &mut CallResult, nested: &CallResult) {
    result.denials.extend_from_slice(&nested.denials);
    result.files.extend_from_slice(&nested.files);
    result.urls.extend_from_slice(&nested.urls);
    result.has_stale_write |= nested.has_stale_write;
    result.run_id = result.run_id.take().or_else(|| nested.run_id.clone());
}

fn stopped() -> Error {
    Error::io("make the call")(io::Error::other("its run is being stopped"))
}
