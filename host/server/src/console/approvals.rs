//! The calls of one run that wait for the user's word.

use std::{collections::BTreeMap, time::Duration};

use paddock_runtime::{ApprovalRequest, Approver, CallId};
use serde::Serialize;
use tokio::{
    sync::{oneshot, watch},
    time::timeout,
};

/// A run announces a request a moment before it asks, so a quick client's answer may come first.
const ASKING_TIME: Duration = Duration::from_secs(1);

/// Every call that was asked about. One that was answered is `None`.
#[derive(Clone, Default)]
pub(super) struct Approvals(watch::Sender<BTreeMap<CallId, Option<Question>>>);

struct Question {
    shown: WaitingCall,
    /// Closed once the run has withdrawn the question.
    answer: oneshot::Sender<bool>,
}

#[derive(Clone, Serialize)]
pub(super) struct WaitingCall {
    call_id: CallId,
    trace_id: String,
    tool: String,
    arguments: String,
}

impl Approvals {
    pub fn approver(&self) -> Approver {
        let questions = self.0.clone();
        Approver::new(move |ApprovalRequest { call, trace_id, tool, arguments }| {
            let (answer, answered) = oneshot::channel();
            let shown = WaitingCall { call_id: call, trace_id, tool, arguments };
            questions.send_modify(|all| drop(all.insert(call, Some(Question { shown, answer }))));
            async { answered.await.unwrap_or(false) }
        })
    }

    pub fn waiting(&self) -> Vec<WaitingCall> {
        let all = self.0.borrow();
        let open = all.values().flatten().filter(|question| !question.answer.is_closed());
        open.map(|question| question.shown.clone()).collect()
    }

    /// Whether `call` was waiting, and so got this answer.
    pub async fn answer(&self, call: CallId, approved: bool) -> bool {
        let mut questions = self.0.subscribe();
        let _ = timeout(ASKING_TIME, questions.wait_for(|all| all.contains_key(&call))).await;
        let mut question = None;
        self.0.send_modify(|all| question = all.get_mut(&call).and_then(Option::take));
        question.is_some_and(|question| question.answer.send(approved).is_ok())
    }
}
