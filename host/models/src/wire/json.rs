//! Reading providers' JSON.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::AttemptError;

/// Providers use a missing field, null and "" alike.
pub(super) fn text(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default()
}

/// A count of tokens, which some gateways send as a float.
pub(super) fn count(field: Option<f64>) -> u64 {
    u64::from(field.unwrap_or_default() as u32)
}

/// The parts of a count of input or of output.
#[derive(Deserialize, Default)]
pub(super) struct TokenDetails {
    pub cached_tokens: Option<f64>,
    pub cache_write_tokens: Option<f64>,
    pub reasoning_tokens: Option<f64>,
    /// Anthropic's name for reasoning.
    pub thinking_tokens: Option<f64>,
}

pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, AttemptError> {
    serde_json::from_str(json).map_err(AttemptError::unreadable)
}

/// Arguments come as a string that holds JSON, or from some servers as that JSON itself.
pub(super) fn arguments(field: Option<&RawValue>) -> Result<String, AttemptError> {
    match field.map_or("", RawValue::get) {
        json if json.starts_with('"') => parse(json),
        json => Ok(json.to_owned()),
    }
}

pub(super) fn is_object(json: &str) -> bool {
    let json = json.trim();
    json.starts_with('{') && json.ends_with('}') && serde_json::from_str::<&RawValue>(json).is_ok()
}
