//! What one agent may use and hand down. A child's toolbox is made only by narrowing its parent's.

use std::sync::Arc;

use paddock_grants::{Grant, Layer, Origin, Rights};
use paddock_text::hint;
use serde::{Deserialize, Serialize};

use crate::{
    AgentRights, AgentSpec, CALL_SUB_AGENT, DelegationError, RunConfig, ToolInfo,
    calls::delegation::Delegation, context::text::clip, is_implicit,
};

/// An agent's tools and rights. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Toolbox {
    config: Arc<RunConfig>,
    scope: Arc<ToolScope>,
}

/// A toolbox without its configuration, as a run stores it.
#[derive(Debug)]
pub(crate) struct ToolScope {
    trace_id: Arc<str>,
    /// Both are places in `RunConfig::tools`.
    tools: Vec<usize>,
    may_delegate: Vec<usize>,
    /// It was given `call_sub_agent`.
    delegates: bool,
    grant: Grant,
}

/// A call that an agent may make.
#[derive(Debug, Clone)]
pub struct AdmittedCall {
    pub tool: Arc<ToolInfo>,
    /// The tool's grant intersected with the agent's.
    pub grant: Grant,
    /// The tools that the call's guest may call in turn.
    pub nested_tools: Vec<String>,
}

/// A tool that is not in the toolbox.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown tool `{name}`; {hint}")]
pub struct UnknownTool {
    pub name: String,
    hint: String,
}

impl UnknownTool {
    pub(crate) fn new<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Self {
        let name = clip(name, 100);
        Self { hint: hint(&name, known), name }
    }
}

/// A tool that was asked for and not handed down.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Withheld {
    pub tool: String,
    pub reason: String,
}

/// Whether `list` covers `name`. No list covers everything.
fn covers(list: Option<&Vec<String>>, name: &str) -> bool {
    list.is_none_or(|list| list.iter().any(|listed| listed == name))
}

impl AgentSpec {
    fn may_hand_down(&self, name: &str) -> bool {
        covers(self.may_delegate.as_ref().or(self.tools.as_ref()), name)
    }

    /// Whether the table itself asks for `call_sub_agent`.
    fn coordinates(&self) -> bool {
        self.may_delegate.as_ref().is_some_and(|list| !list.is_empty())
            || self.tools.is_some() && covers(self.tools.as_ref(), CALL_SUB_AGENT)
    }

    fn allows(&self, name: &str) -> bool {
        covers(self.tools.as_ref(), name) || name == CALL_SUB_AGENT && self.coordinates()
    }

    /// The table's lists for a sub-agent, which does not inherit `fs_write`. An agent file has no
    /// lists, and leaves that to the parent's call.
    pub fn child_rights(&self) -> Rights {
        let mut rights = self.rights.clone();
        if self.file.is_none() {
            rights.fs_write.get_or_insert_default();
        }
        rights
    }

    fn layer(&self, name: &str, trace_id: &str) -> Layer {
        let rights = self.child_rights();
        Layer { origin: Origin::Agent { name: name.into(), trace_id: trace_id.into() }, rights }
    }
}

impl Toolbox {
    /// The root agent's toolbox.
    pub fn root(config: &Arc<RunConfig>) -> Self {
        let spec = &config.root;
        let select = |keep: &dyn Fn(&ToolInfo) -> bool| {
            (0..config.tools.len()).filter(|&at| keep(&config.tools[at])).collect()
        };
        let origin = Origin::Agent { name: "root".into(), trace_id: "root".into() };
        let scope = ToolScope {
            trace_id: "root".into(),
            tools: select(&|tool| spec.allows(&tool.spec.name)),
            may_delegate: select(&|tool| {
                tool.safe_for_sub_agent && spec.may_hand_down(&tool.spec.name)
            }),
            delegates: true,
            grant: config.ceiling.narrow(Layer { origin, rights: spec.rights.clone() }),
        };
        Self::open(config, &Arc::new(scope))
    }

