//! One log of notices for each session. Each listener keeps its own place in it, so a slow one holds
//! up nobody and misses nothing. What all have heard is kept only if a new listener needs it.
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

/// How much memory the streamed text and output of the latest turn may take, once all listeners
/// have heard it. It is kept for those who come later, who want the reply that is being written.
const MAX_FRAGMENT_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, Default)]
pub(crate) struct Bus(pub watch::Sender<Log>);

#[derive(Debug, Default)]
pub(crate) struct Log {
    /// By place. Results and diffs stay in the journal, for listeners that want them.
    pub notices: BTreeMap<usize, (Arc<Notice>, Attachments)>,
    /// The place after the last notice.
    pub end: usize,
    /// The place and size of each piece of streamed text or output, the oldest first.
    fragments: VecDeque<(usize, usize)>,
    fragment_bytes: usize,
    /// Where each listener is.
    places: Vec<Weak<AtomicUsize>>,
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
            place.store(log.turns.last().map_or(log.end, |turn| turn.start), Relaxed);
            turn = log.turns.len().checked_sub(1);
            log.places.push(Arc::downgrade(&place));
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
                if keeps {
                    log.push(notice, attachments);
                }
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
                    .filter_map(|(_, (it, _))| it.event())
                    .for_each(|event| log.past.add(event)),
            }
            log.turns.push(Turn { start: log.end, end: None });
        });
    }

    pub fn end_turn(&self, outcome: Result<AgentResult, StopCause>) {
        self.0.send_modify(|log| {
            log.approvals.clear();
            log.grant_requests.clear();
            if let Some(turn) = log.turns.last_mut() {
                turn.end.get_or_insert((log.end, outcome));
            }
        });
    }
}

impl Log {
    fn push(&mut self, notice: Notice, attachments: Attachments) {
        if let Notice::Text(text)
        | Notice::SubAgentText { text, .. }
        | Notice::Output { text, .. } = &notice
        {
            let bytes = size_of::<Notice>() + text.len();
            self.fragments.push_back((self.end, bytes));
            self.fragment_bytes += bytes;
        }
        self.notices.insert(self.end, (Arc::new(notice), attachments));
        self.end += 1;
    }

    fn drop_heard(&mut self) {
        self.places.retain(|place| place.strong_count() > 0);
        let places = self.places.iter().filter_map(|place| Some(place.upgrade()?.load(Relaxed)));
        let heard = places.min().unwrap_or(self.end);
        let needed = self.turns.last().map_or(heard, |turn| turn.start.min(heard));
        while let Some(oldest) = self.notices.first_entry().filter(|it| *it.key() < needed) {
            oldest.remove();
        }
        // The last notice stays: a listener takes it to reach the end of the log.
        while let Some(&(place, bytes)) = self.fragments.front()
            && (place < needed
                || self.fragment_bytes > MAX_FRAGMENT_BYTES && place < heard.min(self.end - 1))
        {
            self.fragments.pop_front();
            self.fragment_bytes -= bytes;
            self.notices.remove(&place);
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

#[cfg(test)]
mod tests {
    use super::*;

    fn text(bytes: usize) -> Notice {
        Notice::Text("a".repeat(bytes))
    }

    #[tokio::test]
    async fn an_earlier_turn_is_kept_only_until_its_listeners_have_heard_it() {
        let bus = Bus::default();
        bus.begin_turn(None);
        let mut slow = bus.listen(true, None);
        bus.tell(text(1));
        bus.end_turn(Err(StopCause::TakenOver));
        bus.begin_turn(None);
        bus.tell(text(2));
        let first = slow.take(usize::MAX).await.remove(0);
        assert_eq!((&*first, slow.next().await), (&text(1), None));
        bus.tell(text(3));
        assert_eq!(Arc::strong_count(&first), 1);
        assert_eq!(bus.listen(true, None).take(usize::MAX).await.len(), 2);
    }

    #[tokio::test]
    async fn a_long_turn_keeps_only_its_latest_fragments_once_they_are_heard() {
        let (bus, warning) = (Bus::default(), Notice::Warning("kept".into()));
        bus.begin_turn(None);
        let mut slow = bus.listen(true, None);
        bus.tell(warning.clone());
        (0..100).for_each(|_| bus.tell(text(MAX_FRAGMENT_BYTES / 4)));
        assert_eq!(slow.take(usize::MAX).await.len(), 101);
        bus.tell(text(1));
        let late = bus.listen(true, None).take(usize::MAX).await;
        assert_eq!((late.len(), &*late[0], &*late[4]), (5, &warning, &text(1)));
    }
}
