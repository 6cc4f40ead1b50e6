//! Reads a TOML file, and says where in it a mistake is.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

use paddock_text::{Mistake, hint, line_at, mistake};
use serde::de::DeserializeOwned;
use toml::de::DeTable;

use crate::{Error, Result};

#[derive(Debug, Clone)]
pub(crate) struct TomlFile {
    pub path: PathBuf,
    pub text: String,
}

impl TomlFile {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            text: paddock_text::read(path).map_err(Error::Unreadable)?,
        })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            self.error_at(error.span().map(|span| span.start), reword(error.message()))
        })
    }

    /// An error that points at the deepest of the nested `keys` that the file has.
    pub fn error(&self, keys: &[&str], message: impl Display) -> Error {
        let document = DeTable::parse(&self.text).ok();
        let mut table = document.as_ref().map(toml::Spanned::get_ref);
        let mut offset = None;
        for key in keys {
            let Some((found, value)) = table.and_then(|table| table.get_key_value(*key)) else {
                break;
            };
            (offset, table) = (Some(found.span().start), value.get_ref().as_table());
        }
        self.error_at(offset, message)
    }

    fn error_at(&self, offset: Option<usize>, message: impl Display) -> Error {
        let Self { path, text } = self;
        Error::Mistake(match offset {
            Some(offset) => mistake(path, text, line_at(text, offset), message),
            None => Mistake::in_file(path, message),
        })
    }
}

/// Rewords serde's message for a user who does not know Rust's types.
fn reword(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    match (message.split('`').next(), names.next()) {
        (Some("unknown field "), Some("hide")) => {
            "`hide` goes at the top of paddock.toml, before the first table".to_owned()
        }
        (Some("unknown field "), Some(name)) => unknown("key", name, names),
        (Some("unknown variant "), Some(name)) => unknown("value", name, names),
        _ => match message.rsplit_once(", expected ") {
            // The value that was found is left out, since it may be a key.
            Some((found, wanted)) if found.starts_with("invalid ") => {
                format!("expected {}", reword_type(wanted.trim_end()))
            }
            _ => message.trim_end().to_owned(),
        },
    }
}

fn reword_type(wanted: &str) -> &str {
    match wanted {
        "a sequence" => "a list, in [ ]",
        "path string" => "a path, in quotes",
        "a nonzero u32" | "a nonzero u64" => "a whole number above 0",
        "u32" | "u64" => "a whole number",
        "f64" => "a number",
        "struct ModelConfig" => "a table: write [model], and below it name = \"…\"",
        _ if wanted == "a map" || wanted.starts_with("struct ") => "a table",
        _ => wanted,
    }
}

/// Says that `name` is no known `noun`, and what may have been meant.
pub(crate) fn unknown<'a>(noun: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    format!("unknown {noun} `{name}`; {}", hint(name, known))
}
