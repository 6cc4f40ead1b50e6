//! One job, done by the worker that has claimed it.

use std::{future::pending, io, sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use paddock_agent::{CallId, Input, RequestId, TokenUsage};
use paddock_sandbox::CallError;
use tokio::sync::mpsc;

use super::{
    Job, TICK, apart,
    board::Nested,
    claim::{Claim, Previous},
    member::Member,
    record::Record,
    replica::Replica,
    ticket::Remark,
};
use crate::{
    Approver, Listener, Notice, Result,
    bus::Bus,
    driver::{Flight, Happening, has_effects, unknown_model},
    error::Doing,
    execute::Precautions,
    history::WriterNote,
    state::{self, is_locked},
};

struct Performance {
    member: Arc<Member>,
    job: Job,
    flight: Flight,
    inbox: mpsc::UnboundedReceiver<Happening>,
    notices: Listener,
    note: Option<WriterNote>,
}

/// Does `job`, or waits for the worker that is doing it. A job that has begun here goes on to its
/// end even if this is dropped.
pub(super) fn see_to(member: &Arc<Member>, job: Job) -> BoxFuture<'_, Result<()>> {
    let replica = &member.replica;
    let work = async move {
        let Some(claim) = replica.claim(job).await? else {
            return refuse_once_alone(replica, job).await;
        };
        let member = member.clone();
        let performances = member.performances.clone();
        let ended =
            performances.spawn(async move { claim.during(perform(member, job, &claim)).await });
        ended.await.map_err(io::Error::other).doing(|| "finish a job".into())?
    };
    Box::pin(async move {
        tokio::select! {
            biased;
            over = replica.wait_until(|record| !record.is_open(job)) => over,
            done = work => done,
        }
    })
}

/// The submitter answers questions itself. Once it has gone, nobody does.
async fn refuse_once_alone(replica: &Replica, job: Job) -> Result<()> {
    while is_locked(&replica.saved.submitter_file()) {
        tokio::time::sleep(10 * TICK).await;
    }
    let Job::Approval(call) = job else { return Ok(()) };
    let question = replica.look(0).await?.board.approvals.get(&call).cloned();
    let Some(question) = question else { return Ok(()) };
    replica.commit_input(job, Approver::default().answer(question).await).await
}

async fn perform(member: Arc<Member>, job: Job, claim: &Claim) -> Result<()> {
    let (bus, (outbox, inbox)) = (Bus::default(), mpsc::unbounded_channel());
    let (Replica { paddock, saved, .. }, notices) = (member.replica.clone(), bus.listen());
    let flight = Flight::new(paddock, saved, bus, Approver::default(), outbox);
    let mut performance =
        Performance { member: member.clone(), job, flight, inbox, notices, note: None };
    let work = async {
        match job {
            Job::Request(id) => performance.begin_request(id, claim).await?,
            Job::Call(id) => performance.begin_call(id, claim).await?,
            _ => {}
        }
        performance.see_through().await
    };
    let done = tokio::select! {
        done = work => done,
        failed = serve_guest(&member, job) => failed,
    };
    performance.flight.abandon(&mut performance.inbox).await;
    done
}

/// Makes the calls of a guest that calls other tools, and ends only if that fails. They do not go
/// through the scheduler, which would take far longer than they do, and may have no other worker.
async fn serve_guest(member: &Arc<Member>, job: Job) -> Result<()> {
    let Job::Call(id) = job else { return pending().await };
    loop {
        let awaited =
            |record: &Record| record.board.awaited_by(id).filter(|job| record.is_open(*job));
        see_to(member, member.replica.wait_for(awaited).await?).await?;
    }
}

impl Performance {
    async fn begin_request(&mut self, id: RequestId, claim: &Claim) -> Result<()> {
        if claim.previous != Previous::Nobody {
            // The provider may bill the lost attempt, so the run charges its estimate for it.
            let (reason, billed) = ("its worker was lost".into(), Some(TokenUsage::default()));
            let lost = Input::ModelRetrying { request: id, delay: Duration::ZERO, reason, billed };
            self.member.replica.commit_input(self.job, lost).await?;
        }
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

    async fn begin_call(&mut self, id: CallId, claim: &Claim) -> Result<()> {
        let (member, replica) = (&self.member, &self.member.replica);
        let Some(call) = replica.take_over(id, claim.previous).await? else { return Ok(()) };
        let request = match member.admit(call) {
            Ok(request) => request,
            Err(refusal) => return replica.end_unmade(id, CallError::Tool(refusal)).await,
        };
        if has_effects(&request) {
            replica.with(Record::sync).await?;
            let (file, syncing) = (claim.path().to_owned(), || "note that a call has begun".into());
            apart(move || state::sync(&file).doing(syncing)).await?;
        }
        let note = || WriterNote::new(&replica.saved, id, request.grant.clone());
        self.note = request.grant.can_write().then(note);
        let (project, note) = (member.project.clone(), self.note.clone());
        self.flight.call_tool(request, Some(Precautions { project, note }));
        Ok(())
    }

    async fn see_through(&mut self) -> Result<()> {
        let mut cue = self.member.replica.cue();
        while self.heed_the_run().await? {
            tokio::select! {
                Some(mut happening) = self.inbox.recv() => {
                    self.flight.land(&mut happening);
                    self.commit(happening).await?;
                }
                () = cue.next() => self.pass_on_notices(),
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
        self.pass_on_notices();
        let note = self.note.take_if(|_| matches!(happening, Happening::Called { .. }));
        let recorded = move || note.iter().for_each(WriterNote::remove);
        self.member.replica.commit(self.job, happening, recorded).await
    }

    fn pass_on_notices(&mut self) {
        let notices = self.notices.take(usize::MAX).now_or_never().unwrap_or_default();
        let remarks = notices.iter().filter_map(|notice| match (&**notice, self.job) {
            (Notice::Text(text), Job::Request(id)) => Some(Remark::Text(id, text.clone())),
            (Notice::Compiling { plugin }, _) => Some(Remark::Compiling(plugin.clone())),
            (Notice::SetAside(copy), _) => Some(Remark::SetAside(copy.clone())),
            _ => None,
        });
        self.member.replica.saved.remark(remarks);
    }
}
