//! Questions about rights, as the run decides them.

use paddock_agent::*;
use paddock_grants::{Access, Denial, Right};
use serde_json::json;

use crate::{driver::*, fixtures::*};

fn outside() -> Right {
    Right::Read("/elsewhere".into())
}

fn deny(driver: &mut Driver, call: CallId, change: impl FnOnce(&mut ToolOutcome)) {
    let denial = Denial {
        tool: "test.read".into(),
        access: Access::Read,
        target: "/elsewhere".into(),
        reason: "outside".into(),
        remedy: None,
        grantable: Some(Box::new(outside())),
    };
    driver.finish_with(call, "denied", |outcome| {
        (outcome.error, outcome.denials) = (Some("denied".into()), vec![denial]);
        change(outcome);
    });
}

/// Has the root make `count` calls of `read`, and denies each.
fn denied_reads(driver: &mut Driver, count: usize) {
    driver.reply(ROOT, calls((0..count).map(|page| call("read", json!({"page": page})))));
    for id in Vec::from_iter(driver.calls.keys().copied()) {
        deny(driver, id, |_| {});
    }
}

#[test]
fn one_answer_settles_the_same_question_of_parallel_calls_unless_it_is_once() {
    let mut driver = Driver::start(config());
    denied_reads(&mut driver, 3);
    driver.step(Input::GrantAnswered { id: 1, answer: GrantAnswer::Once });
    assert_eq!((driver.calls.len(), driver.grant_requests.len()), (1, 2));
    assert!(driver.step(Input::GrantAnswered { id: 1, answer: GrantAnswer::Run }).is_empty());
    driver.step(Input::GrantAnswered { id: 2, answer: GrantAnswer::Run });
    assert_eq!((driver.calls.len(), driver.grant_requests.len()), (3, 0));
    assert!(driver.calls.values().all(|call| call.granted == [outside()]));
}

#[test]
fn a_call_that_is_denied_what_it_was_granted_is_not_asked_about_again() {
    let mut driver = Driver::start(config());
    denied_reads(&mut driver, 1);
    driver.step(Input::GrantAnswered { id: 1, answer: GrantAnswer::Run });
    let again = driver.call("read").id;
    deny(&mut driver, again, |_| {});
    assert!(driver.calls.is_empty() && driver.grant_requests.is_empty());
}

#[test]
fn a_call_that_has_changed_a_file_is_not_run_again() {
    let mut driver = Driver::start(config());
    driver.reply(ROOT, uses(&["write"]));
    let id = driver.call("write").id;
    deny(&mut driver, id, |outcome| outcome.files = vec!["out/a".into()]);
    driver.step(Input::GrantAnswered { id: 1, answer: GrantAnswer::Run });
    assert!(driver.calls.is_empty());
    assert_has(&driver.last(ROOT), "not run again");
}

#[test]
fn a_no_holds_across_a_kill_until_the_user_speaks() {
    let mut driver = Driver::start(config());
    denied_reads(&mut driver, 1);
    driver.step(Input::GrantAnswered { id: 1, answer: GrantAnswer::No });
    driver.resume(config(), None);
    denied_reads(&mut driver, 2);
    assert!(driver.grant_requests.is_empty());
    driver.step(Input::Message("you may now".into()));
    driver.resume(config(), None);
    denied_reads(&mut driver, 1);
    assert_eq!(driver.grant_requests.values().next().unwrap().id, 2);
}

#[test]
fn someone_who_only_approves_calls_is_not_asked() {
    let mut driver = Driver::start(RunConfig { can_ask: true, can_grant: false, ..config() });
    denied_reads(&mut driver, 1);
    assert!(driver.grant_requests.is_empty() && driver.requests.len() == 1);
}
