//! Failures: which are tried again, when, and what the user is told.

use std::time::{Duration, SystemTime};

use paddock_agent::{ModelError, ModelErrorKind};
use paddock_models::Progress;
use serde_json::json;
use tokio::{sync::mpsc, time::timeout};

use crate::{
    agent::{Agent, PROTOCOLS, is_child, model, pass_in_child, talk},
    server::{Ending, Response},
};

fn error(status: u16, message: &str) -> Response {
    Response::new(status, json!({"error": {"message": message}}))
}

fn half_an_answer() -> Response {
    Response::events(&[json!({"choices": [{"delta": {"content": "Half"}}]})])
}

async fn failure(more: &str, response: Response) -> ModelError {
    let (server, mut agent) = talk(more, [response]).await;
    let error = agent.ask().await.unwrap_err();
    assert_eq!(server.seen().len(), 1, "{error}");
    error
}

async fn recovers_from(more: &str, response: Response, reason: &str) {
    let (server, mut agent) = talk(more, [response]).await;
    assert_eq!(agent.ask().await.unwrap().text, "ok");
    assert_eq!(agent.shown, "ok");
    assert!(agent.retries[0].1.contains(reason), "{:?}", agent.retries);
    assert_eq!(server.seen()[0].body, server.last().body);
}

