//! Compares an audit with one that was saved earlier.

use super::{Audit, ToolReach, is_within};

impl Audit {
    /// One sentence for each right that this has and `saved` had not.
    pub fn growth_since(&self, saved: &Self) -> Vec<String> {
        let mut grown: Vec<_> = added(&saved.hide, &self.hide)
            .map(|pattern| format!("{pattern} is no longer hidden"))
            .collect();
        for agent in &self.agents {
            let before = saved.agents.iter().find(|old| old.name == agent.name);
            for tool in &agent.tools {
                let old = before.and_then(|old| old.tools.iter().find(|old| old.name == tool.name));
                let changes = match old.filter(|old| old.plugin == tool.plugin) {
                    Some(old) => tool.growth_since(old),
                    None => vec!["is new".to_owned()],
                };
                grown.extend(
                    changes.iter().map(|change| format!("{}: {} {change}", agent.name, tool.name)),
                );
            }
        }
        for (name, plugin) in &self.plugins {
            let (variables, secrets) = saved
                .plugins
                .get(name)
                .map(|old| (&old.variables[..], &old.secrets[..]))
                .unwrap_or_default();
            let changes =
                added(&plugin.variables, variables).chain(added(&plugin.secrets, secrets));
            grown.extend(changes.map(|what| format!("plugin {name} now gets {what}")));
        }
        grown
    }
}

impl ToolReach {
    fn growth_since(&self, old: &Self) -> Vec<String> {
        let paths = |verb, now: &[String], old: &[String]| -> Vec<_> {
            let new = now.iter().filter(|path| !old.iter().any(|root| is_within(path, root)));
            new.map(|path| format!("may now {verb} {path}")).collect()
        };
        let rules =
            self.network.iter().filter(|rule| !old.network.iter().any(|old| old.covers(rule)));
        let flags = [
            (old.needs_approval && !self.needs_approval, "no longer needs approval"),
            (self.calls_tools && !old.calls_tools, "may now call other tools"),
        ];
        (paths("read", &self.read, &old.read).into_iter())
            .chain(paths("write", &self.write, &old.write))
            .chain(rules.map(|rule| format!("may now reach {rule}")))
            .chain(added(&self.unlocked, &old.unlocked).map(|what| format!("may now {what}")))
            .chain(flags.into_iter().filter(|(grew, _)| *grew).map(|(_, what)| what.to_owned()))
            .collect()
    }
}

fn added<'a>(now: &'a [String], old: &'a [String]) -> impl Iterator<Item = &'a String> {
    now.iter().filter(|entry| !old.contains(entry))
}
