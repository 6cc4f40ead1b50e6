//! Commands of WASI 0.3, as tools and inside calls of either version.

use std::{sync::Arc, time::Duration};

use paddock_sandbox::{Call, CallError, Source};
use serde_json::{Value, json};

use crate::{
    commands::Cat,
    limits::breached,
    support::{Harness, call},
};

#[tokio::test]
async fn a_command_has_its_arguments_streams_status_and_grant() {
    let harness = Harness::new();
    harness.write("open/a", "file ");
    harness.write("closed/a", "private");
    let cat = harness.load_with("command_async", |spec| {
        (spec.name, spec.limits.max_output) = ("cat".into(), 20);
    });
    assert!(cat.inspection().is_async() && cat.inspection().skipped.is_empty());
    let grant = harness.grant(&["open"], &[], &[]);
    let run = async |arguments| call(&cat, "cat", arguments, &grant).await;
    let both = run(json!({"args": ["open/a", "-"], "stdin": "in"})).await;
    assert_eq!(both.result.unwrap(), "file in");

    let refused = run(json!({"args": ["closed/a"]})).await;
    let error = refused.result.unwrap_err().to_string();
    assert_eq!(error, "cat exited with status 1\ncannot read closed/a");
    assert_eq!(refused.denials.len(), 1);
    let exited = run(json!({"args": ["--exit", "7"]})).await;
    assert_eq!(exited.result.unwrap_err().to_string(), "cat exited with status 7");
    let flood = run(json!({"args": ["-"], "stdin": "x".repeat(21)})).await;
    assert_eq!(breached(flood.result), "max_output");
}

#[tokio::test]
async fn a_command_with_both_entry_points_is_run_by_the_newer() {
    let wat = r#"(component
        (core module $m (func (export "old") (result i32) unreachable) (func (export "new") (result i32) i32.const 0))
        (core instance $i (instantiate $m))
        (func $old (result (result)) (canon lift (core func $i "old")))
        (func $new async (result (result)) (canon lift (core func $i "new")))
        (instance $old (export "run" (func $old)))
        (instance $new (export "run" (func $new)))
        (export "wasi:cli/run@0.2.12" (instance $old))
        (export "wasi:cli/run@0.3.2" (instance $new)))"#;
    let harness = Harness::new();
    let path = harness.write("both.wasm", wat::parse_str(wat).unwrap());
    let both = harness.load_with("both", |spec| spec.source = Source::File(path));
    assert!(both.inspection().skipped.is_empty());
    harness.run(&both, "both", json!({})).await.unwrap();
}

#[tokio::test]
async fn a_component_with_nothing_async_may_still_import_0_3() {
    let wat = r#"(component
        (import "wasi:random/random@0.3.0" (instance (export "get-random-u64" (func (result u64))))))"#;
    let harness = Harness::new();
    let path = harness.write("random.wasm", wat::parse_str(wat).unwrap());
    harness.load_with("random", |spec| spec.source = Source::File(path)).compile().await.unwrap();
}

/// Calls the guest `caller`, which may run the guest `command` as `cat`.
async fn run(
    (caller, tool): (&str, &str),
    command: &str,
    arguments: Value,
    timeout: Duration,
) -> Result<String, CallError> {
    let harness = Harness::new();
    harness.write("a", "text");
    let caller = harness.load_with(caller, |spec| {
        (spec.calls_tools, spec.limits.timeout) = (true, timeout);
    });
    let grant = harness.grant(&["."], &[], &[]);
    let commands = Arc::new(Cat(harness.load(command), grant.clone()));
    let call = Call { commands: Some(commands), ..Call::new(tool, arguments.to_string(), grant) };
    caller.call(call).await.result.map(|content| content.to_text())
}

#[tokio::test]
async fn a_guest_of_either_version_runs_a_command_of_the_other_or_its_own() {
    let (timeout, newer) = (Duration::from_secs(30), ("command_async", "command_async"));
    let arguments = json!({"name": "cat", "args": ["a", "-"], "stdin": "!"});
    assert_eq!(run(("runner", "run"), "command_async", arguments, timeout).await.unwrap(), "text!");
    for command in ["command", "command_async"] {
        let arguments = json!({"args": ["--run", "cat", "a"]});
        assert_eq!(run(newer, command, arguments, timeout).await.unwrap(), "text");
    }
}

#[tokio::test]
async fn an_async_command_that_loops_ends_at_the_timeout_of_its_synchronous_caller() {
    let arguments = json!({"name": "cat", "args": ["--spin"], "stdin": ""});
    let result = run(("runner", "run"), "command_async", arguments, Duration::from_millis(100));
    assert_eq!(breached(result.await), "timeout");
}
