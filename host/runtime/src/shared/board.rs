//! A `Run`, and which of the things that it asked for are still open.

use std::collections::{BTreeMap, HashMap};

use paddock_agent::{
    Action, AgentId, AgentResult, ApprovalRequest, CallId, Input, ModelRequest, RequestId, Run,
    Text, ToolRequest,
};
use paddock_models::Conversation;

use super::{Agenda, Job};
use crate::{Notice, bus::Bus};

/// Jobs beyond this many wait for a later agenda.
const MOST_JOBS: usize = 500;

#[derive(Default)]
pub(super) struct Board {
    pub run: Run,
    pub inputs: u64,
    /// The time of the last input.
    pub time: u64,
    pub requests: BTreeMap<RequestId, ModelRequest>,
    pub calls: BTreeMap<CallId, OpenCall>,
    pub approvals: BTreeMap<CallId, ApprovalRequest>,
    timer: Option<u64>,
    pub result: Option<AgentResult>,
    /// What this process has encoded for each live agent's model.
    pub conversations: HashMap<AgentId, Conversation>,
    /// Hears the run's events.
    pub bus: Option<Bus>,
}

#[derive(Clone)]
pub(super) struct OpenCall {
    pub request: ToolRequest,
    pub is_approved: bool,
    pub is_aborted: bool,
    pub nested: Nested,
}

/// How a guest's last call of another tool stands.
#[derive(Clone)]
pub(super) enum Nested {
    None,
    /// For that call, or for its approval.
    Waiting(Job),
    Answered {
        content: Text,
        is_error: bool,
    },
}

impl Board {
    pub fn apply(&mut self, time: u64, input: Input) {
        (self.inputs, self.time) = (self.inputs + 1, time);
        let is_approved = matches!(input, Input::ApprovalAnswered { approved: true, .. });
        let approved = self.close(&input).filter(|_| is_approved);
        let caller = if let Input::NestedCall { caller, .. } = input { Some(caller) } else { None };
        for action in self.run.step(time, input) {
            self.open(action, approved, caller);
        }
    }

    /// Takes off what `input` answers. Returns the call, if that was a question about one.
    fn close(&mut self, input: &Input) -> Option<CallId> {
        match input {
            Input::ModelReplied { request, .. } | Input::ModelFailed { request, .. } => {
                self.requests.remove(request);
            }
            Input::ToolFinished { call, .. } => drop(self.calls.remove(call)),
            Input::ApprovalAnswered { call, .. } => {
                return self.approvals.remove(call).map(|question| question.call);
            }
            Input::TimerFired => self.timer = None,
            _ => {}
        }
        None
    }

    /// The input that led to `action` has `approved` a call, or came from the guest of `caller`.
    fn open(&mut self, action: Action, approved: Option<CallId>, caller: Option<CallId>) {
        match action {
            Action::AskModel(request) => drop(self.requests.insert(request.id, request)),
            Action::CallTool(request) => {
                let (id, nested) = (request.id, Nested::None);
                self.set_nested(request.caller, Nested::Waiting(Job::Call(id)));
                let is_approved = approved == Some(id);
                self.calls.insert(id, OpenCall { request, is_approved, is_aborted: false, nested });
            }
            Action::AskUser(request) => {
                self.set_nested(caller, Nested::Waiting(Job::Approval(request.call)));
                self.approvals.insert(request.call, request);
            }
            Action::AnswerNested { caller, content, is_error } => {
                self.set_nested(Some(caller), Nested::Answered { content, is_error });
            }
            Action::AbortRequest(id) => drop(self.requests.remove(&id)),
            Action::AbortCall(id) => {
                self.calls.entry(id).and_modify(|call| call.is_aborted = true);
            }
            Action::AbortApproval(id) => drop(self.approvals.remove(&id)),
            Action::SetTimer(delay) => {
                let delay = u64::try_from(delay.as_micros().div_ceil(1000)).unwrap_or(u64::MAX);
                self.timer = Some(self.time.saturating_add(delay));
            }
            Action::Release(agent) => drop(self.conversations.remove(&agent)),
            Action::Emit(event) => {
                if let Some(bus) = &self.bus {
                    bus.publish(Notice::Event(event));
                }
            }
            Action::Finish(result) => self.result = Some(result),
        }
    }

    fn set_nested(&mut self, caller: Option<CallId>, nested: Nested) {
        if let Some(call) = caller.and_then(|caller| self.calls.get_mut(&caller)) {
            call.nested = nested;
        }
    }

    /// The job that the guest of `call` is waiting for.
    pub fn awaited_by(&self, call: CallId) -> Option<Job> {
        match self.calls.get(&call)?.nested {
            Nested::Waiting(job) if self.is_open(job) => Some(job),
            _ => None,
        }
    }

    pub fn is_open(&self, job: Job) -> bool {
        match job {
            Job::Start => self.inputs == 0,
            Job::Request(id) => self.requests.contains_key(&id),
            Job::Call(id) => self.calls.contains_key(&id),
            Job::Approval(id) => self.approvals.contains_key(&id),
            Job::Timer(due) => self.timer == Some(due),
            Job::Cancel | Job::Release => self.result.is_none(),
        }
    }

    pub fn agenda(&self) -> Agenda {
        if self.inputs == 0 {
            return Agenda::first();
        }
        let jobs = (self.timer.map(Job::Timer).into_iter())
            .chain(self.requests.keys().copied().map(Job::Request))
            .chain(self.approvals.keys().copied().map(Job::Approval).take(MOST_JOBS / 2))
            .chain(self.calls.keys().copied().map(Job::Call));
        Agenda { inputs: self.inputs, jobs: jobs.take(MOST_JOBS).collect() }
    }
}
