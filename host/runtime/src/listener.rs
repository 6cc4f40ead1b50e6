//! Hearing what a session says.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures::{Stream, stream};
use paddock_journal::{Attachments, EventDetails, SavedRun, SetAside};
use paddock_protocol::{CallId, Event};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::bus::Log;

/// Something that a listener hears.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "nearly all are events, and each is in an `Arc`")]
pub enum Notice {
    /// Part of the run's record: a replay gives it again.
    Event(Event),
    /// More of what the root's model is writing. Its next `model.requested` or `model.retrying`
    /// event starts the text anew.
    Text(String),
    /// The same for the sub-agent at `trace_id`.
    SubAgentText { trace_id: Arc<str>, text: String },
    /// More of what a running program prints, cut anywhere and not made safe for a terminal. After
    /// the first 256 KiB of a call, only its latest lines are told, once a second.
    Output { call: CallId, trace_id: String, text: String },
    /// A plugin is being compiled, which happens once per version.
    Compiling { plugin: String },
    /// A write has had to wait for another process. The text says which.
    Waiting(String),
    /// An unfinished write of this run was rolled back.
    SetAside(SetAside),
    /// Something was left out or not saved, and the run goes on.
    Warning(String),
}

impl Notice {
    pub fn event(&self) -> Option<&Event> {
        if let Self::Event(event) = self { Some(event) } else { None }
    }
}

/// Hears a session's notices, in order.
#[derive(Debug)]
pub struct Listener {
    log: watch::Receiver<Log>,
    place: Arc<AtomicUsize>,
    /// The turn at whose end it stops.
    turn: Option<usize>,
    /// Where results and diffs are read from, if they are wanted.
    saved: Option<SavedRun>,
    details: Option<EventDetails>,
}

impl Listener {
    pub(crate) fn new(
        log: watch::Receiver<Log>,
        place: Arc<AtomicUsize>,
        turn: Option<usize>,
        saved: Option<SavedRun>,
    ) -> Self {
        Self { log, place, turn, saved, details: None }
    }

    /// Leaves `result` and `diffs` out of events, which spares reading them from the journal.
    #[must_use]
    pub fn brief(self) -> Self {
        Self { saved: None, ..self }
    }

    /// The next notice, or `None` once there will be no more.
    pub async fn next(&mut self) -> Option<Arc<Notice>> {
        self.take(1).await.pop()
    }

    /// Waits for a notice, then takes up to `most`. Empty once there will be no more.
    pub async fn take(&mut self, most: usize) -> Vec<Arc<Notice>> {
        let (place, turn) = (self.place.load(Relaxed), self.turn);
        let end = |log: &Log| Some(log.turns.get(turn?)?.end.as_ref()?.0);
        // If the session is gone, what it left is still read below.
        let _ = self.log.wait_for(|log| log.end > place || end(log).is_some()).await;
        let taken: Vec<_> = {
            let log = self.log.borrow();
            let unheard = log.notices.range(place..end(&log).unwrap_or(log.end));
            unheard.take(most).map(|(place, notice)| (*place, notice.clone())).collect()
        };
        self.place.store(taken.last().map_or(place, |(last, _)| last + 1), Relaxed);
        taken
            .into_iter()
            .map(|(_, (notice, attachments))| self.with_details(notice, attachments))
            .collect()
    }

    pub fn into_stream(self) -> impl Stream<Item = Arc<Notice>> + Send + Unpin {
        Box::pin(stream::unfold(self, async |mut listener| {
            Some((listener.next().await?, listener))
        }))
    }

    fn with_details(&mut self, notice: Arc<Notice>, attachments: Attachments) -> Arc<Notice> {
        let (Some(event), Some(saved)) = (notice.event(), &self.saved) else { return notice };
        if attachments == Attachments::default() {
            return notice;
        }
        let mut event = event.clone();
        // A takeover replaces the journal's file, so what fails is tried once more with the new one.
        if self.details.as_ref().is_none_or(|open| open.attach(&mut event, attachments).is_err()) {
            let details = saved
                .details()
                .and_then(|details| details.attach(&mut event, attachments).map(|()| details));
            self.details = details
                .inspect_err(|error| tracing::warn!("an event lacks its details: {error}"))
                .ok();
        }
        Arc::new(Notice::Event(event))
    }
}
