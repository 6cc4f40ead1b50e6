//! One `[plugins.NAME]` table, joined with its component or MCP server.

use std::{
    env,
    fmt::Display,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use paddock_mcp::Server;
use paddock_models::{Expanded, expand, variables};
use paddock_sandbox::{
    Call, CallLimits, Inspection, LoadError, Outcome, Plugin, PluginSpec, Sandbox, Source,
    net::Secret,
};

use crate::{
    Config, Error, Result,
    config::{HumanSize, PluginTable},
    like::InheritedPaths,
    paths::resolve,
    sources::{self, IfAbsent},
};

pub(crate) struct ConfiguredPlugin {
    pub name: String,
    pub table: PluginTable,
    pub inspection: Arc<Inspection>,
    pub inherited: InheritedPaths,
    /// `None` for an MCP server.
    source: Option<Source>,
    wit: Option<PathBuf>,
    loaded: OnceLock<LoadedPlugin>,
}

/// A plugin that is ready to be called.
pub enum LoadedPlugin {
    Component(Plugin),
    /// With what the lock says of it.
    Server(Server, Arc<Inspection>),
}

/// A plugin's table, read with the user's environment.
pub(crate) struct PluginSettings<'a> {
    pub config: &'a Config,
    pub name: &'a str,
    pub table: &'a PluginTable,
}

impl ConfiguredPlugin {
    /// Reads the component's types. It reads no environment variable and compiles nothing.
    pub async fn inspect(
        config: &Config,
        sandbox: &Sandbox,
        name: String,
        table: PluginTable,
        if_absent: IfAbsent,
    ) -> Result<Self> {
        let wit = table.wit.as_ref().map(|file| resolve(&config.folder, file));
        let (source, inspection) =
            sources::inspect(config, sandbox, &name, &table, if_absent).await?;
        // The lock does not record a component's imports.
        let may_be_from_lock = if_absent == IfAbsent::ReadLock
            && table.source.as_deref().is_some_and(sources::is_remote);
        if !may_be_from_lock {
            config.check_runs_programs(&name, &table, &inspection)?;
        }
        tracing::debug!(
            plugin = name,
            source = if table.is_built_in() { "built in" } else { "its table" },
            digest = inspection.digest,
            "found a plugin"
        );
        Ok(Self { wit, ..Self::draft(name, table, source, inspection) })
    }

    /// A plugin that is not installed yet, to check its table against.
    pub fn draft(
        name: String,
        table: PluginTable,
        source: Option<Source>,
        inspection: Arc<Inspection>,
    ) -> Self {
        let (inherited, wit, loaded) = Default::default();
        Self { name, table, inspection, inherited, source, wit, loaded }
    }

    pub fn calls_tools(&self) -> bool {
        let by_default = self.table.is_built_in() && self.inspection.manifest.calls_tools;
        self.table.calls_tools.unwrap_or(by_default)
    }

    /// Reads its variables and secrets on first use, so that `tools` and `audit` work without them.
    pub fn load(&self, config: &Config, sandbox: &Sandbox) -> Result<&LoadedPlugin> {
        if let Some(plugin) = self.loaded.get() {
            return Ok(plugin);
        }
        let settings = PluginSettings { config, name: &self.name, table: &self.table };
        let plugin = match &self.source {
            Some(source) => {
                LoadedPlugin::Component(self.load_component(source, &settings, sandbox)?)
            }
            None => {
                let transport = settings.transport(sandbox, Some(&self.inspection.digest))?;
                let server =
                    Server::new(self.name.clone(), self.inspection.tools.clone(), transport);
                LoadedPlugin::Server(server, self.inspection.clone())
            }
        };
        Ok(self.loaded.get_or_init(|| plugin))
    }

    fn load_component(
        &self,
        source: &Source,
        settings: &PluginSettings,
        sandbox: &Sandbox,
    ) -> Result<Plugin> {
        let spec = PluginSpec {
            name: self.name.clone(),
            source: source.clone(),
            wit: self.wit.clone(),
            env: settings.env()?,
            secrets: settings.secrets()?,
            limits: settings.limits(),
            calls_tools: self.calls_tools(),
        };
        let plugin = sandbox.load(spec).map_err(|error| settings.error("", error))?;
        if plugin.inspection().digest != self.inspection.digest {
            let cause = "the component changed after Paddock started; start it again";
            return Err(settings.error("source", cause));
        }
        Ok(plugin)
    }
}

impl LoadedPlugin {
    pub fn component(&self) -> Option<&Plugin> {
        match self {
            Self::Component(plugin) => Some(plugin),
            Self::Server(..) => None,
        }
    }

    pub fn inspection(&self) -> &Inspection {
        match self {
            Self::Component(plugin) => plugin.inspection(),
            Self::Server(_, pinned) => pinned,
        }
    }

    /// Whether the first call would have to wait for the compiler.
    pub fn needs_compiling(&self) -> bool {
        self.component().is_some_and(Plugin::needs_compiling)
    }

    /// Compiles a component now. It starts no server.
    pub async fn compile(&self) -> Result<(), LoadError> {
        match self {
            Self::Component(plugin) => plugin.compile().await,
            Self::Server(..) => Ok(()),
        }
    }

    pub async fn call(&self, call: Call) -> Outcome {
        match self {
            Self::Component(plugin) => plugin.call(call).await,
            Self::Server(server, _) => {
                call.shared.iter().for_each(|shared| shared.note_outside_effect());
                // Boxed, so that calls of components do not carry its state. With the boxes around a
                // commit and an offload, that saves 11% of the memory of 100 sub-agents.
                Box::pin(server.call(call)).await
            }
        }
    }
}

impl PluginSettings<'_> {
    pub fn error(&self, key: &str, cause: impl Display) -> Error {
        self.config.error(&["plugins", self.name, key], cause)
    }

    /// Fills in the variables of a value under `key`.
    pub fn expand(&self, key: &str, template: &str) -> Result<Expanded> {
        let is_unset = |name| env::var(name).unwrap_or_default().trim().is_empty();
        expand(template).map_err(|cause| match self.error(key, cause) {
            Error::Mistake(mistake) if variables(template).any(is_unset) => {
                Error::MissingVariable(mistake)
            }
            other => other,
        })
    }

    pub fn env(&self) -> Result<Vec<(String, String)>> {
        let env = self.table.env.iter();
        env.map(|(name, value)| Ok((name.clone(), self.expand("env", value)?.text))).collect()
    }

    pub fn secrets(&self) -> Result<Vec<Secret>> {
        let secrets = self.table.secrets.iter().map(|secret| {
            let Expanded { text, values } = self.expand("secrets", &secret.value)?;
            let (origin, header) = (secret.origin.clone(), secret.header.clone());
            Ok(Secret { origin, header, value: text, hidden: values })
        });
        secrets.collect()
    }

    pub fn limits(&self) -> CallLimits {
        let (table, default) = (self.table, CallLimits::default());
        let bytes = |set: Option<HumanSize>, default| set.map_or(default, |size| size.0.as_u64());
        CallLimits {
            timeout: table.timeout.map_or(default.timeout, |duration| duration.0),
            max_memory: bytes(table.max_memory, default.max_memory),
            max_output: bytes(table.max_output, default.max_output),
            max_log: bytes(table.max_log, default.max_log),
            max_write: bytes(table.max_write, default.max_write),
            max_handles: table.max_handles.map_or(default.max_handles, Into::into),
            max_requests: table.max_requests.unwrap_or(default.max_requests),
            max_transfer: bytes(table.max_transfer, default.max_transfer),
            max_state: bytes(table.max_state, default.max_state),
        }
    }
}
