//! Processes that stop without ending, and so keep their locks.

use std::fs::File;

use rustix::process::Signal;
use serde_json::json;

use super::{
    gate::Gate,
    temporal::{Temporal, wait_for_status},
};
use crate::support::{Has, ModelServer, Project, Reply};

#[test]
#[ignore = "needs temporal"]
fn a_worker_that_hangs_is_overtaken_and_adds_nothing_when_it_wakes() {
    let gates = [Gate::default(), Gate::default()];
    let held = gates.clone();
    let model = ModelServer::start(move |request| match (&request.0["user"], request.step()) {
        (worker, 0) => {
            held[0].pass();
            Reply::call(
                "write_file",
                json!({"path": format!("out/{}", worker.as_str().unwrap()), "content": ""}),
            )
        }
        _ => {
            held[1].pass();
            Reply::text("done")
        }
    });
    let project = Project::with_model(&model, "[plugins.files]\nfs_write = [\".\"]");
    for name in ["a", "b"] {
        let marked = format!("{}body = {{ user = \"{name}\" }}\n", project.read("paddock.toml"));
        project.write(&format!("{name}.toml"), marked);
    }
    let temporal = Temporal::start();
    let a = temporal.worker(&project, &["--config", "a.toml"]);
    let run = temporal.send(&project, "go", &[]);
    model.wait_for_requests(1);
    a.signal(Signal::STOP);
    run.wait_for_stderr("a worker hangs");
    let _b = temporal.worker(&project, &["--config", "b.toml"]);
    gates[0].open();
    model.wait_for_requests(3);
    a.signal(Signal::CONT);
    a.terminate();
    a.finish().ok();
    gates[1].open();
    assert_eq!(run.finish().ok().json()["artifacts"]["files"], json!(["out/b"]));
    assert!(!project.exists("out/a"));
}

#[test]
#[ignore = "needs temporal"]
fn a_request_that_was_taken_from_a_hung_worker_stays_claimed_when_that_worker_dies() {
    let model = ModelServer::start(|_| Reply::Hang);
    let project = Project::with_model(&model, "");
    let temporal = Temporal::start();
    let hung = temporal.worker(&project, &[]);
    let _run = temporal.send(&project, "go", &[]);
    model.wait_for_requests(1);
    hung.signal(Signal::STOP);
    let _other = temporal.worker(&project, &[]);
    model.wait_for_requests(2);
    hung.kill();
    let claims = project.journal().with_file_name("shared/claims");
    let claim = File::open(claims.read_dir().unwrap().next().unwrap().unwrap().path()).unwrap();
    assert!(claim.try_lock().is_err(), "the next activity would take the job for lost");
}

#[test]
#[ignore = "needs temporal"]
fn a_worker_that_hangs_with_the_journals_lock_is_reported_and_a_stopped_sender_holds_up_nobody() {
    let gate = Gate::default();
    let held = gate.clone();
    let model = ModelServer::start(move |_| {
        held.pass();
        Reply::text("done")
    });
    let project = Project::with_model(&model, "");
    let temporal = Temporal::start();
    let worker = temporal.worker(&project, &[]);
    let run = temporal.send(&project, "go", &[]);
    model.wait_for_requests(1);
    let journal = File::open(project.journal()).unwrap();
    journal.lock().unwrap();
    worker.signal(Signal::STOP);
    run.wait_for_stderr("a worker hangs");
    drop(journal);
    run.signal(Signal::STOP);
    worker.signal(Signal::CONT);
    gate.open();
    wait_for_status(&project, "succeeded");
    run.signal(Signal::CONT);
    run.finish().ok().stdout.has("done");
}
