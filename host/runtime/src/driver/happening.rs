//! Turns what comes back from models and guests into inputs, storing their bodies.

use std::io::{self, ErrorKind};

use paddock_agent::{
    ApprovalRequest, CallId, Input, ModelReply, RequestId, ToolOutcome, ToolRequest,
};
use paddock_models::Answer;
use paddock_sandbox::{CallError, Outcome, Turn};
use tokio::sync::oneshot;

use crate::{
    Approver, Error, Paddock, Result, approval::Verdict, execute::failure_text, journal::Journal,
};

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
        /// Taken when it lands.
        reply: Option<oneshot::Sender<Result<String, String>>>,
    },
    /// A task panicked, which stops the run.
    Panicked {
        call: Option<CallId>,
    },
}

/// What is due once the records of a round are written.
#[derive(Default)]
pub(crate) struct Due {
    /// Until a write's result is on record, no other writer may build on it.
    pub turns: Vec<Turn>,
    pub needs_sync: bool,
}

impl Due {
    pub fn write(&mut self, journal: &mut Journal) -> Result<()> {
        journal.flush()?;
        if std::mem::take(&mut self.needs_sync) { journal.sync() } else { Ok(()) }
    }
}

/// Whether the journal must be on disk before this call starts.
pub(crate) fn has_effects(call: &ToolRequest) -> bool {
    call.grant.can_write() || call.grant.can_send()
}

impl Approver {
    pub(crate) async fn answer(&self, request: ApprovalRequest) -> Input {
        let call = request.call;
        let reason = match self.decide(request).await {
            Verdict::Approved => None,
            Verdict::Refused(reason) => Some(reason.to_owned()),
        };
        Input::ApprovalAnswered { call, approved: reason.is_none(), reason }
    }
}

impl Happening {
    pub fn into_input(
        self,
        paddock: &Paddock,
        journal: &mut Journal,
        due: &mut Due,
    ) -> Result<Input> {
        Ok(match self {
            Self::Input(input) => input,
            Self::Answered { request, answer } => {
                let reasoning = answer.reasoning.map(|text| journal.store(text)).transpose()?;
                Input::ModelReplied { request, reply: ModelReply { reasoning, ..answer.reply } }
            }
            Self::Called { call, outcome } => {
                Input::ToolFinished { call, outcome: store(outcome?, paddock, journal, due)? }
            }
            Self::Nested { caller, name, arguments, .. } => {
                Input::NestedCall { caller, name, arguments }
            }
            Self::Panicked { .. } => {
                let cause = io::Error::other("it panicked, which is a fault in Paddock");
                return Err(Error::Io {
                    doing: "finish a request, call or question".into(),
                    cause,
                });
            }
        })
    }
}

fn store(
    outcome: Outcome,
    paddock: &Paddock,
    journal: &mut Journal,
    due: &mut Due,
) -> Result<ToolOutcome> {
    let Outcome { result, denials, changed, urls, turn, .. } = outcome;
    due.turns.push(turn);
    due.needs_sync |= !changed.is_empty();
    let aborted = matches!(result, Err(CallError::Cancelled));
    let (content, error) = match result {
        Ok(content) => (content.into_text(), None),
        Err(CallError::Storage(cause)) if is_full(cause.kind()) => {
            return Err(Error::Io { doing: "save a file's old content".into(), cause });
        }
        Err(error) => {
            let mut start = error.to_string();
            start.truncate(start.floor_char_boundary(ERROR_BYTES));
            (failure_text(&error, &denials), Some(start))
        }
    };
    let files = paddock.shown(&changed);
    Ok(ToolOutcome { content: journal.store(content)?, error, aborted, denials, files, urls })
}

fn is_full(kind: ErrorKind) -> bool {
    matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
}
