//! Calls share the machine's memory and cores.

use std::{sync::Arc, time::Duration};

use futures::future::{BoxFuture, join_all};
use paddock_grants::CallGrant;
use paddock_protocol::Content;
use paddock_sandbox::{Call, NestedTools, Plugin};
use serde_json::json;
use tokio::time::timeout;

use crate::support::{Harness, NO_TIMEOUT};

const PATIENCE: Duration = Duration::from_secs(120);

/// Plain calls share half of this: room for one call at its `max_memory`, but not for two.
fn small_machine() -> Harness {
    Harness::with(|config| config.total_memory = 1 << 30)
}

/// Grows its memory by `pages` of 64 KiB, counts down from `work`, and then loops if `stay`.
fn grower(harness: &Harness, timeout: Duration) -> Plugin {
    let wat = r#"(component
        (core module $m (memory 1)
            (func (export "f") (param $pages i32) (param $work i32) (param $stay i32)
                (drop (memory.grow (local.get $pages)))
                (loop $count
                    (local.set $work (i32.sub (local.get $work) (i32.const 1)))
                    (br_if $count (i32.gt_s (local.get $work) (i32.const 0))))
                (loop $forever (br_if $forever (local.get $stay)))))
        (core instance $i (instantiate $m))
        (func (export "f") (param "pages" u32) (param "work" u32) (param "stay" bool)
            (canon lift (core func $i "f"))))"#;
    let path = harness.write("grower.wasm", wat::parse_str(wat).unwrap());
    harness.load_with("grower", |spec| {
        spec.source = paddock_sandbox::Source::File(path);
        (spec.limits.timeout, spec.limits.max_memory) = (timeout, 400 << 20);
    })
}

fn growing(mebibytes: u32, work: u32, stay: bool) -> serde_json::Value {
    json!({"pages": mebibytes * 16, "work": work, "stay": stay})
}

#[tokio::test]
async fn a_call_waits_uncharged_for_memory_while_small_calls_go_on() {
    let harness = small_machine();
    let (hog, hasty) = (grower(&harness, NO_TIMEOUT), grower(&harness, Duration::from_millis(500)));
    hog.compile().await.unwrap();
    hasty.compile().await.unwrap();
    let mut holding = Box::pin(harness.run(&hog, "f", growing(390, 0, true)));
    assert!(timeout(Duration::from_millis(100), &mut holding).await.is_err());
    let mut waiting = Box::pin(harness.run(&hasty, "f", growing(390, 0, false)));
    assert!(timeout(Duration::from_secs(1), &mut waiting).await.is_err());
    timeout(PATIENCE, harness.run(&hog, "f", growing(1, 0, false))).await.unwrap().unwrap();
    drop(holding);
    timeout(PATIENCE, waiting).await.unwrap().unwrap();
}

#[tokio::test]
async fn a_call_is_charged_only_for_its_own_time_on_a_core() {
    let harness = Harness::with(|config| config.computing_calls = 1);
    let unlimited = grower(&harness, NO_TIMEOUT);
    unlimited.compile().await.unwrap();
    let (work, started) = (growing(0, 60_000_000, false), std::time::Instant::now());
    harness.run(&unlimited, "f", work.clone()).await.unwrap();
    // Together they take three times what each is allowed.
    let limited = grower(&harness, started.elapsed() * 20);
    let results = join_all((0..60).map(|_| harness.run(&limited, "f", work.clone()))).await;
    assert!(results.iter().all(Result::is_ok), "{results:?}");
}

struct Grow(Plugin, CallGrant);

impl NestedTools for Grow {
    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    fn call(&self, tool: String, arguments: String) -> BoxFuture<'static, Result<Content, String>> {
        let (plugin, call) = (self.0.clone(), Call::new(tool, arguments, self.1.clone()));
        let call = Call { is_nested: true, ..call };
        Box::pin(async move { plugin.call(call).await.result.map_err(|error| error.to_string()) })
    }
}

#[tokio::test]
async fn callers_never_take_the_memory_or_the_cores_that_their_nested_calls_need() {
    let harness =
        Harness::with(|config| (config.total_memory, config.computing_calls) = (1 << 20, 1));
    let caller = harness.load_with("caller", |spec| spec.calls_tools = true);
    let tools = Arc::new(Grow(grower(&harness, NO_TIMEOUT), harness.grant(&[], &[], &[])));
    let arguments = json!({"name": "f", "arguments": growing(100, 10_000_000, false).to_string()});
    let calls = (0..40).map(|_| {
        caller.call(Call {
            nested: Some(tools.clone()),
            ..harness.request("relay", arguments.clone())
        })
    });
    let outcomes = timeout(PATIENCE, join_all(calls)).await.unwrap();
    outcomes.into_iter().for_each(|outcome| drop(outcome.result.unwrap()));
}
