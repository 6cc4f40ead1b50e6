//! A [`Record`] that the tasks of one process share.

use std::sync::Arc;

use paddock_agent::Input;
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use super::{Job, TICK, apart, record::Record};
use crate::{Paddock, Result, bus::Bus, driver::Happening, history::SavedRun};

#[derive(Clone)]
pub(super) struct Replica {
    pub paddock: Paddock,
    pub saved: SavedRun,
    record: Arc<Mutex<Record>>,
    /// What this process writes itself is heard at once, and not at the next tick.
    written: watch::Sender<()>,
}

/// Tells when the record is worth another look.
pub(super) struct Cue(watch::Receiver<()>);

impl Cue {
    pub async fn next(&mut self) {
        let _ = tokio::time::timeout(TICK, self.0.changed()).await;
    }
}

impl Replica {
    /// `bus` hears the run's events.
    pub fn open(paddock: Paddock, saved: SavedRun, bus: Option<Bus>) -> Result<Self> {
        let mut record = Record::open(&saved)?;
        record.board.bus = bus;
        let (record, written) = (Arc::new(Mutex::new(record)), watch::Sender::default());
        Ok(Self { paddock, saved, record, written })
    }

    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Record) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut record = self.record.clone().lock_owned().await;
        apart(move || work(&mut record)).await
    }

    /// The record, at most a tick old and with at least so many `inputs` if the journal has them.
    pub async fn look(&self, inputs: u64) -> Result<OwnedMutexGuard<Record>> {
        let mut record = self.record.clone().lock_owned().await;
        if record.read_at.elapsed() < TICK && record.board.inputs >= inputs {
            return Ok(record);
        }
        apart(move || record.catch_up().map(|()| record)).await
    }

    pub fn cue(&self) -> Cue {
        Cue(self.written.subscribe())
    }

    pub async fn wait_for<T>(&self, find: impl Fn(&Record) -> Option<T>) -> Result<T> {
        let mut cue = self.cue();
        loop {
            if let Some(found) = find(&*self.look(0).await?) {
                return Ok(found);
            }
            cue.next().await;
        }
    }

    pub async fn wait_until(&self, holds: impl Fn(&Record) -> bool) -> Result<()> {
        self.wait_for(|record| holds(record).then_some(())).await
    }

    /// See [`Record::commit`].
    pub async fn commit(
        &self,
        job: Job,
        happening: Happening,
        recorded: impl FnOnce() + Send + 'static,
    ) -> Result<()> {
        let paddock = self.paddock.clone();
        self.with(move |record| record.commit(&paddock, job, happening, recorded)).await?;
        self.written.send_replace(());
        Ok(())
    }

    pub async fn commit_input(&self, job: Job, input: Input) -> Result<()> {
        self.commit(job, Happening::Input(input), || ()).await
    }
}
