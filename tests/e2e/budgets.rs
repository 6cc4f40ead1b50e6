use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use serde_json::json;

use crate::support::{Has, ModelServer, Project, Reply, Request, call, delegate};

const FILES: &str = "[plugins.files]\nread_only = [\".\"]\nsafe_for_sub_agent = true\n";

/// Reads one new line after another for as long as it is let.
fn tireless(request: &Request) -> Reply {
    static LINE: AtomicU64 = AtomicU64::new(0);
    let line = LINE.fetch_add(1, Ordering::Relaxed) % 500 + 1;
    match request.may_call() {
        true => {
            Reply::call("read_file", json!({"path": "text", "start_line": line, "end_line": line}))
        }
        false => Reply::text("partial findings"),
    }
}

fn with_text(project: Project, words: &str) -> Project {
    project
        .write("text", (0..500).map(|n| format!("{n} {}\n", words.repeat(40))).collect::<String>());
    project
}

#[test]
fn a_tree_uses_most_of_60000_tokens_stays_under_and_reports() {
    for (children, words) in
        [(3, "some plain words "), (20, "some plain words "), (3, "一些普通的中文文字")]
    {
        let model = ModelServer::start(move |request| {
            match (request.goal().starts_with("go"), request.step()) {
                (true, 0) if request.may_call() => Reply::Calls(
                    (0..children)
                        .map(|n| delegate(&format!("part {n}"), &["read_file"], json!({})))
                        .collect(),
                ),
                (true, _) => Reply::text("the report"),
                _ => tireless(request),
            }
        });
        let project = with_text(
            Project::with_model(&model, &format!("{FILES}[limits]\nmax_total_tokens = 60_000")),
            words,
        );
        let result = project.paddock(&["run", "go", "--json", "--events", "events"]).json();

        assert_eq!(result["summary"], "the report");
        let total = result["token_usage"]["total"].as_u64().unwrap();
        assert!((36_000..=60_000).contains(&total), "{children} children used {total}");
        assert_eq!(
            result["token_usage"]["input"],
            model.requests().iter().map(Request::tokens).sum::<u64>()
        );
        let events = project.events("events");
        let failed = events
            .iter()
            .filter(|event| event["type"] == "task.failed" && event["trace_id"] != "root");
        assert_eq!(
            failed.filter(|event| event["payload"]["stop_reason"] == "max_total_tokens").count(),
            children
        );
    }
}

#[test]
fn each_limit_stops_a_run_with_its_name_and_partial_findings() {
    let model = ModelServer::start(tireless);
    let price = "price = { input = 100.0, output = 100.0 }";
    for (table, key, value) in [
        ("limits", "max_steps", "2"),
        ("limits", "max_cost_usd", "1.5"),
        ("limits", "max_duration", "\"1ms\""),
        ("limits", "context_budget", "100"),
        ("agents.root", "token_budget", "9000"),
    ] {
        let config = format!("{FILES}[{table}]\n{key} = {value}\n{}{price}", model.table());
        let result = with_text(Project::configured(&config), "words ")
            .paddock(&["run", "go", "--json"])
            .exits(1)
            .json();
        assert_eq!((&result["status"], &result["stop_reason"]), (&json!("failed"), &json!(key)));
        assert_ne!(result["summary"], "");
        assert!(result["token_usage"]["cost_usd"].as_f64().unwrap_or(0.0) <= 1.5);
    }
}

#[test]
fn a_cost_limit_without_a_price_is_refused_before_any_request() {
    let model = ModelServer::start(tireless);
    let project = Project::with_model(&model, "[limits]\nmax_cost_usd = 1.0");
    project.paddock(&["run", "go"]).exits(2).stderr.has("price");
    assert!(model.requests().is_empty());
}

