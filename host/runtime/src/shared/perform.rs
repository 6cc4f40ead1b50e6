//! One request or call, made by the worker that has claimed it.

use std::{io, path::PathBuf, sync::Arc};

use futures::FutureExt;
use paddock_agent::{CallId, RequestId};
use paddock_sandbox::{CallError, Outcome, Turn};
use tokio::{sync::mpsc, time::MissedTickBehavior};

use super::{
    Job, TICK, apart,
    board::Nested,
    claim::{self, Claim, Previous},
    member::Member,
    record::Record,
    ticket::Remark,
    writers::Writer,
};
use crate::{
    Approver, Listener, Notice, Result,
    bus::Bus,
    driver::{Flight, Happening, has_effects, unknown_model},
    error::Doing,
    execute::Precautions,
};

struct Performance {
    member: Arc<Member>,
    job: Job,
    flight: Flight,
    inbox: mpsc::UnboundedReceiver<Happening>,
    notices: Listener,
    writer: Option<Writer>,
}

/// Does `job` to its end, whether or not the scheduler still waits for it.
pub(super) async fn perform(member: Arc<Member>, job: Job, claim: Claim) -> Result<()> {
    let (bus, (outbox, inbox)) = (Bus::default(), mpsc::unbounded_channel());
    let (paddock, saved, notices) = (member.paddock.clone(), member.saved.clone(), bus.listen());
    let flight = Flight::new(paddock, saved, bus, Approver::default(), outbox);
    let mut performance = Performance { member, job, flight, inbox, notices, writer: None };
    let (previous, claim_file) = (claim.previous, claim.path().to_owned());
    let work = async {
        let done = async {
            match job {
                Job::Request(id) => performance.begin_request(id).await?,
                Job::Call(id) => performance.begin_call(id, previous, claim_file).await?,
                _ => {}
            }
            performance.see_through().await
        };
        let done = done.await;
        performance.flight.abandon(&mut performance.inbox).await;
        done
    };
    tokio::select! {
        done = work => done?,
        () = claim.keep_alive() => {}
    }
    claim.remove();
    Ok(())
}

impl Performance {
    async fn begin_request(&mut self, id: RequestId) -> Result<()> {
        let member = self.member.clone();
        let prepare = move |record: &mut Record| {
            // Now that the claim is ours, the journal shows whether its last holder finished.
            record.catch_up()?;
            let is_open = record.is_open(Job::Request(id));
            let Record { board, reader, .. } = record;
            let Some(request) = board.requests.get(&id).filter(|_| is_open) else {
                return Ok(None);
            };
            let model = member.models.get(&request.model).cloned();
            let model = model.ok_or_else(|| unknown_model(&request.model))?;
            let conversation = board.conversations.entry(request.agent).or_default();
            let prompt = board.run.prompt(request.agent);
            let prepared = model.prepare(conversation, request, prompt, reader.bodies());
            Ok(Some((request.agent, model, prepared.doing(|| "read the journal".into())?)))
        };
        if let Some((agent, model, prepared)) = self.member.replica.with(prepare).await? {
            self.flight.ask_model(id, agent, model, prepared);
        }
        Ok(())
    }

