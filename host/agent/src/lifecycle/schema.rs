//! Answers that must fit a JSON Schema.

use std::collections::BTreeMap;

use jsonschema::{Draft, Validator};
use paddock_text::hint;
use serde_json::Value;

use crate::context::text::clip;

/// Keys that constrain nothing, so that any draft may have them.
const ANNOTATIONS: &str = "$comment $defs $id $vocabulary id title description default examples \
    example deprecated readOnly writeOnly contentEncoding contentMediaType contentSchema \
    discriminator externalDocs markdownDescription enumDescriptions enumNames propertyOrdering";
/// What a misspelt keyword is compared with. The validator knows them all, but lists none.
const USUAL_KEYWORDS: &str = "type properties required items enum const additionalProperties \
    description anyOf oneOf allOf not $ref $schema format pattern minimum maximum exclusiveMinimum \
    exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems prefixItems \
    contains minProperties maxProperties patternProperties propertyNames title default examples";

pub(crate) fn compile(schema: &Value) -> Result<Validator, String> {
    jsonschema::validator_for(schema).map_err(|error| {
        format!("not a usable JSON Schema, at #{}: {error}", error.instance_path())
    })
}

/// Whether `schema` can be used to check answers, and if not, why.
pub fn check_schema(schema: &Value) -> Result<(), String> {
    compile(schema)?;
    check_keywords(schema, Draft::default(), "#", &schema.to_string())
}

/// A validator passes over a keyword that it does not know, and so would accept wrong answers.
/// `schema` is the part at `place` of the JSON text `whole`.
fn check_keywords(schema: &Value, outer: Draft, place: &str, whole: &str) -> Result<(), String> {
    let draft = outer.detect(schema);
    let is_known =
        |key: &str| draft.is_known_keyword(key) || ANNOTATIONS.split(' ').any(|known| known == key);
    // A `$ref` may lead to definitions under any key.
    let is_referred_to =
        |key: &str| ['/', '"'].iter().any(|end| whole.contains(&format!("\"{place}/{key}{end}")));
    let mut keys = schema.as_object().into_iter().flat_map(|object| object.keys());
    if let Some(key) =
        keys.find(|key| !(is_known(key) || key.starts_with("x-") || is_referred_to(key)))
    {
        let cure = match Draft::default().is_known_keyword(key) {
            true => "it needs a later draft in `$schema`".to_owned(),
            false => hint(key, USUAL_KEYWORDS.split(' ')),
        };
        return Err(format!(
            "not a usable JSON Schema, at {place}: unknown keyword `{}` (begin your own with `x-`); {cure}",
            clip(key, 100)
        ));
    }
    // Schemas of earlier drafts often have `$defs` too, which only later ones look into.
    let parts = [draft, Draft::default()].map(|draft| draft.subresource_locations(schema));
    let parts = BTreeMap::from_iter(parts.into_iter().flatten().map(|(part, path)| (path, part)));
    parts
        .into_iter()
        .try_for_each(|(path, part)| check_keywords(part, draft, &format!("{place}{path}"), whole))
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
