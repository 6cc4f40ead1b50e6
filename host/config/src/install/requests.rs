//! The rights that a plugin asks for, and how much each one gives away.

use std::{collections::BTreeSet, path::PathBuf};

use paddock_grants::{NetRule, Workspace};
use paddock_registry::{ConfigEdit, RequestedRights};
use serde::Serialize;

use crate::config::{PluginTable, granted_paths, unlocked_by_naming};

/// One entry of a plugin's manifest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct RightRequest {
    pub right: Right,
    pub value: String,
    #[serde(flatten)]
    pub risk: Risk,
    /// Whether the configuration grants it already.
    pub granted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Right {
    ReadOnly,
    FsWrite,
    Network,
    Env,
    CallsTools,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "risk", content = "reason", rename_all = "snake_case")]
pub enum Risk {
    /// Ordinary files of the workspace, or named public hosts.
    Ordinary,
    /// It needs a consent of its own, for this reason.
    Sensitive(String),
    /// It cannot be granted, for this reason.
    Invalid(String),
}

impl Right {
    /// Its key in a plugin's table.
    pub fn key(self) -> &'static str {
        match self {
            Self::ReadOnly => "read_only",
            Self::FsWrite => "fs_write",
            Self::Network => "network",
            Self::Env => "env",
            Self::CallsTools => "calls_tools",
        }
    }
}

impl RightRequest {
    /// Whether a grant would be both possible and new.
    pub fn is_grantable(&self) -> bool {
        !self.granted && !matches!(self.risk, Risk::Invalid(_))
    }

    pub(super) fn grant(&self, edit: &mut ConfigEdit, plugin: &str) -> anyhow::Result<()> {
        match self.right {
            Right::Env => edit.set_env(plugin, &self.value, &format!("${{{}}}", self.value)),
            Right::CallsTools => edit.set(plugin, self.right.key(), true),
            list => edit.append(plugin, list.key(), &self.value),
        }
    }
}

pub(super) fn listed(requests: &RequestedRights) -> impl Iterator<Item = (Right, &str)> {
    let RequestedRights { read_only, fs_write, network, env, calls_tools } = requests;
    [
        (Right::ReadOnly, read_only),
        (Right::FsWrite, fs_write),
        (Right::Network, network),
        (Right::Env, env),
    ]
    .into_iter()
    .flat_map(|(right, values)| values.iter().map(move |value| (right, value.as_str())))
    .chain(calls_tools.then_some((Right::CallsTools, "true")))
}

/// Rates each request's risk, with its paths resolved, and notes whether `table` grants it already.
pub(super) fn review(
    requests: &RequestedRights,
    workspace: &Workspace,
    table: &PluginTable,
) -> Vec<RightRequest> {
    let roots = |paths: &[PathBuf]| {
        paths.iter().flat_map(|path| granted_paths(workspace, path)).collect::<Vec<_>>()
    };
    let writable = roots(&table.fs_write);
    let readable = [roots(&table.read_only), writable.clone()].concat();
    let judged = listed(requests).collect::<BTreeSet<_>>().into_iter().map(|(right, value)| {
        let (risk, granted) = match right {
            _ if value.is_empty() || value.contains(char::is_control) => {
                (Risk::Invalid("it is empty or holds control characters".into()), false)
            }
            Right::ReadOnly => judge_path(value, false, workspace, &readable),
            Right::FsWrite => judge_path(value, true, workspace, &writable),
            Right::Network => judge_host(value, &table.network),
            Right::Env => (judge_variable(value), table.env.contains_key(value)),
            Right::CallsTools => {
                let reason = "it can use every tool of the agent that calls it";
                (Risk::Sensitive(reason.into()), table.calls_tools == Some(true))
            }
        };
        RightRequest { right, value: value.to_owned(), risk, granted }
    });
    judged.collect()
}

fn judge_path(
    value: &str,
    writing: bool,
    workspace: &Workspace,
    granted: &[PathBuf],
) -> (Risk, bool) {
    let roots = granted_paths(workspace, value.as_ref());
    let unlocked = unlocked_by_naming(workspace, &roots, writing);
    let risk = if let Some(root) = roots.iter().find(|root| !root.starts_with(workspace.root())) {
        Risk::Sensitive(format!("outside the workspace: {}", root.display()))
    } else if let Some(root) = unlocked {
        Risk::Sensitive(format!("a hidden or protected path: {}", workspace.display(root)))
    } else {
        Risk::Ordinary
    };
    let is_granted = |root: &PathBuf| {
        granted
            .iter()
            .any(|own| if unlocked.is_some() { own == root } else { root.starts_with(own) })
    };
    (risk, roots.iter().all(is_granted))
}

fn judge_host(value: &str, granted: &[NetRule]) -> (Risk, bool) {
    let rule = match value.parse::<NetRule>() {
        Ok(rule) => rule,
        Err(error) => return (Risk::Invalid(error.to_string()), false),
    };
    let risk = if rule.may_be_private() {
        Risk::Sensitive("a private address: this machine or its network".into())
    } else if rule.is_plain_https() {
        Risk::Ordinary
    } else if rule.names_one_host() {
        // Only HTTPS on port 443 is ordinary: there, a name that points at a private server fails
        // the certificate check.
        Risk::Sensitive("plain HTTP or an unusual port: its name could lead to your network".into())
    } else {
        Risk::Sensitive("a wildcard: hosts that it does not name".into())
    };
    (risk, granted.iter().any(|own| own.covers(&rule)))
}

fn judge_variable(name: &str) -> Risk {
    if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        Risk::Sensitive("an environment variable: the plugin sees its value".into())
    } else {
        Risk::Invalid("it is not the name of a variable".into())
    }
}
