//! Answers that must fit a JSON Schema.

use jsonschema::Validator;
use serde_json::Value;

use crate::context::text::clip;

pub(crate) fn compile(schema: &Value) -> Result<Validator, String> {
    jsonschema::validator_for(schema).map_err(|error| {
        format!("not a usable JSON Schema, at #{}: {error}", error.instance_path())
    })
}

/// Whether `schema` can be used to check answers, and if not, why.
pub fn check_schema(schema: &Value) -> Result<(), String> {
    compile(schema).map(drop)
}

/// The JSON in `answer` if it fits `schema`, or else what is wrong with it.
pub fn validate<'a>(schema: &Value, answer: &'a str) -> Result<&'a str, String> {
    let json = unfence(answer.trim());
    let value = serde_json::from_str(json).map_err(|error| format!("it is not JSON: {error}"))?;
    let validator = compile(schema)?;
    let faults = validator.iter_errors(&value).take(5).map(|error| {
        // Masked, so that a long value does not push the rule that it breaks out of the message.
        let place = error.instance_path().to_string();
        let place = if place.is_empty() { "the answer" } else { &place };
        clip(&error.masked_with(place).to_string(), 300) + &format!(" (at {place})")
    });
    let faults: Vec<_> = faults.collect();
    if faults.is_empty() { Ok(json) } else { Err(faults.join("; ")) }
}

fn unfence(text: &str) -> &str {
    let inside = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.map_or(text, |rest| {
        rest.strip_prefix("json").or(rest.strip_prefix("JSON")).unwrap_or(rest).trim()
    })
}
