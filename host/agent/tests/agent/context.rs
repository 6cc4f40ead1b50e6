use paddock_agent::*;
use serde_json::{Value, json};

use crate::{driver::*, fixtures::*};

/// A page's own text, and the arguments that read the next one.
fn split(page: &str) -> (&str, Option<Value>) {
    match page.split_once("\n[cut, ") {
        Some((text, rest)) => {
            (text, serde_json::from_str(&rest[rest.find('{').unwrap()..rest.len() - 1]).ok())
        }
        None => (page, None),
    }
}

#[test]
fn result_over_max_result_tokens_is_read_page_by_page_with_nothing_lost() {
    let mut driver = Driver::start(with(|config| config.limits.max_result_tokens = Some(300)));
    let (whole, epoch) = ("héllo 世界 🦀 ".repeat(400), driver.run.prompt(ROOT).epoch);
    driver.reply(ROOT, uses(&["read"]));
    driver.finish("read", &whole);
    let mut read = String::new();
    loop {
        let page = driver.last(ROOT);
        assert!(count(&page) <= 300);
        let (text, next) = split(&page);
        read += text;
        let Some(next) = next else { break };
        driver.reply(ROOT, calls([call(READ_ARTIFACT, next)]));
    }
    assert_eq!((read, driver.run.prompt(ROOT).epoch), (whole, epoch));
}

#[test]
fn agent_reads_only_its_own_handles_and_those_that_a_child_returned() {
    let mut driver = Driver::start(window(8000));
    driver.reply(ROOT, calls([child("nosy", &["read"]), child("owner", &["read"])]));
    driver.reply(SECOND, uses(&["read"]));
    driver.finish("read", &prose(50_000));
    let read = calls([call(READ_ARTIFACT, split(&driver.last(SECOND)).1.unwrap())]);
    driver.reply(SECOND, say(&prose(30_000)));
    driver.reply(FIRST, read.clone());
    assert_has(&driver.last(FIRST), "unknown handle");
    driver.reply(FIRST, say("nothing"));
    assert!(split(driver.report(ROOT)["summary"].as_str().unwrap()).1.is_some());
    driver.reply(ROOT, read);
    assert_has(&driver.last(ROOT), "quick brown fox");
}

#[test]
fn long_task_stays_within_any_window_and_keeps_its_goal() {
    for (size, page) in [
        (4096, prose(3000)),
        (8000, prose(3000)),
        (8000, "市场".repeat(3000)),
        (128_000, prose(20_000)),
    ] {
        let mut driver = Driver::start(window(size));
        let result = driver.play(&page, |asked| {
            assert!(asked.tokens + asked.request.max_output_tokens <= size);
            assert!(asked.request.max_output_tokens >= size.min(8192) / 8);
            assert_has(&asked.text, "\nthe goal");
            assert!(
                asked.turn == 0
                    || !asked.request.tools_allowed()
                    || asked.text.contains(&page[..900]),
                "the newest result is missing"
            );
            if asked.turn < 60 { read_on(asked) } else { say("done") }
        });
        assert_eq!(result.status, TaskState::Succeeded);
        assert!((1..60).contains(&driver.payloads("context.compacted").len()));
    }
}

#[test]
fn context_budget_bounds_each_request_and_compacts_seldom() {
    let mut driver = Driver::start(with(|config| config.limits.context_budget = Some(10_000)));
    driver.play(&prose(1000), |asked| {
        assert!(asked.tokens <= 10_000);
        read_on(asked)
    });
    assert!((1..=10).contains(&driver.payloads("context.compacted").len()));
}

#[test]
fn results_of_twenty_children_share_a_small_window() {
    let mut driver = Driver::start(window(8000));
    let result = driver.play("", |asked| match (asked.request.agent, asked.turn) {
        (ROOT, 0) => calls((0..20).map(|_| child("study", &[]))),
        (ROOT, _) => {
            assert!(
                asked.tokens < 7000
                    && (1..=20).all(|id| asked.text.contains(&format!("finding {id}:")))
            );
            say("done")
        }
        (id, _) => say(&format!("finding {id}: {}", prose(4000))),
    });
    assert_eq!(result.status, TaskState::Succeeded);
}

