//! One `[plugins.NAME]` table, joined with its component.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use paddock_models::{Expanded, expand};
use paddock_sandbox::{Inspection, Limits, Plugin, PluginSpec, Sandbox, Source, net::Secret};

use crate::{
    Config, Result,
    config::{PluginTable, Size},
    paths::resolve,
    sources,
};

pub(crate) struct ConfiguredPlugin {
    pub name: String,
    pub table: PluginTable,
    pub inspection: Arc<Inspection>,
    source: Source,
    wit: Option<PathBuf>,
    loaded: OnceLock<Plugin>,
}

impl ConfiguredPlugin {
    /// Reads the component's types. It reads no environment variable and compiles nothing.
    pub async fn inspect(
        config: &Config,
        sandbox: &Sandbox,
        name: String,
        table: PluginTable,
    ) -> Result<Self> {
        let wit = table.wit.as_ref().map(|file| resolve(&config.folder, file));
        let (source, inspection) = sources::inspect(config, sandbox, &name, &table).await?;
        Ok(Self { name, table, inspection, source, wit, loaded: OnceLock::new() })
    }

    /// A plugin that is not installed yet, to check its table against.
    pub fn draft(
        name: String,
        table: PluginTable,
        source: Source,
        inspection: Arc<Inspection>,
    ) -> Self {
        Self { name, table, inspection, source, wit: None, loaded: OnceLock::new() }
    }

    pub fn calls_tools(&self) -> bool {
        let built_in_script = self.table.source.is_none() && self.inspection.manifest.calls_tools;
        self.table.calls_tools.unwrap_or(built_in_script)
    }

    /// The plugin with its secrets. They are read only now, so that `tools` and `audit` need none.
    pub fn load(&self, config: &Config, sandbox: &Sandbox) -> Result<&Plugin> {
        if let Some(plugin) = self.loaded.get() {
            return Ok(plugin);
        }
        let at = |key, cause| config.error(&["plugins", &self.name, key], cause);
        let env = self.table.env.iter().map(|(name, value)| {
            Ok((name.clone(), expand(value).map_err(|cause| at("env", cause))?.text))
        });
        let secrets = self.table.secrets.iter().map(|secret| {
            let Expanded { text, values } =
                expand(&secret.value).map_err(|cause| at("secrets", cause))?;
            let (origin, header) = (secret.origin.clone(), secret.header.clone());
            Ok(Secret { origin, header, value: text, hidden: values })
        });
        let spec = PluginSpec {
            name: self.name.clone(),
            source: self.source.clone(),
            wit: self.wit.clone(),
            env: env.collect::<Result<_>>()?,
            secrets: secrets.collect::<Result<_>>()?,
            limits: self.limits(),
            calls_tools: self.calls_tools(),
        };
        let plugin = sandbox.load(spec).map_err(|error| at("", error.to_string()))?;
        if plugin.inspection().digest != self.inspection.digest {
            return Err(at(
                "source",
                "the component changed after Paddock started; start it again".into(),
            ));
        }
        Ok(self.loaded.get_or_init(|| plugin))
    }

    fn limits(&self) -> Limits {
        let (table, default) = (&self.table, Limits::default());
        let bytes = |set: Option<Size>, default| set.map_or(default, |size| size.0.as_u64());
        Limits {
            timeout: table.timeout.map_or(default.timeout, |span| span.0),
            max_memory: bytes(table.max_memory, default.max_memory),
            max_output: bytes(table.max_output, default.max_output),
            max_log: bytes(table.max_log, default.max_log),
            max_write: bytes(table.max_write, default.max_write),
            max_handles: table.max_handles.map_or(default.max_handles, Into::into),
            max_requests: table.max_requests.unwrap_or(default.max_requests),
            max_transfer: bytes(table.max_transfer, default.max_transfer),
        }
    }
}
