//! WIT values as JSON, through a real component.

use paddock_sandbox::{Call, CallError};
use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};

use crate::support::Harness;

fn everything() -> Value {
    json!({
        "flag": true,
        "unsigned": [u8::MAX, u16::MAX, u32::MAX, u64::MAX],
        "signed": [i8::MIN, i16::MIN, i32::MIN, i64::MIN],
        "single": 0.1, "double": 0.1, "letter": "字", "text": "a\n\"b\"", "raw_bytes": "AP8=",
        "points": [{"x_pos": 1, "label": null}],
        "colour": "dark_red", "rights": ["can_write"], "figure": {"circle": 1.5},
        "twice": {"some": null}, "outcome": "err",
    })
}

fn with(field: &str, value: Value) -> Value {
    let mut all = everything();
    all[field] = value;
    all
}

fn any_value() -> impl Strategy<Value = Value> {
    use base64::{Engine, engine::general_purpose::STANDARD};
    let point = (any::<i32>(), any::<Option<String>>());
    let points = prop::collection::vec(point, 0..3).prop_map(|points| {
        points.into_iter().map(|(x, label)| json!({"x_pos": x, "label": label})).collect::<Value>()
    });
    let numbers = any::<((u8, u16, u32, u64), (i8, i16, i32, i64), f64)>();
    let texts = any::<(char, String, Vec<u8>)>();
    (numbers, texts, points, any::<(Option<Option<u8>>, Option<u8>)>()).prop_map(
        |((unsigned, signed, double), (letter, text, bytes), points, (twice, ok))| {
            json!({
                "flag": ok.is_some(), "unsigned": unsigned, "signed": signed, "single": 0.25,
                "double": double, "letter": letter, "text": text,
                "raw_bytes": STANDARD.encode(bytes), "points": points, "colour": null, "rights": [],
                "figure": if ok.is_some() { json!({"poly_line": points}) } else { json!("no_figure") },
                "twice": twice.map(|inner| json!({"some": inner})),
                "outcome": ok.map_or(json!("err"), |value| json!({"ok": value})),
            })
        },
    )
}

#[tokio::test]
async fn every_value_fits_its_schema_and_comes_back_unchanged() {
    let harness = Harness::new();
    let mirror = harness.load("mirror");
    let tool = mirror.tools().iter().find(|tool| tool.name == "mirror_all").unwrap();
    let schema = jsonschema::validator_for(&tool.input_schema).unwrap();
    let mut runner = TestRunner::deterministic();
    let random = (0..200).map(|_| any_value().new_tree(&mut runner).unwrap().current());
    for value in random.chain([everything()]) {
        let arguments = json!({"value": value});
        schema.validate(&arguments).unwrap();
        assert_eq!(harness.run(&mirror, "mirror_all", arguments).await.unwrap(), value.to_string());
    }
}

#[tokio::test]
async fn schema_and_checker_agree_on_what_is_wrong() {
    let harness = Harness::new();
    let mirror = harness.load("mirror");
    let tool = mirror.tools().iter().find(|tool| tool.name == "mirror_all").unwrap();
    let schema = jsonschema::validator_for(&tool.input_schema).unwrap();
    let odd = json!([null, true, -1, 256, 1.5, "", "abcd", "green", [], [1], [1, 2, 3, 4.0],
        [256, 0, 0, 0], ["can_read"], {}, {"ok": 256}, {"ok": 1}, {"some": 1}, {"no_figure": null}]);
    // The schema cannot say what is base64.
    for field in everything().as_object().unwrap().keys().filter(|key| *key != "raw_bytes") {
        for value in odd.as_array().unwrap() {
            let arguments = json!({"value": with(field, value.clone())});
            let accepted = harness.run(&mirror, "mirror_all", arguments.clone()).await.is_ok();
            assert_eq!(accepted, schema.is_valid(&arguments), "{field} = {value}");
        }
    }
}

#[tokio::test]
async fn results_are_text_json_or_the_tools_own_error() {
    let harness = Harness::new();
    let mirror = harness.load("mirror");
    let run = async |tool, arguments| harness.run(&mirror, tool, arguments).await;
    assert_eq!(run("version", json!({})).await.unwrap(), "of the world");
    assert_eq!(run("values-version", json!({})).await.unwrap(), "of the interface");
    assert_eq!(run("nothing", json!({})).await.unwrap(), "null");
    assert_eq!(run("ratio", json!({"value": -1, "by": 0})).await.unwrap(), "\"-inf\"");
    assert_eq!(run("divide", json!({"value": 6, "by": 2})).await.unwrap(), "3");
    let error = run("divide", json!({"value": 6, "by": 0})).await.unwrap_err();
    assert!(matches!(error, CallError::Tool(text) if text == r#"{"x_pos":6,"label":null}"#));
    let either_spelling = json!({"start": {"x-pos": 1}, "by_steps": 2});
    assert_eq!(run("shift", either_spelling).await.unwrap(), r#"{"x_pos":3,"label":null}"#);
}

#[tokio::test]
async fn wrong_arguments_are_named_before_anything_is_compiled() {
    let cache = tempfile::tempdir().unwrap();
    let harness = Harness::with(|config| config.cache_dir = cache.path().into());
    let mirror = harness.load("mirror");
    let all = |field, value| json!({"value": with(field, value)}).to_string();
    for (tool, arguments, expected) in [
        ("divide", "".into(), "`value` is missing: give an integer from -2147483648 to 2147483647"),
        ("divide", r#"{"valeu": 1}"#.into(), "`valeu` is not a known field; did you mean `value`?"),
        ("divide", r#"{"x": 1}"#.into(), "`x` is not a known field; there are: value, by"),
        ("divide", "[1]".into(), "expected a JSON object, not [1]"),
        ("divide", "{".into(), "not valid JSON"),
        ("shift", r#"{"by-steps": 1, "by_steps": 1}"#.into(), "`by_steps` is given twice"),
        (
            "mirror_all",
            all("points", json!([{"x_pos": "1"}])),
            "`value.points[0].x_pos` must be an",
        ),
        ("mirror_all", all("colour", json!("red")), r#"one of "dark_red", "green", not "red""#),
        ("mirror_all", all("raw_bytes", json!("!")), "must be a base64 string"),
        ("mirror_all", all("single", json!(1e39)), "fits in 32 bits"),
        ("mirror_all", all("unsigned", json!([0, 0, 0, 1e18])), "`value.unsigned[3]` must be"),
        ("absent", "".into(), "has no tool named \"absent\""),
    ] {
        let call = Call::new(tool, arguments, harness.grant(&[], &[], &[]));
        let error = mirror.call(call).await.result.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    assert!(mirror.needs_compiling());
}