#[test]
fn goal_that_cannot_fit_stops_the_agent_without_a_request() {
    let mut driver = Driver::start(window(8000));
    driver.reply(ROOT, calls([child(&prose(40_000), &[])]));
    assert_eq!(driver.result(FIRST).stop_reason, StopReason::ContextBudget);
    assert!(driver.tokens(ROOT) < 6000);
    assert_has(&driver.last(ROOT), "call_sub_agent");
}

#[test]
fn agent_recovers_when_the_real_window_is_smaller_than_configured() {
    let mut driver = Driver::start(config());
    let mut overflows = 0;
    for page in 0..30 {
        while driver.tokens(ROOT) + driver.request(ROOT).max_output_tokens > 12_000 {
            overflows += 1;
            driver.fail(ROOT, ModelErrorKind::ContextOverflow);
        }
        if driver.request(ROOT).purpose == Purpose::Summary {
            driver.reply(ROOT, say("a summary"));
        }
        driver.reply(ROOT, calls([call("read", json!({"page": page}))]));
        driver.finish("read", &prose(4000));
    }
    assert!((1..=2).contains(&overflows) && driver.request(ROOT).tools_allowed());
}

#[test]
fn overflow_that_never_clears_stops_the_agent() {
    let mut driver = Driver::start(config());
    while driver.finished.is_none() {
        driver.fail(ROOT, ModelErrorKind::ContextOverflow);
    }
    assert_eq!(driver.result(ROOT).stop_reason, StopReason::ContextBudget);
}

#[test]
fn latest_follow_up_survives_compaction() {
    let mut driver = Driver::start(window(4096));
    driver.reply(ROOT, say("first answer"));
    driver.resume(window(4096), Some("the follow-up"));
    driver.play(&prose(2000), |asked| {
        assert_eq!(asked.text.matches("the follow-up").count(), 1);
        read_on(asked)
    });
    assert_has(&driver.messages(ROOT)[2], "Earlier turns were removed");
}

#[test]
fn turn_with_more_calls_than_the_window_can_recall_stops_the_agent_with_a_report() {
    let mut driver = Driver::start(window(8000));
    let result = driver.play(&prose(1000), |asked| {
        assert!(asked.tokens + asked.request.max_output_tokens <= 8000);
        if asked.turn == 0 { uses(&["read"; 300]) } else { say("partial findings") }
    });
    assert_eq!(
        (result.stop_reason, &*result.summary),
        (StopReason::ContextBudget, "partial findings")
    );
}

/// Four topics of six documents each. Prints the figures that the manual gives.
#[test]
fn sub_agents_keep_the_context_of_a_research_task_small() {
    let research = |delegates: bool| {
        let mut driver = Driver::start(window(8000));
        let (mut peak, mut root_peak) = (0, 0);
        let result = driver.play(&prose(3000), |asked| {
            let is_root = asked.request.agent == ROOT;
            peak = peak.max(asked.tokens);
            root_peak = root_peak.max(if is_root { asked.tokens } else { 0 });
            match (is_root, delegates, asked.turn) {
                (true, true, 0) => {
                    calls((0..4).map(|topic| child(&format!("Study topic {topic}"), &["read"])))
                }
                (true, false, 0..24) | (false, _, 0..6) => read_on(asked),
                _ => say(&prose(800)),
            }
        });
        assert_eq!(result.status, TaskState::Succeeded);
        let (total, compactions) =
            (result.token_usage.total, driver.payloads("context.compacted").len());
        println!(
            "sub-agents {delegates}: root's peak {root_peak}, peak {peak}, total {total}, compactions {compactions}"
        );
        (root_peak, total)
    };
    let (alone, with_children) = (research(false), research(true));
    assert!(with_children.0 < alone.0 / 2 && with_children.1 < alone.1);
}

#[test]
fn count_that_is_far_too_low_does_not_put_off_compaction() {
    let mut driver = Driver::start(window(8000));
    driver.play(&prose(3000), |asked| {
        assert!(asked.tokens + asked.request.max_output_tokens <= 8000);
        ModelReply { usage: usage(10, 5), ..read_on(asked) }
    });
}
