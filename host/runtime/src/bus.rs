//! One append-only log of notices for each session. Each listener keeps its own place in it, so a
//! slow one holds up nobody and misses nothing.
//!
//! A session works in turns: one begins with a start, a resume or a message, and ends with the
//! root's result.

use std::{collections::BTreeMap, sync::Arc};

use paddock_agent::ApprovalRequest;
use paddock_journal::{Attachments, TreeView};
use paddock_protocol::{AgentResult, CallId, Event, EventKind};
use tokio::sync::watch;

use crate::{Error, Notice};

#[derive(Debug, Clone, Default)]
pub(crate) struct Bus(pub watch::Sender<Log>);

#[derive(Debug, Default)]
pub(crate) struct Log {
    /// Results and diffs stay in the journal, for listeners that want them.
    pub notices: Vec<(Arc<Notice>, Attachments)>,
    pub turns: Vec<Turn>,
    /// What came before the latest turn.
    pub past: Past,
    /// The calls that wait for approval.
    pub approvals: BTreeMap<CallId, ApprovalRequest>,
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
    pub fn tell(&self, notice: Notice) {
        self.publish([(notice, Attachments::default())]);
    }

    pub fn publish(&self, notices: impl IntoIterator<Item = (Notice, Attachments)>) {
        self.0.send_if_modified(|log| {
            // Asked under the lock, so that a listener who comes later finds these notices there.
            let has_listeners = self.0.receiver_count() > 0;
            // A session of single calls has no turns and may never end, so it keeps nothing unheard.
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

    /// `past` is given if the run has been read from its journal anew.
    pub fn begin_turn(&self, past: Option<Past>) {
        self.0.send_modify(|log| {
            let last_start = log.turns.last().map_or(0, |turn| turn.start);
            match past {
                Some(past) => log.past = past,
                None => log.notices[last_start..]
                    .iter()
                    .filter_map(|(it, _)| it.event())
                    .for_each(|event| log.past.add(event)),
            }
            log.turns.push(Turn { start: log.notices.len(), end: None });
        });
    }

    pub fn end_turn(&self, outcome: Result<AgentResult, StopCause>) {
        self.0.send_modify(|log| {
            log.approvals.clear();
            if let Some(turn) = log.turns.last_mut() {
                turn.end.get_or_insert((log.notices.len(), outcome));
            }
        });
    }
}

impl Log {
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
            _ => {}
        }
    }
}
