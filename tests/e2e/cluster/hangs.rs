//! Processes that stop without ending, and so keep any lock that they have.

use std::fs::File;

use rustix::process::Signal;
use serde_json::json;

use super::{
    fixtures::{Gate, gated_model, name_workers, worker_of},
    temporal::{Temporal, wait_for_status},
};
use crate::support::{Has, ModelServer, Project, Reply};

#[test]
#[ignore = "needs temporal"]
fn a_worker_that_hangs_is_overtaken_and_adds_nothing_when_it_wakes() {
    let gates = [Gate::default(), Gate::default()];
    let held = gates.clone();
    let model = ModelServer::start(move |request| {
        held[request.step()].pass();
        let path = format!("out/{}", worker_of(request));
        match request.step() {
            0 => Reply::call("write_file", json!({"path": path, "content": ""})),
            _ => Reply::text("done"),
        }
    });
    let project = Project::with_model(&model, "[plugins.files]\nfs_write = [\".\"]");
    name_workers(&project);
    let temporal = Temporal::start();
    let a = temporal.worker(&project, &["--config", "a.toml"]);
    let run = temporal.send(&project, "go", &[]);
    model.wait_for_requests(1);
    a.signal(Signal::STOP);
    // As a process that hangs could.
    let journal = File::open(project.journal()).unwrap();
    journal.lock().unwrap();
    run.wait_for_stderr("has ended or hangs");
    let _b = temporal.worker(&project, &["--config", "b.toml"]);
    gates[0].open();
    model.wait_for_requests(3);
    a.signal(Signal::CONT);
    a.wait_for_stderr("no longer working on run");
    a.terminate();
    a.finish().ok();
    gates[1].open();
    assert_eq!(run.finish().ok().json()["artifacts"]["files"], json!(["out/b"]));
    assert!(!project.exists("out/a"));
}

#[test]
#[ignore = "needs temporal"]
fn a_stopped_sender_holds_up_nobody() {
    let gate = Gate::default();
    let model = gated_model(&gate);
    let project = Project::with_model(&model, "");
    let temporal = Temporal::start();
    let _worker = temporal.worker(&project, &[]);
    let run = temporal.send(&project, "go", &[]);
    model.wait_for_requests(1);
    run.signal(Signal::STOP);
    gate.open();
    wait_for_status(&project, "succeeded");
    run.signal(Signal::CONT);
    run.finish().ok().stdout.has("done");
}
