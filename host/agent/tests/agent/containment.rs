use paddock_agent::*;
use serde_json::json;

use crate::{driver::*, fixtures::*};

#[test]
fn max_steps_stops_an_agent_with_its_partial_findings_and_the_wrap_up_is_no_step() {
    let mut driver = Driver::start(with(|config| config.limits.max_steps = 4));
    let result = driver.play("text", read_on);
    assert_eq!((result.status, result.stop_reason), (TaskState::Failed, StopReason::MaxSteps));
    assert_eq!(result.summary, "partial findings");
    let steps: Vec<_> =
        driver.payloads("loop.step").iter().map(|step| step["step"].clone()).collect();
    assert_eq!(steps, [1, 2, 3, 4, 4]);
}

#[test]
fn max_consecutive_failures_counts_turns_in_which_every_call_failed() {
    let mut driver = Driver::start(with(|config| config.limits.max_consecutive_failures = 2));
    driver.reply(ROOT, uses(&["a"]));
    driver.reply(ROOT, uses(&["b", "read"]));
    driver.finish("read", "fine");
    driver.reply(ROOT, uses(&["c"]));
    assert!(driver.request(ROOT).tools_allowed());
    driver.reply(ROOT, uses(&["d", "e"]));
    driver.reply(ROOT, uses(&["read"]));
    assert_eq!(driver.result(ROOT).stop_reason, StopReason::MaxConsecutiveFailures);
}

#[test]
fn agent_that_repeats_itself_is_told_at_three_and_stopped_at_six() {
    let mut driver = Driver::start(config());
    for turn in 1..=6 {
        assert!(driver.request(ROOT).tools_allowed());
        driver.reply(ROOT, uses(&["read"]));
        driver.finish("read", "same");
        assert_eq!(driver.text(ROOT).contains("same calls"), turn >= 3);
    }
    driver.reply(ROOT, say("stuck"));
    assert_eq!(driver.result(ROOT).stop_reason, StopReason::RepeatedCalls);
}

