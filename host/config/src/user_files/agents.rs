//! Claude Code's `.claude/agents/*.md`, as named agents.

use std::{collections::BTreeMap, path::Path};

use paddock_agent::{AgentSpec, CALL_SUB_AGENT};
use serde::Deserialize;

use super::{UserFiles, front_matter};

/// How many levels of folders below `.claude/agents` are searched.
const MAX_DEPTH: usize = 3;

/// Other keys, such as `model`, `hooks`, `mcpServers` and `permissionMode`, are ignored.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AgentFields {
    name: Option<String>,
    description: Option<String>,
    tools: Option<ToolNames>,
    disallowed_tools: Option<ToolNames>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a list of tools")]
enum ToolNames {
    List(Vec<String>),
    Line(String),
}

impl ToolNames {
    /// Each name, and whether it is narrowed in brackets, as in `Bash(git diff:*)`.
    fn names(&self) -> Vec<(String, bool)> {
        let line = match self {
            Self::List(names) => names.join(","),
            Self::Line(line) => line.clone(),
        };
        let (mut names, mut depth) = (vec![(String::new(), false)], 0_usize);
        for c in line.chars() {
            let last = names.len() - 1;
            match c {
                '(' => (depth, names[last].1) = (depth + 1, true),
                ')' => depth = depth.saturating_sub(1),
                _ if depth > 0 => {}
                _ if c == ',' || c.is_whitespace() => names.push((String::new(), false)),
                _ => names[last].0.push(c),
            }
        }
        names.retain(|(name, _)| !name.is_empty());
        names
    }
}

/// Whether `name` in an agent file stands for Paddock's `tool`.
fn stands_for(name: &str, tool: &str) -> bool {
    let tools: &[&str] = match name {
        "*" => return tool != CALL_SUB_AGENT,
        "Read" => &["read_file", "list_directory"],
        "LS" => &["list_directory"],
        "Glob" => &["find_files", "list_directory"],
        "Grep" => &["search_files"],
        "Write" => &["write_file"],
        "Edit" | "MultiEdit" => &["edit_file"],
        "Bash" => &["run_shell", "run_python"],
        "WebFetch" => &["fetch_url"],
        "WebSearch" => &["web_search"],
        "Task" | "Agent" => &[CALL_SUB_AGENT],
        _ => match name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")) {
            Some((server, own)) => return tool == own || tool == format!("{server}_{own}"),
            None => &[name],
        },
    };
    tools.contains(&tool)
}

impl UserFiles<'_> {
    /// Adds the agent files to `agents`, replacing none.
    pub fn add_agents(&mut self, agents: &mut BTreeMap<String, AgentSpec>) {
        self.add_agents_in(&self.config.workspace.join(".claude/agents"), 0, agents);
    }

    fn add_agents_in(
        &mut self,
        folder: &Path,
        depth: usize,
        all: &mut BTreeMap<String, AgentSpec>,
    ) {
        for path in self.list(folder) {
            if path.is_dir() && !path.is_symlink() && depth < MAX_DEPTH {
                self.add_agents_in(&path, depth + 1, all);
            } else if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md")) {
                let agent = self.agent(&path).and_then(|(name, spec)| {
                    match name == "root" || all.contains_key(&name) {
                        true => Err(format!("there is already an agent named {name}")),
                        false => Ok((name, spec)),
                    }
                });
                all.extend(self.or_note(&path, agent));
            }
        }
    }

    fn agent(&self, file: &Path) -> Result<(String, AgentSpec), String> {
        let (path, text) = self.read(file)?;
        let (fields, prompt) = front_matter::parse::<AgentFields>(&text)?;
        let spec = AgentSpec {
            description: front_matter::description(fields.description.as_deref())?,
            prompt: Some(prompt).filter(|prompt| !prompt.is_empty()),
            tools: self.agent_tools(&fields)?,
            file: Some(path),
            ..AgentSpec::default()
        };
        Ok((front_matter::name(fields.name, file.file_stem())?, spec))
    }

    fn agent_tools(&self, fields: &AgentFields) -> Result<Option<Vec<String>>, String> {
        let denied = fields.disallowed_tools.as_ref().map(ToolNames::names).unwrap_or_default();
        let allowed = match &fields.tools {
            Some(tools) => tools.names(),
            None if denied.is_empty() => return Ok(None),
            None => vec![("*".to_owned(), false)],
        };
        let safe = self.tools.iter().filter(|tool| tool.safe_for_sub_agent);
        let tools = safe.map(|tool| tool.spec.name.as_str()).chain([CALL_SUB_AGENT]);
        // Paddock cannot keep to what is in brackets, so such a tool is never given.
        let tools = tools.filter(|tool| {
            allowed.iter().any(|(name, is_narrowed)| !is_narrowed && stands_for(name, tool))
                && !denied.iter().any(|(name, _)| stands_for(name, tool))
        });
        let tools = Vec::from_iter(tools.map(String::from));
        if tools.is_empty() && !allowed.is_empty() {
            return Err("none of its tools is here and safe_for_sub_agent".into());
        }
        Ok(Some(tools))
    }
}
