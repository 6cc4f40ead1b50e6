use std::path::{Path, PathBuf};

use paddock_grants::Rights;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The first record: how the run was started, so that a resume can load the same configuration.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    #[serde(default)]
    pub kind: RunKind,
    /// Milliseconds since the Unix epoch.
    pub started: u64,
    /// The start of the goal, for listings.
    pub title: String,
    pub workspace: PathBuf,
    /// The choices that led to its configuration. `folder` among them is where it was started.
    pub options: Value,
    /// The named agent that is in the root's place.
    pub agent: Option<String>,
    /// What every grant of the run was narrowed to.
    pub rights: Rights,
    pub output_schema: Option<Value>,
}

impl Setup {
    /// Whether the run was started from `folder`, or worked in it.
    pub fn is_in(&self, folder: &Path) -> bool {
        self.workspace == folder || self.options["folder"].as_str().is_some_and(|it| folder == it)
    }
}

/// Who decides what a run calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    /// A model, to reach a goal.
    #[default]
    Agent,
    /// The user or their program, as with `paddock call` or over MCP. Only calls that changed
    /// files are recorded.
    Calls,
}
