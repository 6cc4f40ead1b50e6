//! `paddock mcp`.

mod approvals;
pub mod client;
mod official;
mod transports;

use std::{
    io::{BufRead, BufReader},
    process::Command,
};

use serde_json::{Value, json};

use self::client::{Client, SESSION_REVISIONS, STATELESS, failure, success, tool_call, verdict};
use crate::support::{Has, ModelServer, Project, Reply, Running, wait_until};

/// The guests outlast the tests' patience, so only a cancellation can end them.
const GUESTS: &str = r#"
[plugins.echo]
source = "echo.wasm"

[plugins.rogue]
source = "rogue_limits.wasm"
fs_write = ["out"]
timeout = "10m"
"#;

const AGENTS: &str = r#"
[plugins.files]
read_only = ["."]
fs_write = ["out"]
safe_for_sub_agent = true

[agents.reader]
description = "Reads the docs."
tools = ["read_file"]
read_only = ["docs"]

[agents.writer]
tools = ["write_file"]
fs_write = ["out"]
"#;

fn guests() -> Project {
    let project = Project::configured(GUESTS);
    project.write("out/a.txt", "old");
    project
}

fn write_then_spin() -> Value {
    json!({"path": "out/a.txt", "then": "spin"})
}

#[track_caller]
fn wait_for_content(project: &Project, content: &str) {
    let read = || std::fs::read_to_string(project.folder.join("out/a.txt")).unwrap_or_default();
    wait_until(&format!("the file holds {content:?}"), || read() == content);
}

#[test]
fn every_revision_lists_and_calls_tools_with_no_model_or_configuration() {
    let project = Project::new();
    project.write("a.txt", "名前");
    for revision in SESSION_REVISIONS.into_iter().chain([STATELESS]) {
        let mut client = Client::spawn(&project, &[]).greet(revision, json!({}));
        assert_eq!(client.tools()["read_file"]["inputSchema"]["required"], json!(["path"]));
        assert_eq!(success(&client.call("read_file", json!({"path": "a.txt"}))), "名前");
        client.close_input();
        client.ends_well();
    }
}

#[test]
fn each_kind_of_failure_is_marked_as_an_error() {
    let project = guests();
    let mut client = Client::start(&project, &[]);
    failure(&client.call("fail", json!({"message": "no luck"}))).has("no luck");
    failure(&client.call("crash", json!({})));
    failure(&client.call("echo", json!({"text": 1}))).has("text");
    let unknown = &client.call("ecko", json!({}))["error"];
    assert_eq!(unknown["code"], -32602);
    unknown["message"].as_str().unwrap().has("echo");
}

#[test]
fn the_client_reads_a_denial_and_only_the_user_reads_its_remedy() {
    let project = guests();
    let mut client = Client::start(&project, &[]);
    let reply = client.call("write_then", json!({"path": "b.txt", "then": "return"}));
    failure(&reply).has("denied: rogue.write_then may not").lacks("to allow it");
    let stderr = BufReader::new(client.child.stderr.take().unwrap());
    assert!(stderr.lines().take(2).any(|line| line.unwrap().contains("to allow it")));
}

#[test]
fn what_guests_print_reaches_no_client_and_blocks_nothing_when_unread() {
    let project = guests();
    let mut client = Client::start(&project, &[]);
    for _ in 0..300 {
        let reply = client.call("print", json!({"text": "x".repeat(1000), "times": 2}));
        assert_eq!(success(&reply), "printed");
    }
}

#[test]
fn integers_stay_exact_to_64_bits_and_larger_ones_are_refused() {
    let project = Project::configured("[plugins.fixtures]\nsource = \"conformance.wasm\"");
    let mut client = Client::start(&project, &[]);
    let schema = &client.tools()["integers"]["inputSchema"];
    assert_eq!(schema["properties"]["unsigned"]["maximum"], u64::MAX);
    let reply = client.call("integers", json!({"unsigned": u64::MAX, "signed": i64::MIN + 1}));
    assert_eq!(success(&reply), "[18446744073709551615,-9223372036854775807]");
    for (unsigned, signed) in [("18446744073709551616", "0"), ("0", "-9223372036854775809")] {
        let call = tool_call("integers", json!({"unsigned": "U", "signed": "S"}));
        let line = client::request(9, "tools/call", call).to_string();
        client.write(line.replace("\"U\"", unsigned).replace("\"S\"", signed));
        failure(&client.read()).has("signed");
    }
}

