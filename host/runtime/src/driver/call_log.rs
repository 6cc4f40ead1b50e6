//! The record of a session of single calls.
//!
//! A call that only reads leaves nothing on disk. So the events of one that could write are held in
//! memory until it commits something, and the run's folder is made only then. The run is live only
//! while such a call is open, so it can be undone while an MCP server is running.

use std::collections::{BTreeMap, BTreeSet};

use paddock_agent::{Action, Toolbox};
use paddock_journal::{Attachments, ClaimedRun, RunKind, Runs, Setup, now};
use paddock_protocol::{CallId, Event, EventKind};

use crate::Result;

pub(super) struct CallLog {
    pub toolbox: Toolbox,
    pub setup: Setup,
    /// The events and facts with which each of its runs begins.
    pub opening: Vec<Action>,
    /// The tools that could change a file, themselves or through others.
    writing_tools: BTreeSet<String>,
    runs: Runs,
    pub run: Option<ClaimedRun>,
    /// It holds the lock on `run`.
    is_claimed: bool,
    /// The user's open calls that could write.
    writers: BTreeMap<CallId, CallWriter>,
    /// For each of those and each open call that its guest made, the user's call.
    origins: BTreeMap<CallId, CallId>,
}

enum CallWriter {
    Holding(Vec<Event>),
    Recorded,
}

impl CallLog {
    pub fn new(runs: Runs, setup: Setup, toolbox: Toolbox) -> Box<Self> {
        let setup = Setup { kind: RunKind::Calls, ..setup };
        let (opening, run, writers, origins) = Default::default();
        let names = toolbox.tools().map(|tool| tool.spec.name.clone());
        let writing_tools = names.filter(|name| toolbox.writes(name)).collect();
        Box::new(Self {
            writing_tools,
            toolbox,
            setup,
            opening,
            runs,
            run,
            is_claimed: false,
            writers,
            origins,
        })
    }

    /// A log for the same agent, which will begin a new run.
    pub fn anew(self) -> Box<Self> {
        Self::new(self.runs, self.setup, self.toolbox)
    }

    pub fn event(&mut self, event: &Event, attachments: Attachments) -> Result<()> {
        if let EventKind::ToolCallStarted { call_id, tool, caller, .. } = &event.kind {
            if let Some(origin) = caller.and_then(|caller| self.origins.get(&caller).copied()) {
                self.origins.insert(*call_id, origin);
            } else if caller.is_none() && self.writing_tools.contains(tool) {
                self.origins.insert(*call_id, *call_id);
                self.writers.insert(*call_id, CallWriter::Holding(Vec::new()));
            }
        }
        let Some(call) = event.kind.call_id() else { return Ok(()) };
        match (
            self.origins.get(&call).and_then(|origin| self.writers.get_mut(origin)),
            &mut self.run,
        ) {
            (Some(CallWriter::Holding(events)), _) => events.push(event.clone()),
            (Some(CallWriter::Recorded), Some(run)) => run.journal.event(event, attachments)?,
            _ => return Ok(()),
        }
        if matches!(event.kind, EventKind::ToolCallFinished { .. } | EventKind::ToolError { .. }) {
            self.origins.remove(&call);
            self.writers.remove(&call);
        }
        Ok(())
    }

    pub fn end_step(&mut self, time: u64) -> Result<()> {
        self.run.iter_mut().try_for_each(|run| Ok(run.journal.end_step(time)?))
    }

    pub fn write(&mut self, sync: bool) -> Result<()> {
        let Some(run) = self.run.as_mut().filter(|_| self.is_claimed) else { return Ok(()) };
        if sync {
            run.sync()?
        } else {
            run.flush()?
        }
        if !self.writers.values().any(|writer| matches!(writer, CallWriter::Recorded)) {
            run.release();
            self.is_claimed = false;
        }
        Ok(())
    }

    /// The run that records `call`, if one does.
    pub fn run_for(&mut self, call: CallId) -> Option<&mut ClaimedRun> {
        let writer = self.writers.get(self.origins.get(&call)?)?;
        self.run.as_mut().filter(|_| matches!(writer, CallWriter::Recorded))
    }

    /// Records the user's call that `call` is part of: its events so far, and all that follow.
    pub fn begin_recording(&mut self, call: CallId) -> Result<()> {
        let Some(&origin) = self.origins.get(&call) else { return Ok(()) };
        let Some(CallWriter::Holding(events)) = self.writers.get(&origin) else { return Ok(()) };
        // A run that has been undone or pruned stays as it is.
        let is_ours = self.is_claimed || self.run.as_mut().is_some_and(ClaimedRun::reclaim);
        let run = match self.run.take().filter(|_| is_ours) {
            Some(run) => run,
            None => self.create_run(events.first().map_or_else(now, |event| event.ts))?,
        };
        let run = self.run.insert(run);
        self.is_claimed = true;
        run.saved.note_activity()?;
        for event in events {
            run.journal.event(event, Attachments::default())?;
            run.journal.end_step(event.ts)?;
        }
        self.writers.insert(origin, CallWriter::Recorded);
        Ok(())
    }

    fn create_run(&self, started: u64) -> Result<ClaimedRun> {
        let mut run = self.runs.create(Setup { started, ..self.setup.clone() })?;
        for action in &self.opening {
            match action {
                Action::Emit(event) => run.journal.event(event, Attachments::default())?,
                Action::Record(agent, fact) => run.journal.fact(*agent, fact)?,
                _ => {}
            }
        }
        run.journal.end_step(started)?;
        Ok(run)
    }
}
