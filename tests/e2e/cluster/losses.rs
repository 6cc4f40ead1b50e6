//! Workers, servers and workflows end; the run goes on.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{gate::Gate, temporal::Temporal};
use crate::support::{
    Counter, Has, ModelServer, Project, Reply, Request, call, delegate, wait_until,
};

const FILES: &str = "[plugins.files]\nfs_write = [\".\"]\nsafe_for_sub_agent = true\n";
const BUDGET: u64 = 2_000_000;

/// Twenty sub-agents, each of which reads a file and writes a copy of it.
fn copy_twenty(request: &Request, gates: &[Gate; 2]) -> Reply {
    let goal = request.goal().lines().next().unwrap();
    let summary = |result: &&str| serde_json::from_str::<Value>(result).unwrap()["summary"].take();
    match (goal, request.step()) {
        ("go", 0) => Reply::Calls(Vec::from_iter((0..20).map(|n| {
            let rights = json!({"fs_write": [format!("out/{n}")]});
            delegate(&n.to_string(), &["read_file", "write_file"], rights)
        }))),
        ("go", _) => {
            Reply::text(Value::from_iter(request.results().iter().map(summary)).to_string())
        }
        (n, 0) => Reply::call("read_file", json!({"path": format!("in/{n}")})),
        (n, 1) => {
            gates[0].pass();
            let copy = json!({"path": format!("out/{n}"), "content": request.results()[0]});
            Reply::call("write_file", copy)
        }
        _ => {
            gates[1].pass();
            Reply::text(request.results()[0])
        }
    }
}

fn twenty_files(model: &ModelServer, budget: u64) -> Project {
    let limits = format!("[limits]\nmax_total_tokens = {budget}\nmax_parallel_requests = 20\n");
    let project = Project::with_model(model, &format!("{FILES}{limits}"));
    for n in 0..20 {
        project.write(&format!("in/{n}"), format!("private note {n}"));
    }
    project.write("out/kept", "");
    for name in ["a", "b"] {
        let marked = format!("{}body = {{ user = \"{name}\" }}\n", project.read("paddock.toml"));
        project.write(&format!("{name}.toml"), marked);
    }
    project
}

#[test]
#[ignore = "needs temporal"]
fn a_tree_of_twenty_uses_two_workers_survives_a_kill_and_a_restart_and_ends_as_a_local_run() {
    let gates = [Gate::default(), Gate::default()];
    let held = gates.clone();
    let model = ModelServer::start(move |request| copy_twenty(request, &held));
    let project = twenty_files(&model, BUDGET);
    let before = project.snapshot();
    let at_step = |step| {
        let requests = model.requests().into_iter();
        Vec::from_iter(requests.filter(|it| it.goal() != "go" && it.step() == step))
    };
    let agents_at = |step| BTreeSet::from_iter(at_step(step).iter().map(|it| it.goal().to_owned()));
    let mut temporal = Temporal::with_settings(&[]);
    let [a, _b] = ["a.toml", "b.toml"].map(|file| temporal.worker(&project, &["--config", file]));
    let run = temporal.send(&project, "go", &[]);

    wait_until("all have read", || agents_at(1).len() == 20);
    let on = |worker: &str| at_step(1).iter().filter(|it| it.0["user"] == worker).count();
    assert!(on("a") > 0 && on("b") > 0, "{} and {}", on("a"), on("b"));
    let lost = at_step(1).iter().filter(|it| it.0["user"] == "a").map(Request::tokens).sum::<u64>();
    a.kill();
    wait_until("the other worker has them all", || on("b") == 20);
    gates[0].open();
    wait_until("all have written", || agents_at(2).len() == 20);
    temporal.restart();
    gates[1].open();
    let result = run.finish().ok().json();

    assert_eq!((at_step(0).len(), at_step(2).len()), (20, 20), "finished work was repeated");
    assert!(model.requests().iter().map(Request::tokens).sum::<u64>() <= BUDGET);
    assert_eq!(project.paddock(&["replay", "last", "--json"]).ok().json(), result);
    assert_eq!(project.paddock(&["show", "last"]).ok().stdout.matches("sub_").count(), 20);
    project.paddock(&["diff", "last"]).ok().stdout.has("private note 19");
    temporal.history(&result).has("paddock_job").has("request").lacks("private note").lacks("out/");
    let after = project.snapshot();
    project.paddock(&["undo", "last"]).ok();
    assert_eq!(project.snapshot(), before);

    let local = project.paddock(&["run", "go", "--json"]).ok().json();
    assert_eq!(project.snapshot(), after);
    assert_eq!((&result["status"], &result["summary"]), (&local["status"], &local["summary"]));
    result["summary"].as_str().unwrap().has("private note 0").has("private note 19");
    // It costs more by just the lost requests, of which only an estimate is known.
    let spent = |result: &Value| result["token_usage"]["total"].as_u64().unwrap();
    let more = spent(&result) - spent(&local);
    assert!(more.abs_diff(lost) < lost / 4, "{more} for {lost}");
}

