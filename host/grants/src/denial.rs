use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Layer, Origin, Permission};

/// What a guest tried to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Read,
    Write,
    Network,
}

/// A refused access. It displays as the line that a model may read; `remedy` is for the user.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Denial {
    /// `plugin.tool`.
    pub tool: String,
    pub access: Access,
    /// A path, relative to the workspace if inside it, or a method and URL.
    pub target: String,
    pub reason: String,
    /// What would allow it, if anything can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tool, target, reason, .. } = self;
        let verb = match self.access {
            Access::Read => "read",
            Access::Write => "write",
            Access::Network => "reach",
        };
        write!(f, "denied: {tool} may not {verb} {target} ({reason})")
    }
}

impl std::error::Error for Denial {}

impl Access {
    /// The name of the list that grants this access.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Read => Permission::ReadOnly.key(),
            Self::Write => Permission::FsWrite.key(),
            Self::Network => Permission::Network.key(),
        }
    }
}

impl Layer {
    /// Why this layer refuses `access`.
    pub(crate) fn reason(&self, access: Access) -> String {
        let holder = match &self.origin {
            Origin::Plugin(name) => format!("plugin {name}"),
            Origin::Tool { tool, .. } | Origin::Permission { tool, .. } => format!("tool {tool}"),
            Origin::Agent { name, .. } if name == "root" => "the root agent".to_owned(),
            Origin::Agent { trace_id, .. } | Origin::Delegation { trace_id } => {
                format!("sub-agent {trace_id}")
            }
            Origin::Run => "this run".to_owned(),
        };
        let has_some = match access {
            Access::Network => self.rights.network.as_ref().is_some_and(|list| !list.is_empty()),
            _ => self.rights.roots(access).is_some_and(|mut roots| roots.next().is_some()),
        };
        let key = access.key();
        if has_some {
            format!("outside the {key} of {holder}")
        } else {
            format!("{holder} has no {key}")
        }
    }

    /// How to make this layer allow `access` to `entry`.
    pub(crate) fn remedy(&self, access: Access, entry: &str) -> String {
        let key = access.key();
        let line = format!("{key} = [{entry:?}]");
        let table = match &self.origin {
            Origin::Plugin(name) => format!("plugins.{name}"),
            Origin::Tool { plugin, tool } => format!("plugins.{plugin}.tools.{tool}"),
            Origin::Agent { name, .. } => format!("agents.{name}"),
            Origin::Permission { plugin, tool } => {
                let table = format!("[plugins.{plugin}.tools.{tool}]");
                return format!("add {key:?} to permission under {table} in paddock.toml");
            }
            Origin::Delegation { .. } => {
                return format!("its parent must pass {line} to call_sub_agent");
            }
            Origin::Run => return format!("start the run with {line}"),
        };
        format!("add {line} under [{table}] in paddock.toml")
    }
}
