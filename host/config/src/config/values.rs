//! Values of `paddock.toml` that need a parser of their own.

use std::{borrow::Cow, time::Duration};

use bytesize::ByteSize;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

/// A length of time, such as "30s" or "1h 30m".
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(!try_from, with = "String", rename = "Duration")]
pub(crate) struct HumanDuration(pub Duration);

impl TryFrom<toml::Value> for HumanDuration {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let duration = value.as_str().and_then(|text| humantime::parse_duration(text).ok());
        duration
            .filter(|duration| !duration.is_zero())
            .map(Self)
            .ok_or_else(|| format!("{value} is not a length of time such as \"30s\" or \"5m\""))
    }
}

/// A number of bytes.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(transparent)]
pub(crate) struct HumanSize(pub ByteSize);

impl JsonSchema for HumanSize {
    fn schema_name() -> Cow<'static, str> {
        "Size".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "integer"], "description": "Bytes, or a size such as \"256MiB\"."})
    }
}

/// All of a plugin's tools, none, or those listed.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, false or a list of tool names")]
pub(crate) enum ToolSelection {
    All(bool),
    Listed(Vec<String>),
}

impl Default for ToolSelection {
    fn default() -> Self {
        Self::All(false)
    }
}

impl ToolSelection {
    pub fn listed(&self) -> &[String] {
        match self {
            Self::All(_) => &[],
            Self::Listed(names) => names,
        }
    }

    pub fn includes(&self, is_this_tool: impl Fn(&str) -> bool) -> bool {
        matches!(self, Self::All(true)) || self.listed().iter().any(|name| is_this_tool(name))
    }
}