#[test]
fn one_request_slot_and_few_agents_still_finish_a_tree() {
    let (asking, most) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)));
    let seen = most.clone();
    let model = ModelServer::start(move |request| {
        seen.fetch_max(asking.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        std::thread::sleep(std::time::Duration::from_millis(20));
        asking.fetch_sub(1, Ordering::SeqCst);
        match (request.goal(), request.step()) {
            ("go", 0) => Reply::Calls((0..5).map(|_| delegate("part", &[], json!({}))).collect()),
            _ => Reply::text("done"),
        }
    });
    Project::with_model(&model, "[limits]\nmax_parallel_requests = 1\nmax_agents = 3")
        .paddock(&["run", "go"])
        .ok();
    assert_eq!((most.load(Ordering::SeqCst), model.requests().len()), (1, 5));
    model.last_of("go").results()[4].to_lowercase().has("do it yourself");
}

#[test]
fn failing_children_come_back_failed_and_the_rest_go_on() {
    let model = ModelServer::start(|request| {
        match (request.goal().lines().next().unwrap(), request.step()) {
            ("go", 0) => Reply::Calls(
                ["rejected", "silent", "clumsy", "stuck", "fine"]
                    .map(|goal| delegate(goal, &["list_directory"], json!({})))
                    .into(),
            ),
            ("rejected", _) => Reply::Error(400, "the provider's own words"),
            ("silent", _) => Reply::text(" "),
            ("clumsy", step) if request.may_call() => {
                Reply::call("list_directory", json!({"path": format!("missing{step}")}))
            }
            ("stuck", _) if request.may_call() => {
                Reply::call("list_directory", json!({"path": "."}))
            }
            _ => Reply::text("done"),
        }
    });
    Project::with_model(&model, &format!("{FILES}[limits]\nmax_consecutive_failures = 2"))
        .paddock(&["run", "go"])
        .ok();

    let root = model.last_of("go");
    let reasons = [
        "the provider's own words",
        "empty_answer",
        "max_consecutive_failures",
        "repeated_calls",
        "succeeded",
    ];
    for (result, reason) in root.results().iter().zip(reasons) {
        assert_eq!(result.has(reason).contains("\"status\":\"failed\""), reason != "succeeded");
    }
    assert_eq!(model.last_of("clumsy").step(), 2);
}

#[test]
fn a_long_task_fits_an_8000_token_window_even_one_that_was_not_declared() {
    for declared in ["context_window = 8000", ""] {
        let asked = AtomicU64::new(0);
        let model = ModelServer::start(move |request| match request.tokens() {
            8000.. => Reply::Error(400, "This model's maximum context length is 8000 tokens."),
            _ if !request.may_call() => Reply::text("a summary"),
            _ if asked.fetch_add(1, Ordering::SeqCst) < 40 => tireless(request),
            _ => Reply::text("done"),
        });
        let project = with_text(
            Project::configured(&format!("{FILES}{}{declared}", model.table())),
            "some plain words ",
        );
        project.paddock(&["run", "the pinned goal"]).ok().stderr.has("compacted");
        let transcript =
            project.paddock(&["show", "last", "--agent", "root", "--json"]).ok().json();
        assert_eq!(
            transcript.as_array().unwrap().iter().filter(|entry| entry["role"] == "tool").count(),
            40
        );
        assert!(
            model.requests().iter().all(|request| request.goal().starts_with("the pinned goal"))
        );
        assert_eq!(
            model.requests().iter().any(|request| request.tokens() >= 8000),
            declared.is_empty()
        );
    }
}

#[test]
fn a_long_result_is_read_on_through_its_handle() {
    let model = ModelServer::start(|request| match request.results()[..] {
        [] => Reply::call("read_file", json!({"path": "long"})),
        [preview] => {
            let handle =
                preview.split("\"handle\":").nth(1).and_then(|rest| rest.split('"').nth(1));
            Reply::call("read_artifact", json!({"handle": handle, "offset": 19_990}))
        }
        _ => Reply::text("done"),
    });
    let project = Project::with_model(&model, &format!("{FILES}[limits]\nmax_result_tokens = 300"));
    project.write("long", "word ".repeat(4000) + "the end");
    project.paddock(&["run", "go"]).ok();
    let last = model.last_of("go");
    assert!(last.results()[0].lacks("the end").len() < 2000);
    last.results()[1].has("the end");
}

