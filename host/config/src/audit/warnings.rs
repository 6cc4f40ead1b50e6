//! Combinations of rights that the sandbox cannot make safe.

use super::{AgentReach, Audit, ToolReach, is_within};

pub(super) fn find(audit: &Audit) -> Vec<String> {
    let for_agent = |agent| leak(audit, agent).into_iter().chain(bypasses(agent));
    audit.agents.iter().flat_map(for_agent).collect()
}

/// A model can carry what one tool read to another that has the network.
fn leak(audit: &Audit, agent: &AgentReach) -> Option<String> {
    // The root can also pass data to any child in its goal, so every agent's tools count for it.
    let counts = |other: &&AgentReach| other.name == agent.name || agent.name == "root";
    let tools = || audit.agents.iter().filter(counts).flat_map(|agent| &agent.tools);
    let senders = tools().filter(|tool| !tool.needs_approval);
    let routes = senders.flat_map(|tool| tool.network.iter().map(move |rule| (tool, rule)));
    let leaks = routes.filter_map(|(sender, rule)| {
        tools().find_map(|reader| {
            // Sending a service its own data, fetched with the plugin's key, leaks nothing.
            let is_same_service = reader.plugin == sender.plugin && rule.names_one_host();
            let private = reader
                .read
                .first()
                .cloned()
                .or_else(|| private_through_env(audit, reader).filter(|_| !is_same_service))?;
            Some((private, reader, sender, rule))
        })
    });
    let (private, reader, sender, rule) = leaks.min_by_key(|(.., rule)| rule.names_one_host())?;
    let network = if rule.names_one_host() { "the network" } else { "an open network" };
    Some(format!(
        "{} holds private data and {network}: it can read {private} with {} and send it to {rule} with {}",
        agent.name, reader.name, sender.name
    ))
}

/// Describes the private data that `tool` gets from a variable or with a secret, if any.
fn private_through_env(audit: &Audit, tool: &ToolReach) -> Option<String> {
    let plugin = audit.plugins.get(&tool.plugin)?;
    let has_secret = !tool.network.is_empty() && !plugin.secrets.is_empty();
    let variable = plugin.variables.first().map(|name| format!("the variable {name}"));
    variable.or_else(|| has_secret.then(|| "what its secret unlocks".to_owned()))
}

/// Tools that need approval for something that another plugin can do without it.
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