#[test]
fn annotations_come_from_the_grants() {
    let hints = |config: &str, tool: &str| {
        let tools = Client::start(&Project::configured(config), &[]).tools();
        ["readOnlyHint", "destructiveHint", "openWorldHint"]
            .map(|hint| tools[tool]["annotations"][hint].as_bool().unwrap())
    };
    let echo = |rights| hints(&format!("[plugins.echo]\nsource = \"echo.wasm\"\n{rights}"), "echo");
    assert_eq!(echo("read_only = ['.']"), [true, false, false]);
    assert_eq!(echo("fs_write = ['out']"), [false, true, false]);
    assert_eq!(echo("network = ['GET example.test']"), [true, false, true]);
    assert_eq!(echo("network = ['example.test']"), [false, true, true]);
    let script =
        |rights| hints(&format!("[plugins.script]\n[plugins.files]\n{rights}"), "run_script");
    assert_eq!(script("read_only = ['.']"), [true, false, false]);
    assert_eq!(script("fs_write = ['out']"), [false, true, false]);
}

#[test]
fn a_named_agent_gets_only_its_own_tools_and_paths() {
    let model = ModelServer::start(|_| Reply::text("unused"));
    let project = Project::with_model(&model, AGENTS);
    project.write("docs/a.md", "open").write("b.md", "closed");
    let mut client = Client::start(&project, &["--agent", "reader", "--offer-agents"]);
    assert_eq!(client.tools().keys().collect::<Vec<_>>(), ["read_file", "agent_reader"]);
    assert_eq!(success(&client.call("read_file", json!({"path": "docs/a.md"}))), "open");
    failure(&client.call("read_file", json!({"path": "b.md"}))).has("denied");
    failure(&client.call("agent_reader", json!({"goal": "Read", "read_only": ["."]})))
        .has("read_only");
    for tool in ["write_file", "agent_writer", "call_sub_agent"] {
        assert_eq!(client.call(tool, json!({}))["error"]["code"], -32602);
    }
}

#[test]
fn an_offered_agent_runs_with_its_own_rights_and_a_failure_is_an_error() {
    let model = ModelServer::start(|request| match (request.goal(), request.results().first()) {
        (goal, _) if goal.contains("Fail") => Reply::Error(400, "no such model"),
        (_, None) => Reply::call("read_file", json!({"path": "b.md"})),
        (_, Some(result)) => Reply::text(format!("I saw: {result}")),
    });
    let project = Project::with_model(&model, AGENTS);
    project.write("b.md", "closed");
    assert!(!Client::start(&project, &[]).tools().contains_key("agent_reader"));
    let mut client = Client::start(&project, &["--offer-agents"]);
    let tools = client.tools();
    tools["agent_reader"]["description"].as_str().unwrap().has("Reads the docs.");
    assert_eq!(tools["agent_reader"]["annotations"]["readOnlyHint"], true);
    assert_eq!(tools["agent_writer"]["annotations"]["readOnlyHint"], false);
    success(&client.call("agent_reader", json!({"goal": "Read"}))).has("I saw: denied");
    failure(&client.call("agent_reader", json!({"goal": "Fail"}))).has("no such model");
}

#[test]
fn an_offered_agent_has_the_budget_and_depth_of_the_roots_child() {
    let model = ModelServer::start(|request| Reply::text(request.tools().join(" ")));
    let ask = |agent, more: &str| {
        let lead = "[agents.lead]\ntools = [\"read_file\", \"call_sub_agent\"]";
        let project = Project::with_model(&model, &format!("{AGENTS}{lead}\n{more}"));
        Client::start(&project, &["--offer-agents"]).call(agent, json!({"goal": "go"}))
    };
    success(&ask("agent_lead", "")).has("call_sub_agent");
    success(&ask("agent_reader", "")).lacks("call_sub_agent");
    success(&ask("agent_lead", "[limits]\nmax_depth = 1")).lacks("call_sub_agent");
    failure(&ask("agent_lead", "[agents.root]\ntoken_budget = 100")).has("budget");
}