    /// The named agent as a child of this one, with all that its table allows.
    pub fn named(&self, name: &str) -> Result<Self, DelegationError> {
        let request = Delegation { agent: Some(name.to_owned()), ..Delegation::default() };
        // A writer with nowhere to write is kept: the sandbox's denial names the missing key.
        self.select(&request, name).map(|(toolbox, _)| toolbox)
    }

    /// The most that any agent below this one can be given, if this one is `depth` levels below
    /// the root. `None` if it can start no sub-agent.
    pub fn widest_child(&self, depth: u32) -> Option<Self> {
        if !self.delegates() || depth >= self.config.limits.max_depth {
            return None;
        }
        let usable = self.may_delegate().filter(|tool| can_use(tool, self.grant()));
        let request = Delegation {
            tool_names: usable.map(|tool| tool.spec.name.clone()).collect(),
            rights: Rights { fs_write: Some(vec!["/".into()]), ..Rights::default() },
            ..Delegation::default()
        };
        self.narrow(&request, "any").ok().map(|(child, _)| child)
    }

    /// The tools that the agent may call.
    pub fn tools(&self) -> impl Iterator<Item = &Arc<ToolInfo>> {
        self.scope.tools.iter().map(|&at| &self.config.tools[at])
    }

    /// The tools that the agent may hand down.
    pub fn may_delegate(&self) -> impl Iterator<Item = &Arc<ToolInfo>> {
        self.scope.may_delegate.iter().map(|&at| &self.config.tools[at])
    }

    /// The agent's layers and those of its ancestors.
    pub fn grant(&self) -> &Grant {
        &self.scope.grant
    }

    /// Whether the agent was given `call_sub_agent`.
    pub fn delegates(&self) -> bool {
        self.scope.delegates
    }

    /// Looks up a tool for one call.
    pub fn admit(&self, name: &str) -> Result<AdmittedCall, UnknownTool> {
        let Some(tool) = self.tools().find(|tool| tool.spec.name == name) else {
            return Err(UnknownTool::new(name, self.tools().map(|tool| tool.spec.name.as_str())));
        };
        let nested_tools = self.nested(tool).map(|other| other.spec.name.clone()).collect();
        Ok(AdmittedCall { tool: tool.clone(), grant: self.grant_for(tool), nested_tools })
    }

    /// Whether a call of `name` could change a file, itself or through the tools that it calls.
    pub fn writes(&self, name: &str) -> bool {
        self.tools().find(|tool| tool.spec.name == name).is_some_and(|tool| {
            [tool].into_iter().chain(self.nested(tool)).any(|tool| self.grant_for(tool).can_write())
        })
    }

    /// Whether a call of `name` may come to change a file once the user has been asked.
    pub(crate) fn asks_to_write(&self, name: &str) -> bool {
        let tool = self.tools().find(|tool| self.config.can_grant && tool.spec.name == name);
        let mut all = tool.into_iter().flat_map(|tool| [tool].into_iter().chain(self.nested(tool)));
        all.any(|tool| tool.declares_write && self.grant_for(tool).can_be_granted_writing())
    }

    /// All that a call of `tool` by this agent can reach.
    pub fn grant_for(&self, tool: &ToolInfo) -> Grant {
        tool.grant.intersect(self.grant())
    }

    fn nested(&self, caller: &ToolInfo) -> impl Iterator<Item = &Arc<ToolInfo>> {
        caller
            .calls_tools
            .then(|| self.tools().filter(|tool| !tool.calls_tools))
            .into_iter()
            .flatten()
    }

