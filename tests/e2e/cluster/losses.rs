//! Workers, servers and workflows end; the run goes on.

use serde_json::json;

use super::{
    fixtures::{Gate, name_workers, takeovers, worker_of},
    temporal::Temporal,
};
use crate::support::{
    Counter, Has, ModelServer, Project, Reply, Request, call, delegate, wait_until,
};

const FILES: &str = "[plugins.files]\nfs_write = [\".\"]\nsafe_for_sub_agent = true\n";

#[test]
#[ignore = "needs temporal"]
fn a_tree_that_would_spend_more_than_its_budget_stops_within_it_though_its_worker_is_killed() {
    let gate = Gate::default();
    let held = gate.clone();
    let model = ModelServer::start(move |request| match (request.goal(), request.step()) {
        _ if !request.may_call() => Reply::text("so far"),
        ("go", 0) => Reply::Calls(Vec::from_iter(
            (0..20).map(|n| delegate(&n.to_string(), &["read_file"], json!({}))),
        )),
        (_, step) => {
            held.pass();
            Reply::call("read_file", json!({"path": format!("in/{}", step % 20)}))
        }
    });
    let project =
        Project::with_model(&model, &format!("{FILES}[limits]\nmax_total_tokens = 60000"));
    for n in 0..20 {
        project.write(&format!("in/{n}"), "a note");
    }
    let temporal = Temporal::start();
    let first = temporal.worker(&project, &[]);
    let run = temporal.send(&project, "go", &[]);
    model.wait_for_requests(2);
    first.kill();
    gate.open();
    let _second = temporal.worker(&project, &[]);
    let result = run.finish().exits(1).json();
    assert_eq!(result["stop_reason"], "max_total_tokens");
    let charged = model.requests().iter().map(Request::tokens).sum::<u64>();
    assert!((20_000..=60_000).contains(&charged), "{charged}");
    assert!(result["token_usage"]["total"].as_u64().unwrap() <= 60_000);
}

#[test]
#[ignore = "needs temporal"]
fn a_call_that_can_send_never_runs_twice_and_the_model_is_told() {
    let site = Counter::start();
    let origin = &site.origin;
    let post = json!({"request": {"method": "POST", "url": format!("{origin}/hang")}});
    let model = ModelServer::start(move |request| match request.step() {
        0 => Reply::call("send", post.clone()),
        _ => Reply::text(request.results()[0]),
    });
    let net = format!("[plugins.net]\nsource = \"rogue_net.wasm\"\nnetwork = [\"{origin}\"]\n");
    let project = Project::with_model(&model, &net);
    let temporal = Temporal::start();
    let first = temporal.worker(&project, &[]);
    let run = temporal.send(&project, "go", &[]);
    wait_until("the request is sent", || site.count("/hang") == 1);
    first.kill();
    run.wait_for_stderr("no worker is on the run");
    let _second = temporal.worker(&project, &[]);
    run.finish().ok().stdout.has("its outcome is unknown");
    assert_eq!(site.count("/hang"), 1);
}

#[test]
#[ignore = "needs temporal"]
fn a_lost_write_leaves_nothing_holds_up_no_other_writer_and_is_tried_again() {
    let model = ModelServer::start(|request| match request.step() {
        0 => Reply::call("write_then_loop", json!({"path": "file", "content": "half"})),
        _ => Reply::text(request.results()[0]),
    });
    let disk = "[plugins.disk]\nsource = \"rogue_files.wasm\"\nfs_write = [\".\"]\n";
    let project = Project::with_model(&model, &format!("{disk}timeout = \"2m\""));
    project.write("file", "whole");
    project.write("hasty.toml", format!("{disk}timeout = \"100ms\"\n{}", model.table()));
    let edit = |old, new| {
        let arguments = json!({"path": "file", "old": old, "new": new}).to_string();
        project.paddock(&["call", "edit", &arguments]).ok()
    };
    // This compiles the plugin too, so the worker's guest begins at once.
    edit("w", "W");
    let temporal = Temporal::start();
    let first = temporal.worker(&project, &[]);
    let run = temporal.send(&project, "go", &[]);
    run.wait_for_stderr("write_then_loop");
    edit("l", "L");
    first.kill();
    edit("e", "E");
    let _second = temporal.worker(&project, &["--config", "hasty.toml"]);
    run.finish().ok().stdout.has("100ms");
    assert_eq!(project.read("file"), "WhoLE");
}

#[test]
#[ignore = "needs temporal"]
fn a_worker_that_is_told_to_stop_hands_its_run_on_with_nothing_lost_or_charged_twice() {
    let gate = Gate::default();
    let held = gate.clone();
    let large = "x".repeat(3 << 20);
    let model = ModelServer::start(move |request| match (request.goal(), request.step()) {
        ("go", 0) => Reply::Calls(Vec::from(
            ["one", "two"].map(|goal| delegate(goal, &["read_file"], json!({}))),
        )),
        // With an argument past Temporal's limit of 2 MB.
        ("go", 1) => Reply::Calls(vec![call(
            "run_script",
            json!({"code": "tools.write_file({path: 'large', content: 'x'.repeat(3 << 20)})"}),
        )]),
        (_, 0) => {
            held.pass();
            Reply::call("read_file", json!({"path": "note"}))
        }
        _ => Reply::text(request.results()[0]),
    });
    let project = Project::with_model(&model, &format!("{FILES}[plugins.script]"));
    name_workers(project.write("note", "a private note"));
    // So that the workflow continues as new when the run is handed on.
    let temporal = Temporal::on(None, &["limit.historyCount.suggestContinueAsNew=6"]);
    let a = temporal.worker(&project, &["--config", "a.toml"]);
    let run = temporal.send(&project, "go", &[]);
    model.wait_for_requests(3);
    let _b = temporal.worker(&project, &["--config", "b.toml"]);
    a.terminate();
    a.wait_for_stderr("finishing what has begun of run");
    gate.open();
    a.finish().ok();
    let result = run.finish().ok().json();

    let requests = model.requests();
    assert_eq!(requests.iter().map(worker_of).collect::<String>(), "aaabbbb");
    assert_eq!(result["token_usage"]["input"], requests.iter().map(Request::tokens).sum::<u64>());
    assert_eq!(takeovers(&project), 1);
    result["summary"].as_str().unwrap().has("a private note");
    assert!(project.read("large") == large);
    let continued = || temporal.workflow(&["list"]).stdout.contains("ContinuedAsNew");
    wait_until("Temporal lists the earlier workflow", continued);
}
