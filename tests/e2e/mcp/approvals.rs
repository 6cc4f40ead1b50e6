use serde_json::{Value, json};

use super::client::{Client, SESSION_REVISIONS, STATELESS, failure, success, tool_call, verdict};
use crate::support::{Has, ModelServer, Project, Reply};

const CONFIG: &str = r#"
[plugins.files]
fs_write = ["out"]
approve = ["write_file"]
safe_for_sub_agent = true

[plugins.script]

[agents.writer]
fs_write = ["out"]
tools = ["write_file"]
"#;

fn write(path: &str) -> Value {
    tool_call("write_file", json!({"path": path, "content": "new"}))
}

#[test]
fn in_every_revision_only_a_clear_yes_lets_a_call_run() {
    for revision in SESSION_REVISIONS.into_iter().chain([STATELESS]) {
        let project = Project::configured(CONFIG);
        let mut client = Client::that_can_ask(&project, &[], revision);
        let declined = json!({"action": "decline", "content": {"approve": true}});
        let no =
            [verdict(false), declined, json!({"action": "cancel"}), json!({"action": "accept"})];
        for answer in no {
            failure(&client.call_answering(write("out/a"), &[answer]).1).has("needs approval");
            assert!(!project.exists("out/a"));
        }
        let (questions, reply) = client.call_answering(write("out/a"), &[verdict(true)]);
        questions[0].has("write_file").has(r#"{"path":"out/a","content":"new"}"#);
        success(&reply);
        assert_eq!(project.read("out/a"), "new");
    }
}

#[test]
fn the_reason_given_with_a_no_is_in_the_result() {
    let project = Project::configured(CONFIG);
    let mut client = Client::that_can_ask(&project, &[], STATELESS);
    let no = json!({"action": "accept", "content": {"approve": false, "reason": "use out/b"}});
    failure(&client.call_answering(write("out/a"), &[no]).1).has("the user said no: use out/b");
}

#[test]
fn a_client_that_cannot_show_a_form_is_refused() {
    let project = Project::configured(CONFIG);
    for revision in ["2025-11-25", STATELESS] {
        for capabilities in [json!({}), json!({"elicitation": {"url": {}}})] {
            let mut client = Client::spawn(&project, &[]).greet(revision, capabilities);
            failure(&client.ask("tools/call", write("out/a"))).has("needs approval");
        }
    }
    assert!(!project.exists("out/a"));
}

#[test]
fn a_question_spells_out_characters_that_would_disguise_the_arguments() {
    let project = Project::configured(CONFIG);
    let mut client = Client::that_can_ask(&project, &[], STATELESS);
    let call = write("out/\u{202e}名\u{e0041}\u{9b}");
    client.call_answering(call, &[verdict(false)]).0[0].has(r"out/\u202e名\udb40\udc41\u009b");
}

#[test]
fn an_answer_counts_once_and_only_for_the_call_that_asked() {
    let project = Project::configured(CONFIG);
    let mut client = Client::that_can_ask(&project, &[], STATELESS);
    let mut call = |path, state: Option<&Value>| {
        let mut call = write(path);
        call["inputResponses"] = json!({"approval": verdict(true)});
        if let Some(asked) = state {
            call["requestState"] = asked["result"]["requestState"].clone();
        }
        client.ask("tools/call", call)
    };
    let asked = call("out/a", None);
    assert_eq!(asked["result"]["resultType"], "input_required");
    assert_eq!(call("out/other", Some(&asked))["error"]["code"], -32602);
    assert!(!project.exists("out/a") && !project.exists("out/other"));

    let asked = call("out/a", None);
    success(&call("out/a", Some(&asked)));
    assert_eq!(call("out/a", Some(&asked))["error"]["code"], -32602);
}

#[test]
fn cancelling_a_call_withdraws_its_question() {
    let project = Project::configured(CONFIG);
    let mut client = Client::that_can_ask(&project, &[], "2025-11-25");
    let id = client.send("tools/call", write("out/a"));
    let question = client.read();
    client.cancel(id);
    assert_eq!(client.read()["params"]["requestId"], question["id"]);
    client.write(json!({"jsonrpc": "2.0", "id": question["id"], "result": verdict(true)}));
    client.close_input();
    client.ends_well();
    assert!(!project.exists("out/a"));
}

#[test]
fn a_script_asks_for_each_of_its_calls_and_goes_on_from_where_it_was() {
    let code = r#"for (const path of ["out/a", "out/b", "out/c"])
        try { tools.write_file({path, content: "new"}) } catch {}"#;
    for revision in ["2025-11-25", STATELESS] {
        let project = Project::configured(CONFIG);
        let (questions, reply) = Client::that_can_ask(&project, &[], revision).call_answering(
            tool_call("run_script", json!({"code": code})),
            &[true, false, true].map(verdict),
        );
        success(&reply);
        questions[1].has("out/b");
        assert_eq!(["out/a", "out/b", "out/c"].map(|p| project.exists(p)), [true, false, true]);
    }
}

#[test]
fn an_offered_agent_asks_through_the_client() {
    for revision in ["2025-11-25", STATELESS] {
        let model = ModelServer::start(|request| match request.step() {
            0 => Reply::call("write_file", write("out/a")["arguments"].take()),
            _ => Reply::text("Written."),
        });
        let project = Project::with_model(&model, CONFIG);
        let (questions, reply) = Client::that_can_ask(&project, &["--offer-agents"], revision)
            .call_answering(tool_call("agent_writer", json!({"goal": "Write"})), &[verdict(true)]);
        questions[0].has("out/a");
        success(&reply).has("Written.").has("changed: out/a");
        assert_eq!(model.requests().len(), 2);
    }
}
