//! A guest's own calls are made by the worker that runs it.

use serde_json::json;

use super::temporal::{Temporal, wait_for_status};
use crate::support::{Counter, Has, ModelServer, Project, Reply, wait_until};

const PLUGINS: &str = "[plugins.script]\ntimeout = \"2m\"\n[plugins.files]\nfs_write = [\".\"]\n";

/// Runs the goal as a script, and answers with its result.
fn model() -> ModelServer {
    ModelServer::start(|request| match request.step() {
        0 => Reply::call("run_script", json!({"code": request.goal()})),
        _ => Reply::text(request.results()[0]),
    })
}

#[test]
#[ignore = "needs temporal"]
fn hundreds_of_a_scripts_calls_are_one_activity() {
    let model = model();
    let project = Project::with_model(&model, PLUGINS);
    project.write("note", "found");
    let temporal = Temporal::start();
    let _worker = temporal.worker(&project, &[]);
    let code = "let all = ''; for (let n = 0; n < 300; n++) all += tools.read_file({path: 'note'});
        console.log(all.split('found').length - 1);";
    let result = temporal.send(&project, code, &[]).finish().ok().json();
    result["summary"].as_str().unwrap().has("300");
    let activities = temporal.history(&result).matches("ACTIVITY_TASK_SCHEDULED").count();
    assert_eq!(activities, 1);
}

#[test]
#[ignore = "needs temporal"]
fn the_last_worker_finishes_its_script_when_told_to_stop() {
    let model = model();
    let project = Project::with_model(&model, PLUGINS);
    project.write("signal", "wait");
    let temporal = Temporal::start();
    let worker = temporal.worker(&project, &[]);
    let code = "tools.write_file({path: 'begun', content: ''});
        while (!tools.read_file({path: 'signal'}).includes('go on'));
        tools.write_file({path: 'ended', content: ''});
        console.log('all done');";
    let run = temporal.send(&project, code, &[]);
    wait_until("the script has begun", || project.exists("begun"));
    worker.terminate();
    worker.wait_for_stderr("finishing what has begun of run");
    project.write("signal", "go on");
    worker.finish().ok();
    assert!(project.exists("ended"));

    let _next = temporal.worker(&project, &[]);
    run.finish().ok().stdout.has("all done");
}

#[test]
#[ignore = "needs temporal"]
fn a_script_that_is_lost_with_a_call_of_its_own_open_ends_and_sends_nothing_twice() {
    let (model, site) = (model(), Counter::start());
    let origin = &site.origin;
    let net = format!("[plugins.net]\nsource = \"rogue_net.wasm\"\nnetwork = [\"{origin}\"]\n");
    let project = Project::with_model(&model, &format!("{PLUGINS}{net}"));
    let temporal = Temporal::start();
    let first = temporal.worker(&project, &[]);
    let code = format!("tools.send({{request: {{method: 'POST', url: '{origin}/hang'}}}})");
    let run = temporal.send(&project, &code, &[]);
    wait_until("the request is sent", || site.count("/hang") == 1);
    first.kill();
    let _second = temporal.worker(&project, &[]);
    run.finish().ok().stdout.has("its outcome is unknown");
    assert_eq!(site.count("/hang"), 1);
}

#[test]
#[ignore = "needs temporal"]
fn a_scripts_calls_are_approved_at_the_sender_and_refused_once_it_has_gone() {
    let model = model();
    let project = Project::with_model(&model, &format!("{PLUGINS}approve = [\"write_file\"]"));
    let temporal = Temporal::start();
    let _worker = temporal.worker(&project, &[]);
    let code = "for (const path of ['one', 'two']) tools.write_file({path, content: ''})";
    let mut terminal = project.terminal(&["run", code, "--cluster", &temporal.address]);
    terminal.wait_for("[y/N]", 1);
    terminal.type_in("y\n");
    terminal.wait_for("[y/N]", 2);
    terminal.process.kill();
    wait_for_status(&project, "succeeded");
    model.last_of(code).results()[0].has("nobody is there");
    assert_eq!(["one", "two"].map(|file| project.exists(file)), [true, false]);
}
