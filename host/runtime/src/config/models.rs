//! Decides which model each agent uses.

use std::{collections::BTreeMap, env, path::PathBuf};

use paddock_agent::RunConfig;
use paddock_models::ModelConfig;

use super::{Config, Document, tables::UserTables};
use crate::{Error, Result};

const NO_MODEL: &str = "no model is set. Choose one in any of these ways:
  --model anthropic/MODEL    or openai/MODEL, gemini/MODEL, deepseek/MODEL, ollama/MODEL, …
  --model scripted/FILE      plays replies from a file, and needs no key
  [model] name = \"…\"         in paddock.toml, or for every project in";

/// A model's table, and the folder that the files it names are relative to.
#[derive(Debug, Clone)]
pub(crate) struct ModelChoice {
    pub config: ModelConfig,
    pub base: PathBuf,
}

impl Config {
    /// The default model if one is set, and each that an agent names.
    pub(crate) fn models(&self) -> Result<BTreeMap<String, ModelChoice>> {
        let user_file = self.home.user_config();
        let user: UserTables = if user_file.exists() {
            Document::read(&user_file)?.parse()?
        } else {
            UserTables::default()
        };
        let choose = |config: Option<&ModelConfig>, base: &PathBuf| {
            config.map(|config| ModelChoice { config: config.clone(), base: base.clone() })
        };
        let project_default = choose(self.tables.model.as_ref(), &self.folder);
        let user_default = choose(user.model.as_ref(), &self.home.config);
        let by_name = |name: &str, base: &PathBuf| {
            let mut defaults = project_default.iter().chain(&user_default);
            choose(self.tables.models.get(name), &self.folder)
                .or_else(|| choose(user.models.get(name), &self.home.config))
                .or_else(|| defaults.find(|choice| choice.config.name == name).cloned())
                .or_else(|| choose(Some(&named_model(name)), base))
        };
        let start = self.options.folder.as_ref().unwrap_or(&self.folder);
        let default = (self.options.model.as_ref().and_then(|name| by_name(name, start)))
            .or_else(|| by_name(self.tables.agents.get("root")?.model.as_ref()?, &self.folder))
            .or_else(|| project_default.clone())
            .or_else(|| {
                by_name(&env::var("PADDOCK_MODEL").ok().filter(|it| !it.is_empty())?, start)
            })
            .or_else(|| user_default.clone());

        let sub_agents = self.tables.agents.iter().filter(|(name, _)| *name != "root");
        let named = sub_agents.filter_map(|(_, agent)| agent.model.as_ref());
        Ok(named
            .filter(|name| *name != RunConfig::DEFAULT_MODEL)
            .filter_map(|name| Some((name.clone(), by_name(name, &self.folder)?)))
            .chain(default.map(|choice| (RunConfig::DEFAULT_MODEL.to_owned(), choice)))
            .collect())
    }

    /// Every model that the file itself describes or names.
    pub(crate) fn models_in_file(&self) -> impl Iterator<Item = ModelConfig> {
        let tables = &self.tables;
        let named = tables.agents.values().filter_map(|agent| agent.model.as_deref());
        let inline = named.filter(|name| !tables.models.contains_key(*name)).map(named_model);
        tables.model.iter().chain(tables.models.values()).cloned().chain(inline)
    }

    pub(crate) fn no_model(&self) -> Error {
        let user_file = self.home.user_config();
        Error::Usage(format!("{NO_MODEL} {}\n  PADDOCK_MODEL=…", user_file.display()))
    }
}

fn named_model(name: &str) -> ModelConfig {
    ModelConfig { name: name.to_owned(), ..ModelConfig::default() }
}
