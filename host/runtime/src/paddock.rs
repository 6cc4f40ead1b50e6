use std::{collections::BTreeMap, sync::Arc};

use paddock_agent::{AgentSpec, RunConfig};
use paddock_config::Project;
use paddock_models::Model;
use paddock_sandbox::Compiler;
use tokio::sync::OnceCell;

use crate::{Config, Options, Result, audit::Audit, history::Runs};

/// A configuration with its plugins, ready to start runs and call tools. Cheap to clone.
#[derive(Clone)]
pub struct Paddock {
    project: Project,
    models: Arc<OnceCell<BTreeMap<String, Model>>>,
}

impl From<Project> for Paddock {
    fn from(project: Project) -> Self {
        Self { project, models: Arc::default() }
    }
}

impl Paddock {
    /// Loads the configuration that `options` choose. [`init`](crate::init) must have been called.
    pub async fn open(options: &Options) -> Result<Self> {
        Ok(Project::open(options).await?.into())
    }

    /// Like [`open`](Self::open), for programs that choose their own [`Home`](crate::Home) or
    /// compiler.
    pub async fn new(config: Config, compiler: Compiler) -> Result<Self> {
        Ok(Project::new(config, compiler).await?.into())
    }

    /// Audits a configuration before the user decides whether to trust it.
    pub async fn audit_untrusted(options: &Options) -> Result<Audit> {
        Ok(Project::audit_untrusted(options).await?)
    }

    /// What each agent can reach. Needs no model and no secret, and runs nothing.
    pub fn audit(&self) -> Result<Audit> {
        Ok(self.project.audit()?)
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    pub fn config(&self) -> &Config {
        self.project.config()
    }

    pub fn limits(&self) -> &crate::Limits {
        &self.project.run_config().limits
    }

    /// The named agents.
    pub fn agents(&self) -> &BTreeMap<String, AgentSpec> {
        &self.project.run_config().agents
    }

    /// The runs kept in this Paddock's home.
    pub fn runs(&self) -> Runs {
        Runs::new(self.config().home())
    }

    /// Whether some model plays replies from a file.
    pub fn is_scripted(&self) -> bool {
        self.project.is_scripted()
    }

    /// The models in use, started once for all runs, so that they share connections and pauses.
    pub(crate) async fn models(&self) -> Result<&BTreeMap<String, Model>> {
        let start = async || {
            self.project.require_default_model()?;
            let mut models = BTreeMap::new();
            for (key, choice) in self.project.models() {
                models.insert(key.clone(), choice.start().await?);
            }
            Ok(models)
        };
        self.models.get_or_try_init(start).await
    }

    /// All that a run needs, checked now so that it cannot fail half way for want of a key.
    pub(crate) async fn prepare_run(&self) -> Result<RunConfig> {
        self.project.load_plugins()?;
        let models =
            self.models().await?.iter().map(|(key, model)| (key.clone(), model.info().clone()));
        Ok(RunConfig { models: models.collect(), ..self.project.run_config_with_instructions()? })
    }
}
