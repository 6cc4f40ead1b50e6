//! Taking a job that another process may have begun and lost.

use paddock_agent::CallId;
use paddock_sandbox::{CallError, Outcome, Turn};

use super::{
    Job, apart,
    board::OpenCall,
    claim::{Claim, Previous},
    record::Record,
    replica::Replica,
    ticket::Remark,
};
use crate::{Result, driver::Happening, error::Doing, history::WriterNote};

impl Replica {
    /// Waits until `job` is this process's to do. `None` for one that needs no claim.
    pub async fn claim(&self, job: Job) -> Result<Option<Claim>> {
        let Some(file) = self.saved.claim_file(job) else { return Ok(None) };
        // Nothing can stop a writer that wakes up, so it keeps its job for as long as its lock.
        let writes = match job {
            Job::Call(id) => (self.look(0).await?.board.calls.get(&id))
                .is_some_and(|call| call.request.grant.can_write()),
            _ => false,
        };
        let claim = Claim::take(file, &self.saved.clock_file(), !writes).await;
        claim.map(Some).doing(|| "claim a job".into())
    }

    /// Clears up after whoever had the call before. Returns it if it is still to be made, and
    /// otherwise sees that it has ended.
    pub async fn take_over(&self, id: CallId, previous: Previous) -> Result<Option<OpenCall>> {
        let job = Job::Call(id);
        // Now that the claim is ours, the journal shows whether its last holder finished.
        self.with(Record::catch_up).await?;
        // What a lost guest asked for last decides whether it may start again.
        self.wait_until(|record| !record.is_open(job) || record.board.awaited_by(id).is_none())
            .await?;
        let record = self.look(0).await?;
        let Some(call) = record.board.calls.get(&id).filter(|_| record.is_open(job)).cloned()
        else {
            return Ok(None);
        };
        let may_run = match previous {
            Previous::Nobody => true,
            // If it woke up, the answers to two guests' calls would get mixed.
            Previous::Silent if !call.request.nested_tools.is_empty() => false,
            Previous::Gone | Previous::Silent => record.board.run.is_repeatable(id),
        };
        drop(record);

        if previous != Previous::Nobody {
            let lost = WriterNote::new(&self.saved, id, call.request.grant.clone());
            let rolling_back = || "roll back the write of a lost worker".to_owned();
            let copies = apart(move || lost.roll_back().doing(rolling_back)).await?;
            self.saved.remark(copies.into_iter().map(Remark::SetAside));
        }
        if may_run && !call.is_aborted {
            return Ok(Some(call));
        }
        self.end_unmade(id, CallError::Cancelled).await.map(|()| None)
    }

    /// Ends a call that the run has aborted, unless a worker is at it. It takes no worker to do so.
    pub async fn end_aborted(self, id: CallId) -> Result<()> {
        let Some(claim) = self.claim(Job::Call(id)).await? else { return Ok(()) };
        claim.during(async { self.take_over(id, claim.previous).await.map(drop) }).await
    }

    /// Ends a call whose guest did not run here.
    pub async fn end_unmade(&self, call: CallId, error: CallError) -> Result<()> {
        let (denials, changed, urls, log) = Default::default();
        let outcome =
            Outcome { result: Err(error), denials, changed, urls, log, turn: Turn::default() };
        self.commit(Job::Call(call), Happening::Called { call, outcome: Ok(outcome) }, || ()).await
    }
}
