//! Requests to models.

use std::sync::Arc;

use paddock_agent::{Input, ModelError, ModelReply, ModelRequest};
use paddock_models::{Answer, Progress};
use paddock_protocol::{AgentId, Purpose, RequestId};

use super::{Driver, State, record::Record};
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
            driver.update(|state| driver.model_answered(state, id, answer));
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

    fn model_answered(
        self: &Arc<Self>,
        state: &mut State,
        request: RequestId,
        answer: Result<Answer, ModelError>,
    ) -> Result<()> {
        let (Some(task), Record::Run(run)) = (state.requests.remove(&request), &mut state.record)
        else {
            return Ok(());
        };
        drop(task.detach());
        let input = match answer {
            Ok(Answer { reply, reasoning }) => {
                let reasoning =
                    reasoning.map(|text| run.journal.result(&text.into())).transpose()?;
                Input::ModelReplied { request, reply: ModelReply { reasoning, ..reply } }
            }
            Err(error) => Input::ModelFailed { request, error },
        };
        self.step(state, input)
    }
}
