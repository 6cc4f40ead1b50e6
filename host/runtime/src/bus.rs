//! One append-only log of notices for each session. Each listener keeps its own place in it, so a
//! slow one holds up nobody and misses nothing.
//!
//! A session works in turns: one begins with a start, a resume or a message, and ends with the
//! root's result.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{
        Arc, Weak,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use paddock_agent::ApprovalRequest;
use paddock_journal::{Attachments, SavedRun, TreeView};
use paddock_protocol::{AgentResult, CallId, Event, EventKind, GrantAnswer, GrantRequest};
use tokio::sync::watch;

use crate::{Config, Error, Listener, Notice};

#[derive(Debug, Clone, Default)]
pub(crate) struct Bus(pub watch::Sender<Log>);

#[derive(Debug, Default)]
pub(crate) struct Log {
    /// Results and diffs stay in the journal, for listeners that want them.
    pub notices: VecDeque<(Arc<Notice>, Attachments)>,
    /// How many notices were dropped from the front. A session of single calls has no turns and
    /// may never end, so it keeps only those that some listener has yet to hear.
    pub dropped: usize,
    /// Where each listener of such a session is.
    pub places: Vec<Weak<AtomicUsize>>,
    pub turns: Vec<Turn>,
    /// What came before the latest turn.
    pub past: Past,
    /// The calls that wait for approval.
    pub approvals: BTreeMap<CallId, ApprovalRequest>,
    /// The open questions about rights, by their ids.
    pub grant_requests: BTreeMap<u64, GrantRequest>,
}

#[derive(Debug)]
pub(crate) struct Turn {
    /// The place of its first notice.
    pub start: usize,
    /// The place after its last notice, and how it ended.
    pub end: Option<(usize, Result<AgentResult, StopCause>)>,
}

/// What a run's earlier events add up to.
#[derive(Debug, Clone, Default)]
pub(crate) struct Past {
    pub tree: TreeView,
    pub events: usize,
}

/// Why a driver stopped with no result. Unlike an [`Error`], it can be given to many.
#[derive(Debug, Clone)]
pub(crate) enum StopCause {
    TakenOver,
    Other(String),
}

impl Past {
    pub fn add(&mut self, event: &Event) {
        self.tree.apply(event);
        self.events += 1;
    }
}

impl From<&Error> for StopCause {
    fn from(error: &Error) -> Self {
        match error {
            Error::TakenOver => Self::TakenOver,
            other => Self::Other(other.to_string()),
        }
    }
}

impl Bus {
    /// A listener from the start of the latest turn, or from now if there are no turns.
    pub fn listen(&self, ends_with_turn: bool, saved: Option<SavedRun>) -> Listener {
        let (receiver, place, mut turn) = (self.0.subscribe(), Arc::<AtomicUsize>::default(), None);
        self.0.send_if_modified(|log| {
            place.store(log.turns.last().map_or(log.end(), |turn| turn.start), Relaxed);
            turn = log.turns.len().checked_sub(1);
            log.places.extend(turn.is_none().then(|| Arc::downgrade(&place)));
            false
        });
        Listener::new(receiver, place, turn.filter(|_| ends_with_turn), saved)
    }

    pub fn tell(&self, notice: Notice) {
        self.publish([(notice, Attachments::default())]);
    }

    pub fn publish(&self, notices: impl IntoIterator<Item = (Notice, Attachments)>) {
        self.0.send_if_modified(|log| {
            // Asked under the lock, so that a listener who comes later finds these notices there.
            let has_listeners = self.0.receiver_count() > 0;
            log.drop_heard();
            let keeps = has_listeners || !log.turns.is_empty();
            for (notice, attachments) in notices {
                if let Notice::Event(event) = &notice {
                    log.track_approval(event);
                }
                log.notices.extend(keeps.then(|| (Arc::new(notice), attachments)));
            }
            has_listeners
        });
    }

    pub fn grant_request(&self, id: u64) -> Option<GrantRequest> {
        self.0.borrow().grant_requests.get(&id).cloned()
    }

    /// Saves the right if `answer` says so. If that fails, it holds for the run and listeners hear why.
    pub fn save_if_always(
        &self,
        config: &Config,
        request: &GrantRequest,
        answer: GrantAnswer,
    ) -> GrantAnswer {
        if answer == GrantAnswer::Always
            && let Err(error) = config.save_right(&request.plugin, &request.right)
        {
            self.tell(Notice::Warning(format!("{error}; it holds for this run only")));
            return GrantAnswer::Run;
        }
        answer
    }

    /// `past` is given if the run has been read from its journal anew.
    pub fn begin_turn(&self, past: Option<Past>) {
        self.0.send_modify(|log| {
            let last_start = log.turns.last().map_or(0, |turn| turn.start);
            match past {
                Some(past) => log.past = past,
                None => log
                    .notices
                    .range(last_start..)
                    .filter_map(|(it, _)| it.event())
                    .for_each(|event| log.past.add(event)),
            }
            log.turns.push(Turn { start: log.notices.len(), end: None });
        });
    }

    pub fn end_turn(&self, outcome: Result<AgentResult, StopCause>) {
        self.0.send_modify(|log| {
            log.approvals.clear();
            log.grant_requests.clear();
            if let Some(turn) = log.turns.last_mut() {
                turn.end.get_or_insert((log.notices.len(), outcome));
            }
        });
    }
}

impl Log {
    /// The place after the last notice.
    pub fn end(&self) -> usize {
        self.dropped + self.notices.len()
    }

    fn drop_heard(&mut self) {
        if self.turns.is_empty() {
            self.places.retain(|place| place.strong_count() > 0);
            let places =
                self.places.iter().filter_map(|place| Some(place.upgrade()?.load(Relaxed)));
            let heard = places.min().unwrap_or(self.end());
            self.notices.drain(..heard - self.dropped);
            self.dropped = heard;
        }
    }

    fn track_approval(&mut self, event: &Event) {
        match &event.kind {
            EventKind::ApprovalRequested { call_id, tool, arguments } => {
                let (trace_id, tool, arguments) =
                    (event.trace_id.to_string(), tool.clone(), arguments.clone());
                self.approvals.insert(
                    *call_id,
                    ApprovalRequest { call: *call_id, trace_id, tool, arguments },
                );
            }
            EventKind::ApprovalAnswered { call_id, .. } => drop(self.approvals.remove(call_id)),
            EventKind::GrantRequested(request) => {
                self.grant_requests.insert(request.id, GrantRequest::clone(request));
            }
            EventKind::GrantAnswered { request, .. } => {
                self.grant_requests.remove(&request.id);
            }
            _ => {}
        }
    }
}
