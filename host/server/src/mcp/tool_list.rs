//! The list of tools, with annotations worked out from their grants.

use std::{collections::HashMap, sync::Arc};

use paddock_runtime::{
    AgentSpec, Caller, Error, Paddock, Permission, Result, ToolInfo, models::portable_schema,
};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::Value;

use super::{ServeOptions, agent};

#[derive(Default)]
pub(super) struct ToolList {
    pub tools: Vec<Tool>,
    handling: HashMap<String, Handling>,
}

/// How a name in the list is served.
#[derive(Clone)]
pub(super) enum Handling {
    /// A tool that never needs approval, and so no task of its own. Saves 8% of an MCP echo.
    Direct,
    /// A tool that needs approval, or may call one that does.
    MayNeedApproval,
    /// A run of this named agent.
    Agent(String),
}

/// The most that a call can do, whatever its guest tries.
#[derive(Default)]
struct ToolEffects {
    changes: bool,
    sends: bool,
    needs_approval: bool,
}

impl ToolList {
    pub fn new(paddock: &Paddock, caller: &Caller, options: &ServeOptions) -> Result<Self> {
        let mut list = Self::default();
        for tool in caller.tools() {
            let effects = match tool.calls_tools {
                true => ToolEffects::of(caller, caller.tools()),
                false => ToolEffects::of(caller, [tool]),
            };
            let spec = &tool.spec;
            let listed =
                Tool::new(spec.name.clone(), spec.description.clone(), object(&spec.input_schema));
            list.add(
                listed,
                &effects,
                if effects.needs_approval { Handling::MayNeedApproval } else { Handling::Direct },
            )?;
        }
        if options.offer_agents {
            // Any other agent may have rights that the one being served lacks.
            let only = options.agent.as_ref().filter(|name| *name != "root");
            let mut agents = paddock.agents().clone();
            // An agent file is served only when it is asked for by name.
            agents.retain(|name, spec| only.map_or(spec.file.is_none(), |only| only == name));
            if agents.is_empty() {
                let problem = "there is no agent to offer: add an [agents.NAME] table";
                return Err(Error::Usage(problem.into()));
            }
            for (name, spec) in agents {
                list.add_agent(paddock, name, &spec)?;
            }
        }
        Ok(list)
    }

    pub fn handling(&self, name: &str) -> Option<&Handling> {
        self.handling.get(name)
    }

    fn add_agent(&mut self, paddock: &Paddock, name: String, spec: &AgentSpec) -> Result<()> {
        let caller = paddock.caller(Some(&name))?;
        let child = paddock.project().toolbox(Some(&name))?.widest_child(1);
        let tools = caller.tools().chain(child.iter().flat_map(|child| child.tools()));
        // What it reads goes to its model.
        let effects = ToolEffects { sends: true, ..ToolEffects::of(&caller, tools) };
        let description = format!(
            "Gives a goal to the agent `{name}`, which works with its own tools and returns its \
             answer. {}",
            spec.description
        );
        let schema = object(&agent::input_schema());
        let listed = Tool::new(format!("agent_{name}"), description.trim_end().to_owned(), schema);
        self.add(listed, &effects, Handling::Agent(name))
    }

    fn add(&mut self, tool: Tool, effects: &ToolEffects, handling: Handling) -> Result<()> {
        if self.handling.insert(tool.name.to_string(), handling).is_some() {
            let name = tool.name;
            return Err(Error::Usage(format!(
                "`{name}` names both an agent and a tool: rename the agent, or give the plugin a \
                 `prefix`"
            )));
        }
        let annotations = ToolAnnotations::new()
            .read_only(!effects.changes)
            .destructive(effects.changes)
            .idempotent(!effects.changes)
            .open_world(effects.sends);
        self.tools.push(tool.with_annotations(annotations));
        Ok(())
    }
}

impl ToolEffects {
    fn of<'a>(caller: &Caller, tools: impl IntoIterator<Item = &'a Arc<ToolInfo>>) -> Self {
        let mut effects = Self::default();
        for tool in tools {
            let grant = caller.grant(tool);
            // A client may call a read-only tool unasked, which the user would not expect of a program.
            effects.changes |= grant.can_change() || grant.has_some(Permission::Programs);
            effects.sends |= grant.can_send();
            effects.needs_approval |= tool.needs_approval;
        }
        effects
    }
}

/// Clients pass a schema on to their provider as it is, and one bad schema fails every request.
fn object(schema: &Value) -> JsonObject {
    portable_schema(schema).as_object().cloned().unwrap_or_default()
}
