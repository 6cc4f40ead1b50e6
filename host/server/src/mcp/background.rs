//! Calls that may stop to ask the user, each of which runs in a task of its own.
//!
//! From revision 2026-07-28 a server sends no requests. It answers `input_required`, and the
//! client repeats the call with the user's answer. The call is suspended between the two, so that
//! a script or an agent goes on from where it was and does nothing twice.

use std::{
    collections::{BTreeMap, HashMap},
    pin::pin,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use paddock_runtime::CancellationToken;
use rmcp::{
    ErrorData, RoleServer,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, InputRequest, InputRequiredResult,
        JsonObject,
    },
    service::RequestContext,
};
use serde::Deserialize;
use tokio::{sync::mpsc, task::JoinHandle};
use tokio_util::task::AbortOnDropHandle;

use super::{Server, approval::PendingApproval, has_sessions};
use crate::access::random_token;

const ANSWER_TIME: Duration = Duration::from_secs(15 * 60);
const MAX_SUSPENDED: usize = 256;
const QUESTION_KEY: &str = "approval";

/// A call under way in a task of its own. Dropping this cancels it.
pub(super) struct BackgroundCall {
    pub request: CallToolRequestParams,
    pub task: JoinHandle<CallToolResult>,
    pub questions: mpsc::UnboundedReceiver<PendingApproval>,
    pub cancel: CancellationToken,
}

/// Calls by the `requestState` that resumes them, which is random and works once.
#[derive(Default)]
pub(super) struct SuspendedCalls(Mutex<HashMap<String, SuspendedCall>>);

struct SuspendedCall {
    call: BackgroundCall,
    question: PendingApproval,
    _expiry: AbortOnDropHandle<()>,
}

impl Drop for BackgroundCall {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

impl SuspendedCalls {
    fn calls(&self) -> MutexGuard<'_, HashMap<String, SuspendedCall>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Server {
    /// Waits for `call` until it ends, or until a question has to go back as the result.
    pub(super) async fn drive(
        &self,
        mut call: BackgroundCall,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let cancel = call.cancel.clone();
        let serve = async {
            loop {
                let question = tokio::select! {
                    result = &mut call.task => return result.map(Into::into).map_err(internal_error),
                    Some(question) = call.questions.recv() => question,
                };
                if !has_sessions(context) {
                    return self.suspend(call, question);
                }
                question.ask(&context.peer).await;
            }
        };
        forward_cancel(serve, &context.ct, &cancel).await
    }

    /// Gives a suspended call the answer in `request`, which must repeat its name and arguments.
    pub(super) async fn resume(
        &self,
        state: &str,
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let refuse = |problem| Err(ErrorData::invalid_params(problem, None));
        let Some(SuspendedCall { call, question, .. }) = self.0.suspended.calls().remove(state)
        else {
            return refuse("this requestState is unknown, used or expired; make the call anew");
        };
        if name_and_arguments(&call.request) != name_and_arguments(request) {
            return refuse("this requestState is for another call, which has now been cancelled");
        }
        let answer = request.input_responses.as_ref().and_then(|answers| answers.get(QUESTION_KEY));
        let Some(answer) = answer.and_then(|answer| Deserialize::deserialize(answer).ok()) else {
            return self.suspend(call, question);
        };
        question.answer(&answer);
        self.drive(call, context).await
    }

    fn suspend(
        &self,
        call: BackgroundCall,
        question: PendingApproval,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut calls = self.0.suspended.calls();
        if calls.len() >= MAX_SUSPENDED {
            return Err(internal_error(format!(
                "{MAX_SUSPENDED} calls are already waiting for approval"
            )));
        }
        let state = random_token().map_err(internal_error)?;
        let form = InputRequest::Elicitation(question.form()?);
        let (server, key) = (self.clone(), state.clone());
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(ANSWER_TIME).await;
            server.0.suspended.calls().remove(&key);
        });
        let _expiry = AbortOnDropHandle::new(expiry);
        calls.insert(state.clone(), SuspendedCall { call, question, _expiry });
        let questions = BTreeMap::from([(QUESTION_KEY.to_owned(), form)]);
        Ok(InputRequiredResult::new(Some(questions), Some(state)).into())
    }
}

/// Awaits `work`, and cancels `to` if `from` is cancelled. Dropping `work` would not wait for its
/// guest to stop.
pub(super) async fn forward_cancel<T>(
    work: impl Future<Output = T>,
    from: &CancellationToken,
    to: &CancellationToken,
) -> T {
    let mut work = pin!(work);
    tokio::select! {
        biased;
        () = from.cancelled() => to.cancel(),
        result = &mut work => return result,
    }
    work.await
}

fn name_and_arguments(request: &CallToolRequestParams) -> (&str, Option<&JsonObject>) {
    (&request.name, request.arguments.as_ref().filter(|arguments| !arguments.is_empty()))
}

pub(super) fn internal_error(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}
