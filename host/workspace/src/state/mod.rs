//! What an agent's plugins keep between calls: their keys and values, and their private `/tmp`.
//!
//! A call gets a snapshot and returns its changes. Whoever owns the state applies and records them.

mod staged;
mod value;

use std::{collections::BTreeMap, io, sync::Arc};

use serde::{Deserialize, Serialize};

pub(crate) use self::{staged::StagedState, value::Value};
use crate::{Store, Time};

/// Charged for each key or file, so that empty ones are bounded too.
const ITEM_OVERHEAD: u64 = 256;

/// All that one agent's plugins keep. A clone is a snapshot, and copies no item.
#[derive(Debug, Clone, Default)]
pub struct AgentState {
    spaces: BTreeMap<Space, Arc<Items>>,
    /// Takes the large values. Without it they all stay in memory.
    store: Option<Store>,
}

/// A part of the state, with the name of the plugin that it belongs to.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Space {
    Keys(String),
    /// Its keys are paths below `/tmp`.
    Tmp(String),
}

#[derive(Debug, Clone, Default)]
struct Items {
    by_key: BTreeMap<String, Item>,
    bytes: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Item {
    /// `None` for a folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modified: Option<Time>,
    /// Permission bits, if they were set or came with it from the workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<u32>,
}

/// What one call did to one space. A key with no item was deleted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StateChange {
    space: Space,
    items: BTreeMap<String, Option<Item>>,
}

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error("the call went past its max_state")]
    TooLarge,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl AgentState {
    /// A snapshot whose large values are in `store`, and go there.
    pub fn snapshot(&self, store: Option<Store>) -> Self {
        Self { spaces: self.spaces.clone(), store }
    }

    /// Whether its changes are meant to be recorded, and so are small.
    pub fn is_stored(&self) -> bool {
        self.store.is_some()
    }

    pub fn apply(&mut self, changes: Vec<StateChange>) {
        for StateChange { space, items } in changes {
            let Items { by_key, bytes } = Arc::make_mut(self.spaces.entry(space).or_default());
            for (key, item) in items {
                *bytes = *bytes + cost(&key, item.as_ref()) - cost(&key, by_key.get(&key));
                match item {
                    Some(item) => by_key.insert(key, item),
                    None => by_key.remove(&key),
                };
            }
        }
    }
}

fn cost(key: &str, item: Option<&Item>) -> u64 {
    item.map_or(0, |item| cost_of_size(key, item.value.as_ref().map_or(0, Value::size)))
}

pub(crate) fn cost_of_size(key: &str, size: u64) -> u64 {
    ITEM_OVERHEAD + key.len() as u64 + size
}
