//! Turns what comes back from models and guests into inputs, storing their bodies.

use std::io::ErrorKind;

use paddock_agent::{CallId, Input, ModelReply, RequestId, ToolOutcome};
use paddock_models::Answer;
use paddock_sandbox::{CallError, Outcome};
use tokio::sync::oneshot;

use super::Driver;
use crate::{Error, Result, execute::failure_text};

/// How much of an error an event carries.
const ERROR_BYTES: usize = 500;

pub(crate) enum Happening {
    Input(Input),
    Answered {
        request: RequestId,
        answer: Answer,
    },
    Called {
        call: CallId,
        outcome: Result<Outcome>,
    },
    Nested {
        caller: CallId,
        name: String,
        arguments: String,
        reply: oneshot::Sender<Result<String, String>>,
    },
}

impl Driver {
    pub(super) fn input_for(&mut self, happening: Happening) -> Result<Input> {
        Ok(match happening {
            Happening::Input(input) => input,
            Happening::Answered { request, answer } => {
                let reasoning =
                    answer.reasoning.map(|text| self.journal.store(text)).transpose()?;
                Input::ModelReplied { request, reply: ModelReply { reasoning, ..answer.reply } }
            }
            Happening::Called { call, outcome } => {
                Input::ToolFinished { call, outcome: self.store(outcome?)? }
            }
            Happening::Nested { caller, name, arguments, reply } => {
                self.flight.await_nested(caller, reply);
                Input::NestedCall { caller, name, arguments }
            }
        })
    }

    fn store(&mut self, outcome: Outcome) -> Result<ToolOutcome> {
        let Outcome { result, denials, changed, urls, turn, .. } = outcome;
        self.round.turns.push(turn);
        self.round.needs_sync |= !changed.is_empty();
        let aborted = matches!(result, Err(CallError::Cancelled));
        let (content, error) = match result {
            Ok(text) => (text, None),
            Err(CallError::Storage(cause)) if is_full(cause.kind()) => {
                return Err(Error::Io { doing: "save a file's old content".into(), cause });
            }
            Err(error) => {
                let mut start = error.to_string();
                start.truncate(start.floor_char_boundary(ERROR_BYTES));
                (failure_text(&error, &denials), Some(start))
            }
        };
        let files = self.flight.paddock.shown(&changed);
        Ok(ToolOutcome {
            content: self.journal.store(content)?,
            error,
            aborted,
            denials,
            files,
            urls,
        })
    }
}

fn is_full(kind: ErrorKind) -> bool {
    matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
}
