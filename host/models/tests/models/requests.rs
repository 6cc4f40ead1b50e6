//! What each protocol sends.

use paddock_agent::Message;
use serde_json::{Value, json};

use crate::{
    agent::{Agent, PROTOCOLS, call, model, talk},
    server::Response,
};

/// The request after one turn with two calls, of which one had broken arguments and failed.
async fn second_request(protocol: &str) -> (String, Value) {
    let more = format!("protocol = '{protocol}'\nbody = {{ temperature = 0 }}");
    let (server, mut agent) = talk(&more, []).await;
    let calls = vec![call("a", "read_file", r#"{"path":"x"}"#), call("b", "read_file", "{oops")];
    agent.pretend("Reading.", calls, "X");
    if let Some(Message::Tool { is_error, .. }) = agent.messages.last_mut() {
        *is_error = true;
    }
    agent.ask().await.unwrap();
    (server.last().target, server.last().body)
}

fn schema() -> Value {
    json!({"type": "object", "properties": {"path": {"type": "string"}}})
}

#[tokio::test]
async fn a_chat_request_has_the_documented_form() {
    let call = |id, arguments| {
        let function = json!({"name": "read_file", "arguments": arguments});
        json!({"id": id, "type": "function", "function": function})
    };
    let expected = json!({
        "model": "m", "stream": true, "stream_options": {"include_usage": true},
        "temperature": 0, "max_tokens": 1000,
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Do it."},
            {"role": "assistant", "content": "Reading.",
                "tool_calls": [call("a", r#"{"path":"x"}"#), call("b", "{}")]},
            {"role": "tool", "tool_call_id": "a", "content": "X"},
            {"role": "tool", "tool_call_id": "b", "content": "X"},
        ],
        "tools": [{"type": "function",
            "function": {"name": "read_file", "description": "A tool.", "parameters": schema()}}],
    });
    assert_eq!(second_request("openai-chat").await, ("/v1/chat/completions".into(), expected));
}

#[tokio::test]
async fn a_responses_request_has_the_documented_form() {
    let expected = json!({
        "model": "m", "stream": true, "store": false, "include": ["reasoning.encrypted_content"],
        "temperature": 0, "max_output_tokens": 1000,
        "input": [
            {"type": "message", "role": "system", "content": "Be brief."},
            {"type": "message", "role": "user", "content": "Do it."},
            {"type": "message", "role": "assistant", "content": "Reading."},
            {"type": "function_call", "call_id": "a", "name": "read_file",
                "arguments": r#"{"path":"x"}"#},
            {"type": "function_call", "call_id": "b", "name": "read_file", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "a", "output": "X"},
            {"type": "function_call_output", "call_id": "b", "output": "X"},
        ],
        "tools": [{"type": "function", "name": "read_file", "description": "A tool.",
            "parameters": schema(), "strict": false}],
    });
    assert_eq!(second_request("openai-responses").await, ("/v1/responses".into(), expected));
}

#[tokio::test]
async fn a_messages_request_has_the_documented_form() {
    let mark = json!({"type": "ephemeral"});
    let expected = json!({
        "model": "m", "stream": true, "temperature": 0, "max_tokens": 1000,
        "system": [{"type": "text", "text": "Be brief.", "cache_control": mark}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "Do it."}]},
            {"role": "assistant", "content": [
                {"type": "text", "text": "Reading."},
                {"type": "tool_use", "id": "a", "name": "read_file", "input": {"path": "x"}},
                {"type": "tool_use", "id": "b", "name": "read_file", "input": {}},
            ]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": "X"},
                {"type": "tool_result", "tool_use_id": "b", "content": "X", "is_error": true,
                    "cache_control": mark},
            ]},
        ],
        "tools": [{"name": "read_file", "description": "A tool.", "input_schema": schema()}],
    });
    assert_eq!(second_request("anthropic").await, ("/v1/messages".into(), expected));
}

#[tokio::test]
async fn cache_marks_move_to_the_ends_of_the_last_two_requests() {
    let (server, mut agent) = talk("protocol = 'anthropic'", []).await;
    for _ in 0..5 {
        agent.ask().await.unwrap();
        agent.answer("More.");
    }
    let messages = server.last().body["messages"].as_array().unwrap().clone();
    let is_marked = |n: &usize| messages[*n]["content"][0].get("cache_control").is_some();
    assert_eq!((0..messages.len()).filter(is_marked).collect::<Vec<_>>(), [6, 8]);
}

#[tokio::test]
async fn prompt_caching_can_be_turned_off() {
    let (server, mut agent) = talk("protocol = 'anthropic'\nprompt_caching = false", []).await;
    agent.ask().await.unwrap();
    assert!(!server.last().body.to_string().contains("cache_control"));
}

#[tokio::test]
async fn each_message_is_encoded_once_and_sent_over_one_connection() {
    for protocol in PROTOCOLS {
        let more = format!("protocol = '{protocol}'\nprompt_caching = false");
        let (server, mut agent) = talk(&more, []).await;
        for n in 0..20 {
            agent.pretend("", vec![call(&format!("c{n}"), "read_file", "{}")], "text");
            agent.ask().await.unwrap();
            agent.messages.pop();
        }
        assert_eq!(agent.store.loads.get(), 20);
        agent.conversation = Default::default();
        agent.ask().await.unwrap();
        let seen = server.seen();
        assert_eq!(seen[19].body, seen[20].body, "built up, and built at once");
        assert!(seen.iter().all(|request| request.connection == 0));
    }
}

#[tokio::test]
async fn a_request_is_the_same_however_its_messages_arrived() {
    let mut random = fastrand::Rng::with_seed(1);
    for protocol in PROTOCOLS.repeat(5) {
        let more = format!("protocol = '{protocol}'\nprompt_caching = false");
        let (server, mut agent) = talk(&more, []).await;
        for n in 0..20 {
            let id = format!("c{n}");
            match random.u8(..4) {
                0 => agent.messages.push(Message::User(format!("\"{n}[").into())),
                1 => agent.messages.push(Message::System("Note.".into())),
                2 => agent.pretend("Words.", Vec::new(), ""),
                _ => agent.pretend("", vec![call(&id, "read_file", "{}")], "text"),
            }
            if random.bool() {
                agent.prepare();
            }
        }
        for _ in 0..2 {
            agent.ask().await.unwrap();
            agent.messages.pop();
            agent.conversation = Default::default();
        }
        assert_eq!(server.seen()[0].body, server.seen()[1].body, "{protocol}");
    }
}

#[tokio::test]
async fn a_streamed_reply_leaves_its_connection_reusable() {
    let turn = Response::chat(&[json!({"content": "Hi"})], "stop");
    let (server, mut agent) = talk("", vec![turn; 5]).await;
    for _ in 0..5 {
        agent.ask().await.unwrap();
        agent.answer("Again.");
    }
    assert_eq!(server.last().connection, 0);
}

#[tokio::test]
async fn a_new_epoch_replaces_what_was_encoded() {
    let (server, mut agent) = talk("", []).await;
    agent.ask().await.unwrap();
    agent.answer("More.");
    (agent.epoch, agent.messages[1]) = (1, Message::User("Compacted.".into()));
    agent.tools.clear();
    agent.ask().await.unwrap();
    let body = server.last().body;
    assert_eq!((&body["messages"][1]["content"], body.get("tools")), (&json!("Compacted."), None));
}

fn thinking_turn() -> Value {
    json!([
        {"type": "thinking", "thinking": "First…", "signature": "s1"},
        {"type": "text", "text": "Looking."},
        {"type": "redacted_thinking", "data": "s2"},
        {"type": "tool_use", "id": "a", "name": "read_file", "input": {}},
    ])
}

#[tokio::test]
async fn thinking_goes_back_in_place_but_not_to_another_model() {
    let turn = Response::new(200, json!({"content": thinking_turn()}));
    let (server, mut agent) = talk("protocol = 'anthropic'", [turn]).await;
    agent.ask().await.unwrap();
    agent.answer("x");
    agent.ask().await.unwrap();
    assert_eq!(server.last().body["messages"][1]["content"], thinking_turn());

    agent.answer("More.");
    agent.model = model(&server, "protocol = 'openai-responses'").await;
    agent.ask().await.unwrap();
    let body = server.last().body;
    assert_eq!(body["input"][2]["content"], "Looking.");
    assert!(!body.to_string().contains("thinking"));
}

#[tokio::test]
async fn encrypted_reasoning_and_the_phase_go_back_but_bare_references_do_not() {
    let kept = json!({"type": "reasoning", "id": "r1", "summary": [], "encrypted_content": "e"});
    let output = json!([
        kept,
        {"type": "reasoning", "id": "r2", "summary": []},
        {"type": "message", "phase": "commentary", "content": [{"text": "Looking."}]},
        {"type": "reasoning", "id": "r3", "summary": [], "encrypted_content": "leads nowhere"},
    ]);
    let turn = Response::new(200, json!({"output": output}));
    let (server, mut agent) = talk("protocol = 'openai-responses'", [turn]).await;
    agent.ask().await.unwrap();
    agent.answer("More.");
    agent.ask().await.unwrap();
    let input = server.last().body["input"].as_array().unwrap().clone();
    assert_eq!((input.len(), &input[2], &input[3]["phase"]), (5, &kept, &json!("commentary")));
}

#[tokio::test]
async fn a_wrap_up_keeps_its_tools_and_forbids_calls() {
    let choices = [json!("none"), json!("none"), json!({"type": "none"})];
    for (protocol, none) in PROTOCOLS.into_iter().zip(choices) {
        let more = format!("protocol = '{protocol}'\nbody = {{ tool_choice = 'mine' }}");
        let (server, mut agent) = talk(&more, []).await;
        agent.ask().await.unwrap();
        assert_eq!(server.last().body["tool_choice"], "mine");
        agent.answer("Sum up.");
        agent.tools_allowed = false;
        agent.ask().await.unwrap();
        let body = server.last().body;
        assert!(body["tool_choice"] == none && body["tools"].is_array(), "{body}");

        let mut toolless = Agent { tools: Vec::new(), ..Agent::new(agent.model, "Go.") };
        toolless.ask().await.unwrap();
        assert!(!server.last().body.to_string().contains("tool"));
    }
}

#[tokio::test]
async fn no_protocol_sends_empty_content() {
    for protocol in PROTOCOLS {
        let (server, mut agent) = talk(&format!("protocol = '{protocol}'"), []).await;
        agent.pretend("", Vec::new(), "Well?");
        agent.pretend("\n", vec![call("a", "read_file", "")], "");
        agent.ask().await.unwrap();
        let body = server.last().body.to_string();
        for empty in [r#":"""#, r#":"\n""#, ":[]", ":null}"] {
            assert!(!body.contains(empty), "{empty} in {body}");
        }
    }
}

#[tokio::test]
async fn a_small_output_limit_stays_valid() {
    let thinking = "body = { thinking = { type = 'enabled', budget_tokens = 1024 } }";
    let (server, mut agent) = talk(&format!("protocol = 'anthropic'\n{thinking}"), []).await;
    for (limit, thinks) in [(2000, true), (1024, false)] {
        agent.max_output_tokens = limit;
        agent.ask().await.unwrap();
        agent.answer("More.");
        assert_eq!(server.last().body.get("thinking").is_some(), thinks);
    }
    agent.model = model(&server, "protocol = 'openai-responses'").await;
    agent.max_output_tokens = 3;
    agent.ask().await.unwrap();
    assert_eq!(server.last().body["max_output_tokens"], 16);
}
