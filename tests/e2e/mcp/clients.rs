//! Each client is an agent of its own.

use serde_json::{Value, json};

use super::client::{Client, Http, HttpClient, STATELESS, failure, success};
use crate::support::{Has, Project};

fn project() -> Project {
    let project = Project::configured("[plugins.files]\nfs_write = ['out']");
    project.write("out/n.md", "one\n");
    project
}

fn read() -> Value {
    json!({"path": "out/n.md"})
}

fn write(content: &str) -> Value {
    json!({"path": "out/n.md", "content": content})
}

/// The title of each run, the oldest first.
fn titles(project: &Project) -> Vec<String> {
    let runs = project.paddock(&["runs", "--json"]).ok().json();
    runs.as_array().unwrap().iter().rev().map(|run| run["goal"].as_str().unwrap().into()).collect()
}

fn neither_loses_the_others_edit(project: &Project, first: HttpClient, second: HttpClient) {
    success(&first.call("read_file", read()));
    success(&second.call("read_file", read()));
    success(&first.call("write_file", write("one\nfirst\n")));
    failure(&second.call("write_file", write("one\nsecond\n"))).has("out/n.md has changed");
    assert_eq!(success(&second.call("read_file", read())), "one\nfirst\n");
    success(&second.call("write_file", write("one\nfirst\nsecond\n")));
    success(&second.call("write_file", write("one\nfirst\nsecond\nthird\n")));
    project.paddock(&["undo", "last"]).ok();
    assert_eq!(project.read("out/n.md"), "one\nfirst\n");
}

#[test]
fn two_sessions_of_one_program_have_a_memory_and_a_run_each() {
    let project = project();
    let server = Http::start(&project, &[]);
    let [first, second] = [(); 2].map(|()| server.client("2025-11-25", "editor", "/mcp"));
    neither_loses_the_others_edit(&project, first, second);
    assert_eq!(titles(&project), ["calls over MCP from editor"; 2]);
}

/// `arguments` with the id that a result's `text` gave.
fn with_id(text: &str, mut arguments: Value) -> Value {
    let (_, rest) = text.split_once(r#""paddock_client": ""#).expect(text);
    arguments["paddock_client"] = rest.split('"').next().into();
    arguments
}

#[test]
fn clients_with_no_session_and_different_names_have_a_run_each() {
    let project = project();
    let server = Http::start(&project, &[]);
    for name in ["editor", "bot"] {
        success(&server.client(STATELESS, name, "/mcp").call("write_file", write(name)));
    }
    assert_eq!(titles(&project), ["calls over MCP from editor", "calls over MCP from bot"]);
}

#[test]
fn copies_that_look_alike_lose_no_edit_and_go_on_with_the_id_that_they_are_given() {
    let project = project();
    let server = Http::start(&project, &[]);
    let [first, second] = [(); 2].map(|()| server.client(STATELESS, "editor", "/mcp"));
    success(&first.call("read_file", read()));
    success(&second.call("read_file", read()));
    success(&first.call("write_file", write("one\nfirst\n")));
    success(&first.call("read_file", read()));
    let refusal = failure(&second.call("write_file", write("one\nsecond\n")));
    refusal.has("out/n.md has changed");
    failure(&second.call("write_file", with_id(&refusal, write("one\nsecond\n"))));
    assert_eq!(success(&second.call("read_file", with_id(&refusal, read()))), "one\nfirst\n");
    for text in ["one\nfirst\nsecond\n", "one\nfirst\nsecond\nthird\n"] {
        success(&second.call("write_file", with_id(&refusal, write(text))));
    }
    let edit = json!({"path": "out/n.md", "old_text": "one", "new_text": "1"});
    success(&first.call("edit_file", edit));
    assert_eq!(project.read("out/n.md"), "1\nfirst\nsecond\nthird\n");
}

#[test]
fn a_shells_state_never_reaches_a_copy_that_looks_alike() {
    let project = Project::configured("[plugins.shell]");
    let server = Http::start(&project, &[]);
    let [first, second] = [(); 2].map(|()| server.client(STATELESS, "editor", "/mcp"));
    let set = || json!({"command": "WORD=variable-kept; echo file-kept > /tmp/a"});
    let show = || json!({"command": "echo $WORD; cat /tmp/a; true"});
    let given = success(&first.call("run_shell", set()));
    success(&first.call("run_shell", with_id(&given, set())));
    success(&second.call("run_shell", show())).lacks("-kept");
    let shown = success(&first.call("run_shell", with_id(&given, show())));
    shown.has("variable-kept\nfile-kept").lacks("paddock_client");
}

#[test]
fn copies_of_one_program_with_no_session_are_told_apart_by_their_labels() {
    let project = project();
    let server = Http::start(&project, &[]);
    let [first, second] =
        ["/mcp?client=a", "/mcp?client=b"].map(|path| server.client(STATELESS, "editor", path));
    neither_loses_the_others_edit(&project, first, second);
    assert_eq!(titles(&project)[1], "calls over MCP from editor (b)");
}

#[test]
fn over_standard_streams_the_users_edit_is_not_replaced_unread_in_any_revision() {
    for revision in ["2025-11-25", STATELESS] {
        let project = project();
        let mut client = Client::spawn(&project, &[]).greet(revision, json!({}));
        success(&client.call("read_file", read()));
        project.write("out/n.md", "one\nthe user's\n");
        failure(&client.call("write_file", write("mine\n"))).has("out/n.md has changed");
        assert_eq!(project.read("out/n.md"), "one\nthe user's\n");
    }
}