#[tokio::test]
async fn passing_faults_are_tried_again_and_leave_no_half_answer() {
    let inside = |event: &str| {
        let mut response = half_an_answer();
        response.pieces.push(format!("{event}\n\n").into_bytes());
        response
    };
    let overloaded =
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Full"}});
    let failed = json!({"type": "response.failed", "response": {"error": {"message": "Oops"}}});
    let bad_call = json!({"error": {"code": "tool_use_failed", "message": "Bad call"}});
    tokio::join!(
        recovers_from("", error(429, "Slow down"), "Slow down"),
        recovers_from("", Response::new(503, "<html>down</html>"), "503"),
        recovers_from("", Response::new(400, bad_call), "Bad call"),
        recovers_from("", half_an_answer(), "half-way"),
        recovers_from("", half_an_answer().then(Ending::Reset), "broke"),
        recovers_from("", Response::new(200, ""), "half-way"),
        recovers_from("", error(200, "Upstream"), "Upstream"),
        recovers_from("", Response::chat(&[json!({"content": "Ha"})], "error"), "broke off"),
        recovers_from("", inside(r#"data: {"error":{"message":"Gone","code":502}}"#), "Gone"),
        recovers_from("", inside("event: error\ndata: Plain words"), "Plain words"),
        recovers_from("", inside("error: {\"message\":\"No slot\"}\n\ndata: [DONE]"), "No slot"),
        recovers_from("", inside("data: {\"choi\n\ndata: [DONE]"), "cannot be read"),
        recovers_from("protocol = 'anthropic'", Response::events(&[overloaded]), "Full"),
        recovers_from("protocol = 'openai-responses'", Response::events(&[failed]), "Oops"),
    );
}

#[tokio::test]
async fn a_stream_without_a_finish_signal_is_no_answer_in_any_protocol() {
    let event = json!({"type": "ping", "choices": [{"delta": {"content": "Half"}}]});
    for protocol in PROTOCOLS {
        let more = format!("protocol = '{protocol}'\nmax_retries = 0");
        let error = failure(&more, Response::events(std::slice::from_ref(&event))).await;
        assert_eq!(error.kind, ModelErrorKind::Unavailable);
    }
}

#[tokio::test]
async fn a_kept_connection_that_the_server_closed_is_replaced_without_a_pause() {
    let hang_up = Response::default().then(Ending::HangUp);
    let (server, mut agent) = talk("", [Response::saying("first"), hang_up]).await;
    agent.ask().await.unwrap();
    agent.answer("More.");
    assert_eq!(agent.ask().await.unwrap().text, "ok");
    assert_eq!((server.seen().len(), agent.retries.len()), (3, 0));
}

#[tokio::test]
async fn a_silent_stream_times_out() {
    let more = "idle_timeout = '500ms'\nmax_retries = 0";
    let error = failure(more, half_an_answer().then(Ending::Silence)).await;
    assert_eq!(error.kind, ModelErrorKind::Unavailable);
    assert!(error.message.contains("nothing for 500ms"), "{error}");
}

#[tokio::test]
async fn an_oversized_stream_is_stopped() {
    let endless = Response::new(200, "x".repeat(1 << 20)).then(Ending::Repeat(Duration::ZERO));
    let error = failure("", endless).await;
    assert!(error.message.contains("stopped after 32 MiB"), "{error}");
}

#[tokio::test]
async fn keep_alives_cannot_hold_a_request_for_ever() {
    let pings = Response::new(200, ": ping\n\n").then(Ending::Repeat(Duration::from_millis(5)));
    let error = failure("idle_timeout = '300ms'\nmax_retries = 0", pings).await;
    // A stalled machine may look like silence first.
    assert!(error.message.contains("not end") || error.message.contains("nothing"), "{error}");
}

#[tokio::test]
async fn retries_end_with_the_providers_message() {
    let busy = error(529, "Overloaded").header("retry-after", "0");
    let (server, mut agent) = talk("max_retries = 3", vec![busy; 9]).await;
    let error = agent.ask().await.unwrap_err();
    assert_eq!((error.kind, server.seen().len()), (ModelErrorKind::Unavailable, 4));
    assert!(error.message.contains("Overloaded (tried 4 times)"), "{error}");
}

#[tokio::test]
async fn the_wait_that_a_server_asks_for_is_kept_by_every_agent() {
    let (server, mut first) = talk("", [error(429, "Slow down").header("retry-after", "2")]).await;
    // Cancelled while it waits: the pause must outlive it.
    while first.retries.is_empty() {
        assert!(timeout(Duration::from_millis(500), first.ask()).await.is_err());
    }
    let mut second = Agent::new(first.model.clone(), "Go.");
    second.ask().await.unwrap();
    let seen = server.seen();
    assert_eq!((seen.len(), first.retries[0].0), (2, Duration::from_secs(2)));
    assert!(seen[1].at - seen[0].at >= Duration::from_secs(2));
    assert!(second.retries[0].1.contains("Slow down"));
}

/// Asks until the agent is told to wait, and gives the reason. `None` if it is answered instead.
async fn reason_to_wait(agent: &mut Agent) -> Option<String> {
    let prepared = agent.prepare();
    let (told, mut reasons) = mpsc::unbounded_channel();
    let answer = agent.model.send(prepared, |progress| {
        if let Progress::Retrying { reason, .. } = progress {
            told.send(reason).unwrap();
        }
    });
    tokio::select! {
        answer = answer => answer.map(|_| None).unwrap(),
        reason = reasons.recv() => reason,
    }
}

#[tokio::test]
async fn a_pause_is_shared_by_the_models_of_one_server_and_key() {
    if !is_child() {
        return pass_in_child(&[("OTHER_KEY", "other")]).await;
    }
    let (server, mut first) =
        talk("", [error(429, "Slow down").header("retry-after", "600")]).await;
    assert!(reason_to_wait(&mut first).await.unwrap().contains("Slow down"));

    let mut sibling = Agent::new(model(&server, "protocol = 'anthropic'").await, "Go.");
    assert!(reason_to_wait(&mut sibling).await.unwrap().contains("Slow down"));
    assert_eq!(server.seen().len(), 1);

    let mut other_key = Agent::new(model(&server, "api_key_env = 'OTHER_KEY'").await, "Go.");
    assert_eq!(reason_to_wait(&mut other_key).await, None);
    assert_eq!(reason_to_wait(&mut talk("", []).await.1).await, None);
}

#[tokio::test]
async fn a_failed_attempt_is_billed_once_the_model_has_written_anything() {
    let chat = |delta| json!({"choices": [{"delta": delta}]});
    let call = json!({"function": {"name": "r", "arguments": "{"}});
    let block = json!({"type": "content_block_start", "content_block": {"type": "thinking"}});
    let item = json!({"type": "response.output_item.added", "item": {"type": "reasoning"}});
    for (protocol, event, is_billed) in [
        ("openai-chat", chat(json!({"role": "assistant", "content": ""})), false),
        ("openai-chat", chat(json!({"content": "Half"})), true),
        ("openai-chat", chat(json!({"reasoning_content": "Hm"})), true),
        ("openai-chat", chat(json!({"tool_calls": [call]})), true),
        ("anthropic", json!({"type": "message_start"}), false),
        ("anthropic", block, true),
        ("openai-responses", json!({"type": "response.created"}), false),
        ("openai-responses", item, true),
    ] {
        let more = format!("protocol = '{protocol}'\nmax_retries = 0");
        let reported = [event.clone(), json!({"error": {"message": "Gone"}})];
        for events in [&reported[..1], &reported[..]] {
            let error = failure(&more, Response::events(events)).await;
            assert_eq!(error.billed.is_some(), is_billed, "{event}");
        }
    }
}

#[tokio::test]
async fn a_wait_of_hours_is_reported_and_not_sat_out() {
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(7230));
    let gemini = json!([{"error": {"message": "Quota", "details": [{"retryDelay": "7200s"}]}}]);
    for response in [
        error(429, "Quota").header("retry-after", "7200"),
        error(429, "Quota").header("retry-after-ms", "7200000"),
        error(429, "Quota").header("retry-after", &date),
        Response::new(429, gemini),
    ] {
        let error = failure("", response).await;
        assert!(error.message.contains("Quota (it asks for a wait of 120 minutes)"), "{error}");
    }
}

#[tokio::test]
async fn permanent_errors_are_sent_once_and_name_a_cure() {
    let quota = json!({"error": {"code": "insufficient_quota", "message": "Spent"}});
    for (response, words, cure) in [
        (error(401, "Who?"), "Who?", "api_key_env"),
        (error(404, "No such model"), "No such model", "model's name"),
        (Response::new(429, quota), "Spent", "add credit"),
        (error(400, "Use 'max_completion_tokens' instead."), "Use", "provider = \"openai\""),
        (error(400, "max_tokens: 9 > 4"), "9 > 4", "max_output_tokens"),
        (Response::new(422, json!({"detail": [{"msg": "Extra field"}]})), "Extra field", "body"),
        (Response::new(200, "<html>Welcome</html>"), "Welcome", "base_url"),
        (Response::new(200, json!({"hello": 1})), "hello", "base_url"),
    ] {
        let error = failure("", response).await;
        let (what, fix) = error.message.split_once("\n  to fix it: ").unwrap();
        assert!(what.contains(words) && fix.contains(cure), "{error}");
        assert_eq!(error.kind, ModelErrorKind::Rejected);
    }
}

#[tokio::test]
async fn a_prompt_that_is_too_long_is_recognised_in_each_providers_words() {
    for (status, message) in [
        (400, "This model's maximum context length is 128000 tokens."),
        (400, "Your input exceeds the context window of this model."),
        (400, "prompt is too long: 210000 tokens > 200000 maximum"),
        (400, "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000"),
        (400, "The input token count (2000000) exceeds the maximum number of tokens allowed"),
        (400, "Range of input length should be [1, 129024]"),
        (400, "Please reduce the length of the messages or completion."),
        (400, "This model's maximum prompt length is 131072"),
        (500, "the request exceeds the available context size"),
        (413, "Request too large"),
        (200, "Your input exceeds the context window of this model."),
    ] {
        let error = failure("", error(status, message)).await;
        assert_eq!(error.kind, ModelErrorKind::ContextOverflow, "{message}");
    }
}
