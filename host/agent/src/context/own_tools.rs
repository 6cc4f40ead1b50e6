//! How the tools that the run answers itself are described to models.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use crate::{CALL_SUB_AGENT, FIND_TOOLS, READ_ARTIFACT, ToolSpec, UPDATE_PLAN, USE_TOOL};

pub(super) static READ: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let properties = json!({"handle": {"type": "string"}, "offset": {"type": "integer"}, "length": {"type": "integer"}});
    spec(
        READ_ARTIFACT,
        "Continues an earlier result that was cut, by its handle. Not for files. Counts in bytes.",
        properties,
        "handle",
    )
});
pub(super) static PLAN: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let description =
        "Replaces your plan, which stays when old turns are removed. For long tasks only.";
    spec(UPDATE_PLAN, description, json!({"plan": {"type": "string"}}), "plan")
});
pub(super) static FIND: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let description = "Gives the descriptions and parameters of tools, by name or by keywords.";
    spec(FIND_TOOLS, description, json!({"query": {"type": "string"}}), "query")
});
pub(super) static USE: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let arguments = json!({"type": "object", "additionalProperties": true});
    let properties = json!({"name": {"type": "string"}, "arguments": arguments});
    spec(USE_TOOL, "Calls a tool that is not in this list.", properties, "name")
});

/// `call_sub_agent`, without the arguments that a run has no use for.
pub(super) fn delegate(has_named_agents: bool, has_programs: bool) -> Arc<ToolSpec> {
    let of = |kind: &str, description: &str| json!({"type": kind, "description": description});
    let list = |description: &str| json!({"type": "array", "items": {"type": "string"}, "description": description});
    let mut properties = json!({
        "goal": of("string", "the task, with all it needs to know"),
        "tool_names": list("its tools; required for a new one"),
        "expected_output": of("string", "what to answer with"),
        "read_only": list("paths it may read; default yours"),
        "fs_write": list("paths it may write; default none"),
        "network": list("hosts it may reach; default yours"),
        "token_budget": of("integer", "optional cap"),
        "agent_id": of("string", "to ask a finished one more; pass only goal with it"),
    });
    if has_programs {
        properties["programs"] = list("those of your programs that it may run; default none");
    }
    if has_named_agents {
        properties["agent"] = of("string", "a named agent; it brings its own tools and rights");
    }
    let description = "Has a sub-agent do a task with the tools that you name, and returns its summary. \
        It sees nothing of this conversation. Calls in one turn run in parallel.";
    spec(CALL_SUB_AGENT, description, properties, "goal")
}

fn spec(name: &str, description: &str, properties: Value, required: &str) -> Arc<ToolSpec> {
    let input_schema = json!({"type": "object", "properties": properties, "required": [required]});
    Arc::new(ToolSpec { name: name.into(), description: description.into(), input_schema })
}