#[test]
#[ignore = "needs temporal"]
fn a_tree_that_would_spend_more_than_its_budget_on_two_workers_stops_within_it() {
    let model = ModelServer::start(|request| match (request.goal(), request.step()) {
        _ if !request.may_call() => Reply::text("so far"),
        ("go", 0) => copy_twenty(request, &Default::default()),
        (_, step) => Reply::call("read_file", json!({"path": format!("in/{}", step % 20)})),
    });
    let project = twenty_files(&model, 60_000);
    let temporal = Temporal::start();
    let _workers = [(); 2].map(|()| temporal.worker(&project, &[]));
    let result = temporal.send(&project, "go", &[]).finish().exits(1).json();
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

/// A guest that loops goes on for long, except under `hasty.toml`.
fn one_file(model: &ModelServer) -> Project {
    let disk = "[plugins.disk]\nsource = \"rogue_files.wasm\"\nfs_write = [\".\"]\n";
    let project = Project::with_model(model, &format!("{disk}timeout = \"2m\""));
    project.write("file", "whole");
    project.write("hasty.toml", format!("{disk}timeout = \"100ms\"\n{}", model.table()));
    project
}

#[test]
#[ignore = "needs temporal"]
fn a_lost_write_is_rolled_back_before_another_run_builds_on_it_and_is_then_tried_again() {
    let model = ModelServer::start(|request| match (request.goal(), request.step()) {
        ("hang", 0) => Reply::call("write_then_loop", json!({"path": "file", "content": "half"})),
        ("edit", 0) => Reply::call("edit", json!({"path": "file", "old": "l", "new": "L"})),
        _ => Reply::text(request.results()[0]),
    });
    let project = one_file(&model);
    let temporal = Temporal::start();
    let first = temporal.worker(&project, &[]);
    let _other = temporal.worker(&project, &["--task-queue", "other"]);
    let hanging = temporal.send(&project, "hang", &[]);
    wait_until("the guest has written", || project.read("file") == "half");
    let editing = temporal.send(&project, "edit", &["--task-queue", "other"]);
    editing.wait_for_stderr("\"old\"");
    first.kill();
    let edited = editing.finish().ok().json();
    assert_eq!(project.read("file"), "whoLe");

    let _second = temporal.worker(&project, &["--config", "hasty.toml"]);
    hanging.finish().ok().stdout.has("100ms");
    assert_eq!(project.read("file"), "whoLe");
    project.paddock(&["undo", edited["run_id"].as_str().unwrap()]).ok();
    assert_eq!(project.read("file"), "whole");
}

#[test]
#[ignore = "needs temporal"]
fn a_local_call_rolls_a_lost_write_back_first_and_everybody_is_told_where_a_later_edit_went() {
    let model = ModelServer::start(|request| match request.step() {
        0 => Reply::call("write_then_loop", json!({"path": "file", "content": "half"})),
        _ => Reply::text("done"),
    });
    let project = one_file(&model);
    let temporal = Temporal::start();
    let first = temporal.worker(&project, &[]);
    let run = temporal.send(&project, "go", &[]);
    wait_until("the guest has written", || project.read("file") == "half");
    first.kill();
    project.write("file", "the user's edit");

    let edit = project.paddock(&["call", "edit", r#"{"path": "file", "old": "l", "new": "L"}"#]);
    let told = edit.ok().stderr;
    let copy = told.split_once("what it replaced is in ").unwrap().1.trim();
    assert_eq!(project.read(copy), "the user's edit");
    let _second = temporal.worker(&project, &["--config", "hasty.toml"]);
    run.finish().ok().stderr.has(copy);
    assert_eq!(project.read("file"), "whoLe");
    project.paddock(&["show", "last"]).ok().stdout.has(copy);
}

#[test]
#[ignore = "needs temporal"]
fn a_long_run_continues_as_new_around_work_in_flight_and_repeats_nothing() {
    let gate = Gate::default();
    let large = "x".repeat(3 << 20);
    let model = ModelServer::start(move |request| {
        match (request.goal().lines().next().unwrap(), request.step()) {
            ("go", 0) => Reply::Calls(vec![
                delegate("slow", &[], json!({})),
                delegate("busy", &["read_file"], json!({})),
            ]),
            ("slow", _) => {
                gate.pass();
                Reply::text("slow")
            }
            ("busy", step @ ..8) => Reply::call("read_file", json!({"path": format!("in/{step}")})),
            ("busy", _) => {
                gate.open();
                Reply::text("busy")
            }
            // A script's own calls, one with an argument past Temporal's 2 MB.
            ("go", 1) => Reply::Calls(vec![call(
                "run_script",
                json!({"code": "
                tools.write_file({path: 'out/large', content: 'x'.repeat(3 << 20)});
                console.log(tools.read_file({path: 'in/7'}));"}),
            )]),
            _ => Reply::text(request.results()[2]),
        }
    });
    let project = twenty_files(&model, BUDGET);
    project.configure(&format!("{FILES}[plugins.script]\n{}", model.table()));
    let temporal = Temporal::with_settings(&["limit.historyCount.suggestContinueAsNew=40"]);
    let _workers = [(); 2].map(|()| temporal.worker(&project, &[]));
    let result = temporal.send(&project, "go", &[]).finish().ok().json();
    result["summary"].as_str().unwrap().has("private note 7");
    assert!(project.read("out/large") == large);
    assert_eq!(model.requests().len(), 3 + 1 + 9);
    let continued = || temporal.workflow(&["list"]).stdout.matches("ContinuedAsNew").count();
    wait_until("Temporal lists the earlier workflows", || continued() >= 2);
}
