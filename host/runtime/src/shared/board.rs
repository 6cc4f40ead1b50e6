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
    /// Which input was its guest's last call of another tool.
    pub asked_at: u64,
    pub nested: Nested,
}

/// How a guest's last call of another tool stands.
#[derive(Clone)]
pub(super) enum Nested {
    None,
    Waiting,
    Answered { content: Text, is_error: bool },
}

impl Board {
    pub fn apply(&mut self, time: u64, input: Input) {
        (self.inputs, self.time) = (self.inputs + 1, time);
        let is_approved = matches!(input, Input::ApprovalAnswered { approved: true, .. });
        let approved = self.close(&input).filter(|_| is_approved);
        for action in self.run.step(time, input) {
            self.open(action, approved);
        }
    }

    /// Takes off what `input` answers. Returns the call, if that was a question about one.
    fn close(&mut self, input: &Input) -> Option<CallId> {
        match input {
            Input::ModelReplied { request, .. } | Input::ModelFailed { request, .. } => {
                self.requests.remove(request);
            }
            Input::ToolFinished { call, .. } => drop(self.calls.remove(call)),
            Input::NestedCall { caller, .. } => {
                let call = self.calls.get_mut(caller)?;
                (call.asked_at, call.nested) = (self.inputs, Nested::Waiting);
            }
            Input::ApprovalAnswered { call, .. } => {
                return self.approvals.remove(call).map(|question| question.call);
            }
            Input::TimerFired => self.timer = None,
            _ => {}
        }
        None
    }

    fn open(&mut self, action: Action, approved: Option<CallId>) {
        match action {
            Action::AskModel(request) => drop(self.requests.insert(request.id, request)),
            Action::CallTool(request) => {
                let (id, nested) = (request.id, Nested::None);
                let is_approved = approved == Some(id);
                let call =
                    OpenCall { request, is_approved, is_aborted: false, asked_at: 0, nested };
                self.calls.insert(id, call);
            }
            Action::AskUser(request) => drop(self.approvals.insert(request.call, request)),
            Action::AnswerNested { caller, content, is_error } => {
                let answered = Nested::Answered { content, is_error };
                self.calls.entry(caller).and_modify(|call| call.nested = answered);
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
        // Newest calls first, since an older one may be waiting for a newer one.
        let jobs = (self.timer.map(Job::Timer).into_iter())
            .chain(self.requests.keys().copied().map(Job::Request))
            .chain(self.approvals.keys().copied().map(Job::Approval).take(MOST_JOBS / 2))
            .chain(self.calls.keys().rev().copied().map(Job::Call));
        Agenda { inputs: self.inputs, jobs: jobs.take(MOST_JOBS).collect() }
    }
}