    async fn begin_call(
        &mut self,
        id: CallId,
        previous: Previous,
        claim_file: PathBuf,
    ) -> Result<()> {
        let (member, job) = (self.member.clone(), self.job);
        member.replica.with(Record::catch_up).await?;
        if previous != Previous::Nobody {
            // What the lost guest asked for last decides whether it may start again.
            let waits = |record: &Record| {
                record.board.calls.get(&id).is_some_and(|it| matches!(it.nested, Nested::Waiting))
            };
            member.replica.wait_until(|record| !record.is_open(job) || !waits(record)).await?;
        }
        let record = member.replica.look(0).await?;
        let Some(call) = record.board.calls.get(&id).filter(|_| record.is_open(job)).cloned()
        else {
            return Ok(());
        };
        let may_run = match previous {
            Previous::Nobody => true,
            // If it woke up, the answers to two guests' calls would get mixed.
            Previous::Silent if !call.request.nested_tools.is_empty() => false,
            Previous::Gone | Previous::Silent => record.board.run.is_repeatable(id),
        };
        drop(record);

        let writer = |grant| Writer::new(&member.paddock, &member.saved, id, grant);
        if previous != Previous::Nobody {
            let lost = writer(call.request.grant.clone());
            let rolling_back = || "roll back the write of a lost worker".to_owned();
            apart(move || lost.recover_own().doing(rolling_back)).await?;
        }
        if !may_run || call.is_aborted {
            return self.commit(ended_by(id, CallError::Cancelled)).await;
        }
        let request = match member.admit(call) {
            Ok(request) => request,
            Err(refusal) => return self.commit(ended_by(id, CallError::Tool(refusal))).await,
        };
        if has_effects(&request) {
            member.replica.with(Record::sync).await?;
            let syncing = || "note that a call has begun".to_owned();
            apart(move || claim::sync(&claim_file).doing(syncing)).await?;
        }
        self.writer = request.grant.can_write().then(|| writer(request.grant.clone()));
        let writer = self.writer.clone();
        let in_turn = async move {
            let Some(writer) = writer else { return Ok(()) };
            tokio::task::spawn_blocking(move || writer.begin()).await.map_err(io::Error::other)?
        };
        let (workspace, in_turn) = (member.workspace.clone(), in_turn.boxed());
        self.flight.call_tool(request, Some(Precautions { workspace, in_turn }));
        Ok(())
    }

    async fn see_through(&mut self) -> Result<()> {
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while self.heed_the_run().await? {
            tokio::select! {
                Some(mut happening) = self.inbox.recv() => {
                    self.flight.land(&mut happening);
                    self.commit(happening).await?;
                }
                _ = ticks.tick() => self.pass_on_notices(),
            }
        }
        Ok(())
    }

    /// Tells the guest what the run has for it. False once the job is over.
    async fn heed_the_run(&mut self) -> Result<bool> {
        let record = self.member.replica.look(0).await?;
        if let Job::Call(id) = self.job
            && let Some(call) = record.board.calls.get(&id)
        {
            if call.is_aborted {
                self.flight.abort_call(id);
            }
            if let Nested::Answered { content, is_error } = &call.nested
                && self.flight.is_waiting(id)
            {
                let text = content.resolve(record.reader.bodies());
                let text = text.doing(|| "read the journal".into())?;
                self.flight.answer_nested(id, if *is_error { Err(text) } else { Ok(text) });
            }
        }
        Ok(record.is_open(self.job))
    }

    async fn commit(&mut self, happening: Happening) -> Result<()> {
        let (paddock, job) = (self.member.paddock.clone(), self.job);
        let writer = self.writer.take_if(|_| matches!(happening, Happening::Called { .. }));
        let recorded = move || writer.iter().for_each(Writer::end);
        let commit = move |record: &mut Record| record.commit(&paddock, job, happening, recorded);
        self.member.replica.with(commit).await
    }

    /// They are no part of the record, so it does no harm to lose some.
    fn pass_on_notices(&mut self) {
        let notices = self.notices.take(usize::MAX).now_or_never().unwrap_or_default();
        let remarks = notices.iter().filter_map(|notice| match (&**notice, self.job) {
            (Notice::Text(text), Job::Request(id)) => Some(Remark::Text(id, text.clone())),
            (Notice::Compiling { plugin }, _) => Some(Remark::Compiling(plugin.clone())),
            _ => None,
        });
        let line = |remark| serde_json::to_string(&remark).ok().map(|json| json + "\n");
        let lines: String = remarks.filter_map(line).collect();
        if !lines.is_empty() {
            let _ = claim::append(&self.member.saved.remarks_file(), lines.as_bytes());
        }
    }
}

/// The end of a call whose guest did not run here.
fn ended_by(call: CallId, error: CallError) -> Happening {
    let (denials, changed, urls, log) = Default::default();
    let outcome =
        Outcome { result: Err(error), denials, changed, urls, log, turn: Turn::default() };
    Happening::Called { call, outcome: Ok(outcome) }
}
