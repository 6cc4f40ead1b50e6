//! The requests, calls, questions and timer of a run that are under way.

use std::{collections::HashMap, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use paddock_agent::{AgentId, ApprovalRequest, CallId, Input, RequestId, ToolRequest};
use paddock_models::{Model, Prepared, Progress};
use paddock_protocol::Content;
use paddock_sandbox::NestedTools;
use tokio::sync::{mpsc, oneshot};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::Happening;
use crate::{
    Approver, Notice, Paddock, Result,
    bus::Bus,
    execute::{Execution, Precautions},
    history::SavedRun,
};

type Outbox = mpsc::UnboundedSender<Happening>;
type Task = AbortOnDropHandle<()>;

pub(crate) struct Flight {
    pub paddock: Paddock,
    pub saved: SavedRun,
    pub bus: Bus,
    approver: Approver,
    outbox: Outbox,
    requests: HashMap<RequestId, Task>,
    /// A call is cancelled rather than dropped, so that it reports once it has rolled back.
    calls: HashMap<CallId, CancellationToken>,
    approvals: HashMap<CallId, Task>,
    waiting_guests: HashMap<CallId, oneshot::Sender<Result<String, String>>>,
    timer: Option<Task>,
}

impl Flight {
    pub fn new(
        paddock: Paddock,
        saved: SavedRun,
        bus: Bus,
        approver: Approver,
        outbox: Outbox,
    ) -> Self {
        let (requests, calls, approvals, waiting_guests) = Default::default();
        Self {
            paddock,
            saved,
            bus,
            approver,
            outbox,
            requests,
            calls,
            approvals,
            waiting_guests,
            timer: None,
        }
    }

    pub fn ask_model(
        &mut self,
        request: RequestId,
        agent: AgentId,
        model: Model,
        prepared: Prepared,
    ) {
        let outbox = self.outbox.clone();
        let bus = (agent == AgentId::ROOT).then(|| self.bus.clone());
        let on_progress = move |progress: Progress<'_>| match (progress, &bus) {
            (Progress::Text(text), Some(bus)) => bus.publish(Notice::Text(text.to_owned())),
            (Progress::Text(_), None) => {}
            (Progress::Retrying { delay, reason, billed }, _) => {
                let _ = outbox.send(Happening::Input(Input::ModelRetrying {
                    request,
                    delay,
                    reason,
                    billed,
                }));
            }
        };
        let task = self.spawn(None, async move {
            match model.send(prepared, on_progress).await {
                Ok(answer) => Happening::Answered { request, answer },
                Err(error) => Happening::Input(Input::ModelFailed { request, error }),
            }
        });
        self.requests.insert(request, task);
    }

    pub fn call_tool(&mut self, request: ToolRequest, precautions: Option<Precautions>) {
        let ToolRequest { id: call, tool, arguments, grant, caller, nested_tools, .. } = request;
        let cancel = self.calls.entry(call).or_default().clone();
        let nested = (!nested_tools.is_empty()).then(|| {
            let outbox = self.outbox.clone();
            Arc::new(ThroughRun { caller: call, names: nested_tools, outbox })
                as Arc<dyn NestedTools>
        });
        let changes = Some(self.saved.changes_of(call));
        let execution = Execution {
            tool,
            arguments,
            grant,
            cancel,
            changes,
            nested,
            is_nested: caller.is_some(),
            precautions,
        };
        let (paddock, bus) = (self.paddock.clone(), self.bus.clone());
        let task = self.spawn(Some(call), async move {
            let outcome = paddock.execute(execution, |notice| bus.publish(notice)).await;
            Happening::Called { call, outcome }
        });
        task.detach();
    }

    pub fn ask_user(&mut self, request: ApprovalRequest) {
        let (call, approver) = (request.call, self.approver.clone());
        let task =
            self.spawn(None, async move { Happening::Input(approver.answer(request).await) });
        self.approvals.insert(call, task);
    }

    pub fn set_timer(&mut self, delay: Duration) {
        let fired = tokio::time::sleep(delay).map(|()| Happening::Input(Input::TimerFired));
        self.timer = Some(self.spawn(None, fired));
    }

    pub fn is_waiting(&self, caller: CallId) -> bool {
        self.waiting_guests.contains_key(&caller)
    }

    pub fn answer_nested(&mut self, caller: CallId, answer: Result<String, String>) {
        if let Some(reply) = self.waiting_guests.remove(&caller) {
            let _ = reply.send(answer);
        }
    }

    pub fn abort_request(&mut self, request: RequestId) {
        self.requests.remove(&request);
    }

    pub fn abort_call(&self, call: CallId) {
        if let Some(cancel) = self.calls.get(&call) {
            cancel.cancel();
        }
    }

    pub fn abort_approval(&mut self, call: CallId) {
        self.approvals.remove(&call);
    }

    /// Forgets whatever `happening` is the end of, and notes a guest that now waits.
    pub fn land(&mut self, happening: &mut Happening) {
        match happening {
            Happening::Answered { request, .. }
            | Happening::Input(Input::ModelFailed { request, .. }) => {
                self.requests.remove(request);
            }
            Happening::Called { call, .. } | Happening::Panicked { call: Some(call) } => {
                self.calls.remove(call);
                self.waiting_guests.remove(call);
            }
            Happening::Input(Input::ApprovalAnswered { call, .. }) => {
                drop(self.approvals.remove(call))
            }
            Happening::Nested { caller, reply, .. } => {
                self.waiting_guests.extend(reply.take().map(|reply| (*caller, reply)));
            }
            Happening::Input(_) | Happening::Panicked { call: None } => {}
        }
    }

    /// Stops everything, and waits until no guest runs.
    pub async fn abandon(&mut self, inbox: &mut mpsc::UnboundedReceiver<Happening>) {
        self.requests.clear();
        self.approvals.clear();
        self.calls.values().for_each(CancellationToken::cancel);
        while !self.calls.is_empty()
            && let Some(mut happening) = inbox.recv().await
        {
            self.land(&mut happening);
        }
    }

    fn spawn(
        &self,
        call: Option<CallId>,
        work: impl Future<Output = Happening> + Send + 'static,
    ) -> Task {
        let outbox = self.outbox.clone();
        let work = AssertUnwindSafe(work).catch_unwind();
        let work = work.map(move |ended| ended.unwrap_or(Happening::Panicked { call }));
        // Nobody listens once the run has ended.
        AbortOnDropHandle::new(tokio::spawn(
            work.map(move |happening| drop(outbox.send(happening))),
        ))
    }
}

/// Sends a guest's own calls through the run, as if its agent's model had made them.
struct ThroughRun {
    caller: CallId,
    names: Vec<String>,
    outbox: Outbox,
}

impl NestedTools for ThroughRun {
    fn names(&self) -> Vec<String> {
        self.names.clone()
    }

    fn call(&self, name: String, arguments: String) -> BoxFuture<'static, Result<Content, String>> {
        let (reply, answer) = oneshot::channel();
        let (caller, reply) = (self.caller, Some(reply));
        let _ = self.outbox.send(Happening::Nested { caller, name, arguments, reply });
        answer
            .map(|answer| {
                answer.unwrap_or_else(|_| Err("the run has ended".into())).map(Content::from)
            })
            .boxed()
    }
}
