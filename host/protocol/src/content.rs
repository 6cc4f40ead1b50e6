//! The result of a tool, in every layer.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What a tool returned. Models, scripts, MCP, the journal and the console each render it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub parts: Vec<Part>,
    /// Set if the parts are not the whole of what was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more: Option<More>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(String),
    /// One JSON value, as text.
    Json(String),
    Bytes {
        media_type: String,
        #[serde(with = "base64_text")]
        data: Vec<u8>,
    },
}

/// Says that a result goes on, and how to get the rest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct More {
    /// What was left out, in a few words.
    pub reason: String,
    /// The arguments to change in the same call to get the next piece, if it can be had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<Map<String, Value>>,
}

impl Content {
    /// The text that a model reads.
    pub fn to_text(&self) -> Cow<'_, str> {
        match (&self.parts[..], &self.more) {
            ([Part::Text(text) | Part::Json(text)], None) => text.into(),
            _ => self.to_string().into(),
        }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, part) in self.parts.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "\n" })?;
            match part {
                Part::Text(text) | Part::Json(text) => f.write_str(text)?,
                Part::Bytes { media_type, data } => {
                    write!(f, "[{media_type}, {} bytes]", data.len())?;
                }
            }
        }
        self.more.as_ref().map_or(Ok(()), |more| write!(f, "\n[cut: {}]", more.reason))
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self { parts: vec![Part::Text(text)], more: None }
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

mod base64_text {
    use base64::{Engine, engine::general_purpose::STANDARD};
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(data: &[u8], out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&STANDARD.encode(data))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<Vec<u8>, D::Error> {
        STANDARD.decode(String::deserialize(input)?).map_err(D::Error::custom)
    }
}
