//! What each agent can really reach, once every layer is applied.

mod growth;
mod warnings;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use paddock_agent::{ToolInfo, Toolbox};
use paddock_grants::{Access, CallGrant, Grant, NetRule};
use serde::{Deserialize, Serialize};

use crate::{Project, Result};

/// The name under which an audit lists the most that a sub-agent with no name can be given.
pub const ANY_SUB_AGENT: &str = "(any sub-agent)";

/// A report that can be saved and compared. Paths in the workspace are relative to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub agents: Vec<AgentReach>,
    pub plugins: BTreeMap<String, PluginReach>,
    pub hide: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentReach {
    pub name: String,
    pub tools: Vec<ToolReach>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolReach {
    pub name: String,
    pub plugin: String,
    /// All that it may read, which includes what it may write.
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub network: Vec<NetRule>,
    /// Hidden or protected paths that its plugin's table opens to it, as `read PATH` or `write PATH`.
    pub unlocked: Vec<String>,
    pub needs_approval: bool,
    pub calls_tools: bool,
}

/// What a plugin gets from the user's environment, by name alone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PluginReach {
    pub digest: String,
    /// Variables that the guest sees.
    pub variables: Vec<String>,
    /// Headers that the host adds, as `HEADER (VARIABLES) for ORIGIN`.
    pub secrets: Vec<String>,
}

impl Project {
    /// Needs no model and no secret, and runs nothing.
    pub fn audit(&self) -> Result<Audit> {
        let root = self.toolbox(None)?;
        let delegable = root.may_delegate().filter(|tool| tool.safe_for_sub_agent);
        let mut agents = vec![self.agent_reach("root", &root)];
        if self.run_config().limits.max_depth > 0 {
            agents.push(self.reach_with(ANY_SUB_AGENT, delegable, root.grant()));
        }
        for name in self.run_config().agents.keys() {
            agents.push(self.agent_reach(name, &self.toolbox(Some(name))?));
        }
        let plugins = self.catalog.plugins.iter().map(|plugin| {
            let names = |text| paddock_models::variables(text).map(String::from);
            let secrets = plugin.table.secrets.iter().map(|secret| {
                let variables = Vec::from_iter(names(&secret.value)).join(", ");
                format!(
                    "{} ({variables}) for {}",
                    secret.header,
                    secret.origin.origin().ascii_serialization()
                )
            });
            let variables = plugin.table.env.values().flat_map(|value| names(value)).collect();
            let digest = plugin.inspection.digest.clone();
            (plugin.name.clone(), PluginReach { digest, variables, secrets: secrets.collect() })
        });
        let hide = self.config().tables.hide.clone();
        let mut audit = Audit { agents, plugins: plugins.collect(), hide, warnings: Vec::new() };
        audit.warnings = warnings::find(&audit);
        Ok(audit)
    }

    /// What each tool in `toolbox` can reach, under this project's safeguards.
    pub fn agent_reach(&self, name: &str, toolbox: &Toolbox) -> AgentReach {
        self.reach_with(name, toolbox.tools(), toolbox.grant())
    }

    fn reach_with<'a>(
        &self,
        name: &str,
        tools: impl Iterator<Item = &'a Arc<ToolInfo>>,
        grant: &Grant,
    ) -> AgentReach {
        AgentReach {
            name: name.to_owned(),
            tools: tools.map(|tool| self.tool_reach(tool, grant)).collect(),
        }
    }

    fn tool_reach(&self, tool: &ToolInfo, agent: &Grant) -> ToolReach {
        let (workspace, grant) = (self.safeguards(), tool.grant.intersect(agent));
        let call = CallGrant::new(String::new(), grant.clone(), workspace.clone());
        let reachable = |roots: &[PathBuf], access| {
            let open = roots.iter().filter(|root| call.allows_path(root, access));
            open.map(|root| workspace.display(root)).collect()
        };
        let mut unlocked = Vec::new();
        for root in call.plugin_roots() {
            for (access, verb) in [(Access::Read, "read"), (Access::Write, "write")] {
                if call.allows_path(root, access)
                    && workspace.is_unlocked_by_naming(root, access == Access::Write)
                {
                    unlocked.push(format!("{verb} {}", workspace.display(root)));
                }
            }
        }
        ToolReach {
            name: tool.spec.name.clone(),
            plugin: tool.plugin.clone(),
            read: reachable(call.readable_roots(), Access::Read),
            write: reachable(call.writable_roots(), Access::Write),
            network: grant.network().unwrap_or_default(),
            unlocked,
            needs_approval: tool.needs_approval,
            calls_tools: tool.calls_tools,
        }
    }
}

/// Whether `path` is `root` or below it, both as an audit spells them.
fn is_within(path: &str, root: &str) -> bool {
    let path = std::path::Path::new(path);
    path.starts_with(root) || root == "." && path.is_relative()
}
