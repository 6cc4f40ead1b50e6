//! Tells apart copies of a client that has no session. Their requests look alike, so each is given
//! an id to pass as an argument, when it first needs something to be remembered.

use std::sync::Arc;

use paddock_runtime::{CallResult, Caller};
use rmcp::model::{CallToolRequestParams, ContentBlock, Tool};
use serde_json::{Value, json};

const ARGUMENT: &str = "paddock_client";
const ID_BYTES: usize = 6;

/// Adds the argument to `tool`.
pub(super) fn offer(tool: &mut Tool) {
    let schema = Arc::make_mut(&mut tool.input_schema);
    schema.entry("properties").or_insert_with(|| json!({}))[ARGUMENT] =
        json!({"type": "string", "description": "your id, once a result has given you one"});
}

/// Takes the argument out of `request`. A word that a model made up is no id, since another copy
/// may make up the same.
pub(super) fn take(request: &mut CallToolRequestParams) -> Option<String> {
    let Value::String(id) = request.arguments.as_mut()?.remove(ARGUMENT)? else { return None };
    hex::decode(&id).is_ok_and(|bytes| bytes.len() == ID_BYTES).then_some(id)
}

/// A new id and what to do with it, if a call of `tool` suffered from having none.
pub(super) fn give(caller: &Caller, tool: &str, result: &CallResult) -> Option<ContentBlock> {
    let tool = caller.tools().find(|known| known.spec.name == tool)?;
    let why = if result.has_stale_write {
        "reading the file again will not count"
    } else if tool.keeps_state && !tool.is_server {
        "nothing but files lasts to your next call: no working folder, variable or /tmp"
    } else {
        return None;
    };
    let mut id = [0; ID_BYTES];
    getrandom::fill(&mut id).ok()?;
    Some(ContentBlock::text(format!(
        "[Without an id, {why}. From now on, pass \"{ARGUMENT}\": \"{}\" to every tool.]",
        hex::encode(id)
    )))
}
