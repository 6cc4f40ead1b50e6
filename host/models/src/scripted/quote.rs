//! `{{result.N.field}}`: a script's way to quote a real tool result.

use paddock_agent::Bodies;
use serde_json::Value;

use super::ScriptPosition;

pub(super) struct Quote<'a> {
    /// `None` for `last`.
    number: Option<usize>,
    fields: Vec<&'a str>,
}

type LookUp<'a> = &'a dyn Fn(&Quote) -> Result<String, String>;

impl<'a> Quote<'a> {
    fn parse(inner: &'a str) -> Option<Self> {
        let mut words = inner.trim_end().strip_prefix('.')?.split('.');
        let number = match words.next()? {
            "last" => None,
            digits => Some(digits.parse().ok().filter(|number| *number > 0)?),
        };
        Some(Self { number, fields: words.collect() })
    }

    pub fn look_up(
        &self,
        position: &ScriptPosition,
        bodies: &dyn Bodies,
    ) -> Result<String, String> {
        let last = position.last_result();
        let number = self.number.unwrap_or(last.max(1));
        let result = position.results.get(&number).ok_or_else(|| {
            let why = if number > last { "is yet to come" } else { "was compacted away" };
            format!("it quotes result {number}, which {why}")
        })?;
        let text = result.resolve(bodies).map_err(|error| error.to_string())?;
        if self.fields.is_empty() {
            return Ok(text);
        }
        let json: Value = serde_json::from_str(&text).unwrap_or_default();
        match json.pointer(&format!("/{}", self.fields.join("/"))) {
            Some(Value::String(words)) => Ok(words.clone()),
            Some(other) => Ok(other.to_string()),
            None => Err(format!(
                "result {number} has no field `{}`; it starts {:?}",
                self.fields.join("."),
                &text[..text.floor_char_boundary(200)]
            )),
        }
    }
}

/// Replaces each quote in `template`. Quoted text is not searched for further quotes.
pub(super) fn fill(template: &str, look_up: LookUp) -> Result<String, String> {
    let mut pieces = template.split("{{result");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (quote, rest) = (piece.split_once("}}"))
            .and_then(|(inner, rest)| Some((Quote::parse(inner)?, rest)))
            .ok_or("a quote is written {{result.1}}, {{result.last}} or {{result.1.field}}")?;
        text += &look_up(&quote)?;
        text += rest;
    }
    Ok(text)
}

pub(super) fn fill_strings(value: &mut Value, look_up: LookUp) -> Result<(), String> {
    match value {
        Value::String(text) => fill(text, look_up).map(|filled| *text = filled),
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill_strings(item, look_up)),
        Value::Object(map) => map.values_mut().try_for_each(|item| fill_strings(item, look_up)),
        _ => Ok(()),
    }
}
