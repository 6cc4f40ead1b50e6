//! The result of a tool, in every layer.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Picture;

/// What a tool returned. Models, scripts, MCP, the journal and the console each render it.
///
/// `Display` gives what a model reads: each part, then each note in brackets, then `more`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Content {
    /// The data.
    pub parts: Vec<Part>,
    /// Remarks about the data that are no part of it, such as `no matches`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Set if the parts are not the whole of what was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more: Option<Box<More>>,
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
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct More {
    /// What was left out, in a few words. May be empty.
    pub reason: String,
    /// The arguments to change in the same call to get the next piece, if it can be had.
    /// `null` unsets an optional one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<Map<String, Value>>,
    /// The arguments that ask this tool for its largest pieces. Programs use them, and models
    /// are not shown them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub largest: Option<Map<String, Value>>,
}

impl Content {
    /// The text that a model reads.
    pub fn to_text(&self) -> String {
        self.to_string()
    }

    /// The bytes that it holds, as limits count them.
    pub fn size(&self) -> usize {
        let parts = self.parts.iter().map(|part| match part {
            Part::Text(text) | Part::Json(text) => text.len(),
            Part::Bytes { media_type, data } => media_type.len() + data.len(),
        });
        let more = self.more.iter().map(|more| {
            let arguments = more.next.iter().chain(&more.largest).flatten();
            let sizes = arguments.map(|(name, value)| name.len() + value.to_string().len());
            more.reason.len() + sizes.sum::<usize>()
        });
        parts.chain(self.notes.iter().map(String::len)).chain(more).sum()
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        let mut line = |text: fmt::Arguments<'_>| {
            write!(f, "{}{text}", std::mem::replace(&mut separator, "\n"))
        };
        for part in &self.parts {
            match part {
                Part::Text(text) if text.is_empty() => {}
                Part::Text(text) | Part::Json(text) => line(format_args!("{text}"))?,
                Part::Bytes { media_type, data } => match Picture::from_bytes(media_type, data) {
                    Some(Ok(picture)) => line(format_args!("[{picture}]"))?,
                    _ => line(format_args!("[{media_type}, {} bytes]", data.len()))?,
                },
            }
        }
        self.notes.iter().try_for_each(|note| line(format_args!("[{note}]")))?;
        self.more.iter().try_for_each(|more| line(format_args!("[cut: {more}]")))
    }
}

/// Such as `20000 of 60000 characters; go on with start=20000`.
impl fmt::Display for More {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments = self.next.iter().flatten().filter(|(_, value)| !value.is_null());
        let arguments: Vec<_> = arguments.map(|(name, value)| format!("{name}={value}")).collect();
        match (self.reason.as_str(), arguments.join(", ").as_str()) {
            ("", "") => f.write_str("the rest is left out"),
            (reason, "") => f.write_str(reason),
            ("", arguments) => write!(f, "go on with {arguments}"),
            (reason, arguments) => write!(f, "{reason}; go on with {arguments}"),
        }
    }
}

impl From<Part> for Content {
    fn from(part: Part) -> Self {
        Self { parts: vec![part], ..Self::default() }
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Part::Text(text).into()
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Compares the text that a model reads.
impl PartialEq<&str> for Content {
    fn eq(&self, text: &&str) -> bool {
        self.to_text() == *text
    }
}

impl PartialEq<String> for Content {
    fn eq(&self, text: &String) -> bool {
        *self == text.as_str()
    }
}

/// Bytes as base64, for `#[serde(with)]`.
pub mod base64_text {
    use base64::{Engine, engine::general_purpose::STANDARD};
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(data: &[u8], out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&STANDARD.encode(data))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<Vec<u8>, D::Error> {
        let bytes = STANDARD.decode(String::deserialize(input)?);
        bytes.map_err(|error| D::Error::custom(format!("the data is not base64: {error}")))
    }
}
