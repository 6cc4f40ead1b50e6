use serde_json::Value;

use super::{
    fixtures::{Gate, gated_model},
    temporal::{Temporal, free_address, last_run, wait_for_status},
};
use crate::support::{Has, ModelServer, Project, Reply, Running, wait_until};

#[test]
fn an_unreachable_server_is_named_with_or_without_tls() {
    let model = ModelServer::start(|_| Reply::text("done"));
    let project = Project::with_model(&model, "");
    let address = free_address();
    for command in [&["worker"][..], &["run", "go"]] {
        let failed = project.paddock(&[command, &["--cluster", &address]].concat()).exits(2);
        failed.stderr.has(&format!("cannot use the Temporal server at {address}")).has("refused");
    }

    // An API key turns TLS on, and the model's server speaks none.
    let certificate = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap().cert.pem();
    let project = (project.with_variable("TEMPORAL_API_KEY", "hidden"))
        .with_variable("TEMPORAL_TLS_SERVER_CA_CERT_DATA", &certificate);
    let failed = project.paddock(&["run", "go", "--cluster", &model.address.to_string()]).exits(2);
    failed.stderr.has("corrupt message").lacks("panicked").lacks("hidden");
}

#[test]
#[ignore = "needs temporal"]
fn a_run_that_no_worker_can_take_says_why_and_leaves_nothing_behind() {
    let model = ModelServer::start(|_| Reply::text("done"));
    let plugin = |file| format!("[plugins.tool]\nsource = \"{file}\"\n{}", model.table());
    let project = Project::configured(&plugin("echo.wasm"));
    project.add_guest("mirror").write("version.toml", plugin("mirror.wasm"));
    project.write("model.toml", plugin("echo.wasm").replace("\"test\"", "\"other\""));
    project.write("in/folder.toml", model.table());
    let temporal = Temporal::start();
    let stranger = Project::with_model(&model, "");
    let _workers = [
        temporal.worker(&stranger, &["--task-queue", "unshared"]),
        temporal.worker(&project, &["--task-queue", "version", "--config", "version.toml"]),
        temporal.worker(&project, &["--task-queue", "model", "--config", "model.toml"]),
        temporal.worker(&project, &["--task-queue", "folder", "--config", "in/folder.toml"]),
    ];
    let cases = [
        ("empty", "no worker took the run from task queue empty"),
        ("unshared", "is not shared with the sender"),
        ("version", "another version of the plugin tool"),
        ("model", "it has no model test, only other"),
        ("folder", "its workspace is"),
    ];
    let runs =
        cases.map(|(queue, why)| (temporal.send(&project, "go", &["--task-queue", queue]), why));
    for (run, why) in runs {
        run.finish().exits(2).stderr.has(why);
    }
    let mut elsewhere = project.command(&["run", "go", "--cluster", &temporal.address]);
    let failed = Running::start(elsewhere.env("TEMPORAL_NAMESPACE", "absent"), "").finish();
    failed.exits(2).stderr.has("absent").has("not found");
    assert_eq!(last_run(&project), Value::Null);
    assert!(model.requests().is_empty());

    // One unfit worker does not fail a run that another can take.
    let _fit = temporal.worker(&project, &["--task-queue", "version"]);
    temporal.send(&project, "go", &["--task-queue", "version"]).finish().ok();
}

#[test]
#[ignore = "needs temporal"]
fn a_run_whose_workflow_is_terminated_stops_and_can_be_resumed() {
    let gate = Gate::default();
    let model = gated_model(&gate);
    let project = Project::with_model(&model, "");
    let temporal = Temporal::start();
    let _worker = temporal.worker(&project, &[]);
    let terminate = || {
        let id = last_run(&project)["run_id"].as_str().unwrap().to_owned();
        temporal.workflow(&["terminate", "-w", &id]);
        id
    };
    let run = temporal.send(&project, "go", &[]);
    model.wait_for_requests(1);
    let first = terminate();
    run.finish().exits(1).stderr.has("terminated").has("paddock resume");

    // With no sender, its owner stops it.
    let run = temporal.send(&project, "go", &[]);
    model.wait_for_requests(2);
    run.kill();
    let second = terminate();
    wait_for_status(&project, "interrupted");
    gate.open();
    for id in [first, second] {
        project.paddock(&["resume", &id]).ok().stdout.has("done");
    }
}

#[test]
#[ignore = "needs temporal"]
fn ctrl_c_before_a_worker_has_begun_the_run_leaves_nothing_behind() {
    let project = Project::with_model(&gated_model(&Gate::default()), "");
    let temporal = Temporal::start();
    let run = temporal.send(&project, "go", &[]);
    wait_until("the run has been sent", || temporal.workflow(&["list"]).stdout.contains("paddock"));
    run.interrupt();
    // On a slow machine it may have given up first.
    assert!(matches!(run.finish().code, Some(130 | 2)));
    assert_eq!(last_run(&project), Value::Null);
}
