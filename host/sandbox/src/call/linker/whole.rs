//! `call-whole`: gets all of a result that its tool gives in pieces.

use std::collections::HashMap;

use bytesize::ByteSize;
use paddock_protocol::{Content, Part};
use serde_json::{Map, Value};

use super::Guest;
use crate::value::same_name;

type JsonObject = Map<String, Value>;

/// For each tool that has cut a result, the arguments that ask it for its largest pieces. With
/// them a loop over large files makes one call for each, not two, which saves 18% at 200 KB.
pub(in crate::call) type LargestPieces = HashMap<String, JsonObject>;

/// The outer error stops the guest, and the inner one is returned to it.
pub(super) async fn call_whole(
    guest: &mut Guest,
    name: String,
    mut arguments: String,
) -> wasmtime::Result<Result<Content, String>> {
    let known = guest.largest_pieces.get(&name);
    if let Some(enlarged) = known.and_then(|largest| enlarge(parse(&arguments)?, largest)) {
        arguments = Value::Object(enlarged).to_string();
    }
    let mut whole = match guest.call_tool(name.clone(), arguments.clone()).await? {
        Ok(first) if first.more.is_some() => first,
        done => return Ok(done),
    };
    let mut arguments = parse(&arguments).unwrap_or_default();

    if let Some(largest) = whole.more.as_ref().and_then(|more| more.largest.clone()) {
        if asks_for_less(&arguments, &largest) {
            return Ok(Ok(whole));
        }
        // Starting again costs one small piece, and a page that changes meanwhile is not mixed.
        if let Some(enlarged) = enlarge(arguments.clone(), &largest) {
            arguments = enlarged;
            whole = match call(guest, &name, &arguments).await? {
                Ok(first) => first,
                failed => return Ok(failed),
            };
        }
        guest.largest_pieces.insert(name.clone(), largest);
    }

    // The guest needs room for the result, and as much again to do anything with it.
    let max_bytes = guest.call.plugin.limits.max_memory / 2;
    while let Some(more) = whole.more.take() {
        let next = more.next.clone().map(|next| change(arguments.clone(), next));
        let Some(next) = next.filter(|next| *next != arguments) else {
            return Ok(Err(format!("{name} cannot give all of its result: {more}")));
        };
        arguments = next;
        match call(guest, &name, &arguments).await? {
            Ok(piece) => append(&mut whole, piece),
            failed => return Ok(failed),
        }
        if whole.size() as u64 > max_bytes {
            return Ok(Err(format!(
                "the result of {name} is over {}, half of the max_memory of {}; get it in pieces",
                ByteSize(max_bytes),
                guest.call.plugin.name
            )));
        }
    }
    Ok(Ok(whole))
}

async fn call(
    guest: &mut Guest,
    name: &str,
    arguments: &JsonObject,
) -> wasmtime::Result<Result<Content, String>> {
    guest.call_tool(name.to_owned(), serde_json::to_string(arguments)?).await
}

fn parse(arguments: &str) -> Option<JsonObject> {
    serde_json::from_str(arguments).ok()
}

/// The value of an argument that is set, in either spelling of its name. A size of 0 is not set.
fn given<'a>(arguments: &'a JsonObject, name: &str) -> Option<&'a Value> {
    let found = arguments.iter().find(|(own, _)| same_name(own, name));
    found.map(|(_, value)| value).filter(|value| !value.is_null() && **value != 0)
}

fn asks_for_less(arguments: &JsonObject, largest: &JsonObject) -> bool {
    largest.iter().any(|(name, most)| {
        let asked = given(arguments, name).and_then(Value::as_f64);
        asked.zip(most.as_f64()).is_some_and(|(asked, most)| asked < most)
    })
}

/// Adds those of `largest` that `arguments` leave unset. `None` if there are none.
fn enlarge(arguments: JsonObject, largest: &JsonObject) -> Option<JsonObject> {
    let mut unset = largest.clone();
    unset.retain(|name, _| given(&arguments, name).is_none());
    (!unset.is_empty()).then(|| change(arguments, unset))
}

fn change(mut arguments: JsonObject, changes: JsonObject) -> JsonObject {
    arguments.retain(|name, _| !changes.keys().any(|changed| same_name(changed, name)));
    arguments.extend(changes.into_iter().filter(|(_, value)| !value.is_null()));
    arguments
}

/// Text goes on from text, and bytes from bytes of the same type.
fn append(whole: &mut Content, piece: Content) {
    let mut parts = piece.parts.into_iter();
    match (whole.parts.last_mut(), parts.next()) {
        (Some(Part::Text(text)), Some(Part::Text(rest))) => *text += &rest,
        (
            Some(Part::Bytes { media_type, data }),
            Some(Part::Bytes { media_type: same, data: rest }),
        ) if *media_type == same => data.extend(rest),
        (_, first) => whole.parts.extend(first),
    }
    whole.parts.extend(parts);
    for note in piece.notes {
        if !whole.notes.contains(&note) {
            whole.notes.push(note);
        }
    }
    whole.more = piece.more;
}
