//! The files that a run has changed.

use std::{collections::HashSet, path::Path};

use paddock_grants::Workspace;
use paddock_protocol::{CallId, EventKind, FileChange};
use paddock_workspace::{Change, History};

use super::AgentFinder;
use crate::{Entry, JournalReader, Result, SavedRun, Step, Wanted, error::IoContext};

/// Gathers a journal's changes, and selects those of one agent and the agents below it.
pub struct ChangeCollector<'a> {
    history: History,
    /// `None` selects every change.
    agent: Option<AgentFinder<'a>>,
    selected: HashSet<CallId>,
}

impl<'a> ChangeCollector<'a> {
    pub fn new(agent: Option<&'a str>) -> Self {
        let agent = agent.filter(|name| *name != "root").map(AgentFinder::new);
        Self { history: History::default(), agent, selected: HashSet::new() }
    }

    pub fn wanted(&self) -> Wanted {
        if self.agent.is_some() { Wanted::Events } else { Wanted::Changes }
    }

    pub fn read(&mut self, step: Step, reader: &JournalReader) -> Result<()> {
        for entry in step.entries {
            match (entry, &mut self.agent) {
                (Entry::Event(event, _), Some(agent)) => {
                    agent.read(&event);
                    if let (EventKind::ToolCallStarted { call_id, .. }, Some((_, top))) =
                        (&event.kind, &agent.found)
                        && Path::new(&*event.trace_id).starts_with(&**top)
                    {
                        self.selected.insert(*call_id);
                    }
                }
                (Entry::Changes { call, changes }, agent) => {
                    let is_selected = agent.is_none() || self.selected.contains(&call);
                    self.history.add_call(&reader.body::<Vec<Change>>(changes)?, is_selected);
                }
                (Entry::Undo { changes }, _) => {
                    self.history.add_undo(&reader.body::<Vec<Change>>(changes)?)
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<History> {
        self.agent.as_ref().map(AgentFinder::trace_id).transpose()?;
        Ok(self.history)
    }
}

impl SavedRun {
    /// What the run changed and has not undone, or only `agent` and those below it.
    pub fn diff(&self, agent: Option<&str>) -> Result<Vec<FileChange>> {
        // A write that was committed just before a crash is not in the journal until a claim.
        if self.has_unfinished_write()
            && let Ok(claim) = self.claim()
        {
            claim.open(Wanted::Changes, |_, _| Ok(()))?;
        }
        let (mut reader, mut collector) = (self.reader()?, ChangeCollector::new(agent));
        while let Some(step) = reader.next_step(collector.wanted())? {
            collector.read(step, &reader)?;
        }
        let diff = collector.finish()?.diff(&self.store(), &Workspace::new(reader.setup.workspace));
        diff.context("read the saved copies in", self.folder())
    }
}
