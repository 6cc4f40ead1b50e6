//! The parts of events that are stored apart: results and diffs.

use std::path::PathBuf;

use paddock_grants::Workspace;
use paddock_protocol::{Event, EventKind};
use paddock_workspace::{Change, History, Store};

use crate::{Attachments, Result, SavedRun, bodies::BodyReader, error::IoContext};

/// Fills in the `result` and `diffs` of a run's events.
#[derive(Debug, Clone)]
pub struct EventDetails {
    path: PathBuf,
    bodies: BodyReader,
    store: Store,
    workspace: Workspace,
}

impl SavedRun {
    pub fn details(&self) -> Result<EventDetails> {
        let reader = self.reader()?;
        let (bodies, store) = (reader.bodies().clone(), self.store());
        Ok(EventDetails {
            path: reader.path,
            bodies,
            store,
            workspace: Workspace::new(reader.setup.workspace),
        })
    }
}

impl EventDetails {
    pub fn attach(&self, event: &mut Event, attachments: Attachments) -> Result<()> {
        if let (EventKind::ToolCallFinished { result, .. }, Some(body)) =
            (&mut event.kind, attachments.result)
        {
            *result = Some(self.bodies.read(body).context("read", &self.path)?);
        }
        if let (
            EventKind::ToolCallFinished { diffs, .. } | EventKind::ToolError { diffs, .. },
            Some(body),
        ) = (&mut event.kind, attachments.changes)
        {
            let mut history = History::default();
            history.add_call(
                &self.bodies.read::<Vec<Change>>(body).context("read", &self.path)?,
                true,
            );
            *diffs = history
                .diff(&self.store, &self.workspace)
                .context("read the saved copies of", &self.path)?;
        }
        Ok(())
    }
}
