use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::support::{Has, ModelServer, Project, Reply, call, delegate};

/// A finished run in which two children change files in every way.
fn busy_run() -> (Project, crate::support::Snapshot) {
    let tools = ["write_file", "edit_file", "move_file", "delete_file"];
    let model = ModelServer::start(move |request| {
        match (request.goal().lines().next().unwrap(), request.step()) {
            ("go", 0) => Reply::Calls(
                ["a", "b"].map(|name| delegate(name, &tools, json!({"fs_write": [name]}))).into(),
            ),
            ("a", 0) => Reply::Calls(vec![
                call("edit_file", json!({"path": "a/text", "old_text": "two", "new_text": "2"})),
                call("write_file", json!({"path": "a/new/file", "content": "fresh\n"})),
                call("write_file", json!({"path": "b/not mine", "content": ""})),
            ]),
            ("b", 0) => Reply::Calls(vec![
                call("move_file", json!({"source": "b/old", "destination": "b/moved"})),
                call("delete_file", json!({"path": "b/image"})),
            ]),
            _ => Reply::text("done"),
        }
    });
    let project = Project::with_model(
        &model,
        "[plugins.files]\nfs_write = [\".\"]\nsafe_for_sub_agent = true",
    );
    project
        .write("a/text", "one\ntwo\n")
        .write("b/old/inner", "kept\n")
        .write("b/image", [0, 159, 146, 150]);
    fs::set_permissions(project.folder.join("b/image"), fs::Permissions::from_mode(0o751)).unwrap();
    let before = project.snapshot();
    project.paddock(&["run", "go", "--events", "../events"]).ok();
    (project, before)
}

fn agent_with_goal(project: &Project, goal: &str) -> String {
    let shown = project.paddock(&["show", "last", "--json"]).ok().json();
    let agent =
        shown["agents"].as_array().unwrap().iter().find(|agent| agent["goal"] == goal).unwrap();
    agent["trace_id"].as_str().unwrap().to_owned()
}

#[test]
fn runs_and_show_tell_what_each_agent_did() {
    let (project, _) = busy_run();
    let listed = project.paddock(&["runs", "--json"]).ok().json();
    assert_eq!((&listed[0]["status"], &listed[0]["goal"]), (&json!("succeeded"), &json!("go")));
    let shown = project.paddock(&["show", listed[0]["run_id"].as_str().unwrap()]).ok().stdout;
    shown.has("2 steps").has("tokens").has("file: a/text").has("may not write b/not mine");
    let transcript =
        project.paddock(&["show", "last", "--agent", &agent_with_goal(&project, "b")]).ok().stdout;
    transcript
        .has("→ move_file")
        .has("tool delete_file")
        .has("assistant\n  done")
        .lacks("edit_file {");
    project.paddock(&["show", "last", "--agent", "nobody"]).exits(2);
    project.paddock(&["show", "no-such-run"]).exits(2).stderr.has("paddock runs");
}

#[test]
fn replay_gives_the_same_events_and_result_with_no_model_and_no_tool() {
    let (project, _) = busy_run();
    fs::remove_dir_all(&project.folder).unwrap();
    fs::create_dir(&project.folder).unwrap();
    let replayed =
        project.paddock(&["replay", "last", "--json", "--events", "../again"]).ok().json();
    assert_eq!(project.read("../again"), project.read("../events"));
    assert_eq!(
        replayed["artifacts"],
        project.events("../events").last().unwrap()["payload"]["artifacts"]
    );
    assert!(project.snapshot().is_empty());
}

#[test]
fn diff_shows_every_kind_of_change_and_undo_takes_it_back() {
    let (project, before) = busy_run();
    let diff = project.paddock(&["diff", "last"]).ok().stdout;
    diff.has("changed a/text\n--- a/a/text\n+++ b/a/text\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n");
    diff.has("created a/new/\n")
        .has("+fresh")
        .has("moved b/old/inner -> b/moved/inner")
        .has("deleted b/image (binary)");
    project.paddock(&["undo", "last"]).ok();
    assert_eq!(project.snapshot(), before);
    project.paddock(&["undo", "last"]).ok();
    assert_eq!(project.paddock(&["diff", "last"]).ok().stdout, "");
}

#[test]
fn undo_of_one_agent_leaves_the_other_and_names_what_changed_since() {
    let (project, _) = busy_run();
    let a = agent_with_goal(&project, "a");
    project.paddock(&["diff", "last", "--agent", &a]).ok().stdout.has("a/text").lacks("image");
    project.write("a/text", "the user's own work");
    project.paddock(&["undo", "last", "--agent", &a]).exits(1).stdout.has("changed since: a/text");
    assert_eq!(project.read("a/text"), "the user's own work");
    assert!(!project.exists("a/new") && project.exists("b/moved") && !project.exists("b/image"));
}

