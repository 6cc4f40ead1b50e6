//! A run that several processes work on, through its journal in a state folder that they share.
//!
//! Each process reads the journal into a `Run` of its own, and appends what it has found out under
//! the journal's lock. As a `Run` is deterministic, all agree on what is left to do: the
//! [`Agenda`]. A scheduler hands each [`Job`] on it to some [`Worker`], as often as it likes:
//! a job that is done, or is being done, is not done again.

mod board;
mod claim;
mod follow;
mod member;
mod models;
mod perform;
mod record;
mod replica;
mod stall;
mod submit;
mod takeover;
mod ticket;
mod worker;

use std::{io, time::Duration};

use paddock_agent::{CallId, RequestId};
use serde::{Deserialize, Serialize};

pub use self::{
    stall::Stall,
    submit::Submission,
    worker::{Setback, Worker},
};
use crate::{Result, error::Doing};

/// How often a process looks for what the others have written.
const TICK: Duration = Duration::from_millis(20);

/// One piece of work, by reference: what it consists of is in the journal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Start,
    Request(RequestId),
    Call(CallId),
    /// Waits for the submitter's answer, and refuses if the submitter has gone.
    Approval(CallId),
    /// To be handed out at this time, in milliseconds since the Unix epoch.
    Timer(u64),
    /// Never on an agenda. Cancels the run.
    Cancel,
    /// Never on an agenda. Stops all work, so that the run can be resumed on one machine.
    Release,
}

/// What is left to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agenda {
    /// How many inputs the run had then, so the higher is the newer.
    pub inputs: u64,
    /// Empty once the run is over.
    pub jobs: Vec<Job>,
}

impl Agenda {
    /// The agenda of a run that has just been submitted.
    pub fn first() -> Self {
        Self { inputs: 0, jobs: vec![Job::Start] }
    }

    fn over() -> Self {
        Self { inputs: u64::MAX, jobs: Vec::new() }
    }
}

/// Runs `work`, which may wait for a lock or a disk, without holding up heartbeats.
async fn apart<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let ended = tokio::task::spawn_blocking(work).await;
    ended.map_err(io::Error::other).doing(|| "work on the state folder".into())?
}
