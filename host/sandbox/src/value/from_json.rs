use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64};
use paddock_text::hint;
use serde_json::{Map, Number, Value};
use wasmtime::component::Val;

use super::{Case, Field, Integer, Member, SOME, Shape, json_name, same_name};

/// How much of a wrong value or name an error repeats.
const QUOTED_CHARS: usize = 40;
/// From here on a float no longer says which integer was written.
const EXACT_FLOATS: f64 = (1u64 << 53) as f64;

/// What is wrong, and where. The path is filled in on the way out, so success costs nothing.
struct Mismatch {
    path: String,
    problem: String,
}

type Conversion<T> = Result<T, Mismatch>;

/// Checks the JSON object `text` against `parameters`. The error names the field at fault.
pub(crate) fn parse_arguments(parameters: &[Field], text: &str) -> Result<Vec<Val>, String> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let object = match serde_json::from_str(if text.is_empty() { "{}" } else { text }) {
        Ok(Value::Object(object)) => object,
        Ok(other) => return Err(format!("expected a JSON object, not {}", quote(&other))),
        Err(error) => return Err(format!("they are not valid JSON: {error}")),
    };
    record(parameters, object).map_err(|Mismatch { path, problem }| {
        format!("`{}` {problem}", path.strip_prefix('.').unwrap_or(&path))
    })
}

fn convert(shape: &Shape, value: Value) -> Conversion<Val> {
    let converted = match (shape, value) {
        (Shape::String, Value::String(text)) => Val::String(text),
        (Shape::Option(_), Value::Null) => Val::Option(None),
        (Shape::Option(inner), value) if !inner.is_option() => some(convert(inner, value)?),
        (Shape::Option(inner), Value::Object(mut map))
            if map.len() == 1 && map.contains_key(SOME) =>
        {
            some(convert(inner, map[SOME].take()).map_err(|error| error.in_field(SOME))?)
        }
        (Shape::List(item), Value::Array(values)) => {
            Val::List(items(std::iter::repeat(&**item), values)?)
        }
        (Shape::Tuple(shapes), Value::Array(values)) if values.len() == shapes.len() => {
            Val::Tuple(items(shapes.iter(), values)?)
        }
        (Shape::Record(fields), Value::Object(object)) => {
            let names = fields.iter().map(|field| field.name.clone());
            Val::Record(names.zip(record(fields, object)?).collect())
        }
        (Shape::Variant(cases), value) => {
            let (name, payload) = variant(shape, cases, value)?;
            Val::Variant(name.to_owned(), payload)
        }
        (Shape::Result(cases), value) => match variant(shape, cases, value)? {
            ("ok", payload) => Val::Result(Ok(payload)),
            (_, payload) => Val::Result(Err(payload)),
        },
        (Shape::Flags(cases), Value::Array(values)) => {
            let flag = |(index, value): (usize, &Value)| {
                let found = value.as_str().and_then(|name| find(cases, name));
                found.map(|case| case.name.clone()).ok_or_else(|| {
                    Mismatch::wrong(&format!("one of {}", names(cases)), value).in_item(index)
                })
            };
            Val::Flags(values.iter().enumerate().map(flag).collect::<Conversion<_>>()?)
        }
        (_, value) => {
            scalar(shape, &value).ok_or_else(|| Mismatch::wrong(&expected(shape), &value))?
        }
    };
    Ok(converted)
}

fn scalar(shape: &Shape, value: &Value) -> Option<Val> {
    match (shape, value) {
        (Shape::Bool, Value::Bool(value)) => Some(Val::Bool(*value)),
        (Shape::Integer(kind), Value::Number(number)) => integer(*kind, number),
        (Shape::F64, Value::Number(number)) => number.as_f64().map(Val::Float64),
        (Shape::F32, Value::Number(number)) => {
            Some(number.as_f64()? as f32).filter(|float| float.is_finite()).map(Val::Float32)
        }
        (Shape::Char, Value::String(text)) => text.parse().ok().map(Val::Char),
        (Shape::Bytes, Value::String(text)) => {
            Some(Val::List(BASE64.decode(text).ok()?.into_iter().map(Val::U8).collect()))
        }
        (Shape::Enum(cases), Value::String(name)) => {
            find(cases, name).map(|case| Val::Enum(case.name.clone()))
        }
        _ => None,
    }
}

fn integer(kind: Integer, number: &Number) -> Option<Val> {
    // JSON Schema counts 5.0 as an integer.
    let whole = || number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < EXACT_FLOATS);
    let number = number.as_i128().or_else(|| Some(whole()? as i128))?;
    match kind {
        Integer::U8 => number.try_into().ok().map(Val::U8),
        Integer::U16 => number.try_into().ok().map(Val::U16),
        Integer::U32 => number.try_into().ok().map(Val::U32),
        Integer::U64 => number.try_into().ok().map(Val::U64),
        Integer::S8 => number.try_into().ok().map(Val::S8),
        Integer::S16 => number.try_into().ok().map(Val::S16),
        Integer::S32 => number.try_into().ok().map(Val::S32),
        Integer::S64 => number.try_into().ok().map(Val::S64),
    }
}

