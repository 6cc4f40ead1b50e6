use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use paddock_agent::{AgentSpec, RunConfig};
use paddock_grants::{Access, CallGrant, Grant, Workspace};
use paddock_models::Model;
use paddock_sandbox::{Compiler, Sandbox};
use tokio::sync::OnceCell;

use crate::{
    Config, Home, Options, Result, audit::Audit, catalog::Catalog, config::ModelChoice,
    history::Runs, plugin::ConfiguredPlugin, process, sources,
};

/// A configuration with its plugins, ready to start runs and call tools. Cheap to clone.
#[derive(Clone)]
pub struct Paddock(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub config: Config,
    pub sandbox: Sandbox,
    pub catalog: Catalog,
    pub workspace: Arc<Workspace>,
    /// Without AGENTS.md, which is read anew for each run.
    pub run_config: Arc<RunConfig>,
    pub choices: BTreeMap<String, ModelChoice>,
    models: OnceCell<BTreeMap<String, Model>>,
}

impl Paddock {
    /// Loads the configuration that `options` choose. [`init`](crate::init) must have been called.
    pub async fn open(options: &Options) -> Result<Self> {
        Self::new(Config::load(options, Home::locate()?)?, process::this_program()?).await
    }

    /// Like [`open`](Self::open), for programs that choose their own [`Home`] or compiler.
    pub async fn new(config: Config, compiler: Compiler) -> Result<Self> {
        config.require_trust()?;
        Self::unchecked(config, compiler).await
    }

    /// Audits a configuration that may be a stranger's, which helps to decide on trust. That
    /// needs none, unless plugins would have to be downloaded.
    pub async fn audit_untrusted(options: &Options) -> Result<Audit> {
        let (config, compiler) =
            (Config::load(options, Home::locate()?)?, process::this_program()?);
        let mut sources =
            config.tables.plugins.values().filter_map(|table| table.source.as_deref());
        if sources.any(sources::is_remote) {
            return Self::new(config, compiler).await?.audit();
        }
        Self::unchecked(config, compiler).await?.audit()
    }

    async fn unchecked(config: Config, compiler: Compiler) -> Result<Self> {
        let sandbox = config.home.sandbox(compiler);
        let mut plugins = Vec::new();
        for (name, table) in config.plugins() {
            plugins.push(ConfiguredPlugin::inspect(&config, &sandbox, name, table).await?);
        }
        let catalog = Catalog::new(&config, plugins)?;
        let choices = config.models()?;
        let workspace = Arc::new(config.safeguards(scripts(&choices))?);
        let run_config = Arc::new(run_config(&config, &catalog, &choices)?);
        let models = OnceCell::new();
        Ok(Self(Arc::new(Shared {
            config,
            sandbox,
            catalog,
            workspace,
            run_config,
            choices,
            models,
        })))
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    pub fn limits(&self) -> &crate::Limits {
        &self.0.run_config.limits
    }

    /// The named agents.
    pub fn agents(&self) -> &BTreeMap<String, AgentSpec> {
        &self.0.run_config.agents
    }

    /// The runs kept in this Paddock's home.
    pub fn runs(&self) -> Runs {
        Runs::new(&self.0.config.home)
    }

    /// Whether some model plays replies from a file.
    pub fn is_scripted(&self) -> bool {
        self.0.choices.values().any(|choice| choice.config.script_file(&choice.base).is_some())
    }

    /// The models in use, started once for all runs, so that they share connections and pauses.
    pub(crate) async fn models(&self) -> Result<&BTreeMap<String, Model>> {
        let Shared { config, choices, models, .. } = &*self.0;
        let start = async || {
            if !choices.contains_key(RunConfig::DEFAULT_MODEL) {
                return Err(config.no_model());
            }
            let mut models = BTreeMap::new();
            for (key, choice) in choices {
                models.insert(key.clone(), choice.start().await?);
            }
            Ok(models)
        };
        models.get_or_try_init(start).await
    }

    /// All that a run needs, checked now so that it cannot fail half way for want of a key.
    pub(crate) async fn prepare_run(&self) -> Result<RunConfig> {
        let Shared { config, catalog, sandbox, .. } = &*self.0;
        for plugin in &catalog.plugins {
            plugin.load(config, sandbox)?;
        }
        let models =
            self.models().await?.iter().map(|(key, model)| (key.clone(), model.info().clone()));
        Ok(RunConfig { models: models.collect(), ..self.describe_run()? })
    }

    /// What can be known of a run without any key or secret.
    pub(crate) fn describe_run(&self) -> Result<RunConfig> {
        let Shared { config, catalog, workspace, run_config, .. } = &*self.0;
        let instructions = config.instructions(|path| {
            let grant =
                |grant: &Grant| CallGrant::new(String::new(), grant.clone(), workspace.clone());
            catalog.tools.iter().any(|tool| grant(&tool.grant).allows_path(path, Access::Read))
        })?;
        Ok(RunConfig { instructions, ..RunConfig::clone(run_config) })
    }

    pub(crate) fn frozen_files(&self) -> Vec<PathBuf> {
        self.0.config.frozen_files(scripts(&self.0.choices))
    }
}

fn run_config(
    config: &Config,
    catalog: &Catalog,
    choices: &BTreeMap<String, ModelChoice>,
) -> Result<RunConfig> {
    let (root, agents) = config.agents()?;
    let models = choices.iter().map(|(key, choice)| Ok((key.clone(), config.model_info(choice)?)));
    let run_config = RunConfig {
        workspace: config.workspace.clone(),
        limits: config.limits(),
        models: models.collect::<Result<_>>()?,
        tools: catalog.tools.clone(),
        root,
        agents,
        ceiling: Grant::default(),
        instructions: None,
    };
    config.check(&run_config)?;
    Ok(run_config)
}

fn scripts(choices: &BTreeMap<String, ModelChoice>) -> impl Iterator<Item = PathBuf> {
    choices.values().filter_map(|choice| choice.config.script_file(&choice.base))
}
