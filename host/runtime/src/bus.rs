//! One append-only log per run. Each listener keeps its own place in it, so a slow one holds up
//! nobody and misses nothing.

use std::sync::Arc;

use paddock_agent::Event;
use tokio::sync::watch;

use crate::history::SetAside;

/// Something that a listener hears.
#[derive(Debug, Clone, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "nearly all are events, and each is in an `Arc`")]
pub enum Notice {
    /// Part of the run's record: a replay gives it again.
    Event(Event),
    /// More of what the root's model is writing. Its next `model.requested` or `model.retrying`
    /// event starts the text anew.
    Text(String),
    /// A plugin is being compiled, which happens once per version.
    Compiling { plugin: String },
    /// An unfinished write of this run or another was rolled back.
    SetAside(SetAside),
}

#[derive(Debug, Default)]
struct Log {
    notices: Vec<Arc<Notice>>,
    closed: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Bus(watch::Sender<Log>);

impl Bus {
    pub fn publish(&self, notice: Notice) {
        self.0.send_modify(|log| log.notices.push(Arc::new(notice)));
    }

    pub fn close(&self) {
        self.0.send_modify(|log| log.closed = true);
    }

    pub fn listen(&self) -> Listener {
        Listener { log: self.0.subscribe(), place: 0 }
    }

    pub fn len(&self) -> usize {
        self.0.borrow().notices.len()
    }
}

/// Hears a run's notices, in order.
#[derive(Debug, Clone)]
pub struct Listener {
    log: watch::Receiver<Log>,
    place: usize,
}

impl Listener {
    /// The next notice, or `None` once the run has ended and all were heard.
    pub async fn next(&mut self) -> Option<Arc<Notice>> {
        self.take(1).await.pop()
    }

    /// Waits for a notice, then takes up to `most`. Empty once the run has ended and all were heard.
    pub async fn take(&mut self, most: usize) -> Vec<Arc<Notice>> {
        let place = self.place;
        // If the driver is gone, what it left is still read below.
        let _ = self.log.wait_for(|log| log.closed || log.notices.len() > place).await;
        let log = self.log.borrow();
        let unheard = log.notices.get(place..).unwrap_or_default();
        let taken = unheard[..most.min(unheard.len())].to_vec();
        self.place += taken.len();
        taken
    }

    pub(crate) fn starting_at(self, place: usize) -> Self {
        Self { place, ..self }
    }
}