fn some(value: Val) -> Val {
    Val::Option(Some(Box::new(value)))
}

fn items<'a>(shapes: impl Iterator<Item = &'a Shape>, values: Vec<Value>) -> Conversion<Vec<Val>> {
    let item = |(index, (shape, value))| convert(shape, value).map_err(|e| e.in_item(index));
    shapes.zip(values).enumerate().map(item).collect()
}

fn record(fields: &[Field], object: Map<String, Value>) -> Conversion<Vec<Val>> {
    let mut given = vec![None; fields.len()];
    for (key, value) in object {
        let Some(index) = fields.iter().position(|field| same_name(&field.name, &key)) else {
            return Err(unknown_field(fields, &shorten(&key)));
        };
        if given[index].replace(value).is_some() {
            return Err(Mismatch::new("is given twice".to_owned()).in_field(&json_name(&key)));
        }
    }
    let field = |(field, value): (&Field, Option<Value>)| {
        let converted = match value {
            Some(value) => convert(&field.shape, value),
            None if field.shape.is_option() => Ok(Val::Option(None)),
            None => Err(Mismatch::new(format!("is missing: give {}", expected(&field.shape)))),
        };
        converted.map_err(|error| error.in_field(&json_name(&field.name)))
    };
    fields.iter().zip(given).map(field).collect()
}

fn unknown_field(fields: &[Field], key: &str) -> Mismatch {
    let hint = hint(key, fields.iter().map(|field| json_name(&field.name)));
    Mismatch::new(format!("is not a known field; {hint}")).in_field(key)
}

fn variant<'a>(
    shape: &Shape,
    cases: &'a [Case],
    mut value: Value,
) -> Conversion<(&'a str, Option<Box<Val>>)> {
    let chosen = match &mut value {
        Value::String(name) => find(cases, name).map(|case| (case, None)),
        Value::Object(map) if map.len() == 1 => {
            map.iter_mut().find_map(|(name, payload)| Some((find(cases, name)?, Some(payload))))
        }
        _ => None,
    };
    match chosen {
        Some((Case { name, shape: None, .. }, None)) => Ok((name, None)),
        Some((Case { name, shape: Some(shape), .. }, Some(payload))) => {
            let payload = convert(shape, payload.take());
            Ok((name, Some(Box::new(payload.map_err(|error| error.in_field(&json_name(name)))?))))
        }
        _ => Err(Mismatch::wrong(&expected(shape), &value)),
    }
}

fn find<'a>(cases: &'a [Case], name: &str) -> Option<&'a Case> {
    cases.iter().find(|case| same_name(&case.name, name))
}

fn names<S>(members: &[Member<S>]) -> String {
    let quoted = members.iter().map(|member| format!("\"{}\"", json_name(&member.name)));
    quoted.collect::<Vec<_>>().join(", ")
}

fn expected(shape: &Shape) -> String {
    match shape {
        Shape::Bool => "true or false".to_owned(),
        Shape::Integer(integer) => {
            let (minimum, maximum) = integer.bounds();
            format!("an integer from {minimum} to {maximum}")
        }
        Shape::F32 => "a number that fits in 32 bits".to_owned(),
        Shape::F64 => "a number".to_owned(),
        Shape::Char => "a string of one character".to_owned(),
        Shape::String => "a string".to_owned(),
        Shape::Bytes => "a base64 string".to_owned(),
        Shape::List(_) => "an array".to_owned(),
        Shape::Tuple(items) => format!("an array of {} items", items.len()),
        Shape::Record(fields) => format!("an object with the fields {}", names(fields)),
        Shape::Option(_) => format!("null or {{\"{SOME}\": ...}}"),
        Shape::Enum(cases) => format!("one of {}", names(cases)),
        Shape::Flags(cases) => format!("an array with any of {}", names(cases)),
        Shape::Variant(cases) | Shape::Result(cases) => {
            let form = |case: &Case| match case.shape {
                Some(_) => format!("{{\"{}\": ...}}", json_name(&case.name)),
                None => format!("\"{}\"", json_name(&case.name)),
            };
            format!("one of {}", cases.iter().map(form).collect::<Vec<_>>().join(", "))
        }
    }
}

fn quote(value: &Value) -> String {
    shorten(&value.to_string())
}

fn shorten(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

impl Mismatch {
    fn new(problem: String) -> Self {
        Self { path: String::new(), problem }
    }

    fn wrong(expected: &str, value: &Value) -> Self {
        Self::new(format!("must be {expected}, not {}", quote(value)))
    }

    fn in_field(self, name: &str) -> Self {
        Self { path: format!(".{name}{}", self.path), ..self }
    }

    fn in_item(self, index: usize) -> Self {
        Self { path: format!("[{index}]{}", self.path), ..self }
    }
}
