//! The format of `paddock.lock`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::PluginDigest;

/// The name of the lock, which lies beside the configuration.
pub const LOCK_FILE: &str = "paddock.lock";

const VERSION: i64 = 1;
const HEADER: &str =
    "# Written by `paddock plugin`. Commit it, and change it with `paddock plugin update`.\n";

/// Exactly which component each plugin is, and what the user was shown of it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lockfile {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub plugins: BTreeMap<String, PluginPin>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PluginPin {
    /// As the configuration has it.
    pub source: String,
    /// Of the component itself, wherever it came from.
    pub digest: PluginDigest,
    #[serde(default, skip_serializing_if = "is_default")]
    pub requests: RequestedRights,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tools: BTreeMap<String, ToolPin>,
}

/// The rights that a plugin asks for. Only the configuration grants any.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RequestedRights {
    #[serde(skip_serializing_if = "is_default")]
    pub read_only: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub fs_write: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub network: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub env: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub calls_tools: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolPin {
    pub description: String,
    /// As JSON text, since TOML has neither null nor all 64-bit integers.
    pub input_schema: String,
    /// The kinds of right that the tool keeps; `None` is all that its plugin has.
    pub permission: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub needs_env: Vec<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Lockfile {
    pub fn parse(text: &str) -> Result<Self> {
        // Git may have checked it out with CRLF, which must not change a description.
        let text = &text.replace("\r\n", "\n");
        let mut table = toml::de::DeTable::parse(text)?;
        // The version comes first: a newer lock may differ in everything else.
        let version = table.get_mut().remove("version").context("it has no `version`")?;
        let version = i64::deserialize(toml::de::ValueDeserializer::from(version)).ok();
        let version =
            version.filter(|number| *number > 0).context("its `version` is not a version")?;
        ensure!(
            version == VERSION,
            "it has format version {version}, and this Paddock reads version {VERSION}; upgrade Paddock"
        );
        Self::deserialize(toml::Deserializer::from(table)).map_err(|mut error| {
            error.set_input(Some(text));
            error.into()
        })
    }

    /// The same lock always gives the same text.
    pub fn to_text(&self) -> Result<String> {
        Ok(format!("{HEADER}version = {VERSION}\n\n{}", toml::to_string(self)?)
            .trim_end()
            .to_owned()
            + "\n")
    }
}
