//! Calls that may stop to ask the user.
//!
//! From revision 2026-07-28 a server sends no requests. It answers `input_required`, and the
//! client repeats the call with the user's answer. A job waits here between the two, so that a
//! script or an agent goes on from where it was and does nothing twice.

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

use super::{Server, approval::Question};
use crate::access::random_token;

const ANSWER_TIME: Duration = Duration::from_secs(15 * 60);
const MAX_PARKED: usize = 256;
const QUESTION_KEY: &str = "approval";

/// A call under way in a task of its own. Dropping this cancels it.
pub(super) struct Job {
    pub request: CallToolRequestParams,
    pub task: JoinHandle<CallToolResult>,
    pub questions: mpsc::UnboundedReceiver<Question>,
    pub cancel: CancellationToken,
}

/// Jobs by the `requestState` that resumes them, which is random and works once.
#[derive(Default)]
pub(super) struct Parking(Mutex<HashMap<String, Parked>>);

struct Parked {
    job: Job,
    question: Question,
    _expiry: AbortOnDropHandle<()>,
}

impl Drop for Job {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

impl Parking {
    fn jobs(&self) -> MutexGuard<'_, HashMap<String, Parked>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Server {
    /// Serves `job` until it ends, or until a question has to go back as the result.
    pub(super) async fn attend(
        &self,
        mut job: Job,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let has_session = context.protocol_version().is_none_or(|version| version.has_initialize());
        let cancel = job.cancel.clone();
        let serve = async {
            loop {
                let question = tokio::select! {
                    result = &mut job.task => return result.map(Into::into).map_err(internal),
                    Some(question) = job.questions.recv() => question,
                };
                if !has_session {
                    return self.park(job, question);
                }
                question.put_to(&context.peer).await;
            }
        };
        relay(serve, &context.ct, &cancel).await
    }

    /// Gives a parked job the answer in `request`, which must repeat the call that started it.
    pub(super) async fn resume(
        &self,
        state: &str,
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let refuse = |problem| Err(ErrorData::invalid_params(problem, None));
        let Some(Parked { job, question, .. }) = self.0.parking.jobs().remove(state) else {
            return refuse("this requestState is unknown, used or expired; make the call anew");
        };
        if call_of(&job.request) != call_of(request) {
            return refuse("this requestState is for another call, which has now been cancelled");
        }
        let answer = request.input_responses.as_ref().and_then(|answers| answers.get(QUESTION_KEY));
        let Some(answer) = answer.and_then(|answer| Deserialize::deserialize(answer).ok()) else {
            return self.park(job, question);
        };
        question.answer(&answer);
        self.attend(job, context).await
    }

    fn park(&self, job: Job, question: Question) -> Result<CallToolResponse, ErrorData> {
        let mut jobs = self.0.parking.jobs();
        if jobs.len() >= MAX_PARKED {
            return Err(internal(format!("{MAX_PARKED} calls are already waiting for approval")));
        }
        let state = random_token().map_err(internal)?;
        let form = InputRequest::Elicitation(question.form()?);
        let (server, key) = (self.clone(), state.clone());
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(ANSWER_TIME).await;
            server.0.parking.jobs().remove(&key);
        });
        let _expiry = AbortOnDropHandle::new(expiry);
        jobs.insert(state.clone(), Parked { job, question, _expiry });
        let questions = BTreeMap::from([(QUESTION_KEY.to_owned(), form)]);
        Ok(InputRequiredResult::new(Some(questions), Some(state)).into())
    }
}

/// Awaits `work`, passing a cancellation on to it. Dropping it instead would skip its rollback.
pub(super) async fn relay<T>(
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

fn call_of(request: &CallToolRequestParams) -> (&str, Option<&JsonObject>) {
    (&request.name, request.arguments.as_ref().filter(|arguments| !arguments.is_empty()))
}

pub(super) fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}
