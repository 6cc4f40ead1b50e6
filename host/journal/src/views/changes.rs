//! The files that a run has changed.

use std::{collections::HashSet, path::Path};

use paddock_grants::{Access, Grant, Workspace};
use paddock_protocol::{CallId, Event, EventKind, FileChange, StopReason};
use paddock_workspace::{Change, History};

use super::AgentFinder;
use crate::{
    Entry, Error, JournalReader, Result, SavedRun, Step, Wanted, error::IoContext,
    format1::UNATTRIBUTED,
};

/// Gathers a journal's changes, and selects those of one agent and the agents below it.
#[derive(Default)]
pub struct ChangeCollector<'a> {
    history: History,
    /// `None` selects every change.
    agent: Option<AgentFinder<'a>>,
    selected: HashSet<CallId>,
    /// The calls of a migrated run whose agent is not known.
    unattributed: HashSet<CallId>,
    /// What the agent may write, and whether it may have made those calls.
    grant: Grant,
    may_own_unattributed: bool,
}

impl<'a> ChangeCollector<'a> {
    pub fn new(agent: Option<&'a str>) -> Self {
        let agent = agent.filter(|name| *name != "root").map(AgentFinder::new);
        Self { agent, ..Self::default() }
    }

    pub fn wanted(&self) -> Wanted {
        if self.agent.is_some() { Wanted::Events } else { Wanted::Changes }
    }

    pub fn read(&mut self, step: Step, reader: &JournalReader) -> Result<()> {
        for entry in step.entries {
            match entry {
                Entry::Event(event, _) => self.read_event(event),
                Entry::Changes { call, changes } => {
                    let changes: Vec<Change> = reader.body(changes)?;
                    let is_selected = self.agent.is_none() || self.selected.contains(&call);
                    if !is_selected && self.unattributed.contains(&call) {
                        self.check_not_its_own(&changes)?;
                    }
                    self.history.add_call(&changes, is_selected);
                }
                Entry::Undo { changes } => {
                    self.history.add_undo(&reader.body::<Vec<Change>>(changes)?)
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn read_event(&mut self, event: Event) {
        let Some(agent) = &mut self.agent else { return };
        agent.read(&event);
        let Some((_, top)) = &agent.found else { return };
        let is_within = Path::new(&*event.trace_id).starts_with(&**top);
        match event.kind {
            EventKind::ToolCallStarted { call_id, .. } if is_within => {
                _ = self.selected.insert(call_id)
            }
            EventKind::ToolCallStarted { call_id, .. } if &*event.trace_id == UNATTRIBUTED => {
                self.unattributed.insert(call_id);
                self.selected.remove(&call_id);
            }
            EventKind::TaskCreated { grant, .. } if event.trace_id == *top => self.grant = grant,
            EventKind::TaskFailed(result) if event.trace_id == *top => {
                self.may_own_unattributed |= result.stop_reason == StopReason::Unknown;
            }
            _ => {}
        }
    }

    /// Fails if the agent may have made these unattributed changes.
    fn check_not_its_own(&self, changes: &[Change]) -> Result<()> {
        let may_write = |it: &&Change| self.grant.refuses_path(&it.path, Access::Write).is_none();
        match changes.iter().find(may_write).filter(|_| self.may_own_unattributed) {
            Some(change) => Err(Error::Unattributed(change.path.clone())),
            None => Ok(()),
        }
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
        self.check_snapshot_copies()?;
        let diff = collector.finish()?.diff(&self.store(), &Workspace::new(reader.setup.workspace));
        diff.context("read the saved copies in", self.folder())
    }
}
