//! What a run was allowed, by its own journal and not by today's configuration.

use super::{SavedRun, replay::find_agent};
use crate::{Error, Limits, Paddock, Result, audit::AgentReach};

impl SavedRun {
    /// The limits that it was started, or last resumed, with.
    pub fn limits(&self) -> Result<Option<Limits>> {
        Ok(self.replayed()?.run.config().map(|config| config.limits.clone()))
    }
}

impl Paddock {
    /// What each tool of `agent` can reach in `run`, a run of this workspace. A journal does not
    /// record `hide`, so that alone is today's.
    pub fn reach(&self, run: &SavedRun, agent: &str) -> Result<AgentReach> {
        let run = run.replayed()?.run;
        let id = find_agent(&run, agent)?;
        let toolbox = run.toolbox(id).ok_or_else(|| Error::usage("the run has not begun"))?;
        Ok(self.project().agent_reach(run.trace_id(id), &toolbox))
    }
}