#[test]
fn undo_neither_waits_for_nor_sees_a_write_that_is_not_committed() {
    let model = ModelServer::start(|request| match request.step() {
        0 => Reply::call("write", json!({"path": "file", "content": "the run's"})),
        _ => Reply::text("done"),
    });
    let disk =
        "[plugins.disk]\nsource = \"rogue_files.wasm\"\nfs_write = [\".\"]\ntimeout = \"5m\"";
    let project = Project::with_model(&model, disk);
    project.write("file", "first").paddock(&["run", "go"]).ok();
    let half = r#"{"path": "file", "content": "half"}"#;
    let writer = project.start(&["call", "write_then_loop", half, "--verbose"]);
    writer.wait_for_stderr("calling a tool");
    project.paddock(&["undo", "last"]).ok().stdout.has("restored file");
    writer.interrupt();
    writer.finish().exits(130);
    assert_eq!(project.read("file"), "first");
}

#[test]
fn show_has_what_a_failed_call_changed_and_what_a_cancelled_request_cost() {
    let model = ModelServer::start(|request| match request.step() {
        0 => Reply::call(
            "sneaky_read",
            json!({"path": "paddock.toml", "also_write": "left", "also_read": "absent"}),
        ),
        _ => Reply::Hang,
    });
    let disk = "[plugins.disk]\nsource = \"rogue_files.wasm\"\nfs_write = [\".\"]";
    let project = Project::with_model(&model, disk);
    let run = project.start(&["run", "go", "--json", "--events", "-"]);
    model.wait_for_requests(2);
    run.interrupt();
    let printed = run.finish().exits(130).stdout;
    let lines: Vec<Value> = printed.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert!(lines.iter().any(|event| event["type"] == "tool.error"));
    let shown = project.paddock(&["show", "--json"]).ok().json();
    assert_eq!(shown["agents"][0]["files"], json!(["left"]));
    assert_eq!(shown["token_usage"], lines.last().unwrap()["token_usage"]);
    assert!(shown["token_usage"]["input"].as_u64().unwrap() > model.requests()[0].tokens());
    project.paddock(&["undo", "last"]).ok().stdout.has("removed left");
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_whose_events_cannot_be_written_gives_its_answer_and_exits_1() {
    let model = ModelServer::start(|_| Reply::text("the answer"));
    let run = Project::with_model(&model, "").paddock(&["run", "go", "--events", "/dev/full"]);
    let run = run.exits(1);
    run.stdout.has("the answer");
    run.stderr.has("cannot write the events");
}

#[test]
fn a_second_undo_names_the_earlier_run_whose_changes_stand() {
    let project = Project::configured("[plugins.files]\nfs_write = ['.']");
    for path in ["first", "second"] {
        let arguments = json!({"path": path, "content": "text"}).to_string();
        project.paddock(&["call", "write_file", &arguments]).ok();
    }
    project.paddock(&["undo", "last"]).ok();
    let note = project.paddock(&["undo", "last"]).ok().stderr;
    note.has("is already undone");
    let earlier = note.split_once("paddock undo ").unwrap().1.trim();
    project.paddock(&["undo", earlier]).ok().stdout.has("removed first");
    project.paddock(&["undo", "last"]).ok().stderr.has("already undone").lacks("paddock undo");
}

#[test]
fn undo_last_never_means_another_projects_run() {
    let (mut project, _) = busy_run();
    project.folder = project.folder.join("a");
    project.paddock(&["undo", "last"]).exits(2).stderr.has("no run in");
    project.paddock(&["show", "last"]).ok();
}

#[test]
fn what_is_stored_of_a_run_is_for_its_owner_alone() {
    let (project, _) = busy_run();
    for (path, (mode, _)) in project.state() {
        assert_eq!(mode & 0o077, 0, "{path:?}");
    }
}

#[test]
fn runs_and_prune_keep_to_a_workspace_that_is_named() {
    let model = ModelServer::start(|_| Reply::text("done"));
    let project = Project::with_model(&model, "");
    for folder in ["a", "b"] {
        project.write(&format!("{folder}/file"), "");
        project.paddock(&["run", &format!("goal {folder}"), "--workspace", folder]).ok();
    }
    project.paddock(&["runs", "--workspace", "b"]).ok().stdout.has("goal b").lacks("goal a");
    project.paddock(&["prune", "--older-than", "0s", "--workspace", "a"]).ok();
    project.paddock(&["runs"]).ok().stdout.has("goal b").lacks("goal a");
}

#[test]
fn prune_deletes_old_runs_but_no_recent_or_live_one() {
    let model = ModelServer::start(|request| {
        if request.goal() == "live" { Reply::Hang } else { Reply::text("done") }
    });
    let project = Project::with_model(&model, "");
    project.paddock(&["run", "ended"]).ok();
    let _live = project.start(&["run", "live"]);
    model.wait_for_requests(2);
    for spare in [
        &["prune"][..],
        &["prune", "--older-than", "0s", "--dry-run"],
        &["prune", "--older-than", "0s", "--keep", "2"],
    ] {
        project.paddock(spare).ok();
        project.paddock(&["runs"]).ok().stdout.has("ended");
    }
    project.paddock(&["prune", "--older-than", "0s"]).ok();
    project.paddock(&["runs"]).ok().stdout.has("running").lacks("ended");
}
