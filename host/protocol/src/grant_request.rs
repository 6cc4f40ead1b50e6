use std::fmt;

use paddock_grants::Right;
use serde::{Deserialize, Serialize};

use crate::CallId;

/// Asks the user for a right that a call lacked. It displays as the question.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrantRequest {
    /// Counts the run's questions. One call may lead to several.
    pub id: u64,
    pub call_id: CallId,
    pub trace_id: String,
    pub tool: String,
    pub plugin: String,
    pub right: Right,
    /// The right in words, such as `write out/report.md`.
    pub description: String,
    /// Why it was refused.
    pub reason: String,
}

/// The answer to a [`GrantRequest`]. A yes covers that agent, that plugin and that path or host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GrantAnswer {
    /// For one call.
    Once,
    /// For the rest of the run, and after a resume.
    Run,
    /// Like `Run`, and the right is added to the plugin's table in `paddock.toml`.
    Always,
    /// The agent's calls do not ask for it again until the user's next message.
    No,
}

impl fmt::Display for GrantRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { trace_id, tool, plugin, description, reason, right, .. } = self;
        match trace_id.as_str() {
            "root" => write!(f, "The agent")?,
            _ => write!(f, "Sub-agent {trace_id}")?,
        }
        write!(f, " called {tool}, and plugin {plugin} needs your permission to {description}")?;
        match right {
            Right::Network(rule) if rule.may_be_private() => write!(f, ", a private address")?,
            _ => {}
        }
        write!(f, " ({reason})")
    }
}
