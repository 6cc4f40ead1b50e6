//! Text that a model reads, and that a reviewer of the project's files would not see.

use paddock_registry::{LOCK_FILE, Lockfile};

use crate::{CONFIG_FILE, Config, plugin::ConfiguredPlugin};

pub(super) fn warnings(config: &Config, plugins: &[ConfiguredPlugin]) -> Vec<String> {
    let text = config.document.as_ref().map_or("", |document| &document.text);
    let in_config = Lockfile::line_with_hidden_text(text).map(|line| {
        format!("line {line} of {CONFIG_FILE} holds invisible characters, which a model may read")
    });
    let in_plugins = plugins.iter().flat_map(|plugin| beyond_the_lock(config, plugin));
    config.lock.hidden_text().into_iter().chain(in_config).chain(in_plugins).collect()
}

/// The lock does not show the text of a local component, or of a `wit` file, that it does not pin.
fn beyond_the_lock(config: &Config, plugin: &ConfiguredPlugin) -> Vec<String> {
    let ConfiguredPlugin { name, table, inspection, .. } = plugin;
    let pin = table.origin().and_then(|_| config.lock.pin(name));
    let is_pinned = pin.is_some_and(|pin| pin.digest.to_string() == inspection.digest);
    let mut found = Vec::new();
    if pin.is_some() && !is_pinned {
        found.push(format!(
            "plugin {name} has changed since it was pinned, so {LOCK_FILE} may not show what a model reads; `paddock plugin update {name}` shows how"
        ));
    }
    let lacks_wit = table.wit.is_some() && pin.is_none_or(|pin| pin.wit_tools.is_empty());
    if is_pinned && lacks_wit {
        found.push(format!(
            "{LOCK_FILE} does not pin the wit file of plugin {name}; `paddock plugin update {name}` adds it"
        ));
    }
    let hides = |text: &str| Lockfile::line_with_hidden_text(text).is_some();
    let mut tools = inspection.tools.iter();
    if (!is_pinned || lacks_wit)
        && tools.any(|tool| hides(&tool.description) || hides(&tool.input_schema.to_string()))
    {
        found.push(format!(
            "the descriptions of plugin {name} hold invisible characters, which a model may read; `paddock plugin inspect {name}` spells them out"
        ));
    }
    found
}
