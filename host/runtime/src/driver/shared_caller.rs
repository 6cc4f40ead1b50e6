//! A caller that stands for several agents, who cannot be told apart.
//!
//! What one of them reads or writes must not count as read by another. So each call starts from
//! the first version of each file that any of them saw, and only its own reads bring it up to date.

use std::{collections::HashMap, path::PathBuf};

use paddock_agent::ToolRequest;
use paddock_protocol::AgentId;
use paddock_workspace::{Seen, Sighting};

use super::{Driver, State};

#[derive(Default)]
pub(super) struct FirstSightings(HashMap<PathBuf, Sighting>);

impl FirstSightings {
    pub fn add(&mut self, sightings: &[Sighting]) {
        for sighting in sightings {
            self.0.entry(sighting.path.clone()).or_insert_with(|| sighting.clone());
        }
    }

    fn to_seen(&self) -> Seen {
        let seen = Seen::default();
        seen.extend(self.0.values().cloned());
        seen
    }
}

impl Driver {
    pub fn share(&self) {
        self.lock().shared_caller.get_or_insert_default();
    }

    pub fn is_shared(&self) -> bool {
        self.lock().shared_caller.is_some()
    }

    pub fn take_reads_from(&self, shared: &Self) {
        let seen = shared.lock().shared_caller.as_ref().map(FirstSightings::to_seen);
        self.lock().seen.extend(seen.map(|seen| (AgentId::ROOT, seen)));
    }
}

impl State {
    /// What the agent that makes `request` is known to have seen.
    pub(super) fn seen_for(&mut self, request: &ToolRequest) -> Seen {
        let Some(first) = &self.shared_caller else {
            return self.seen.entry(request.agent).or_default().clone();
        };
        let caller = self.waiters.get(&request.id).and_then(|waiter| waiter.caller);
        let seen = match caller.and_then(|caller| self.waiters.get(&caller)) {
            Some(outer) => outer.seen.clone(),
            None if request.can_write() || !request.nested_tools.is_empty() => first.to_seen(),
            None => Seen::default(),
        };
        if let Some(waiter) = self.waiters.get_mut(&request.id) {
            waiter.seen = seen.clone();
        }
        seen
    }
}
