//! Inspects, adds, updates, removes and publishes plugins.
//!
//! An [`Installer`] first makes a [`Proposal`], which changes nothing. The caller shows it to the
//! user, and applies it with the user's [`Answers`] to its requests. All text in these
//! types may have been written by the plugin.

mod answers;
mod candidate;
mod installer;
mod names;
mod pins;
mod push;
mod report;
mod requests;
mod secrets;
mod server;

use std::sync::{Arc, OnceLock};

pub use answers::Standing;
pub use installer::{Answers, Installer, NewPlugin, Proposal};
pub use names::check_name;
pub use paddock_registry::{PluginDigest, PluginPin, SecretPin, TransferProgress};
pub use pins::{Difference, differences};
pub(crate) use pins::{described_by, digest_of, pin, pins_wit};
pub use push::push;
pub use report::{PluginReport, inspect, list};
pub use requests::{RightKind, RightRequest, Risk};
pub use server::{ImportedServer, NewServer, read_servers};

use crate::Error;

static WATCHER: OnceLock<fn(&str) -> TransferProgress> = OnceLock::new();

/// Has `watcher` called with the address of each download or upload, as it starts. What it returns
/// is dropped when the transfer ends. Only the first watcher of a process counts.
pub fn watch_transfers(watcher: fn(&str) -> TransferProgress) {
    WATCHER.get_or_init(|| watcher);
}

pub(crate) fn progress(address: &str) -> TransferProgress {
    WATCHER
        .get()
        .map_or_else(|| Arc::new(|_, _| {}) as TransferProgress, |watcher| watcher(address))
}

fn failed(verb: &str, what: &str, cause: impl std::fmt::Display) -> Error {
    Error::Install(format!("cannot {verb} {what}: {cause:#}"))
}

/// An error of the registry crate, with its causes.
pub(crate) fn registry_error(error: anyhow::Error) -> Error {
    Error::Install(format!("{error:#}"))
}