#[test]
fn cancelling_a_call_of_an_agent_stops_its_guest_and_rolls_it_back() {
    let model = ModelServer::start(|_| Reply::call("write_then", write_then_spin()));
    let agent = "safe_for_sub_agent = true\n[agents.spinner]\nfs_write = ['out']";
    let project = Project::with_model(&model, &format!("{GUESTS}{agent}"));
    project.write("out/a.txt", "old");
    let mut client = Client::start(&project, &["--offer-agents"]);
    let id = client.send("tools/call", tool_call("agent_spinner", json!({"goal": "Spin"})));
    wait_for_content(&project, "written");
    client.cancel(id);
    wait_for_content(&project, "old");
}

#[test]
fn what_cannot_be_served_is_refused_at_the_start_with_nothing_on_standard_output() {
    let project = Project::configured(AGENTS);
    let refusal = |flags: &[&str]| {
        let finished = project.paddock(&[&["mcp"], flags].concat()).exits(2);
        assert_eq!(finished.stdout, "");
        finished.stderr
    };
    refusal(&["--agent", "raeder"]).has("reader");
    refusal(&["--offer-agents"]).has("no model");
    project.write("paddock.toml", "[plugins.web]\nnetwork = ['example.test']");
    project.terminal(&["mcp"]).exits(2).has("paddock trust").lacks("Trust it?");
}

#[test]
fn cancelling_stops_the_guest_and_rolls_it_back() {
    let project = guests();
    for revision in ["2025-11-25", STATELESS] {
        let mut client = Client::spawn(&project, &[]).greet(revision, json!({}));
        let id = client.send("tools/call", tool_call("write_then", write_then_spin()));
        wait_for_content(&project, "written");
        client.cancel(id);
        wait_for_content(&project, "old");
        assert_eq!(success(&client.call("echo", json!({"text": "on"}))), "on");
    }
}

#[test]
fn a_call_answers_while_eight_guests_loop() {
    let project = Project::configured(GUESTS.replace("fs_write = [\"out\"]", "").as_str());
    let mut client = Client::start(&project, &[]);
    success(&client.call("count_calls", json!({})));
    for _ in 0..8 {
        client.send("tools/call", tool_call("spin", json!({})));
    }
    // `call` fails if a loop's reply comes first.
    for _ in 0..20 {
        assert_eq!(success(&client.call("count_calls", json!({}))), "1");
    }
}

#[test]
fn a_long_call_reports_progress_to_a_client_that_asks() {
    let project = guests();
    let mut client = Client::start(&project, &[]);
    client.send("tools/call", json!({"name": "spin", "_meta": {"progressToken": "mine"}}));
    let notification = client.read();
    assert_eq!(notification["method"], "notifications/progress");
    assert_eq!(notification["params"]["progressToken"], "mine");
}

#[test]
fn the_community_plugin_reaches_one_project_with_a_token_that_it_never_sees() {
    const SECRET: &str = "tracker-demo-token";
    let project = Project::example("community-plugin").with_variable("TRACKER_TOKEN", SECRET);
    let mut python = Command::new("python3");
    python.arg(project.folder.join("tracker.py")).arg("0").env("TRACKER_TOKEN", SECRET);
    let tracker = Running::start(&mut python, "");
    let said = tracker.wait_for_stderr("\n");
    let address = said.trim().strip_prefix("listening on ").unwrap();
    project.write("paddock.toml", project.read("paddock.toml").replace("127.0.0.1:8766", address));

    let mut client = Client::that_can_ask(&project, &["--config", "paddock.toml"], "2025-11-25");
    let tools = client.tools();
    assert_eq!(tools["get_issue"]["annotations"]["readOnlyHint"], true);
    assert_eq!(tools["create_issue"]["annotations"]["readOnlyHint"], false);
    let issue = |project, number| json!({"project": project, "number": number});
    success(&client.call("get_issue", issue("garden", 1))).has("The gate squeaks");
    for project in ["payroll", "garden/../payroll"] {
        failure(&client.call("get_issue", issue(project, 1))).has("denied: tracker.get_issue");
    }
    let create = |title| tool_call("create_issue", json!({"project": "garden", "title": title}));
    failure(&client.call_answering(create("Pave it"), &[verdict(false)]).1);
    success(&client.call_answering(create("Oil the gate"), &[verdict(true)]).1);
    success(&client.call("get_issue", issue("garden", 2))).has("Oil the gate");
    tracker.kill().stderr.has("POST /projects/garden/issues").lacks("payroll");
}
