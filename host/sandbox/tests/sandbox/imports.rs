//! What a guest gets from the host besides files and HTTP.

use std::{io::ErrorKind, net::TcpListener, sync::Arc, time::Duration};

use futures::future::{BoxFuture, join_all};
use paddock_grants::CallGrant;
use paddock_protocol::Content;
use paddock_sandbox::{Call, CallError, NestedTools, Plugin, Source};
use serde_json::{Value, json};

use crate::{
    limits::breached,
    support::{Harness, call},
};

struct Tools(Plugin, CallGrant);

impl NestedTools for Tools {
    fn names(&self) -> Vec<String> {
        vec!["sleep".to_owned()]
    }

    fn call(&self, name: String, arguments: String) -> BoxFuture<'static, Result<Content, String>> {
        let plugin = self.0.clone();
        let call = Call { is_nested: true, ..Call::new(name, arguments, self.1.clone()) };
        Box::pin(async move { plugin.call(call).await.result.map_err(|error| error.to_string()) })
    }
}

fn caller(
    harness: &Harness,
    timeout: Duration,
) -> impl AsyncFn(&str, Value) -> Result<String, CallError> {
    let caller = harness.load_with("caller", |spec| {
        (spec.calls_tools, spec.limits.timeout) = (true, timeout);
        spec.env = vec![("LOG".into(), "info".into())];
    });
    let tools = Arc::new(Tools(harness.load("rogue_limits"), harness.grant(&[], &[], &[])));
    async move |tool, arguments| {
        let call = Call { nested: Some(tools.clone()), ..harness.request(tool, arguments) };
        caller.call(call).await.result.map(|content| content.to_text())
    }
}

#[tokio::test]
async fn a_guest_sees_only_its_own_environment_and_no_earlier_call() {
    let harness = Harness::new();
    let rogue = harness.load_with("rogue_limits", |spec| spec.env = vec![("A".into(), "b".into())]);
    let seen = harness.run(&rogue, "surroundings", json!({})).await.unwrap();
    assert_eq!(seen, r#"[[["A","b"]],["rogue_limits"],""]"#);
    for _ in 0..2 {
        assert_eq!(harness.run(&rogue, "count_calls", json!({})).await.unwrap(), "1");
    }
}

#[tokio::test]
async fn sockets_are_refused_and_recorded_even_with_a_network_grant() {
    let harness = Harness::new();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let address = server.local_addr().unwrap().to_string();
    let grant = harness.grant(&[], &[], &[&format!("http://{address}")]);
    let rogue = harness.load("rogue_limits");
    let outcome = call(&rogue, "use_sockets", json!({"address": address}), &grant).await;
    assert_eq!(outcome.result.unwrap(), "[false,false,false]");
    assert_eq!(outcome.denials.len(), 3, "{:?}", outcome.denials);
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[tokio::test]
async fn secrets_are_blanked_in_results_errors_and_logs() {
    let harness = Harness::new();
    let text = "hunter2-hunter2";
    let rogue = harness.load_with("rogue_limits", |spec| {
        spec.secrets = vec![paddock_sandbox::net::Secret {
            origin: "https://example.test".parse().unwrap(),
            header: "X-Key".into(),
            value: text.into(),
            hidden: Vec::new(),
        }];
    });
    let once = json!({"text": text, "times": 1});
    for (tool, arguments) in
        [("repeat", once.clone()), ("print", once), ("fail", json!({"message": text}))]
    {
        let outcome = rogue.call(harness.request(tool, arguments)).await;
        assert!(!format!("{:?} {}", outcome.result, outcome.log).contains(text), "{tool}");
    }
}

#[tokio::test]
async fn config_serves_the_env_table_and_random_bytes_are_fresh_and_bounded() {
    let harness = Harness::new();
    let run = caller(&harness, Duration::from_secs(30));
    assert_eq!(
        run("setting", json!({"key": "LOG"})).await.unwrap(),
        r#"["info",[["LOG","info"]]]"#
    );
    let random = async |count: u32| run("random", json!({"count": count})).await;
    assert_ne!(random(16).await.unwrap(), random(16).await.unwrap());
    assert!(matches!(random((1 << 20) + 1).await, Err(CallError::Trap(_))));
}

#[tokio::test]
async fn the_clock_stops_in_a_nested_call_but_a_loop_of_them_ends() {
    let harness = Harness::new();
    let run = caller(&harness, Duration::from_secs(1));
    assert_eq!(run("names", json!({})).await.unwrap(), r#"["sleep"]"#);
    let long_wait = json!({"name": "sleep", "arguments": r#"{"millis": 1200}"#});
    assert_eq!(run("relay", long_wait).await.unwrap(), "awake");
    assert_eq!(breached(run("relay_forever", json!({"name": "count_calls"})).await), "timeout");
}

#[tokio::test]
async fn callers_cannot_take_the_slots_that_their_calls_need() {
    let harness = Harness::new();
    let run = caller(&harness, Duration::from_secs(30));
    let nap = || run("relay", json!({"name": "sleep", "arguments": r#"{"millis": 10}"#}));
    for result in join_all((0..200).map(|_| nap())).await {
        assert_eq!(result.unwrap(), "awake");
    }
}

#[tokio::test]
async fn a_command_is_one_tool_under_the_same_guard() {
    let harness = Harness::new();
    harness.write("open/a", "file ");
    harness.write("closed/a", "private");
    let command = harness.load_with("command", |spec| {
        (spec.name, spec.limits.max_output) = ("my-cat".into(), 20);
    });
    assert_eq!(command.tools()[0].name, "my_cat");
    let grant = harness.grant(&["open"], &[], &[]);
    let run = async |arguments| call(&command, "my_cat", arguments, &grant).await;
    assert_eq!(
        run(json!({"args": ["open/a", "-"], "stdin": "in"})).await.result.unwrap(),
        "file in"
    );
    let refused = run(json!({"args": ["closed/a"]})).await;
    let error = refused.result.unwrap_err().to_string();
    assert_eq!(error, "my-cat exited with status 1\ncannot read closed/a");
    assert_eq!(refused.denials.len(), 1);
    let flood = run(json!({"args": ["-"], "stdin": "x".repeat(21)})).await;
    assert_eq!(breached(flood.result), "max_output");
}

#[tokio::test]
async fn a_preview_1_module_is_a_command() {
    let hello = r#"(module
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (memory (export "memory") 1)
        (data (i32.const 0) "\08\00\00\00\05\00\00\00hello")
        (func (export "_start")
            (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))))"#;
    let mut wasm = wat::parse_str(hello).unwrap();
    paddock_sandbox::embed(&mut wasm, &["package a:b;\n/// Greets.\nworld command {}"], None)
        .unwrap();
    let harness = Harness::new();
    let path = harness.write("hello.wasm", wasm);
    let module = harness.load_with("hello", |spec| spec.source = Source::File(path));
    assert_eq!(module.tools()[0].description, "Greets.");
    assert_eq!(harness.run(&module, "hello", json!({})).await.unwrap(), "hello");
}