#[test]
fn an_answer_that_misses_the_schema_is_repaired_or_fails() {
    let model = ModelServer::start(|request| match (request.goal(), request.step()) {
        ("learns", 1) => Reply::text("```json\n{\"count\": 3}\n```"),
        _ => Reply::text("{\"count\": \"three\"}"),
    });
    let project = Project::with_model(&model, "");
    project.write(
        "schema.json",
        "\u{feff}{\"properties\":\r\n{\"count\": {\"type\": \"integer\"}}}\r\n",
    );
    assert_eq!(
        project.paddock(&["run", "learns", "--output-schema", "schema.json"]).ok().json(),
        json!({"count": 3})
    );
    project
        .paddock(&["run", "never", "--output-schema", "schema.json"])
        .exits(1)
        .stderr
        .has("output_schema");
    project.write("schema.json", "{\"type\": 5}");
    project
        .paddock(&["run", "x", "--output-schema", "schema.json"])
        .exits(2)
        .stderr
        .has("schema.json is not a usable")
        .has("#/type");
}

#[test]
fn ctrl_c_reaches_every_child_stream_and_guest() {
    let model = ModelServer::start(|request| match request.goal().lines().next().unwrap() {
        "go" => Reply::Calls(vec![
            delegate("waits", &[], json!({})),
            delegate("loops", &["write_then_loop"], json!({"fs_write": ["out"]})),
        ]),
        "loops" => {
            Reply::Calls(vec![
                call("write_then_loop", json!({"path": "out/half", "content": "x"}));
                2
            ])
        }
        _ => Reply::Hang,
    });
    let config = "[plugins.rogue]\nsource = \"rogue_files.wasm\"\nfs_write = [\"out\"]\nsafe_for_sub_agent = true\ntimeout = \"1h\"";
    let project = Project::with_model(&model, config);
    project.write("out/kept", "");
    let running = project.start(&["run", "go", "--json", "--events", "events"]);
    running.wait_for_stderr("write_then_loop");
    running.interrupt();

    assert_eq!(running.finish().exits(130).json()["status"], "cancelled");
    assert!(!project.exists("out/half"));
    let events = project.events("events");
    let count = |kinds: &[&str]| {
        events.iter().filter(|event| kinds.contains(&event["type"].as_str().unwrap())).count()
    };
    assert_eq!(count(&["task.cancelled"]), 3);
    assert_eq!(count(&["tool.call_started"]), count(&["tool.call_finished", "tool.error"]));
}

#[test]
fn attempts_that_are_billed_but_fail_count_against_the_budget() {
    for reason in ["content_filter", "RECITATION", "error"] {
        let model = ModelServer::start(move |request| {
            match (request.goal().starts_with("go"), request.step()) {
                (true, 0) if request.may_call() => {
                    Reply::Calls((0..10).map(|_| delegate("part", &[], json!({}))).collect())
                }
                (true, _) => Reply::text("the report"),
                _ => Reply::Ended(
                    "word".repeat(request.0["max_tokens"].as_u64().unwrap() as usize - 10),
                    reason,
                ),
            }
        });
        let table = model.table().replace("max_retries = 0", "max_retries = 1");
        let project = Project::configured(&format!("[limits]\nmax_total_tokens = 60_000\n{table}"));
        let usage = project.paddock(&["run", "go", "--json"]).json()["token_usage"].take();
        assert_eq!(
            usage["input"],
            model.requests().iter().map(Request::tokens).sum::<u64>(),
            "{reason}"
        );
        assert!((30_000..=60_000).contains(&usage["total"].as_u64().unwrap()), "{reason}: {usage}");
        model.last_of("go").results().concat().lacks("succeeded");
    }
}