    /// The toolbox that was recorded as `rights`, under the `config` that was in force then.
    pub fn recorded(config: &Arc<RunConfig>, trace_id: Arc<str>, rights: &AgentRights) -> Self {
        let places = |names: &[String]| {
            let place =
                |name: &String| config.tools.iter().position(|tool| tool.spec.name == *name);
            names.iter().filter_map(place).collect()
        };
        let scope = ToolScope {
            trace_id,
            tools: places(&rights.tools),
            may_delegate: places(&rights.may_delegate),
            delegates: rights.delegates,
            grant: rights.grant.clone(),
        };
        Self::open(config, &Arc::new(scope))
    }

    pub(crate) fn config(&self) -> &Arc<RunConfig> {
        &self.config
    }

    pub(crate) fn open(config: &Arc<RunConfig>, scope: &Arc<ToolScope>) -> Self {
        Self { config: config.clone(), scope: scope.clone() }
    }

    pub(crate) fn scope(&self) -> Arc<ToolScope> {
        self.scope.clone()
    }

    pub(crate) fn trace_id(&self) -> &Arc<str> {
        &self.scope.trace_id
    }

    /// The only way to make a child's toolbox. What was asked for but not given is reported back.
    pub(crate) fn narrow(
        &self,
        request: &Delegation,
        child: &str,
    ) -> Result<(Self, Vec<Withheld>), DelegationError> {
        let (toolbox, withheld) = self.select(request, child)?;
        if let Some(tool) = toolbox.tools().find(|tool| !can_use(tool, toolbox.grant())) {
            let table = request.agent.as_deref().map(|name| self.table(name)).transpose()?;
            return Err(nowhere_to_write(&tool.spec.name, request, table));
        }
        Ok((toolbox, withheld))
    }

    fn select(
        &self,
        request: &Delegation,
        child: &str,
    ) -> Result<(Self, Vec<Withheld>), DelegationError> {
        let trace_id = format!("{}/{child}", self.scope.trace_id);
        let table = request.agent.as_deref().map(|name| self.table(name)).transpose()?;
        let spec = table.map(|(_, spec)| spec);
        let grant = self.child_grant(&request.rights, table, &trace_id);

        let mut asked: Vec<&str> = request.tool_names.iter().map(String::as_str).collect();
        if let Some(spec) = spec.filter(|_| asked.is_empty()) {
            asked = match &spec.tools {
                Some(names) => names.iter().map(String::as_str).collect(),
                None => self
                    .may_delegate()
                    .filter(|tool| can_use(tool, &grant))
                    .map(|tool| &*tool.spec.name)
                    .collect(),
            };
            asked.extend(spec.coordinates().then_some(CALL_SUB_AGENT));
        }

        let (mut tools, mut delegates, mut withheld) = (Vec::new(), false, Vec::new());
        for name in asked.into_iter().filter(|name| !is_implicit(name)) {
            let mut withhold = |reason: &str| {
                withheld.push(Withheld { tool: clip(name, 100), reason: reason.into() })
            };
            match self.delegable(name) {
                _ if spec.is_some_and(|spec| !spec.allows(name)) => {
                    withhold("not one of that agent's tools")
                }
                _ if name == CALL_SUB_AGENT => delegates = true,
                Some(at) => tools.push(at),
                None if self
                    .tools()
                    .any(|tool| tool.spec.name == name && !tool.safe_for_sub_agent) =>
                {
                    withhold("not safe_for_sub_agent");
                }
                None => withhold("not a tool that you may hand down"),
            }
        }
        tools.sort_unstable();
        tools.dedup();
        let may_delegate = match spec.and_then(|spec| spec.may_delegate.as_ref()) {
            _ if !delegates => Vec::new(),
            Some(names) => names.iter().filter_map(|name| self.delegable(name)).collect(),
            None => tools.clone(),
        };
        let scope = ToolScope { trace_id: trace_id.into(), tools, may_delegate, delegates, grant };
        Ok((Self::open(&self.config, &Arc::new(scope)), withheld))
    }

