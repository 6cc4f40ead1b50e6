//! Requests as particular providers want them.

use std::path::Path;

use paddock_agent::Message;
use paddock_models::Model;
use serde_json::{Value, json};

use crate::{
    agent::{Agent, call, config, talk, tool},
    server::{Response, Server},
};

/// A wrap-up after a turn that some other model made.
async fn wrap_up(provider: &str) -> Value {
    let more = format!("provider = '{provider}'\nprotocol = 'openai-chat'");
    let (server, mut agent) = talk(&more, []).await;
    agent.pretend("", vec![call("functions.read_file:0", "read_file", "{}")], "x");
    agent.messages.push(Message::User("Sum up.".into()));
    agent.tools_allowed = false;
    agent.ask().await.unwrap();
    server.last().body
}

#[tokio::test]
async fn openai_gets_its_own_name_for_the_output_limit() {
    let body = wrap_up("openai").await;
    assert_eq!((&body["max_completion_tokens"], body.get("max_tokens")), (&json!(1000), None));
}

#[tokio::test]
async fn mistral_gets_short_ids_and_no_user_message_after_a_result() {
    let body = wrap_up("mistral").await;
    let messages = body["messages"].as_array().unwrap();
    let roles: Vec<_> = messages.iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "assistant", "user"]);
    let id = messages[2]["tool_calls"][0]["id"].as_str().unwrap();
    assert!(id.len() == 9 && id.chars().all(char::is_alphanumeric));
    assert_eq!((&messages[3]["tool_call_id"], body.get("stream_options")), (&json!(id), None));
}

#[tokio::test]
async fn ollama_gets_no_tools_in_a_wrap_up() {
    assert_eq!(wrap_up("ollama").await.get("tools"), None);
}

#[tokio::test]
async fn calls_without_reasoning_get_the_stand_ins_that_providers_require() {
    assert_eq!(wrap_up("deepseek").await["messages"][2]["reasoning_content"], "");
    let body = wrap_up("gemini").await;
    let google = &body["messages"][2]["tool_calls"][0]["extra_content"]["google"];
    assert_eq!(google["thought_signature"], "skip_thought_signature_validator");
}

#[tokio::test]
async fn some_fields_depend_on_the_model() {
    let server = Server::start([]).await;
    for (provider, name, field, is_sent) in [
        ("openrouter", "anthropic/claude", "cache_control", true),
        ("openrouter", "openai/gpt-5", "cache_control", false),
        ("openai", "gpt-5", "include", true),
        ("openai", "gpt-4.1", "include", false),
    ] {
        let table =
            format!("name = '{name}'\nprovider = '{provider}'\nbase_url = '{}'", server.origin);
        let model = Model::start(&config(&table), Path::new(".")).await.unwrap();
        Agent::new(model, "Go.").ask().await.unwrap();
        let body = server.last().body;
        assert_eq!((&body["model"], body.get(field).is_some()), (&json!(name), is_sent));
    }
}

#[tokio::test]
async fn tool_names_are_made_acceptable_and_mapped_back() {
    let long = "x".repeat(80);
    let names = ["a.b", "a/b", "a_b", "3d", "読む", &long, &format!("{long}y")];
    let (server, mut agent) = talk("", []).await;
    agent.tools = names.iter().map(|name| tool(name, json!({}))).collect();
    agent.ask().await.unwrap();
    agent.answer("More.");
    let tools = server.last().body["tools"].as_array().unwrap().clone();
    let sent: Vec<_> =
        tools.iter().map(|tool| tool["function"]["name"].as_str().unwrap()).collect();
    for name in &sent {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        assert!(is_plain && name.len() <= 64 && !name.starts_with(char::is_numeric), "{name}");
    }
    let calls: Value = sent.iter().map(|name| json!({"function": {"name": name}})).collect();
    server.push(Response::new(200, json!({"choices": [{"message": {"tool_calls": calls}}]})));
    let reply = agent.ask().await.unwrap();
    assert_eq!(reply.calls.iter().map(|call| &call.name).collect::<Vec<_>>(), names);
    agent.answer("x");
    agent.ask().await.unwrap();
    assert_eq!(server.last().body["messages"][4]["tool_calls"][0]["function"]["name"], sent[0]);
}

async fn properties_for(provider: &str) -> Value {
    let more = format!("provider = '{provider}'\nprotocol = 'openai-chat'");
    let (server, mut agent) = talk(&more, []).await;
    let integer = json!({"type": "integer"});
    let properties = json!({
        "const": {"type": ["integer", "null"], "minimum": 0, "maximum": u64::MAX},
        "pair": {"type": "array", "prefixItems": [integer, integer], "items": false},
        "mode": {"description": "d", "anyOf": [{"const": "a"}, {"type": "null"}]},
        "case": {"oneOf": [{"enum": ["x"]}, {"type": "object", "additionalProperties": false}]},
    });
    agent.tools = vec![tool("t", json!({"type": "object", "properties": properties}))];
    agent.ask().await.unwrap();
    server.last().body["tools"][0]["function"]["parameters"]["properties"].clone()
}

#[tokio::test]
async fn schemas_lose_only_what_a_provider_would_refuse() {
    let usual = properties_for("openai").await;
    assert_eq!(usual["const"], json!({"type": ["integer", "null"], "minimum": 0}));
    assert_eq!(usual["pair"]["items"], json!({"type": "integer"}));
    assert_eq!(usual["pair"]["maxItems"], 2);
    assert!(usual["case"]["oneOf"].is_array());
    assert_eq!(properties_for("xai").await["pair"].get("maxItems"), None);
    let gemini = json!({
        "const": {"type": "integer", "minimum": 0},
        "pair": {"type": "array", "items": {"type": "integer"}, "maxItems": 2},
        "mode": {"description": "d", "type": "string", "enum": ["a"]},
        "case": {"anyOf": [{"type": "string", "enum": ["x"]}, {"type": "object"}]},
    });
    assert_eq!(properties_for("gemini").await, gemini);
}
