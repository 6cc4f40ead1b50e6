//! A run's journal: its setup, then the inputs of its `Run` in order, with the bodies they name.
//! docs/runs.md describes the format.

mod read;
mod record;
mod write;

use std::path::PathBuf;

use paddock_grants::Rights;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::{
    read::{Reader, StoredBodies},
    write::Journal,
};
use crate::Options;

/// The first record: how the run was started, so that a resume can load the same configuration.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setup {
    /// Milliseconds since the Unix epoch.
    pub started: u64,
    /// The start of the goal, for listings.
    pub title: String,
    pub workspace: PathBuf,
    pub options: Options,
    pub agent: Option<String>,
    pub rights: Rights,
    pub output_schema: Option<Value>,
}
