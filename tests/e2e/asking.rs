//! A missing grant becomes a question, where someone can answer it.

use std::os::unix::fs::symlink;

use axum::{Router, response::Redirect};
use serde_json::{Value, json};

use crate::{
    console::client::Server as Console,
    mcp::client::{Client, tool_call},
    support::{Counter, Has, ModelServer, Project, Reply, Server, call, delegate},
};

const QUESTION: &str = "[N]o?";
const FILES: &str =
    "# Mine.\n[plugins.files]\nread_only = [\".\"] # all\nsafe_for_sub_agent = true\n";

fn write(path: &str) -> (String, Value) {
    call("write_file", json!({"path": path, "content": "new"}))
}

fn read(path: &str) -> (String, Value) {
    call("read_file", json!({"path": path}))
}

/// After each message of the user, makes these calls in one turn.
fn calling(calls: Vec<(String, Value)>) -> ModelServer {
    ModelServer::start(move |request| match request.messages().last().unwrap()["role"] == "user" {
        true => Reply::Calls(calls.clone()),
        false => Reply::text("done"),
    })
}

/// Runs at a terminal, where exactly as many questions must come as there are `answers`.
#[track_caller]
fn answering(project: &Project, arguments: &[&str], answers: &[&str]) -> String {
    let mut terminal = project.terminal(arguments);
    for (answer, count) in answers.iter().zip(1..) {
        terminal.wait_for(QUESTION, count);
        terminal.type_in(&format!("{answer}\n"));
    }
    let screen = terminal.exits(0);
    assert_eq!(screen.matches(QUESTION).count(), answers.len(), "{screen}");
    screen
}

#[test]
fn once_covers_one_call_and_the_model_sees_no_denial() {
    let model = calling(vec![write("out/a"), read("out/a"), write("out/a")]);
    let project = Project::with_model(&model, FILES);
    answering(&project, &["run", "go"], &["o", ""])
        .has("plugin files needs your permission to write out/a");
    let request = model.last_of("go");
    request.results()[0].lacks("denied");
    assert_eq!(request.results()[1], "new");
    request.results()[2].has("denied").has("said no");
}

#[test]
fn a_yes_for_the_run_covers_that_exact_path_and_holds_across_a_resume() {
    let model = calling(vec![write("out/a"), write("out/a"), write("out/b"), write("out/b")]);
    let project = Project::with_model(&model, FILES);
    answering(&project, &["run", "go"], &["r", "n"]);
    assert!(project.exists("out/a") && !project.exists("out/b"));
    project.read("paddock.toml").lacks("out/a");

    // With nobody there, the yes still holds. After a message, a no does not.
    project.paddock(&["resume", "last", "again"]).ok();
    model.last_of("go").results()[4].lacks("denied");
    answering(&project, &["resume", "last", "again"], &["o", "o"]);
    assert!(project.exists("out/b"));
    project.paddock(&["replay", "last", "--events", "events"]).ok();
    let answers = project.events("events").into_iter().filter(|it| it["type"] == "grant.answered");
    let answers = Vec::from_iter(answers.map(|event| event["payload"]["answer"].clone()));
    assert_eq!(answers, ["run", "no", "once", "once"]);
    project.paddock(&["undo", "last"]).ok();
    assert!(!project.exists("out"));
}

#[test]
fn always_edits_the_file_and_keeps_its_comments_and_its_trust() {
    let model = calling(vec![write("AGENTS.md")]);
    let project = Project::with_model(&model, FILES);
    answering(&project, &["run", "go"], &["a"]).has("saved");
    project.read("paddock.toml").has(FILES).has("fs_write = [\"AGENTS.md\"]");
    project.paddock(&["resume", "last", "again"]).ok().stderr.lacks("gained").lacks("denied");
    project.paddock(&["run", "anew"]).ok().stderr.lacks("denied");
}

#[test]
fn always_does_not_make_a_file_trusted_that_was_not() {
    let model = calling(vec![write("a")]);
    let project = Project::new();
    project.write("paddock.toml", format!("{FILES}{}", model.table()));
    answering(&project, &["run", "go", "--config", "paddock.toml"], &["a"]);
    project.read("paddock.toml").has("fs_write = [\"a\"]");
    project.paddock(&["tools"]).exits(2).stderr.has("needs your trust");

    // Nor one that somebody changed while the question was open.
    project.configure(&format!("{FILES}{}", model.table()));
    let mut terminal = project.terminal(&["run", "go"]);
    terminal.wait_for(QUESTION, 1);
    let changed = project.read("paddock.toml") + "[plugins.web]\nnetwork = [\"*\"]\n";
    project.write("paddock.toml", changed);
    terminal.type_in("a\n");
    terminal.exits(0);
    project.read("paddock.toml").has("[plugins.web]").has("fs_write");
    project.paddock(&["tools"]).exits(2).stderr.has("needs your trust");
}

