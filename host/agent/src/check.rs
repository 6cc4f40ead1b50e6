//! Mistakes in a configuration that are refused before a run starts.

use paddock_grants::hint;

use crate::{AgentSpec, CALL_SUB_AGENT, READ_ARTIFACT, RunConfig, schema};

/// A setting that a run cannot work with.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {problem}")]
pub struct ConfigError {
    /// The dotted key, such as `agents.reviewer.tools`.
    pub key: String,
    pub problem: String,
}

fn refuse(key: impl Into<String>, problem: impl Into<String>) -> Result<(), ConfigError> {
    Err(ConfigError { key: key.into(), problem: problem.into() })
}

const NOT_ZERO: &str = "must be more than 0";

impl RunConfig {
    /// The first mistake in the configuration, if there is one.
    pub fn check(&self) -> Result<(), ConfigError> {
        self.check_limits()?;
        if let Some(tool) = self.tools.iter().find(|tool| is_reserved(&tool.spec.name)) {
            let problem =
                format!("`{}` is one of Paddock's own tools; set `prefix`", tool.spec.name);
            return refuse(format!("plugins.{}", tool.plugin), problem);
        }
        self.check_agent("root", &self.root)?;
        self.agents.iter().try_for_each(|(name, spec)| self.check_agent(name, spec))
    }

    fn check_limits(&self) -> Result<(), ConfigError> {
        let limits = &self.limits;
        let zeros = [
            ("max_steps", limits.max_steps == 0),
            ("max_total_tokens", limits.max_total_tokens == 0),
            ("max_consecutive_failures", limits.max_consecutive_failures == 0),
            ("max_agents", limits.max_agents == 0),
            ("max_parallel_requests", limits.max_parallel_requests == 0),
            ("context_budget", limits.context_budget == Some(0)),
            ("max_result_tokens", limits.max_result_tokens == Some(0)),
            (
                "max_cost_usd",
                limits.max_cost_usd.is_some_and(|cost| !cost.is_finite() || cost <= 0.0),
            ),
            ("max_duration", limits.max_duration.is_some_and(|time| time.is_zero())),
        ];
        match zeros.iter().find(|(_, is_zero)| *is_zero) {
            Some((key, _)) => refuse(format!("limits.{key}"), NOT_ZERO),
            None => Ok(()),
        }
    }

    fn check_agent(&self, name: &str, spec: &AgentSpec) -> Result<(), ConfigError> {
        let key = |key| format!("agents.{name}.{key}");
        let tools = || self.tools.iter().map(|tool| tool.spec.name.as_str());
        for (list, names) in [("tools", &spec.tools), ("may_delegate", &spec.may_delegate)] {
            let mut names = names.iter().flatten().filter(|name| !is_reserved(name));
            if let Some(name) = names.find(|name| tools().all(|known| known != *name)) {
                return refuse(
                    key(list),
                    format!("unknown tool `{name}`; {}", hint(name, tools())),
                );
            }
        }
        if spec.token_budget == Some(0) {
            return refuse(key("token_budget"), NOT_ZERO);
        }
        if let Some(Err(problem)) = spec.output_schema.as_ref().map(schema::compile) {
            return refuse(key("output_schema"), problem);
        }
        // Tools can be listed and called with no model at all.
        let uses_default = name == "root" && self.models.contains_key(Self::DEFAULT_MODEL);
        match spec.model.as_deref().or(uses_default.then_some(Self::DEFAULT_MODEL)) {
            Some(model) => self.check_model(model, key("model")),
            None => Ok(()),
        }
    }

    fn check_model(&self, name: &str, named_at: String) -> Result<(), ConfigError> {
        let Some(model) = self.models.get(name) else {
            let hint = hint(name, self.models.keys());
            return refuse(named_at, format!("unknown model `{name}`; {hint}"));
        };
        if self.limits.max_cost_usd.is_none() || model.price.is_some() {
            return Ok(());
        }
        let table =
            if name == Self::DEFAULT_MODEL { "model".into() } else { format!("models.{name}") };
        let cure = format!("add price = {{ input = …, output = … }} under [{table}]");
        refuse("limits.max_cost_usd", format!("the model {} has no price; {cure}", model.name))
    }
}

fn is_reserved(name: &str) -> bool {
    [CALL_SUB_AGENT, READ_ARTIFACT].contains(&name)
}
