//! Where a plugin's component comes from.

use paddock_sandbox::Source;

use crate::{
    Config, Result,
    config::{PluginTable, unknown},
    paths::resolve,
};

const BUILT_IN: [(&str, &[u8]); 3] = [
    ("files", include_bytes!("../components/files.wasm")),
    ("script", include_bytes!("../components/script.wasm")),
    ("web", include_bytes!("../components/web.wasm")),
];

pub(crate) fn is_remote(source: &str) -> bool {
    source.contains("://")
}

/// The component of the plugin `name`, on this machine.
pub(crate) async fn locate(config: &Config, name: &str, table: &PluginTable) -> Result<Source> {
    match &table.source {
        Some(file) => Ok(Source::File(resolve(&config.folder, file))),
        None => built_in(name).map_err(|cause| config.error(&["plugins", name], cause)),
    }
}

fn built_in(name: &str) -> Result<Source, String> {
    let found = BUILT_IN.iter().find(|(known, _)| *known == name);
    found.map(|(_, bytes)| Source::Builtin(bytes)).ok_or_else(|| {
        let unknown = unknown("built-in plugin", name, BUILT_IN.iter().map(|(known, _)| *known));
        format!("{unknown}. Any other plugin needs source = \"FILE.wasm\"")
    })
}