#[test]
fn always_writes_out_the_defaults_if_there_was_no_file() {
    let server = Counter::start();
    let model = calling(vec![write("a"), call("fetch_url", json!({"url": server.origin}))]);
    let project = Project::new();
    project.write("../home/config/config.toml", model.table());
    let flags = ["--allow-net", "example.com", "--allow-write", "flagged"];
    answering(&project, &[&["run", "go"][..], &flags].concat(), &["a", "a"])
        .has("a private address");
    project.read("paddock.toml").has("read_only = [\".\"]").lacks("example.com").lacks("flagged");
    project.paddock(&["run", "anew"]).ok().stderr.lacks("denied");
    assert_eq!(server.count("/"), 2);
}

#[test]
fn always_for_a_plugin_that_is_like_another_widens_that_plugin_alone() {
    let model = calling(vec![call("run_python", json!({"code": "open('a', 'w').write('new')"}))]);
    let project = Project::new();
    project.write("../home/config/config.toml", model.table());
    answering(&project, &["run", "go"], &["a"])
        .has("plugin python needs your permission to write a");
    assert_eq!(project.read("a"), "new");
    let table = "[plugins.python]\nlike = \"files\"\nsafe_for_sub_agent = true\nfs_write = [\"a\"]";
    project.read("paddock.toml").has(table).has("[plugins.shell]");
    project.paddock(&["run", "anew"]).ok().stderr.lacks("denied");
    project.paddock(&["call", "write_file", &write("a").1.to_string()]).exits(1);
}

#[test]
fn always_for_the_shell_covers_its_python3_in_later_runs() {
    let command = "python3 -c 'open(\"a\", \"w\").write(\"new\")' && echo more >> a";
    let model = calling(vec![call("run_shell", json!({"command": command}))]);
    let project = Project::new();
    project.write("../home/config/config.toml", model.table());
    answering(&project, &["run", "go"], &["a"]);
    project.write("a", "old");
    project.paddock(&["run", "anew"]).ok().stderr.lacks("denied");
    assert_eq!(project.read("a"), "newmore\n");
}

#[test]
fn nobody_is_asked_about_what_is_hidden_never_writable_or_narrowed() {
    let model = ModelServer::start(|request| match (request.goal(), request.step()) {
        ("go", 0) => Reply::Calls(vec![
            read(".env"),
            write(".env"),
            read("../other/.ssh/config"),
            write("innocent"),
            write("paddock.toml"),
            write("../home/state/a"),
            call("delete_file", json!({"path": ".."})),
            call("delete_file", json!({"path": "kept"})),
            delegate("child", &["write_file"], json!({"fs_write": ["src"]})),
        ]),
        (_, 0) => Reply::Calls(vec![write("out/a")]),
        _ => Reply::text("done"),
    });
    let tool = "fs_write = [\"src\"]\n[plugins.files.tools.delete_file]\nfs_write = [\"src\"]";
    let project = Project::with_model(&model, &format!("{FILES}{tool}"));
    project.write(".env", "secret").write("kept", "").write("../other/.ssh/config", "secret");
    symlink(".env", project.folder.join("innocent")).unwrap();
    let before = project.snapshot();
    answering(&project, &["run", "go"], &[]);
    for result in model.last_of("go").results() {
        result.has("denied");
    }
    assert_eq!(project.snapshot(), before);
}

#[test]
fn the_question_says_that_a_path_is_protected_or_a_folder_and_the_model_is_not_told() {
    let delete = call("delete_file", json!({"path": "../other"}));
    let model = calling(vec![write("style.md"), delete, write("plain.md")]);
    let project = Project::with_model(&model, FILES);
    project.write("AGENTS.md", "@style.md").write("../other/a", "");
    answering(&project, &["run", "go"], &["n", "n", "n"])
        .has("permission to write style.md (it is protected")
        .has("other (it is a folder, so a yes covers all in it; ")
        .has("permission to write plain.md (plugin files has no fs_write)");
    model.last_of("go").results()[1].has("denied").lacks("folder");
}

