//! Starting a call, and turning its outcome into the run's next input.

use std::{fmt::Write, io::ErrorKind, sync::Arc};

use paddock_agent::{Input, ToolOutcome, ToolRequest};
use paddock_grants::Denial;
use paddock_journal::Attachments;
use paddock_protocol::{AgentId, CallId, Content, More};
use paddock_sandbox::{CallError, Outcome};
use paddock_workspace::Committed;

use super::{Driver, OwnedTask, State, execute::Execution, round::Completion};
use crate::{CallResult, Error, Notice, Result};

/// How much of an error an event carries.
const ERROR_BYTES: usize = 500;
/// How much is recorded of a result that no model reads.
const PREVIEW_BYTES: usize = 1000;

impl Driver {
    pub(super) fn spawn_call(self: &Arc<Self>, state: &mut State, request: ToolRequest) {
        let (driver, call, execution) = (self.clone(), request.id, state.begin_call(request));
        let task = self.spawn(state, Some(call), async move {
            let outcome = driver.execute_or_offload(execution).await;
            driver.complete(Completion::Call(call, outcome));
        });
        drop(task.map(OwnedTask::detach));
    }

    pub(super) fn call_input(
        &self,
        state: &mut State,
        call: CallId,
        outcome: Result<Outcome>,
    ) -> Result<(Input, Option<Committed>)> {
        match (outcome, state.waiters.get_mut(&call)) {
            // A plugin that lacks its secret fails this call, and not the user's other calls.
            (Err(error), Some(waiter)) if waiter.is_the_users() => {
                let outcome =
                    ToolOutcome { error: Some(error.to_string()), ..ToolOutcome::default() };
                waiter.fail(error);
                Ok((Input::ToolFinished { call, outcome }, None))
            }
            (outcome, _) => self.record_outcome(state, call, outcome?),
        }
    }

    /// Stores what the call returned and changed, and keeps its result for whoever waits for it.
    pub(super) fn record_outcome(
        &self,
        state: &mut State,
        call: CallId,
        outcome: Outcome,
    ) -> Result<(Input, Option<Committed>)> {
        let Outcome { result, denials, changed, urls, log, committed, seen, state: kept } = outcome;
        let is_the_users = state.waiters.get(&call).is_some_and(|waiter| waiter.is_the_users());
        let aborted = matches!(result, Err(CallError::Cancelled));
        let has_stale_write = matches!(result, Err(CallError::Stale { .. }));
        let stayed = state.nested_changes.remove(&call).map(|changes| format!("\n{changes}"));
        let stayed = stayed.unwrap_or_default();
        let (content, error) = match result {
            Ok(content) => (content, None),
            Err(error) => {
                let error = if is_the_users { error } else { check_not_fatal(error)? };
                tracing::debug!(
                    call = call.0,
                    denials = denials.len(),
                    aborted,
                    "a call has failed"
                );
                let error = format!("{error}{stayed}");
                (failure_text(&error, &denials).into(), Some(error))
            }
        };
        let files: Vec<_> =
            changed.iter().map(|path| self.paddock.project().display(path)).collect();
        let caller = state.waiters.get(&call).and_then(|waiter| waiter.caller);
        if let Some(caller) = caller.filter(|id| !files.is_empty() && state.calls.contains_key(id))
        {
            state.nested_changes.entry(caller).or_default().add(&files);
        }
        let mut told = ToolOutcome {
            content: None,
            pictures: Vec::new(),
            bytes: content.size(),
            error: error.as_deref().map(|error| start_of(error, ERROR_BYTES).to_owned()),
            aborted,
            denials: denials.clone(),
            right_warnings: self.right_warnings(&denials),
            files: files.clone(),
            urls: urls.clone(),
            instructions: Vec::new(),
        };
        // Single calls have no model to tell.
        if !self.models.is_empty() {
            let paths = seen.iter().map(|seen| &seen.path).chain(&changed).map(AsRef::as_ref);
            let (found, problems) = self.paddock.project().folder_instructions(paths);
            told.instructions = found;
            for problem in problems.into_iter().filter(|it| state.warned.insert(it.clone())) {
                self.bus.tell(Notice::Warning(problem));
            }
        }

        let (agent, is_for_model) = (state.run.agent_of(call), state.run.is_for_model(call));
        match &mut state.shared_caller {
            // State that was kept would reach whichever agent calls next.
            Some(first) => first.add(&seen),
            None => state.plugins.hold(call, agent.unwrap_or(AgentId::ROOT), kept),
        }
        let mut run_id = None;
        if let Some(run) = state.record.run_for(call) {
            let journal = &mut run.journal;
            let result = if is_for_model {
                let (body, pictures) = journal.result_with_pictures(&content)?;
                told.pictures = pictures;
                told.content.insert(body).id
            } else {
                journal.body(&preview(&content))?
            };
            let changes = committed.as_ref().map(|done| journal.changes(call, done.changes()));
            let changes = changes.transpose()?;
            journal.seen(agent.unwrap_or(AgentId::ROOT), &seen)?;
            state.attachments.insert(call, Attachments { result: Some(result), changes });
            run_id = changes.map(|_| run.saved.id().to_owned());
        }
        state.keep_for_waiter(
            call,
            CallResult { content, error, denials, files, urls, log, run_id, has_stale_write },
        );
        Ok((Input::ToolFinished { call, outcome: told }, committed))
    }
}

impl State {
    pub(super) fn begin_call(&mut self, request: ToolRequest) -> Execution {
        let cancel = self.calls.entry(request.id).or_default().clone();
        let seen = self.seen_for(&request);
        let state = self.plugins.snapshot(request.agent, &self.record);
        let shared = self.waiters.get(&request.id).and_then(|waiter| waiter.shared.clone());
        Execution { request, cancel, seen, state, shared, place: None }
    }
}

/// Fails for an error after which no other call could work either.
fn check_not_fatal(error: CallError) -> Result<CallError> {
    use ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    match error {
        CallError::Fenced => Err(Error::TakenOver),
        CallError::WorkspaceMoved(_) => Err(Error::Workspace(error.to_string())),
        CallError::Storage(cause)
            if matches!(cause.kind(), StorageFull | QuotaExceeded | FileTooLarge) =>
        {
            Err(Error::io("save a file's content")(cause))
        }
        other => Ok(other),
    }
}

/// What a model reads of a failed call. Remedies are left out: they are for the user.
fn failure_text(error: &str, denials: &[Denial]) -> String {
    let mut text = String::new();
    for denial in denials {
        let _ = writeln!(text, "{denial}");
    }
    text + error
}

/// A script may read far more than is worth keeping, so only the start is recorded.
fn preview(content: &Content) -> Content {
    if content.size() <= PREVIEW_BYTES {
        return content.clone();
    }
    let reason = format!("only the start of {} bytes was recorded", content.size());
    let start = start_of(&content.to_text(), PREVIEW_BYTES).to_owned();
    Content { more: Some(Box::new(More { reason, ..More::default() })), ..start.into() }
}

fn start_of(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
