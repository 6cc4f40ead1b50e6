//! The format of `paddock.lock`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, Value, visit_mut::VisitMut};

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
    /// Of the component itself, wherever it came from, or of an MCP server's tools.
    pub digest: PluginDigest,
    /// Requests that the user has neither granted nor refused, each as `KIND=VALUE`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub undecided: Vec<String>,
    /// Requests that the user refused or took back, of this version or an earlier one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refused: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub requests: RequestedRights,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tools: BTreeMap<String, ToolPin>,
    /// The same tools as the plugin's `wit` file describes them, if it had one when it was pinned.
    #[serde(default, skip_serializing_if = "is_default")]
    pub wit_tools: BTreeMap<String, ToolPin>,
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
    #[serde(skip_serializing_if = "is_default")]
    pub secrets: Vec<SecretPin>,
}

/// A request for a secret, as the manifest words it. It names variables, and holds no value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretPin {
    pub origin: String,
    pub header: String,
    pub value: String,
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

impl PluginPin {
    /// Whether both say the same of the same component, whatever the user has decided about it.
    pub fn describes_same(&self, other: &Self) -> bool {
        let Self { source, digest, undecided: _, refused: _, requests, tools, wit_tools } = self;
        (source, digest, requests, tools, wit_tools)
            == (&other.source, &other.digest, &other.requests, &other.tools, &other.wit_tools)
    }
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

    /// The same lock always gives the same text, in which a reviewer sees every character.
    pub fn to_text(&self) -> Result<String> {
        let mut document: DocumentMut = toml::to_string(self)?.parse()?;
        EscapeInvisible.visit_document_mut(&mut document);
        Ok(format!("{HEADER}version = {VERSION}\n\n{document}").trim_end().to_owned() + "\n")
    }

    /// The number of the first line of a lock's `text` that holds a character which a model would
    /// read and a reviewer would not see. [`to_text`](Self::to_text) writes none.
    pub fn line_with_hidden_text(text: &str) -> Option<usize> {
        let mut lines = text.trim_start_matches('\u{feff}').lines();
        lines.position(|line| line.contains(is_hidden)).map(|index| index + 1)
    }
}

fn is_hidden(c: char) -> bool {
    !matches!(c, '\n' | '\t') && paddock_text::is_invisible(c)
}

/// Rewrites each string that holds an invisible character, with TOML's escapes for it.
struct EscapeInvisible;

impl VisitMut for EscapeInvisible {
    fn visit_value_mut(&mut self, value: &mut Value) {
        let Some(text) = value.as_str().filter(|text| text.contains(is_hidden)) else {
            return toml_edit::visit_mut::visit_value_mut(self, value);
        };
        let escape = |c: char| match u32::from(c) {
            _ if matches!(c, '"' | '\\' | '\n' | '\t') => c.escape_default().to_string(),
            _ if !is_hidden(c) => c.to_string(),
            code @ ..=0xffff => format!("\\u{code:04x}"),
            code => format!("\\U{code:08x}"),
        };
        let quoted = format!("\"{}\"", text.chars().map(escape).collect::<String>());
        if let Ok(mut escaped) = quoted.parse::<Value>() {
            *escaped.decor_mut() = value.decor().clone();
            *value = escaped;
        }
    }
}
