//! Requests to models.

use std::sync::Arc;

use paddock_agent::{Input, ModelError, ModelReply, ModelRequest};
use paddock_models::{Answer, Progress};
use paddock_protocol::{AgentId, Purpose, RequestId};

use super::{Driver, OwnedTask, State, record::Record, round::Completion};
use crate::{Error, Notice, Result};

impl Driver {
    pub(super) fn ask_model(
        self: &Arc<Self>,
        state: &mut State,
        request: &ModelRequest,
    ) -> Result<()> {
        let ModelRequest { id, agent, model: key, .. } = request;
        let (Some(model), Record::Run(run)) = (self.models.get(key).cloned(), &state.record) else {
            return Err(Error::Usage(format!("the configuration has no model `{key}`")));
        };
        let conversation = state.conversations.entry(*agent).or_default();
        let prepared = model.prepare(conversation, request, state.run.prompt(*agent), &run.journal);
        let prepared = prepared.map_err(Error::io("read the journal"))?;

        let sub_agent = (*agent != AgentId::ROOT).then(|| state.run.trace_id(*agent).into());
        let (driver, id) = (self.clone(), *id);
        // A summary is the agent's own note, and must not be shown as its answer.
        let is_shown = request.purpose != Purpose::Summary;
        let task = self.spawn(state, None, async move {
            let on_progress = |progress: Progress<'_>| {
                if is_shown || !matches!(progress, Progress::Text(_)) {
                    driver.progress(id, sub_agent.as_ref(), progress);
                }
            };
            let answer = model.send(prepared, on_progress).await;
            driver.complete(Completion::Request(id, answer));
        });
        state.requests.extend(task.map(|task| (id, task)));
        Ok(())
    }

    fn progress(
        self: &Arc<Self>,
        request: RequestId,
        sub_agent: Option<&Arc<str>>,
        progress: Progress<'_>,
    ) {
        match (progress, sub_agent.cloned()) {
            (Progress::Text(text), None) => self.bus.tell(Notice::Text(text.to_owned())),
            (Progress::Text(text), Some(trace_id)) => {
                self.bus.tell(Notice::SubAgentText { trace_id, text: text.to_owned() });
            }
            (Progress::Retrying { delay, reason, billed }, _) => {
                self.apply(Input::ModelRetrying { request, delay, reason, billed });
            }
        }
    }
}

impl State {
    /// The run ignores this input if it has aborted the request meanwhile.
    pub(super) fn model_input(
        &mut self,
        request: RequestId,
        answer: Result<Answer, ModelError>,
    ) -> Result<Input> {
        drop(self.requests.remove(&request).map(OwnedTask::detach));
        Ok(match (answer, &mut self.record) {
            (Ok(Answer { reply, reasoning: Some(text) }), Record::Run(run)) => {
                let reasoning = Some(run.journal.result(&text.into())?);
                Input::ModelReplied { request, reply: ModelReply { reasoning, ..reply } }
            }
            (Ok(Answer { reply, .. }), _) => Input::ModelReplied { request, reply },
            (Err(error), _) => Input::ModelFailed { request, error },
        })
    }
}