    /// What is left of a child's `old` toolbox now that this is its parent's. If it `widens`,
    /// the child keeps of its old layers only those that the configuration does not give anew.
    pub(crate) fn renew_child(&self, old: &Self, agent: Option<&str>, widens: bool) -> Self {
        let table = agent.and_then(|name| self.table(name).ok());
        let keep = |tool: &ToolInfo, allows: fn(&AgentSpec, &str) -> bool| {
            let name = &tool.spec.name;
            self.delegable(name).filter(|_| table.is_none_or(|(_, spec)| allows(spec, name)))
        };
        let above = table.map(|(name, spec)| self.grant().narrow(spec.layer(name, old.trace_id())));
        let above = above.unwrap_or_else(|| self.grant().clone());
        let stays = |layer: &&Layer| match &layer.origin {
            Origin::Delegation { trace_id } => **trace_id == **old.trace_id(),
            Origin::Agent { trace_id, .. } => table.is_none() && **trace_id == **old.trace_id(),
            _ => false,
        };
        let grant = match widens {
            true => {
                old.grant().layers().filter(stays).fold(above, |all, it| all.narrow(it.clone()))
            }
            false => old.grant().intersect(&above),
        };
        let scope = ToolScope {
            trace_id: old.trace_id().clone(),
            tools: old.tools().filter_map(|tool| keep(tool, AgentSpec::allows)).collect(),
            may_delegate: old
                .may_delegate()
                .filter_map(|tool| keep(tool, AgentSpec::may_hand_down))
                .collect(),
            delegates: old.delegates() && table.is_none_or(|(_, spec)| spec.allows(CALL_SUB_AGENT)),
            grant,
        };
        Self::open(&self.config, &Arc::new(scope))
    }

    fn delegable(&self, name: &str) -> Option<usize> {
        self.scope.may_delegate.iter().copied().find(|&at| self.config.tools[at].spec.name == name)
    }

    fn table(&self, name: &str) -> Result<(&str, &AgentSpec), DelegationError> {
        let agents = &self.config.agents;
        agents.get_key_value(name).map(|(name, spec)| (name.as_str(), spec)).ok_or_else(|| {
            let name = clip(name, 100);
            DelegationError::UnknownAgent { hint: hint(&name, agents.keys()), name }
        })
    }

    /// The table and the call are separate layers, so that a denial names the one to change.
    fn child_grant(
        &self,
        asked: &Rights,
        table: Option<(&str, &AgentSpec)>,
        trace_id: &str,
    ) -> Grant {
        let mut rights = asked.clone();
        let mut grant = self.grant().clone();
        if let Some((name, spec)) = table {
            grant = grant.narrow(spec.layer(name, trace_id));
        }
        match table.map(|(_, spec)| spec).filter(|spec| spec.file.is_none()) {
            // The table alone decides the paths, so it is the only thing to change.
            Some(_) if rights.read_only.is_none() => {}
            spec => {
                let tables = spec.and_then(|spec| spec.rights.fs_write.clone());
                rights.fs_write.get_or_insert(tables.unwrap_or_default());
            }
        }
        grant.narrow(Layer { origin: Origin::Delegation { trace_id: trace_id.into() }, rights })
    }
}

fn can_use(tool: &ToolInfo, grant: &Grant) -> bool {
    !tool.declares_write || tool.grant.intersect(grant).can_write()
}

fn nowhere_to_write(
    tool: &str,
    request: &Delegation,
    table: Option<(&str, &AgentSpec)>,
) -> DelegationError {
    let lacks = |rights: &Rights| rights.fs_write.as_ref().is_none_or(Vec::is_empty);
    let cure = match table.filter(|(_, spec)| spec.file.is_none()) {
        Some((name, spec)) if lacks(&spec.rights) => format!("[agents.{name}] has no fs_write"),
        None if lacks(&request.rights) => "pass `fs_write` with the paths that it may write".into(),
        _ => "its `fs_write` names no path that can be handed down".into(),
    };
    DelegationError::NowhereToWrite { tool: tool.to_owned(), cure }
}
