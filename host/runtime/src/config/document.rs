//! Reads a TOML file, and says where in it a mistake is.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

use paddock_grants::hint;
use serde::de::DeserializeOwned;
use toml::de::DeTable;

use crate::{Error, Result, read_text};

#[derive(Debug, Clone)]
pub(crate) struct Document {
    pub path: PathBuf,
    pub text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), text: read_text(path)? })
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
        let path = self.path.display();
        let Some(before) = offset.and_then(|offset| self.text.get(..offset)) else {
            return Error::Usage(format!("{path}: {message}"));
        };
        let index = before.matches('\n').count();
        let line: String = self.text.lines().nth(index).unwrap_or("").chars().take(120).collect();
        let number = index + 1;
        let quote =
            if PRIVATE_WORDS.iter().any(|word| line.contains(word)) { "…" } else { &line };
        let pasted =
            line.chars().find(|c| matches!(c, '\u{a0}' | '\u{200b}' | '\u{3000}' | '‘'..='”'));
        let pasted = pasted.map(|c| {
            format!(
                "\n  it has U+{:04X}, which TOML takes for neither a space nor a quote",
                u32::from(c)
            )
        });
        let (quote, pasted) = (quote.trim(), pasted.unwrap_or_default());
        Error::Usage(format!("{path}:{number}: {message}\n  line {number}: {quote}{pasted}"))
    }
}

/// A line with one of these is not repeated in a message: it may hold a key or a password.
const PRIVATE_WORDS: [&str; 6] = ["secrets", "value", "api_key", "headers", "base_url", "env ="];

const PLAIN_WORDS: [(&str, &str); 8] = [
    ("expected a sequence", "expected a list, in [ ]"),
    ("expected a map", "expected a table"),
    ("expected path string", "expected a path, in quotes"),
    ("expected a nonzero u32", "expected a whole number above 0"),
    ("expected a nonzero u64", "expected a whole number above 0"),
    ("expected u32", "expected a whole number"),
    ("expected u64", "expected a whole number"),
    ("expected f64", "expected a number"),
];

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into a suggestion.
fn reword(message: &str) -> String {
    if message.starts_with("unknown field `hide`") {
        return "`hide` goes at the top of paddock.toml, before the first table".to_owned();
    } else if message.ends_with("expected struct ModelConfig") {
        return "a model is a table: write [model], and below it name = \"…\"".to_owned();
    } else if let Some((found, _)) = message.split_once("expected struct ") {
        return format!("{found}expected a table");
    }
    let noun = match message.split('`').next() {
        Some("unknown field ") => "key",
        Some("unknown variant ") => "value",
        _ => {
            return PLAIN_WORDS
                .iter()
                .fold(message.trim_end().to_owned(), |text, (theirs, ours)| {
                    text.replace(theirs, ours)
                });
        }
    };
    let mut names = message.split('`').skip(1).step_by(2);
    unknown(noun, names.next().unwrap_or_default(), names)
}

/// Says that `name` is no known `noun`, and what may have been meant.
pub(crate) fn unknown<'a>(noun: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    format!("unknown {noun} `{name}`; {}", hint(name, known))
}
