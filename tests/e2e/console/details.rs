//! What the API gives besides a run's plain events.

use serde_json::{Value, json};

use super::{client::Server, project, question};

#[test]
fn events_carry_results_and_diffs_for_a_listener_that_asks_live_or_later() {
    let project = project();
    let server = Server::start(&project);
    let run = server.run(json!({ "goal": "Save" }));
    let mut live = server.watch_with(&run, "details=true");
    let mut events = live.until("approval.requested");
    server.post(&question(&server, &run, 0), json!({ "approved": true })).json();
    events.extend(live.finish().0);

    let at = events.iter().position(|event| event["type"] == "tool.call_finished").unwrap();
    let call = &events[at]["payload"];
    assert_eq!(call["result"]["parts"][0]["text"], server.result(&run)["summary"]);
    assert_eq!(call["diffs"], server.get(&format!("{run}/diff")));
    assert_eq!(server.watch_with(&run, "details=true").finish().0, events);
    assert_eq!(
        server.watch_with(&run, &format!("details=true&after={at}")).finish().0,
        events[at..]
    );

    events[at]["payload"]
        .as_object_mut()
        .unwrap()
        .retain(|key, _| key != "result" && key != "diffs");
    assert_eq!(server.watch(&run, 0).finish().0, events);
}

#[test]
fn a_listener_gets_what_a_sub_agent_writes_apart_from_the_roots_text() {
    let project = project();
    project.write(
        "script.toml",
        r#"
        [[agents]]
        goal = "Delegate"
        replies = [
            { calls = [{ name = "call_sub_agent", arguments = { goal = "Save", tool_names = ["write_file"], expected_output = "text", fs_write = ["out"] } }] },
            { delay = "1h" },
        ]

        [[agents]]
        goal = "Save"
        replies = [
            { text = "First I save.", calls = [{ name = "write_file", arguments = { path = "out/a", content = "" } }] },
            { text = "It is saved." },
        ]
        "#,
    );
    let server = Server::start(&project);
    let run = server.run(json!({ "goal": "Delegate" }));
    let (mut watcher, mut text, mut author) = (server.watch(&run, 0), String::new(), Value::Null);
    let mut read_until = |expected: &str| {
        while text != expected {
            let message = watcher.next();
            assert!(message["kind"] != "text" || message["text"] == "", "{message}");
            for piece in message["texts"].as_array().into_iter().flatten() {
                if piece["restart"] == true {
                    text.clear();
                }
                text += piece["text"].as_str().unwrap();
                author = piece["trace_id"].clone();
            }
        }
    };
    read_until("First I save.");
    server.post(&question(&server, &run, 0), json!({ "approved": true })).json();
    read_until("It is saved.");
    assert_eq!(author, server.get(&format!("{run}/agents"))[1]["trace_id"]);
}

#[test]
fn a_record_of_single_calls_has_ended_has_a_diff_and_cannot_be_resumed() {
    let project = project();
    project
        .configure("[model]\nname = 'scripted/script.toml'\n[plugins.files]\nfs_write = ['out']");
    project.write("out/a", "old\n");
    project.paddock(&["call", "write_file", r#"{"path": "out/a", "content": "new\n"}"#]).ok();
    let server = Server::start(&project);
    let listed = server.get("runs")[0].take();
    assert_eq!((&listed["kind"], &listed["status"]), (&json!("calls"), &json!("succeeded")));
    let run = format!("runs/{}", listed["run_id"].as_str().unwrap());
    let (events, summary) = server.watch(&run, 0).finish();
    assert_eq!((&events.last().unwrap()["type"], summary), (&json!("tool.call_finished"), listed));
    assert_eq!(server.result(&run)["artifacts"]["files"], json!(["out/a"]));
    let diff = server.get(&format!("{run}/diff"));
    assert!(diff[0]["patch"].as_str().unwrap().ends_with("-old\n+new\n"));
    server.post(&format!("{run}/resume"), json!({})).is_refusal(400, "single calls");
}

#[test]
fn a_message_and_the_reason_for_a_refusal_reach_the_root_of_a_live_run() {
    let project = project();
    let server = Server::start(&project);
    let run = server.run(json!({ "goal": "Save" }));
    server.watch(&run, 0).until("approval.requested");
    let (messages, question) = (format!("{run}/messages"), question(&server, &run, 0));
    server.post(&messages, json!({ "message": " " })).is_refusal(400, "empty");
    server.post(&messages, json!({ "message": "Be brief." })).json();
    server.post(&question, json!({ "approved": true, "reason": "but" })).is_refusal(400, "refusal");
    server.post(&question, json!({ "approved": false, "reason": "not there" })).json();

    let result = server.result(&run);
    assert_eq!(result["status"], "succeeded");
    assert!(result["summary"].as_str().unwrap().ends_with("the user said no: not there"));
    let transcript = server.get(&format!("{run}/agents/root/transcript"));
    assert_eq!(transcript.as_array().unwrap().iter().nth_back(1).unwrap()["text"], "Be brief.");
    server.post(&messages, json!({ "message": "Late." })).is_refusal(409, "has ended");
}
