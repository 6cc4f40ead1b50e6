//! A parent's follow-ups to its children, and the user's messages to a live run.

use paddock_agent::*;
use serde_json::json;

use crate::{driver::*, fixtures::*};

/// The root's first child has read a detail, and left it out of its summary.
fn after_a_child(more: serde_json::Value) -> Driver {
    let mut driver = Driver::start(config());
    driver.reply(ROOT, calls([child_with("study", &["read"], more)]));
    driver.reply(FIRST, uses(&["read"]));
    driver.finish("read", "the price is 12");
    driver.reply(FIRST, say("it is cheap"));
    driver
}

#[test]
fn finished_child_answers_a_follow_up_with_its_context_and_rights() {
    for is_later_turn in [false, true] {
        let mut driver = after_a_child(json!({"read_only": ["src"]}));
        let (name, before) = (driver.report(ROOT)["agent_id"].clone(), driver.messages(FIRST));
        let grant = driver.run.toolbox(FIRST).unwrap().grant().clone();
        if is_later_turn {
            driver.reply(ROOT, say("done"));
            driver.resume(config(), Some("how cheap?"));
        }
        driver.reply(
            ROOT,
            calls([call(CALL_SUB_AGENT, json!({"agent_id": name, "goal": "the price?"}))]),
        );
        assert_eq!(driver.messages(FIRST), [before, vec!["the price?".to_owned()]].concat());
        assert_eq!(driver.offered(FIRST), ["read", READ_ARTIFACT, UPDATE_PLAN]);
        assert_eq!(driver.run.toolbox(FIRST).unwrap().grant(), &grant);
        driver.reply(FIRST, say("12"));
        assert_eq!(
            (&driver.report(ROOT)["summary"], driver.run.tasks().count()),
            (&json!("12"), 2)
        );
    }
}

#[test]
fn follow_ups_spend_the_childs_one_budget() {
    let mut driver = after_a_child(json!({"token_budget": 6000}));
    driver.play("", |asked| match asked.request.agent {
        ROOT if asked.text.contains("are spent") => say("done"),
        ROOT => calls([follow_up(FIRST, &format!("detail {}?", asked.turn))]),
        _ => say(&prose(400)),
    });
    let child = driver.result(FIRST);
    assert_eq!(child.stop_reason, StopReason::TokenBudget);
    assert!((3000..=6000).contains(&child.token_usage.total));
}

#[test]
fn follow_up_is_refused_unless_it_is_to_ones_own_idle_child_and_changes_no_setting() {
    let mut driver = after_a_child(json!({}));
    let widening = json!({"agent_id": FIRST.name(), "fs_write": ["out"]});
    for (call, error) in [
        (follow_up(ROOT, "g"), "not one of your sub-agents"),
        (child_with("g", &[], widening), "leave out `fs_write`"),
    ] {
        driver.reply(ROOT, calls([call]));
        assert_has(&driver.last(ROOT), error);
    }
    driver.reply(
        ROOT,
        calls([child("nosy", &[CALL_SUB_AGENT]), follow_up(FIRST, "a"), follow_up(FIRST, "b")]),
    );
    driver.reply(FIRST, say("answer"));
    driver.reply(SECOND, calls([follow_up(FIRST, "tell me")]));
    assert_has(&driver.last(SECOND), "not one of your sub-agents");
    driver.reply(SECOND, say("nothing"));
    assert_has(&driver.last(ROOT), "has a task in this turn already");
}

#[test]
fn follow_up_that_a_kill_interrupts_goes_on_and_is_read_once() {
    let mut driver = after_a_child(json!({}));
    driver.reply(ROOT, calls([follow_up(FIRST, "the price?")]));
    driver.resume(config(), None);
    assert_eq!(driver.text(FIRST).matches("the price?").count(), 1);
    driver.reply(FIRST, say("12"));
    assert_eq!(driver.report(ROOT)["summary"], "12");
}

#[test]
fn follow_up_to_a_cancelled_child_leaves_its_cancelled_calls_alone() {
    let mut driver = Driver::start(config());
    driver.reply(ROOT, calls([child_with("edit", &["write"], json!({"fs_write": ["out"]}))]));
    driver.reply(FIRST, uses(&["write", "write"]));
    driver.cancel();
    driver.resume(config(), Some("what had it done?"));
    driver.reply(ROOT, calls([follow_up(FIRST, "what did you do?")]));
    assert!(driver.calls.is_empty());
    assert_eq!(driver.last(FIRST), "what did you do?");
}

#[test]
fn message_to_a_live_run_cancels_nothing_and_costs_the_root_no_fresh_result() {
    let mut driver = Driver::start(window(8000));
    driver.reply(ROOT, calls([call("read", json!({})), child("study", &[])]));
    let actions = driver.step(Input::Message("Use metric units.".into()));
    assert!(matches!(actions[..], [Action::Record(..)]));
    driver.step(Input::Message(prose(40_000)));
    driver.finish("read", &prose(20_000));
    driver.reply(FIRST, say(&format!("found {}", prose(4000))));
    assert!(!driver.payloads("context.compacted").is_empty());
    assert!(driver.last(ROOT).starts_with("Use metric units.\n\n"));
    assert_has(&driver.text(ROOT), &format!("found {}", prose(1000)));
}

#[test]
fn message_that_comes_during_a_wrap_up_is_still_answered() {
    let mut driver = Driver::start(with(|config| config.limits.max_steps = 1));
    driver.reply(ROOT, uses(&["nonsense"]));
    driver.step(Input::Message("just say hello".into()));
    driver.reply(ROOT, say("I got nowhere"));
    driver.reply(ROOT, say("hello"));
    assert_eq!(driver.result(ROOT).stop_reason, StopReason::Finished);
}

#[test]
fn reason_for_a_refusal_reaches_the_model() {
    let mut driver = Driver::start(config());
    driver.reply(ROOT, uses(&["ask"]));
    let (call, _) = driver.approvals.pop_first().unwrap();
    driver.step(Input::ApprovalAnswered { call, approved: false, reason: Some("use b.md".into()) });
    assert_has(&driver.last(ROOT), "use b.md");
}