#[test]
fn repeats_are_noticed_whatever_the_order_of_keys_and_calls() {
    let written = [r#"{"a":1,"b":{"x":1,"y":2}}"#, r#"{ "b": {"y":2,"x":1}, "a": 1 }"#];
    let mut driver = Driver::start(config());
    let result = driver.play("same", |asked| {
        let read =
            ToolCall { arguments: written[asked.turn % 2].into(), ..call("read", json!({})) };
        let mut both = [read, call("fetch", json!({}))];
        both.rotate_left(asked.turn / 2 % 2);
        calls(both)
    });
    assert_eq!(
        (result.stop_reason, driver.payloads("loop.step").len()),
        (StopReason::RepeatedCalls, 7)
    );
}

#[test]
fn cycle_of_several_turns_is_told_on_its_third_round_and_stopped_after_its_sixth() {
    for length in 2..=6 {
        let mut driver = Driver::start(config());
        let result = driver.play("same", |asked| {
            assert_eq!(asked.text.contains("same calls with"), asked.turn >= 3 * length);
            calls([call("read", json!({"page": asked.turn % length}))])
        });
        assert_eq!(result.stop_reason, StopReason::RepeatedCalls);
        assert_eq!(driver.payloads("tool.call_started").len(), 6 * length);
    }
}

#[test]
fn same_check_after_each_new_edit_is_no_repeat() {
    let result = Driver::start(config()).play("same", |asked| match asked.turn {
        40 => say("done"),
        turn if turn % 2 == 0 => calls([call("write", json!({"edit": turn}))]),
        _ => uses(&["read"]),
    });
    assert_eq!(result.stop_reason, StopReason::Finished);
}

#[test]
fn polling_whose_result_changes_is_no_repeat() {
    let mut driver = Driver::start(config());
    for turn in 0..9 {
        driver.reply(ROOT, uses(&["read"]));
        driver.finish("read", &turn.to_string());
    }
    assert!(!driver.text(ROOT).contains("same calls"));
}

#[test]
fn failed_children_come_back_with_their_findings_and_the_rest_go_on() {
    let mut driver = Driver::start(config());
    driver.reply(ROOT, calls([child("mute", &[]), child("unlucky", &["read"])]));
    driver.reply(FIRST, say(" \n"));
    assert_eq!(driver.result(FIRST).stop_reason, StopReason::EmptyAnswer);
    driver.reply(SECOND, uses(&["read"]));
    driver.finish("read", "the finding");
    driver.fail(SECOND, ModelErrorKind::Unavailable);
    let report = driver.report(ROOT);
    assert_eq!(
        (&report["status"], &report["stop_reason"]),
        (&json!("failed"), &json!("provider_error"))
    );
    assert_has(report["error"].as_str().unwrap(), "provider says no");
    driver.reply(
        ROOT,
        calls([call(READ_ARTIFACT, json!({"handle": report["artifacts"]["handles"][0]}))]),
    );
    assert_eq!(driver.last(ROOT), "the finding");
}

#[test]
fn cut_off_turn_runs_no_call_and_is_never_an_answer() {
    let mut driver = Driver::start(config());
    driver.reply(ROOT, ModelReply { cut_off: true, ..uses(&["write"]) });
    assert!(driver.calls.is_empty());
    assert_has(&driver.last(ROOT), "more briefly");
    let result = driver.play("", |_| ModelReply { cut_off: true, ..say("The answer is") });
    assert_eq!(
        (result.status, result.stop_reason),
        (TaskState::Failed, StopReason::MaxOutputTokens)
    );
}

#[test]
fn cancel_reaches_everything_and_finishes_only_when_guests_have_stopped() {
    let mut driver = Driver::start(config());
    driver.reply(
        ROOT,
        calls([child("a", &["read", "ask"]), child("b", &[]), call("write", json!({}))]),
    );
    driver.reply(FIRST, uses(&["read", "ask"]));
    driver.step(Input::Cancel);
    assert!(driver.requests.is_empty() && driver.approvals.is_empty() && driver.finished.is_none());
    driver.end_aborted_calls();
    assert!(driver.run.tasks().all(|(_, task)| task.state == TaskState::Cancelled));
    assert_has(&driver.last(ROOT), "not run");
    assert!(driver.finished.is_some());
}

#[test]
fn waiting_parents_hold_no_request_slot() {
    let mut driver = Driver::start(with(|config| config.limits.max_parallel_requests = 1));
    let result = driver.play("", |asked| match asked.turn {
        0 => calls([child("a", &[CALL_SUB_AGENT]), child("b", &[CALL_SUB_AGENT])]),
        _ => say("done"),
    });
    assert_eq!((result.status, driver.run.tasks().count()), (TaskState::Succeeded, 15));
}

fn structured() -> Driver {
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    Driver::start(with(|config| config.root.output_schema = Some(schema)))
}

#[test]
fn answer_that_misses_its_schema_is_repaired() {
    let mut driver = structured();
    assert_has(&driver.messages(ROOT)[0], r#""required":["n"]"#);
    driver.reply(ROOT, say(r#"{"n": "three"}"#));
    assert_has(&driver.last(ROOT), r#"/n is not of type "integer""#);
    driver.reply(ROOT, say("```json\n{\"n\": 3}\n```"));
    assert_eq!(
        (driver.result(ROOT).status, &*driver.result(ROOT).summary),
        (TaskState::Succeeded, r#"{"n": 3}"#)
    );
}

#[test]
fn answer_that_keeps_missing_its_schema_fails() {
    let mut driver = structured();
    assert_eq!(driver.play("", |_| say("three")).stop_reason, StopReason::OutputSchema);
    assert_eq!(driver.payloads("loop.step").len(), 3);
}

#[test]
fn schema_keyword_that_would_be_ignored_is_named_with_its_place() {
    let old = "http://json-schema.org/draft-07/schema#";
    for (schema, place, cure) in [
        (json!({"requried": ["a"]}), "#: unknown keyword `requried`", "did you mean `required`?"),
        (
            json!({"properties": {"a": {"anyOf": [{"typ": "null"}]}}}),
            "#/properties/a/anyOf/0:",
            "`type`",
        ),
        (json!({"$schema": old, "$defs": {"a": {"maxlength": 1}}}), "#/$defs/a:", "`maxLength`"),
        (json!({"$schema": old, "prefixItems": [{}]}), "`prefixItems`", "a later draft"),
    ] {
        let problem = check_schema(&schema).unwrap_err();
        assert_has(&problem, place);
        assert_has(&problem, cure);
    }
}

#[test]
fn schema_may_have_annotations_and_names_and_values_of_its_own() {
    let schema = json!({
        "title": "T",
        "$comment": "c",
        "x-order": {"any": 1},
        "properties": {"requried": {"$ref": "#/shapes/a", "default": {"any": 1}}},
        "enum": [{"any": 1}],
        "shapes": {"a": {"type": "object"}},
    });
    assert_eq!(check_schema(&schema), Ok(()));
}
