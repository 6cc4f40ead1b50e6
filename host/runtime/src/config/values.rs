//! Values that people write in more than one way.

use std::{borrow::Cow, time::Duration};

use bytesize::ByteSize;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

/// A length of time, such as "30s" or "1h 30m".
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(!try_from, with = "String")]
pub(crate) struct Span(pub Duration);

impl TryFrom<toml::Value> for Span {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let span = value.as_str().and_then(|text| humantime::parse_duration(text).ok());
        span.filter(|span| !span.is_zero())
            .map(Self)
            .ok_or_else(|| format!("{value} is not a length of time such as \"30s\" or \"5m\""))
    }
}

/// A number of bytes.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(transparent)]
pub(crate) struct Size(pub ByteSize);

impl JsonSchema for Size {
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
pub(crate) enum Selection {
    All(bool),
    Listed(Vec<String>),
}

impl Default for Selection {
    fn default() -> Self {
        Self::All(false)
    }
}

impl Selection {
    pub fn listed(&self) -> &[String] {
        match self {
            Self::All(_) => &[],
            Self::Listed(names) => names,
        }
    }

    pub fn covers(&self, is_this_tool: impl Fn(&str) -> bool) -> bool {
        matches!(self, Self::All(true)) || self.listed().iter().any(|name| is_this_tool(name))
    }
}
