//! Where a driver's steps are written.

use paddock_agent::{Fact, Input};
use paddock_journal::{Attachments, ClaimedRun, SetAside, Setup};
use paddock_protocol::{AgentId, AgentResult, CallId, Event};
use paddock_workspace::{Committed, Destination};

use super::call_log::CallLog;
use crate::{Error, Result};

#[derive(Default)]
pub(super) enum Record {
    #[default]
    Closed,
    /// Every step is recorded.
    Run(Box<ClaimedRun>),
    /// Only calls that change files are.
    Calls(Box<CallLog>),
}

impl Record {
    pub fn input(&mut self, input: &Input) -> Result<()> {
        self.with_run(|run| run.journal.input(input))
    }

    pub fn event(&mut self, event: &Event, attachments: Attachments) -> Result<()> {
        match self {
            Self::Calls(log) => log.event(event, attachments),
            _ => self.with_run(|run| run.journal.event(event, attachments)),
        }
    }

    pub fn fact(&mut self, agent: AgentId, fact: &Fact) -> Result<()> {
        self.with_run(|run| run.journal.fact(agent, fact))
    }

    pub fn end_step(&mut self, time: u64) -> Result<()> {
        match self {
            Self::Calls(log) => log.end_step(time),
            _ => self.with_run(|run| run.journal.end_step(time)),
        }
    }

    /// Writes the steps that have ended, and with `sync` waits until they would outlive a power cut.
    pub fn write(&mut self, sync: bool) -> Result<()> {
        match self {
            Self::Calls(log) => log.write(sync),
            _ => self.with_run(|run| if sync { run.sync() } else { run.flush() }),
        }
    }

    /// Call this once the steps with their changes are written.
    pub fn finish_commits(&mut self, commits: Vec<Committed>) -> Result<()> {
        let run = match self {
            Self::Closed => None,
            Self::Run(run) => Some(&mut **run),
            Self::Calls(log) => log.run.as_mut(),
        };
        run.map_or(Ok(()), |run| Ok(run.finish_commits(commits)?))
    }

    pub fn end_run(&mut self, result: &AgentResult) -> Result<()> {
        self.with_run(|run| {
            run.journal.end_run(result)?;
            run.flush()?;
            run.saved.note_activity()
        })
    }

    /// The run that records `call`, if one does.
    pub fn run_for(&mut self, call: CallId) -> Option<&mut ClaimedRun> {
        match self {
            Self::Closed => None,
            Self::Run(run) => Some(run),
            Self::Calls(log) => log.run_for(call),
        }
    }

    /// Puts the start of `call` on disk, and says where its writes are committed.
    pub fn destination(&mut self, call: CallId) -> Result<Destination> {
        if let Self::Calls(log) = self {
            log.begin_recording(call)?;
        }
        let run = self.run_for(call).ok_or_else(|| Error::usage("the run has ended"))?;
        Ok(run.destination(call)?)
    }

    /// Returns copies of what that replaced.
    pub fn roll_back_half_written_files(&self) -> Result<Vec<SetAside>> {
        let Self::Run(run) = self else { return Ok(Vec::new()) };
        Ok(run.roll_back_half_written_files()?)
    }

    pub fn note_activity(&mut self) -> Result<()> {
        self.with_run(|run| run.saved.note_activity())
    }

    pub fn check_owner(&mut self) -> Result<()> {
        self.with_run(|run| run.check_owner())
    }

    /// Lets other processes resume or undo the run.
    pub fn release(&mut self) {
        if let Self::Run(run) = self {
            run.wait_for_commits();
            run.release();
        }
    }

    /// Takes a released run back and gives its setup, unless somebody else has worked on it.
    pub fn reclaim(&mut self) -> Option<&Setup> {
        let Self::Run(run) = self else { return None };
        run.reclaim().then_some(&run.setup)
    }

    fn with_run(
        &mut self,
        work: impl FnOnce(&mut ClaimedRun) -> paddock_journal::Result<()>,
    ) -> Result<()> {
        if let Self::Run(run) = self { Ok(work(run)?) } else { Ok(()) }
    }
}
