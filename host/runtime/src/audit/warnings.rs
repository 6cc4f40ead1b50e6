//! Combinations of rights that the sandbox cannot make safe.

use super::{AgentReach, Audit, ToolReach, is_within};

pub(super) fn find(audit: &Audit) -> Vec<String> {
    let for_agent = |agent| leak(audit, agent).into_iter().chain(bypasses(agent));
    audit.agents.iter().flat_map(for_agent).collect()
}

/// A model can carry what one tool read to another that has the network.
fn leak(audit: &Audit, agent: &AgentReach) -> Option<String> {
    let has_secrets = |tool: &ToolReach| {
        let plugin = audit.plugins.get(&tool.plugin);
        !tool.network.is_empty() && plugin.is_some_and(|plugin| !plugin.secrets.is_empty())
    };
    let reader = agent.tools.iter().find(|tool| !tool.read.is_empty() || has_secrets(tool))?;
    let private = reader.read.first().map_or("what its secret unlocks", String::as_str);
    let unattended = agent.tools.iter().filter(|tool| !tool.needs_approval);
    let rules = unattended.flat_map(|tool| tool.network.iter().map(move |rule| (tool, rule)));
    // What a secret unlocks is no news to the service that it came from.
    let is_exit = |tool: &ToolReach| !reader.read.is_empty() || tool.plugin != reader.plugin;
    let (sender, rule) = rules
        .filter(|(tool, rule)| is_exit(tool) || !rule.names_one_host())
        .min_by_key(|(_, rule)| rule.names_one_host())?;
    let network = if rule.names_one_host() { "the network" } else { "an open network" };
    Some(format!(
        "{} holds private data and {network}: it can read {private} with {} and send it to {rule} with {}",
        agent.name, reader.name, sender.name
    ))
}

/// An approval is worth little if another plugin can do the same unasked.
fn bypasses(agent: &AgentReach) -> impl Iterator<Item = String> {
    let approved = agent.tools.iter().filter(|tool| tool.needs_approval);
    approved.filter_map(|guarded| {
        let mut others =
            agent.tools.iter().filter(|tool| !tool.needs_approval && tool.plugin != guarded.plugin);
        let (other, right) =
            others.find_map(|other| Some((other, shared_right(guarded, other)?)))?;
        Some(format!(
            "{} must ask before {}, but {} of plugin {} may {right} without approval",
            agent.name, guarded.name, other.name, other.plugin
        ))
    })
}

fn shared_right(a: &ToolReach, b: &ToolReach) -> Option<String> {
    let inside = |a: &ToolReach, b: &ToolReach| {
        a.write.iter().find(|path| b.write.iter().any(|root| is_within(path, root))).cloned()
    };
    let request = || a.network.iter().find_map(|x| b.network.iter().find_map(|y| x.intersect(y)));
    let write = inside(a, b).or_else(|| inside(b, a)).map(|path| format!("write {path}"));
    write.or_else(|| Some(format!("reach {}", request()?)))
}
