//! The scripted model.

use std::{fs, time::Instant};

use paddock_agent::ModelErrorKind;
use paddock_models::{Model, SetupError};
use serde_json::json;

use crate::agent::{Agent, calls, config};

const SCRIPT: &str = r#"
[[agents]]
[[agents.replies]]
text = "Fallback."
delay = "30ms"

[[agents]]
goal = "prices"
[[agents.replies]]
text = "Reading."
calls = [{ name = "read_file", arguments = { path = "a.md" } }]
[[agents.replies]]
calls = [{ name = "write_file", arguments = { lines = ["{{result.1}}"] } }]
[[agents.replies]]
text = "Last: {{result.last.summary}}\nCount: {{result.2.usage.total}} {{other}}"
"#;
const RESULT: &str = r#"{"summary": "Done", "usage": {"total": 7}}"#;
const ANSWER: &str = "Last: Done\nCount: 7 {{other}}";

async fn load(script: &str) -> Result<Model, SetupError> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("my 台本.toml"), script).unwrap();
    Model::start(&config("name = 'scripted/my 台本.toml'"), folder.path()).await
}

async fn after_two_turns() -> Agent {
    let model = load(&format!("\u{feff}{}", SCRIPT.replace('\n', "\r\n"))).await.unwrap();
    let mut agent = Agent::new(model, "Compare the prices.");
    agent.ask().await.unwrap();
    agent.answer("say \"{{result.9}}\"");
    let expected =
        json!([{"name": "write_file", "arguments": {"lines": ["say \"{{result.9}}\""]}}]);
    assert_eq!(calls(&agent.ask().await.unwrap()), expected);
    agent.answer(RESULT);
    agent
}

#[tokio::test]
async fn replies_are_played_in_order_with_real_results_and_then_run_out() {
    let mut agent = after_two_turns().await;
    let reply = agent.ask().await.unwrap();
    assert_eq!((&*reply.text, &*agent.shown, reply.usage), (ANSWER, ANSWER, None));
    agent.answer("More?");
    let error = agent.ask().await.unwrap_err();
    assert_eq!(error.kind, ModelErrorKind::Rejected);
    assert!(error.message.contains("has no reply 4"), "{error}");
}

#[tokio::test]
async fn other_goals_get_the_fallback_after_its_delay() {
    let mut agent = Agent::new(load(SCRIPT).await.unwrap(), "Something else.");
    let start = Instant::now();
    assert_eq!(agent.ask().await.unwrap().text, "Fallback.");
    assert!(start.elapsed().as_millis() >= 30);
}

#[tokio::test]
async fn the_place_survives_a_resume_and_compaction() {
    for (is_resumed, removed) in [(true, 0), (true, 2), (false, 2)] {
        let mut agent = after_two_turns().await;
        agent.messages.drain(2..2 + removed);
        agent.epoch += 1;
        if is_resumed {
            agent.conversation = Default::default();
        }
        assert_eq!(agent.ask().await.unwrap().text, ANSWER);
    }
}

#[tokio::test]
async fn the_place_survives_the_compaction_of_every_turn() {
    let mut agent = after_two_turns().await;
    agent.messages.truncate(2);
    agent.epoch += 1;
    let error = agent.ask().await.unwrap_err();
    assert!(error.message.contains("cannot play reply 3"), "{error}");
}

#[tokio::test]
async fn a_wrap_up_has_no_calls() {
    let mut agent = Agent::new(load(SCRIPT).await.unwrap(), "prices");
    agent.tools_allowed = false;
    let reply = agent.ask().await.unwrap();
    assert_eq!((&*reply.text, reply.calls.len()), ("Reading.", 0));
}

#[tokio::test]
async fn mistakes_are_named_with_file_and_line() {
    for (from, to, place, words) in [
        ("text = \"Reading", "txet = \"Reading", "台本.toml:10: ", "txet"),
        ("30ms", "soon", "台本.toml:5: ", "duration"),
        ("result.1}", "result.0}", "台本.toml:12: ", "{{result.1}}"),
    ] {
        let error = load(&SCRIPT.replace(from, to)).await.err().unwrap().to_string();
        assert!(error.contains(place) && error.contains(words), "{error}");
    }
}
