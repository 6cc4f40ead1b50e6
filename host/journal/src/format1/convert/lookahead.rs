//! What the rest of the journal shows, seen from one of its inputs.

use crate::format1::records::{OldInput, OldOutcome};

pub struct Lookahead<'a> {
    pub inputs: &'a [(u64, OldInput)],
    pub outcome: Option<OldOutcome>,
    /// For each input, what comes after it.
    after: Vec<Rest>,
}

#[derive(Clone, Copy, Default)]
pub struct Rest {
    /// The lowest numbers that are named.
    pub first_request: Option<u64>,
    pub first_call: Option<u64>,
    pub next: Next,
}

/// The next thing that made the run work.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Next {
    #[default]
    Nothing,
    /// An answer to a request or a call, from the same driver.
    Answer,
    /// A resume with no message, after which something happened. So the run was not finished.
    Resume,
    FollowUp,
}

impl<'a> Lookahead<'a> {
    pub fn new(inputs: &'a [(u64, OldInput)], outcome: Option<OldOutcome>) -> Self {
        let (mut after, mut rest, mut does_work) = (Vec::new(), Rest::default(), false);
        for (_, input) in inputs.iter().rev() {
            after.push(rest);
            rest.first_request = rest.first_request.into_iter().chain(input.request()).min();
            rest.first_call = rest.first_call.into_iter().chain(input.call()).min();
            rest.next = match input {
                OldInput::Resume { message: Some(_), .. } => Next::FollowUp,
                OldInput::Resume { .. } if does_work => Next::Resume,
                OldInput::Resume { .. } | OldInput::TimerFired | OldInput::Cancel => rest.next,
                _ => Next::Answer,
            };
            does_work = !matches!(input, OldInput::Resume { .. });
        }
        after.reverse();
        Self { inputs, outcome, after }
    }

    pub fn after(&self, at: usize) -> Rest {
        self.after[at]
    }

    pub fn input_after(&self, at: usize) -> Option<&'a OldInput> {
        self.inputs.get(at + 1).map(|(_, input)| input)
    }
}
