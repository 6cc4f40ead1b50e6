//! The submitter's side of a run under way: it hears the events, answers questions and may cancel.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use paddock_agent::{AgentResult, CallId, Input};
use tokio::{sync::mpsc, task::JoinSet};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Job, Submission, TICK,
    record::Record,
    replica::Replica,
    stall::{self, Stall},
    ticket::Remark,
};
use crate::{
    Error, Notice, Result, RunHandle,
    driver::{Flight, Happening},
    history::SetAside,
};

struct Follower {
    replica: Replica,
    flight: Flight,
    inbox: mpsc::UnboundedReceiver<Happening>,
    asked: BTreeSet<CallId>,
    /// The aborted calls that it has set out to end, so that a cancel needs no worker.
    aborted: BTreeSet<CallId>,
    endings: JoinSet<Result<()>>,
    remarks_read: u64,
    set_aside: BTreeSet<SetAside>,
    is_asking: Arc<AtomicBool>,
    _presence: Option<File>,
}

impl Submission {
    /// Follows the run to its end. `dropped` gives the reason once the scheduler has let go of
    /// the run, and `on_stall` is told each time that no worker has been on it for a while.
    pub fn follow(
        mut self,
        dropped: impl Future<Output = String> + Send + 'static,
        on_stall: impl Fn(Stall) + Send + 'static,
    ) -> RunHandle {
        let (outbox, inbox) = mpsc::unbounded_channel();
        let (Replica { paddock, saved, .. }, bus) = (self.replica.clone(), self.bus.clone());
        let (is_asking, watched) = (Arc::<AtomicBool>::default(), saved.clone());
        let follower = Follower {
            replica: self.replica.clone(),
            flight: Flight::new(paddock, saved, bus.clone(), self.approver.clone(), outbox.clone()),
            inbox,
            asked: BTreeSet::new(),
            aborted: BTreeSet::new(),
            endings: JoinSet::new(),
            remarks_read: 0,
            set_aside: BTreeSet::new(),
            is_asking: is_asking.clone(),
            _presence: self.presence.take(),
        };
        let stalls = async move {
            stall::watch(&watched, move || is_asking.load(Ordering::Relaxed), on_stall).await;
        };
        RunHandle::spawn(self.id().into(), bus, outbox, async move {
            let _stalls = AbortOnDropHandle::new(tokio::spawn(stalls));
            follower.follow(dropped).await
        })
    }
}

impl Follower {
    async fn follow(mut self, dropped: impl Future<Output = String>) -> Result<AgentResult> {
        let mut dropped = pin!(dropped);
        loop {
            if let Some(result) = self.look().await? {
                return Ok(result);
            }
            tokio::select! {
                Some(happening) = self.inbox.recv() => {
                    let job = match happening {
                        Happening::Input(Input::ApprovalAnswered { call, .. }) => Job::Approval(call),
                        _ => Job::Cancel,
                    };
                    self.replica.commit(job, happening, || ()).await?;
                }
                // A run that ends takes its claims with it.
                Some(Ok(Err(error))) = self.endings.join_next() => if self.replica.saved.is_shared() {
                    return Err(error);
                },
                reason = &mut dropped => {
                    self.replica.with(Record::release).await?;
                    self.replica.with(Record::catch_up).await?;
                    return self.look().await?.ok_or(Error::Usage(reason));
                }
                () = tokio::time::sleep(TICK) => {}
            }
        }
    }

    async fn look(&mut self) -> Result<Option<AgentResult>> {
        // Before the journal, so that a request's event is heard before its text.
        let mut remarks = self.read_remarks().unwrap_or_default();
        let least = if remarks.is_empty() { 0 } else { u64::MAX };
        let record = self.replica.look(least).await?;
        let board = &record.board;
        if board.result.is_some() {
            // Another run, or a command on one machine, may have rolled back this run's write.
            remarks.extend(self.replica.saved.set_aside().into_iter().map(Remark::SetAside));
        }
        for remark in remarks {
            self.flight.bus.publish(match remark {
                Remark::Text(id, text) if board.requests.contains_key(&id) => Notice::Text(text),
                Remark::SetAside(copy) if self.set_aside.insert(copy.clone()) => {
                    Notice::SetAside(copy)
                }
                Remark::Text(..) | Remark::SetAside(_) => continue,
                Remark::Compiling(plugin) => Notice::Compiling { plugin },
            });
        }
        for call in self.asked.extract_if(.., |call| !board.approvals.contains_key(call)) {
            self.flight.abort_approval(call);
        }
        for (call, question) in &board.approvals {
            if self.asked.insert(*call) {
                self.flight.ask_user(question.clone());
            }
        }
        for (id, call) in &board.calls {
            if call.is_aborted && self.aborted.insert(*id) {
                self.endings.spawn(self.replica.clone().end_aborted(*id));
            }
        }
        self.is_asking.store(!board.approvals.is_empty(), Ordering::Relaxed);
        Ok(board.result.clone())
    }

    fn read_remarks(&mut self) -> io::Result<Vec<Remark>> {
        let (mut file, mut bytes) = (File::open(self.flight.saved.remarks_file())?, Vec::new());
        file.seek(SeekFrom::Start(self.remarks_read))?;
        file.read_to_end(&mut bytes)?;
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        let whole = lines.filter(|line| line.ends_with(b"\n"));
        let counted = whole.inspect(|line| self.remarks_read += line.len() as u64);
        Ok(counted.filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }
}
