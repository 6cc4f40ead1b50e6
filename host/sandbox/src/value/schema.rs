use serde_json::{Map, Value, json};

use super::{Case, Field, SOME, Shape, json_name};

/// The JSON Schema of a record, or of a function's parameters.
pub(crate) fn object_schema(fields: &[Field]) -> Value {
    let property = |field: &Field| {
        (json_name(&field.name), described(schema(&field.shape), &field.description))
    };
    let required = fields.iter().filter(|field| !field.shape.is_option());
    object(fields.iter().map(property).collect(), required.map(|f| json_name(&f.name)).collect())
}

fn schema(shape: &Shape) -> Value {
    match shape {
        Shape::Bool => json!({ "type": "boolean" }),
        Shape::Integer(integer) => {
            let (minimum, maximum) = integer.bounds();
            json!({ "type": "integer", "minimum": minimum, "maximum": maximum })
        }
        Shape::F32 | Shape::F64 => json!({ "type": "number" }),
        Shape::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
        Shape::String => json!({ "type": "string" }),
        Shape::Bytes => json!({ "type": "string", "contentEncoding": "base64" }),
        Shape::List(item) => json!({ "type": "array", "items": schema(item) }),
        Shape::Tuple(items) => json!({
            "type": "array",
            "prefixItems": items.iter().map(schema).collect::<Value>(),
            "minItems": items.len(),
            "maxItems": items.len(),
        }),
        Shape::Record(fields) => object_schema(fields),
        Shape::Option(inner) if inner.is_option() => nullable(tagged(SOME, schema(inner))),
        Shape::Option(inner) => nullable(schema(inner)),
        Shape::Enum(cases) => one_of_names(cases.iter()),
        Shape::Flags(cases) => json!({ "type": "array", "items": one_of_names(cases.iter()) }),
        Shape::Variant(cases) | Shape::Result(cases) => variant(cases),
    }
}

fn object(properties: Map<String, Value>, required: Vec<String>) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

fn tagged(name: &str, payload: Value) -> Value {
    object(Map::from_iter([(json_name(name), payload)]), vec![json_name(name)])
}

fn variant(cases: &[Case]) -> Value {
    let mut bare = cases.iter().filter(|case| case.shape.is_none()).peekable();
    let bare = bare.peek().is_some().then(|| one_of_names(bare));
    let with_payload = cases.iter().filter_map(|case| {
        Some(tagged(&case.name, described(schema(case.shape.as_ref()?), &case.description)))
    });
    json!({ "anyOf": bare.into_iter().chain(with_payload).collect::<Value>() })
}

fn one_of_names<'a>(cases: impl Iterator<Item = &'a Case> + Clone) -> Value {
    let names: Value = cases.clone().map(|case| json_name(&case.name)).collect();
    let meanings: Vec<String> = cases
        .filter(|case| !case.description.is_empty())
        .map(|case| format!("- `{}`: {}", json_name(&case.name), case.description))
        .collect();
    described(json!({ "type": "string", "enum": names }), &meanings.join("\n"))
}

fn nullable(mut schema: Value) -> Value {
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.push(json!({ "type": "null" }));
        return schema;
    }
    if let Some(Value::Array(names)) = schema.get_mut("enum") {
        names.push(Value::Null);
    }
    schema["type"] = json!([schema["type"], "null"]);
    schema
}

/// Puts `text` before any description that `schema` has.
fn described(mut schema: Value, text: &str) -> Value {
    if !text.is_empty() {
        schema["description"] = match schema["description"].as_str() {
            Some(rest) => format!("{text}\n{rest}").into(),
            None => text.into(),
        };
    }
    schema
}
