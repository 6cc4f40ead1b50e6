//! Inspects, adds, updates, removes and publishes plugins.
//!
//! A [`Project`] turns a wish into a [`Proposal`], which changes nothing. The caller shows it to the
//! user, and applies it with the [`Request`]s that the user has granted. All text in these types
//! may have been written by the plugin.

mod component;
mod names;
mod pins;
mod project;
mod requests;

use std::sync::{Arc, OnceLock};

pub use component::{Report, inspect, push};
pub use names::check_name;
pub use paddock_registry::{Digest, Pin, Progress};
pub(crate) use pins::pin;
pub use pins::{Difference, differences};
pub use project::{NewPlugin, Project, Proposal};
pub use requests::{Request, Right, Risk};

use crate::Error;

static WATCHER: OnceLock<fn(&str) -> Progress> = OnceLock::new();

/// Has `watcher` called with the address of each download or upload, as it starts. What it returns
/// is dropped when the transfer ends. Only the first watcher of a process counts.
pub fn watch_transfers(watcher: fn(&str) -> Progress) {
    WATCHER.get_or_init(|| watcher);
}

pub(crate) fn progress(address: &str) -> Progress {
    WATCHER.get().map_or_else(|| Arc::new(|_, _| {}) as Progress, |watcher| watcher(address))
}

pub(crate) fn failed(verb: &str, what: &str, cause: impl std::fmt::Display) -> Error {
    Error::Usage(format!("cannot {verb} {what}: {cause:#}"))
}

/// An error of the registry crate, with its causes.
fn explained(error: anyhow::Error) -> Error {
    Error::Usage(format!("{error:#}"))
}
