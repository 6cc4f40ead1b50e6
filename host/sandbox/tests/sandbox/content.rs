//! Results of the `content` type, from a guest and to one.

use std::sync::{Arc, Mutex};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::BoxFuture;
use paddock_protocol::{Content, More, Part};
use paddock_sandbox::{Call, CallError, LoadError, NestedTools, PluginSpec, Source, net::Secret};
use serde_json::{Value, json};

use crate::{
    limits::breached,
    support::{Harness, component},
};

/// A tool that answers from its arguments, and keeps them.
struct Pager {
    answer: fn(&Value) -> Result<Content, String>,
    calls: Mutex<Vec<Value>>,
}

impl NestedTools for Pager {
    fn names(&self) -> Vec<String> {
        vec!["pager".to_owned()]
    }

    fn call(&self, _: String, arguments: String) -> BoxFuture<'static, Result<Content, String>> {
        let arguments = serde_json::from_str(&arguments).unwrap();
        let answer = (self.answer)(&arguments);
        self.calls.lock().unwrap().push(arguments);
        Box::pin(async { answer })
    }
}

fn more(reason: &str, next: Value, largest: Value) -> Option<Box<More>> {
    let (next, largest) = (next.as_object().cloned(), largest.as_object().cloned());
    Some(Box::new(More { reason: reason.into(), next, largest }))
}

/// Gives `0123456789` in pieces of `piece_size` digits: 2 by default, and at most 4.
fn digits(arguments: &Value) -> Result<Content, String> {
    let from = arguments["from"].as_u64().unwrap_or(0) as usize;
    let size = arguments["piece_size"].as_u64().or(arguments["piece-size"].as_u64()).unwrap_or(2);
    let end = 10.min(from + size.min(4) as usize);
    let more = more("", json!({"from": end}), json!({"piece_size": 4})).filter(|_| end < 10);
    Ok(Content { notes: vec!["digits".into()], more, ..Content::from(&"0123456789"[from..end]) })
}

/// Content with every kind of member, and the same as a tool's JSON argument.
fn sample(word: &str) -> (Content, Value) {
    let data = [&[0, 255], word.as_bytes()].concat();
    let (object, base64) = (json!({"page": word}), BASE64_STANDARD.encode(&data));
    let content = Content {
        parts: vec![
            Part::Text(word.into()),
            Part::Json(object.to_string()),
            Part::Bytes { media_type: "image/png".into(), data },
        ],
        notes: vec![word.into()],
        more: more(word, object.clone(), object.clone()),
    };
    let object = object.to_string();
    let bytes = json!({"media_type": "image/png", "data": base64});
    let argument = json!({
        "parts": [{"text": word}, {"json": object}, {"bytes": bytes}],
        "notes": [word],
        "more": {"reason": word, "next": object, "largest": object},
    });
    (content, argument)
}

async fn run(
    tool: &str,
    value: Value,
    adjust: impl FnOnce(&mut PluginSpec),
) -> Result<Content, CallError> {
    let harness = Harness::new();
    let plugin = harness.load_with("content", |spec| {
        spec.calls_tools = true;
        adjust(spec);
    });
    plugin.call(harness.request(tool, json!({"value": value}))).await.result
}

/// What `guest`'s `tool` gets from a pager, and the pager's calls.
async fn relay(
    (guest, tool): (&str, &str),
    arguments: Value,
    answer: fn(&Value) -> Result<Content, String>,
) -> (Result<Content, String>, Vec<Value>) {
    let harness = Harness::new();
    let plugin = harness.load_with(guest, |spec| {
        (spec.calls_tools, spec.limits.max_memory) = (true, 4 << 20);
    });
    let pager = Arc::new(Pager { answer, calls: Mutex::default() });
    let call = harness.request(tool, json!({"name": "pager", "arguments": arguments}));
    let result = plugin.call(Call { nested: Some(pager.clone()), ..call }).await.result;
    let calls = pager.calls.lock().unwrap().clone();
    (result.map_err(|error| error.to_string()), calls)
}

const WHOLE: (&str, &str) = ("content", "relay_whole");

#[tokio::test]
async fn a_guest_returns_text_json_bytes_notes_and_more() {
    let (content, argument) = sample("one");
    assert_eq!(run("echo", argument.clone(), |_| {}).await.unwrap(), content);
    let read = "one\n{\"page\":\"one\"}\n[image/png, 5 bytes]\n[one]\n\
                [cut: one; go on with page=\"one\"]";
    assert_eq!(content.to_text(), read);
    assert_eq!(run("fail", argument, |_| {}).await.unwrap_err().to_string(), read);
}