#[test]
fn a_remedy_after_a_yes_edits_the_table_and_keeps_only_what_was_saved() {
    for (answer, list) in [("r", r#"["b"]"#), ("a", r#"["a", "b"]"#)] {
        let model = calling(vec![write("a"), write("b")]);
        let project = Project::with_model(&model, FILES);
        answering(&project, &["run", "go"], &[answer, "n"])
            .has(&format!("under [plugins.files], set fs_write = {list}"))
            .lacks("--widen");
    }
}

#[test]
fn the_question_names_where_a_link_leads() {
    let model = calling(vec![read("notes")]);
    let project = Project::with_model(&model, FILES);
    project.write("../other/real", "outside");
    symlink("../other/real", project.folder.join("notes")).unwrap();
    let real = project.folder.with_file_name("other/real");
    answering(&project, &["run", "go"], &["o"])
        .has(&format!("permission to read {}", real.display()));
    assert_eq!(model.last_of("go").results(), ["outside"]);
}

#[test]
fn a_yes_covers_neither_another_agent_nor_another_plugin() {
    let model = ModelServer::start(|request| match (request.goal(), request.step()) {
        ("go", 0) => Reply::Calls(vec![read("../other/a")]),
        ("go", 1) => Reply::Calls(vec![delegate("child", &["read_file"], json!({}))]),
        ("go", 2) => Reply::call("second_read_file", json!({"path": "../other/a"})),
        (_, 0) => Reply::Calls(vec![read("../other/a")]),
        _ => Reply::text("done"),
    });
    let project = Project::new();
    let files = crate::support::repository().join("host/config/components/files.wasm");
    project.write("second.wasm", std::fs::read(files).unwrap()).write("../other/a", "outside");
    let second = "[plugins.second]\nsource = \"second.wasm\"\nprefix = \"second\"\n";
    project.configure(&format!("{FILES}{second}{}", model.table()));
    answering(&project, &["run", "go"], &["r", "n", "n"]);
    assert_eq!(model.last_of("go").results()[0], "outside");
    model.last_of("child").results()[0].has("denied");
    model.last_of("go").results()[2].has("denied");
}

#[test]
fn a_call_that_has_sent_something_is_not_run_again_by_itself() {
    let target = Counter::start();
    let (to, sent) = (target.origin.clone(), std::sync::Arc::new(std::sync::Mutex::new(0)));
    let count = sent.clone();
    let first = Server::start(Router::new().fallback(async move || {
        *count.lock().unwrap() += 1;
        Redirect::temporary(&to)
    }));
    let (url, direct) = (format!("http://{}", first.address), target.origin.clone());
    let config = format!("[plugins.web]\nnetwork = [\"{url}\"]");
    let model = ModelServer::start(move |request| match request.step() {
        0 => Reply::call("fetch_url", json!({"url": url})),
        1 => Reply::call("fetch_url", json!({"url": direct})),
        _ => Reply::text("done"),
    });
    answering(&Project::with_model(&model, &config), &["run", "go"], &["o"]);
    model.last_of("go").results()[0].has("not run again");
    assert_eq!((*sent.lock().unwrap(), target.count("/")), (1, 1));
}

#[test]
fn a_scripts_call_is_asked_about_and_the_script_runs_once() {
    let code = "tools.edit_file({path: 'src/n', old_text: '1', new_text: '12'}); \
        tools.write_file({path: 'b', content: 'x'}); return 'ok'";
    let model = calling(vec![call("run_script", json!({"code": code}))]);
    let project =
        Project::with_model(&model, &format!("{FILES}fs_write = [\"src\"]\n[plugins.script]"));
    project.write("src/n", "1");
    answering(&project, &["run", "go"], &["o"]);
    assert_eq!([project.read("src/n"), project.read("b")], ["12", "x"]);
}

#[test]
fn a_question_that_a_kill_or_ctrl_c_left_open_is_asked_again() {
    for signal in [rustix::process::Signal::KILL, rustix::process::Signal::INT] {
        let model = calling(vec![write("a")]);
        let project = Project::with_model(&model, FILES);
        let mut terminal = project.terminal(&["run", "go"]);
        terminal.wait_for(QUESTION, 1);
        terminal.process.signal(signal);
        crate::support::wait_until("it has ended", || terminal.process.has_ended());
        answering(&project, &["resume", "last"], &["o"]);
        assert!(project.exists("a"));
    }
}

#[test]
fn the_api_asks_only_a_client_that_offers_to_answer_and_takes_one_answer_a_question() {
    let model = calling(vec![write("a")]);
    let project = Project::with_model(&model, FILES);
    let server = Console::start(&project);
    let unasked = server.result(&server.run(json!({"goal": "go"})));
    assert_eq!(unasked["denials"][0]["target"], "a");
    let narrowed = server.run(json!({"goal": "go", "ask": true, "fs_write": ["b"]}));
    assert_eq!(server.result(&narrowed)["denials"][0]["target"], "a");

    let run = server.run(json!({"goal": "go", "ask": true}));
    server.watch(&run, 0).until("grant.requested");
    let request = server.get(&run)["grant_requests"][0].take();
    assert_eq!(request["description"], "write a");
    let approval = format!("{run}/approvals/{}", request["call_id"]);
    server.post(&approval, json!({"approved": true})).is_refusal(409, "not waiting for approval");
    server.post(&format!("{run}/grants/2"), json!({"answer": "run"})).is_refusal(409, "not open");
    server.post(&format!("{run}/grants/1"), json!({"answer": "run"})).json();
    assert_eq!(server.result(&run)["denials"], json!([]));
    assert!(project.exists("a"));
}

#[test]
fn an_agent_served_over_mcp_asks_by_an_elicitation() {
    let model = calling(vec![write("out/a")]);
    let config = format!("{FILES}[agents.writer]\ntools = [\"write_file\"]\nfs_write = [\"out\"]");
    let project = Project::with_model(&model, &config);
    let mut client = Client::that_can_ask(&project, &["--offer-agents"], "2025-11-25");
    for (action, content, is_written) in [
        ("accept", json!({"approve": true}), false),
        ("decline", json!({"answer": "once"}), false),
        ("accept", json!({"answer": "once"}), true),
    ] {
        let answer = json!({"action": action, "content": content});
        let (questions, _) =
            client.call_answering(tool_call("agent_writer", json!({"goal": "go"})), &[answer]);
        questions[0].has("plugin files needs your permission to write out/a");
        assert_eq!(project.exists("out/a"), is_written);
    }
}
