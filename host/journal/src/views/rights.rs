//! What a run was allowed, by its own record and not by today's configuration.

use std::sync::Arc;

use paddock_agent::{Fact, Limits, Toolbox};

use super::AgentFinder;
use crate::{Entry, Result, SavedRun, Wanted};

impl SavedRun {
    /// The limits that it was started, or last resumed, with.
    pub fn limits(&self) -> Result<Option<Limits>> {
        let (mut reader, mut limits) = (self.reader()?, None);
        while let Some(step) = reader.next_step(Wanted::All)? {
            for entry in step.entries {
                if let Entry::Fact(_, Fact::Configured(config)) = entry {
                    limits = Some(config.limits.clone());
                }
            }
        }
        Ok(limits)
    }

    /// The `trace_id` of `agent`, and the tools and rights that it had last.
    pub fn toolbox(&self, agent: &str) -> Result<(Arc<str>, Toolbox)> {
        let (mut reader, mut finder) = (self.reader()?, AgentFinder::new(agent));
        let (mut config, mut rights) = (None, None);
        while let Some(step) = reader.next_step(Wanted::All)? {
            for entry in step.entries {
                match entry {
                    Entry::Event(event, _) => finder.read(&event),
                    Entry::Fact(_, Fact::Configured(new)) => config = Some(new),
                    Entry::Fact(id, Fact::Rights(new)) if finder.id() == Some(id) => {
                        rights = Some(new)
                    }
                    _ => {}
                }
            }
        }
        let trace_id = finder.trace_id()?;
        let (config, rights) = config.zip(rights).ok_or_else(|| reader.inconsistent())?;
        Ok((trace_id.clone(), Toolbox::recorded(&config, trace_id.clone(), &rights)))
    }
}