#[tokio::test]
async fn secrets_are_blanked_in_every_member_of_content() {
    let origin = "https://site.test".parse().unwrap();
    let secret = Secret { origin, header: "key".into(), value: "sesame".into(), hidden: vec![] };
    let result = run("echo", sample("sesame").1, |spec| spec.secrets = vec![secret]).await;
    assert_eq!(result.unwrap(), sample("******").0);
}

#[tokio::test]
async fn every_member_of_content_counts_towards_max_output() {
    let long = "x".repeat(1000);
    let object = json!({"a": long}).to_string();
    for value in [
        json!({"parts": [{"text": long[..300]}, {"text": long[..300]}], "notes": []}),
        json!({"parts": [{"bytes": {"media_type": "", "data": long}}], "notes": []}),
        json!({"parts": [], "notes": [long]}),
        json!({"parts": [], "notes": [], "more": {"reason": "", "next": object}}),
        json!({"parts": [], "notes": [], "more": {"reason": "", "largest": object}}),
    ] {
        let result = run("echo", value, |spec| spec.limits.max_output = 500).await;
        assert_eq!(breached(result), "max_output");
    }
}

#[tokio::test]
async fn malformed_content_is_an_error_that_names_the_member() {
    for (value, cause) in [
        (json!({"parts": [{"json": "{"}], "notes": []}), "`json` part"),
        (json!({"parts": [], "notes": [], "more": {"reason": "", "next": "1"}}), "`next`"),
    ] {
        let error = run("echo", value, |_| {}).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn getting_content_from_tools_needs_calls_tools() {
    let spec = PluginSpec::new("content", Source::File(component("content")));
    assert!(matches!(Harness::new().sandbox.load(spec), Err(LoadError::CallsTools(_))));
}

#[tokio::test]
async fn a_guest_gets_content_as_it_is_or_as_a_model_reads_it() {
    let (result, _) = relay(("content", "relay"), json!("{}"), |_| Ok(sample("one").0)).await;
    assert_eq!(result.unwrap(), sample("one").0);
    let (result, _) = relay(("caller", "relay"), json!("{}"), digits).await;
    assert_eq!(result.unwrap(), Content::from("01\n[digits]\n[cut: go on with from=2]"));
}

#[tokio::test]
async fn a_whole_result_is_joined_from_the_largest_pieces() {
    let (result, calls) = relay(WHOLE, json!(["{}", r#"{"from": 6}"#]), digits).await;
    assert_eq!(result.unwrap().to_text(), "6789\n[digits]");
    let from = |from: u32| json!({"piece_size": 4, "from": from});
    assert_eq!(calls, [json!({}), json!({"piece_size": 4}), from(4), from(8), from(6)]);

    for arguments in ["{}", r#"{"piece_size": null}"#, r#"{"piece_size": 99}"#] {
        let (result, _) = relay(WHOLE, json!([arguments]), digits).await;
        let whole = Content { notes: vec!["digits".into()], ..Content::from("0123456789") };
        assert_eq!(result.unwrap(), whole);
    }
}

#[tokio::test]
async fn a_guest_that_asks_for_a_small_piece_gets_it_with_more() {
    for arguments in [r#"{"piece_size": 3}"#, r#"{"piece-size": 3}"#] {
        let (result, _) = relay(WHOLE, json!(["{}", arguments]), digits).await;
        assert_eq!(result.unwrap(), digits(&json!({"piece_size": 3})).unwrap());
    }
}

#[tokio::test]
async fn a_result_that_cannot_be_had_whole_is_an_error() {
    fn piece(text: String, next: Value) -> Result<Content, String> {
        Ok(Content { more: more("too long", next, Value::Null), ..text.into() })
    }
    let fails = async |answer, cause: &str| {
        let error = relay(WHOLE, json!(["{}"]), answer).await.0.unwrap_err();
        assert!(error.contains(cause), "{error}");
    };
    fails(|_| piece("a".into(), Value::Null), "cannot give all of its result: too long").await;
    fails(|_| piece("a".into(), json!({"from": 1})), "cannot give all of its result").await;
    let breaks_off = |arguments: &Value| match arguments["from"].is_null() {
        true => piece("a".into(), json!({"from": 1})),
        false => Err("it is gone".into()),
    };
    fails(breaks_off, "it is gone").await;
    let endless = |arguments: &Value| {
        piece("a".repeat(1 << 20), json!({"from": arguments["from"].as_u64().unwrap_or(0) + 1}))
    };
    fails(endless, "half of the max_memory of content").await;
}
