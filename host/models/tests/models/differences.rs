//! Replies that depart from their protocol.

use paddock_agent::{ModelErrorKind, ModelReply};
use serde_json::{Value, json};

use crate::{
    agent::{Agent, PROTOCOLS, calls, talk},
    server::{Ending, Response},
};

async fn read(protocol: &str, response: Response) -> ModelReply {
    let (_, mut agent) =
        talk(&format!("protocol = '{protocol}'\nmax_retries = 0"), [response]).await;
    let reply = agent.ask().await.unwrap();
    assert_eq!(agent.shown, reply.text);
    reply
}

fn fragment(index: Option<u32>, id: Option<&str>, name: Option<&str>, arguments: Value) -> Value {
    let function = json!({"name": name, "arguments": arguments});
    json!({"tool_calls": [{"index": index, "id": id, "function": function}]})
}

fn two_reads() -> Value {
    json!([{"name": "r", "arguments": {"p": "a"}}, {"name": "r", "arguments": {"p": "b"}}])
}

#[tokio::test]
async fn gemini_calls_need_no_index_end_with_stop_and_get_their_signatures_back() {
    let mut first = fragment(None, Some("1"), Some("r"), json!(r#"{"p":"a"}"#));
    let signature = json!({"google": {"thought_signature": "c2ln"}});
    first["tool_calls"][0]["extra_content"] = signature.clone();
    let second = fragment(None, Some("2"), Some("r"), json!(r#"{"p":"b"}"#));
    let (server, mut agent) = talk("", [Response::chat(&[first, second], "stop")]).await;
    assert_eq!(calls(&agent.ask().await.unwrap()), two_reads());
    agent.answer("x");
    agent.ask().await.unwrap();
    let sent = &server.last().body["messages"][2]["tool_calls"];
    assert_eq!(sent[0]["extra_content"], signature);
    assert_eq!(sent[1].get("extra_content"), None);
}

#[tokio::test]
async fn ollama_calls_at_one_index_stay_apart() {
    for ids in [[None, None], [Some("a"), Some("b")], [Some("a"), Some("a")]] {
        let deltas = [
            fragment(Some(0), ids[0], Some("r"), json!(r#"{"p":"a"}"#)),
            fragment(Some(0), ids[1], Some("r"), json!(r#"{"p":"b"}"#)),
        ];
        let reply = read("openai-chat", Response::chat(&deltas, "tool_calls")).await;
        assert_eq!(calls(&reply), two_reads());
    }
}

#[tokio::test]
async fn missing_arguments_are_an_empty_object() {
    for arguments in [json!(""), json!(null), json!("null")] {
        let turn = Response::chat(&[fragment(Some(0), Some("c"), Some("r"), arguments)], "stop");
        assert_eq!(read("openai-chat", turn).await.calls[0].arguments, "{}");
    }
}

#[tokio::test]
async fn arguments_may_be_an_object() {
    let deltas = [
        fragment(Some(0), Some("a"), Some("r"), json!({"p": "a"})),
        fragment(Some(1), Some("b"), Some("r"), json!({"p": "b"})),
    ];
    assert_eq!(calls(&read("openai-chat", Response::chat(&deltas, "stop")).await), two_reads());
}

/// Each seed picks a way of numbering, naming and slicing calls.
#[tokio::test]
async fn calls_are_the_same_however_they_are_fragmented() {
    let (server, agent) = talk("", []).await;
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (numbering, has_ids) = (rng.u8(..4), rng.bool());
        let (repeats_id, repeats_name) = (rng.bool(), rng.bool());
        let (mut expected, mut deltas) = (Vec::new(), Vec::new());
        for n in 0..rng.u32(1..5) {
            let name = ["read", "list"][rng.usize(..2)];
            let arguments = json!({"a": {"b": "é}{\"", "n": rng.u8(..2)}, "c": [{}]});
            expected.push(json!({"name": name, "arguments": arguments}));
            let index = [Some(n), Some(n + 1), Some(0), None][usize::from(numbering)];
            let id = format!("id{n}");
            let mut rest: Vec<char> = arguments.to_string().chars().collect();
            let mut is_first = true;
            while !rest.is_empty() {
                let piece: String = rest.drain(..rng.usize(1..=rest.len())).collect();
                let id = (has_ids && (is_first || repeats_id)).then_some(&*id);
                let name = (is_first || repeats_name).then_some(name);
                deltas.push(fragment(index, id, name, json!(piece)));
                is_first = false;
            }
        }
        server.push(Response::chat(&deltas, "tool_calls").split(|| rng.usize(1..40)));
        let reply = Agent::new(agent.model.clone(), "Go.").ask().await.unwrap();
        assert_eq!(calls(&reply), json!(expected), "seed {seed}");
    }
}

#[tokio::test]
async fn fragments_of_two_calls_may_alternate() {
    let deltas = [
        fragment(Some(0), Some("a"), Some("r"), json!(r#"{"p":"#)),
        fragment(Some(1), Some("b"), Some("r"), json!(r#"{"p":"#)),
        fragment(Some(0), None, None, json!(r#""a"}"#)),
        fragment(Some(1), None, None, json!(r#""b"}"#)),
    ];
    assert_eq!(calls(&read("openai-chat", Response::chat(&deltas, "stop")).await), two_reads());
}

#[tokio::test]
async fn a_block_may_start_before_the_last_one_stopped() {
    let start = |index: u32, id: &str| {
        let block = json!({"type": "tool_use", "id": id, "name": "r"});
        json!({"type": "content_block_start", "index": index, "content_block": block})
    };
    let delta =
        |index: u32, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let events = [
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text"}}),
        start(1, "a"),
        delta(0, json!({"text": "On it."})),
        start(2, "b"),
        delta(2, json!({"partial_json": r#"{"p":"b"}"#})),
        delta(1, json!({"partial_json": r#"{"p":"a"}"#})),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_stop"}),
    ];
    let reply = read("anthropic", Response::events(&events)).await;
    assert_eq!((calls(&reply), &*reply.text), (two_reads(), "On it."));
}

#[tokio::test]
async fn keep_alives_a_bom_any_line_end_and_an_unended_last_event_are_read() {
    let stream = "\u{feff}: hello\n\ndata: : keepalive\n\nevent: ping\ndata:\n\n\
        data:{\"choices\":\ndata: [{\"delta\":{\"content\":\"日本\"}}]}\n\nid: 7\n\
        data: {\"choices\":[{\"delta\":{\"content\":\"語\"},\"finish_reason\":\"stop\"}]}";
    for line_end in ["\n", "\r\n", "\r"] {
        for size in [1, 2, 3, 1000] {
            let response = Response::new(200, stream.replace('\n', line_end)).split(|| size);
            assert_eq!(read("openai-chat", response).await.text, "日本語");
        }
    }
}

#[tokio::test]
async fn a_server_that_ignores_stream_is_read_in_every_protocol() {
    for protocol in PROTOCOLS {
        let reply = read(protocol, Response::saying("whole").split(|| 3)).await;
        assert_eq!((&*reply.text, reply.usage), ("whole", None));
    }
}

#[tokio::test]
async fn a_turn_that_was_cut_off_has_no_calls() {
    let mut deltas = vec![fragment(Some(0), Some("a"), Some("r"), json!("{}"))];
    deltas.push(fragment(Some(1), Some("b"), Some("r"), json!(r#"{"p":"#)));
    let hidden = json!({"choices": [{
        "delta": deltas[1], "finish_reason": "tool_calls", "native_finish_reason": "max_tokens",
    }]});
    let item = json!({"type": "function_call", "call_id": "a", "name": "r", "arguments": "{}"});
    let block = json!({"type": "tool_use", "id": "a", "name": "r", "input": {}});
    for (protocol, response) in [
        ("openai-chat", Response::chat(&deltas, "length")),
        ("openai-chat", Response::events(&[hidden])),
        ("openai-responses", Response::new(200, json!({"status": "incomplete", "output": [item]}))),
        ("anthropic", Response::new(200, json!({"stop_reason": "max_tokens", "content": [block]}))),
    ] {
        let reply = read(protocol, response).await;
        assert!(reply.cut_off && reply.calls.is_empty(), "{protocol}: {reply:?}");
    }
}

#[tokio::test]
async fn a_filtered_reply_is_not_taken_for_an_answer() {
    let (_, mut agent) =
        talk("", [Response::chat(&[json!({"content": "To"})], "content_filter")]).await;
    let error = agent.ask().await.unwrap_err();
    assert_eq!(error.kind, ModelErrorKind::Rejected);
    assert!(error.message.contains("content_filter"), "{error}");
}

#[tokio::test]
async fn a_response_whose_last_event_lists_no_output_keeps_what_was_streamed() {
    let item = json!({"type": "function_call", "call_id": "a", "name": "r", "arguments": ""});
    let events = [
        json!({"type": "response.output_text.delta", "output_index": 0, "delta": "Hi"}),
        json!({"type": "response.output_item.added", "output_index": 1, "item": item}),
        json!({"type": "response.function_call_arguments.delta", "delta": r#"{"p":1}"#}),
        json!({"type": "response.completed", "response": {"output": []}}),
    ];
    let reply = read("openai-responses", Response::events(&events)).await;
    assert_eq!((&*reply.text, &*reply.calls[0].arguments), ("Hi", r#"{"p":1}"#));
}

#[tokio::test]
async fn a_finished_reply_counts_even_if_its_connection_then_breaks_or_stays_open() {
    let finish = json!({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]});
    let open = Response::events(&[finish.clone(), json!("[DONE]")]).then(Ending::Silence);
    for response in [Response::events(&[finish]).then(Ending::Reset), open] {
        assert_eq!(read("openai-chat", response).await.text, "Hi");
    }
}

#[tokio::test]
async fn cached_and_reasoning_tokens_are_counted_alike_in_every_protocol() {
    let cache = json!({"cached_tokens": 70, "cache_write_tokens": 20});
    let usages = [
        json!({"prompt_tokens": 100, "completion_tokens": 2, "total_tokens": 110,
            "prompt_tokens_details": cache}),
        json!({"input_tokens": 100, "output_tokens": 10, "input_tokens_details": cache,
            "output_tokens_details": {"reasoning_tokens": 8}}),
        json!({"input_tokens": 10, "output_tokens": 10, "cache_read_input_tokens": 70,
            "cache_creation_input_tokens": 20, "output_tokens_details": {"thinking_tokens": 8}}),
    ];
    for (protocol, usage) in PROTOCOLS.into_iter().zip(usages) {
        let body = json!({"choices": [{}], "output": [], "content": [], "usage": usage});
        let u = read(protocol, Response::new(200, body)).await.usage.unwrap();
        let counts = [u.input, u.output, u.total, u.cached_input, u.cache_write, u.reasoning];
        assert_eq!(counts, [100, 10, 110, 70, 20, 8], "{protocol}");
    }
}
