//! Events, cancelling and approvals.

use serde_json::json;

use super::temporal::{Temporal, last_run, wait_for_status};
use crate::support::{Has, ModelServer, Project, Reply, call, delegate, wait_until};

#[test]
#[ignore = "needs temporal"]
fn ctrl_c_stops_the_tree_and_rolls_back_and_the_run_can_be_resumed_on_one_machine() {
    let model = ModelServer::start(|request| match (request.goal(), request.step()) {
        ("go", 0) => {
            Reply::Calls(vec![delegate("child", &["write_then_loop"], json!({"fs_write": ["."]}))])
        }
        (_, 0) => Reply::call("write_then_loop", json!({"path": "file", "content": "half"})),
        _ => Reply::text("done"),
    });
    let disk = "[plugins.disk]\nsource = \"rogue_files.wasm\"\nfs_write = [\".\"]\nsafe_for_sub_agent = true\n";
    let project = Project::with_model(&model, &format!("{disk}timeout = \"2m\""));
    project.write("file", "whole");
    let temporal = Temporal::start();
    let worker = temporal.worker(&project, &[]);
    let run = temporal.send(&project, "go", &["--events", "events"]);
    wait_until("the guest has written", || project.read("file") == "half");
    run.wait_for_stderr("write_then_loop");
    run.interrupt();
    assert_eq!(run.finish().exits(130).json()["status"], "cancelled");
    assert_eq!(project.read("file"), "whole");
    assert_eq!(project.events("events").last().unwrap()["type"], "task.cancelled");
    worker.interrupt();
    worker.finish().ok();

    project.configure(&format!("{disk}timeout = \"100ms\"\n{}", model.table()));
    project.paddock(&["resume", "last"]).ok().stdout.has("done");
}

#[test]
#[ignore = "needs temporal"]
fn a_run_outlives_its_sender_counts_as_live_and_ends_by_temporals_cancel_or_its_deadline() {
    let model = ModelServer::start(|_| Reply::Hang);
    let project = Project::with_model(&model, "");
    let temporal = Temporal::start();
    let _worker = temporal.worker(&project, &[]);
    let run = temporal.send(&project, "go", &[]);
    model.wait_for_requests(1);
    run.kill();
    let listed = last_run(&project);
    assert_eq!(listed["status"], "running");
    for command in ["resume", "undo"] {
        project.paddock(&[command, "last"]).exits(1).stderr.has("still live on task queue paddock");
    }
    temporal.workflow(&["cancel", "-w", listed["run_id"].as_str().unwrap()]);
    wait_for_status(&project, "cancelled");

    project.configure(&format!("[limits]\nmax_duration = \"1s\"\n{}", model.table()));
    let result = temporal.send(&project, "go", &[]).finish().exits(1).json();
    assert_eq!(result["stop_reason"], "max_duration");
}

#[test]
#[ignore = "needs temporal"]
fn approvals_are_asked_at_the_sender_and_refused_when_nobody_can_answer() {
    let model = ModelServer::start(|request| match request.step() {
        0 => Reply::Calls(Vec::from(["one", "two", "three"].map(|name| {
            call("write_file", json!({"path": format!("{}-{name}", request.goal()), "content": ""}))
        }))),
        _ => Reply::text("done"),
    });
    let files = "[plugins.files]\nfs_write = [\".\"]\n";
    let project = Project::with_model(&model, &format!("{files}approve = [\"write_file\"]"));
    let temporal = Temporal::start();
    let _worker = temporal.worker(&project, &[]);

    let mut terminal = project.terminal(&["run", "asked", "--cluster", &temporal.address]);
    for (asked, answer) in [(1, "y\n"), (2, "\n"), (3, "")] {
        terminal.wait_for("[y/N]", asked);
        terminal.type_in(answer);
    }
    terminal.process.kill();
    wait_for_status(&project, "succeeded");
    let last = model.last_of("asked");
    last.results()[1].has("the user said no");
    last.results()[2].has("nobody is there");
    assert_eq!(
        ["one", "two", "three"].map(|it| project.exists(&format!("asked-{it}"))),
        [true, false, false]
    );

    // The worker's `approve` holds for a run that has none.
    project.configure(&format!("{files}{}", model.table()));
    temporal.send(&project, "piped", &[]).finish().ok();
    model.last_of("piped").results()[0].has("nobody is there");
    assert!(!project.exists("piped-one"));
}
