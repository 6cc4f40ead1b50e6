//! A run names its models. Their addresses, keys and prices are the worker's.

use std::collections::{BTreeMap, HashMap};

use paddock_config::ModelChoice;
use paddock_models::Model;
use tokio::sync::OnceCell;

use super::ticket::Ticket;
use crate::{Error, Paddock, Result};

/// The models that a worker can use.
pub(super) struct Models {
    paddock: Paddock,
    /// Of its `[models]`. One that its own agents do not use is started when a run names it.
    tables: HashMap<String, (ModelChoice, OnceCell<Model>)>,
}

impl Models {
    pub async fn new(paddock: Paddock) -> Result<Self> {
        let tables = paddock.project().model_tables();
        let mut tables: HashMap<_, _> =
            tables.map(|(name, choice)| (name.to_owned(), (choice, OnceCell::new()))).collect();
        let choices = paddock.project().models().values();
        for (choice, model) in choices.zip(paddock.models().await?.values()) {
            let started = (choice.clone(), model.clone().into());
            tables.extend(choice.table().map(|name| (name.to_owned(), started)));
        }
        Ok(Self { paddock, tables })
    }

    /// By the run's keys for them.
    pub async fn for_run(&self, ticket: &Ticket) -> Result<BTreeMap<String, Model>> {
        let (own, mut models) = (self.paddock.models().await?, BTreeMap::new());
        for (key, asked) in &ticket.config.models {
            let table = self.of_table(ticket.model_tables.get(key)).await?;
            let mut candidates = table.into_iter().chain(own.get(key)).chain(own.values());
            let model =
                candidates.find(|model| model.info().name == asked.name).ok_or_else(|| {
                    let names =
                        Vec::from_iter(own.values().map(|model| model.info().name.as_str()));
                    Error::Usage(format!(
                        "it has no model {}, only {}",
                        asked.name,
                        names.join(", ")
                    ))
                })?;
            if self.paddock.limits().max_cost_usd.is_some() && model.info().price.is_none() {
                let name = &asked.name;
                return Err(Error::Usage(format!(
                    "it has a max_cost_usd, and no price for {name}"
                )));
            }
            models.insert(key.clone(), model.clone());
        }
        Ok(models)
    }

    async fn of_table(&self, name: Option<&String>) -> Result<Option<&Model>> {
        let found = name.and_then(|name| self.tables.get(name));
        let Some((choice, started)) = found else { return Ok(None) };
        Ok(Some(started.get_or_try_init(|| choice.start()).await?))
    }
}
