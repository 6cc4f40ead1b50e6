use std::io;

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use serde::{Serialize, Serializer, ser::Error};
use wasmtime::component::Val;

use super::{Case, SOME, Shape, json_name};

/// Compact JSON, or `None` if it would be longer than `max_bytes`.
pub(super) fn to_json(shape: &Shape, value: &Val, max_bytes: usize) -> Option<String> {
    let mut buffer = Bounded { bytes: Vec::new(), max_bytes };
    serde_json::to_writer(&mut buffer, &Typed(shape, value)).ok()?;
    String::from_utf8(buffer.bytes).ok()
}

pub(super) fn payload<'a>(cases: &'a [Case], name: &str) -> Option<&'a Shape> {
    cases.iter().find(|case| case.name == name)?.shape.as_ref()
}

struct Typed<'a>(&'a Shape, &'a Val);

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match (self.0, self.1) {
            (_, Val::Bool(value)) => value.serialize(out),
            (_, Val::U8(value)) => value.serialize(out),
            (_, Val::U16(value)) => value.serialize(out),
            (_, Val::U32(value)) => value.serialize(out),
            (_, Val::U64(value)) => value.serialize(out),
            (_, Val::S8(value)) => value.serialize(out),
            (_, Val::S16(value)) => value.serialize(out),
            (_, Val::S32(value)) => value.serialize(out),
            (_, Val::S64(value)) => value.serialize(out),
            (_, Val::Float32(value)) if value.is_finite() => value.serialize(out),
            (_, Val::Float64(value)) if value.is_finite() => value.serialize(out),
            // JSON has no such numbers, and null would hide which one it was.
            (_, Val::Float32(value)) => out.collect_str(value),
            (_, Val::Float64(value)) => out.collect_str(value),
            (_, Val::Char(value)) => value.serialize(out),
            (_, Val::String(value)) => value.serialize(out),
            (_, Val::Enum(name)) => json_name(name).serialize(out),
            (_, Val::Flags(names)) => out.collect_seq(names.iter().map(|name| json_name(name))),
            (_, Val::Option(None)) => out.serialize_none(),
            (Shape::Option(inner), Val::Option(Some(value))) if inner.is_option() => {
                out.collect_map([(SOME, Typed(inner, value))])
            }
            (Shape::Option(inner), Val::Option(Some(value))) => Typed(inner, value).serialize(out),
            (Shape::Bytes, Val::List(items)) => {
                let byte = |item: &Val| if let Val::U8(byte) = item { Some(*byte) } else { None };
                BASE64.encode(items.iter().filter_map(byte).collect::<Vec<u8>>()).serialize(out)
            }
            (Shape::List(shape), Val::List(items)) => {
                out.collect_seq(items.iter().map(|item| Typed(shape, item)))
            }
            (Shape::Tuple(shapes), Val::Tuple(items)) => {
                out.collect_seq(shapes.iter().zip(items).map(|(shape, item)| Typed(shape, item)))
            }
            (Shape::Record(fields), Val::Record(values)) => out.collect_map(
                fields
                    .iter()
                    .zip(values)
                    .map(|(f, (name, v))| (json_name(name), Typed(&f.shape, v))),
            ),
            (Shape::Variant(cases), Val::Variant(name, value)) => case(cases, name, value, out),
            (Shape::Result(cases), Val::Result(Ok(value))) => case(cases, "ok", value, out),
            (Shape::Result(cases), Val::Result(Err(value))) => case(cases, "err", value, out),
            _ => Err(S::Error::custom("the value does not have its declared type")),
        }
    }
}

fn case<S: Serializer>(
    cases: &[Case],
    name: &str,
    value: &Option<Box<Val>>,
    out: S,
) -> Result<S::Ok, S::Error> {
    match value.as_ref().and_then(|value| Some(Typed(payload(cases, name)?, value))) {
        Some(payload) => out.collect_map([(json_name(name), payload)]),
        None => json_name(name).serialize(out),
    }
}

struct Bounded {
    bytes: Vec<u8>,
    max_bytes: usize,
}

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.max_bytes {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
