//! Traces, as an OTLP receiver on loopback gets them.

use std::{
    collections::HashSet,
    net::TcpListener,
    sync::{Arc, Mutex},
};

use axum::{Router, body::Bytes, http::HeaderMap, routing::post};
use serde_json::{Value, json};

use crate::support::{Finished, Has, ModelServer, Project, Reply, Running, Server, call, delegate};

const CONFIG: &str = r#"
[plugins.files]
read_only = ["docs"]
safe_for_sub_agent = true

[agents.lead]
tools = ["read_file", "call_sub_agent"]
"#;
const JSON: (&str, &str) = ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json");
const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const PARENT: &str = "b7ad6b7169203331";

struct Collector {
    url: String,
    posts: Arc<Mutex<Vec<(HeaderMap, Bytes)>>>,
    _server: Server,
}

impl Collector {
    fn start() -> Self {
        let posts = Arc::<Mutex<Vec<_>>>::default();
        let seen = posts.clone();
        let take = move |headers: HeaderMap, body: Bytes| async move {
            seen.lock().unwrap().push((headers, body));
        };
        let server = Server::start(Router::new().route("/v1/traces", post(take)));
        Self { url: format!("http://{}", server.address), posts, _server: server }
    }

    fn text(&self) -> String {
        self.posts.lock().unwrap().iter().map(|(_, body)| String::from_utf8_lossy(body)).collect()
    }

    fn spans(&self) -> Vec<Value> {
        let posts = self.posts.lock().unwrap();
        let spans = |(_, body): &(_, Bytes)| {
            let post: Value = serde_json::from_slice(body).unwrap();
            post["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap().clone()
        };
        posts.iter().flat_map(spans).collect()
    }

    /// Each span as the names that lead down to it.
    fn paths(&self) -> HashSet<String> {
        fn path(span: &Value, spans: &[Value]) -> String {
            let parent = spans.iter().find(|other| other["spanId"] == span["parentSpanId"]);
            let above = parent.map(|parent| path(parent, spans) + " > ").unwrap_or_default();
            above + span["name"].as_str().unwrap()
        }
        let spans = self.spans();
        spans.iter().map(|span| path(span, &spans)).collect()
    }
}

fn attribute(span: &Value, key: &str) -> Option<String> {
    let attribute = span["attributes"].as_array()?.iter().find(|found| found["key"] == key)?;
    Some(attribute["value"].as_object()?.values().next()?.to_string().trim_matches('"').into())
}

/// The root starts `lead`, which starts a reader, which is refused one of its two files.
fn tree() -> (ModelServer, Project) {
    let model = ModelServer::start(|request| match (request.step(), request.goal()) {
        (1.., _) => Reply::text("PRIVATE answer"),
        (_, goal) if goal.contains("top") => Reply::Calls(vec![delegate(
            "PRIVATE middle",
            &["read_file", "call_sub_agent"],
            json!({"agent": "lead"}),
        )]),
        (_, goal) if goal.contains("middle") => {
            Reply::Calls(vec![delegate("PRIVATE leaf", &["read_file"], json!({}))])
        }
        _ => Reply::Calls(
            ["docs/PRIVATE.md", "PRIVATE.md"].map(|p| call("read_file", json!({"path": p}))).into(),
        ),
    });
    let project = Project::with_model(&model, CONFIG);
    project.write("docs/PRIVATE.md", "PRIVATE text").write("PRIVATE.md", "");
    (model, project)
}

fn traced(project: &Project, arguments: &[&str], url: &str, more: &[(&str, &str)]) -> Finished {
    let mut command = project.command(arguments);
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", url).envs(more.iter().copied());
    Running::start(&mut command, "").finish()
}

fn run_tree(variables: &[(&str, &str)]) -> Collector {
    let ((_model, project), collector) = (tree(), Collector::start());
    traced(&project, &["run", "PRIVATE top"], &collector.url, variables).ok();
    collector
}

#[test]
fn a_run_is_one_trace_whose_spans_nest_as_the_agents_do() {
    let ((model, project), collector) = (tree(), Collector::start());
    let result = traced(&project, &["run", "top", "--json"], &collector.url, &[JSON]).ok().json();
    let root = "invoke_agent root";
    let lead = format!("{root} > execute_tool call_sub_agent > invoke_agent lead");
    let leaf = format!("{lead} > execute_tool call_sub_agent > invoke_agent sub_agent");
    let agents = [(root, "call_sub_agent"), (&lead, "call_sub_agent"), (&leaf, "read_file")];
    let expected = agents.into_iter().flat_map(|(agent, tool)| {
        [agent.into(), format!("{agent} > chat test"), format!("{agent} > execute_tool {tool}")]
    });
    assert_eq!(collector.paths(), expected.collect());

    let spans = collector.spans();
    assert!(spans.iter().all(|span| span["traceId"] == spans[0]["traceId"]));
    assert_eq!(attribute(&spans[0], "gen_ai.conversation.id").unwrap(), result["run_id"]);
    let inputs = spans.iter().filter_map(|span| attribute(span, "gen_ai.usage.input_tokens"));
    let inputs: Vec<u64> = inputs.map(|input| input.parse().unwrap()).collect();
    assert_eq!(inputs.len(), model.requests().len());
    assert_eq!(inputs.iter().sum::<u64>(), result["token_usage"]["input"]);
    let failed: Vec<_> = spans.iter().filter(|span| span["status"]["code"] == 2).collect();
    assert_eq!(failed.len(), 1);
    assert_eq!(failed[0]["events"][0]["name"], "capability.denied");
}

#[test]
fn content_is_sent_only_when_the_standard_variable_asks() {
    run_tree(&[JSON]).text().has("read_file").lacks("PRIVATE");
    let capture = ("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "SPAN_ONLY");
    let text = run_tree(&[JSON, capture]).text();
    text.has("PRIVATE leaf").has("PRIVATE answer").has("docs/PRIVATE.md");
}

#[test]
fn protobuf_is_the_default_and_headers_and_the_service_name_are_honoured() {
    let collector =
        run_tree(&[("OTEL_EXPORTER_OTLP_HEADERS", "x-key=k"), ("OTEL_SERVICE_NAME", "my-service")]);
    collector.text().has("invoke_agent lead").has("my-service");
    let (headers, _) = &collector.posts.lock().unwrap()[0];
    assert_eq!(headers["content-type"], "application/x-protobuf");
    assert_eq!(headers["x-key"], "k");
}

#[test]
fn traceparent_puts_the_run_below_the_callers_span() {
    let spans = run_tree(&[JSON, ("TRACEPARENT", &format!("00-{TRACE}-{PARENT}-01"))]).spans();
    assert!(spans.iter().all(|span| span["traceId"] == TRACE));
    let root = spans.iter().find(|span| span["name"] == "invoke_agent root").unwrap();
    assert_eq!(root["parentSpanId"], PARENT);
}

#[test]
fn nothing_is_sent_when_tracing_is_turned_off() {
    let unsampled = format!("00-{TRACE}-{PARENT}-00");
    let ways = [
        ("OTEL_SDK_DISABLED", "true"),
        ("OTEL_TRACES_EXPORTER", "none"),
        ("TRACEPARENT", &unsampled),
    ];
    for off in ways {
        assert_eq!(run_tree(&[off]).text(), "", "{off:?}");
    }
}

#[test]
fn a_resumed_run_traces_only_what_is_new() {
    let ((_model, project), collector) = (tree(), Collector::start());
    project.paddock(&["run", "top"]).ok();
    traced(&project, &["resume", "last", "And then?"], &collector.url, &[JSON]).ok();
    let expected = ["invoke_agent root", "invoke_agent root > chat test"];
    assert_eq!(collector.paths(), expected.map(String::from).into());
    assert_eq!(collector.spans().len(), 2);
}

#[test]
fn a_request_that_is_cancelled_or_lost_in_a_crash_has_a_span_with_its_usage() {
    for is_killed in [false, true] {
        let (model, collector) = (ModelServer::start(|_| Reply::Hang), Collector::start());
        let project = Project::with_model(&model, "");
        let start = |arguments: &[&str], requests| {
            let mut command = project.command(arguments);
            command.envs([JSON, ("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)]);
            let running = Running::start(&mut command, "");
            model.wait_for_requests(requests);
            running
        };
        let mut running = start(&["run", "Think", "--json"], 1);
        if is_killed {
            running.kill();
            running = start(&["resume", "last", "--json"], 2);
        }
        running.interrupt();
        let charged = running.finish().json()["token_usage"]["input"].as_u64().unwrap();

        let expected = ["invoke_agent root", "invoke_agent root > chat test"];
        assert_eq!(collector.paths(), expected.map(String::from).into());
        let mut chats = collector.spans();
        chats.retain(|span| span["name"] == "chat test");
        assert_eq!(chats.len(), model.requests().len());
        assert!(chats.iter().all(|span| attribute(span, "error.type").unwrap() == "cancelled"));
        let input = |span| attribute(span, "gen_ai.usage.input_tokens").unwrap().parse::<u64>();
        assert_eq!(chats.iter().map(|span| input(span).unwrap()).sum::<u64>(), charged);
        assert!(charged > 0);
    }
}

#[test]
fn an_agent_called_over_mcp_joins_the_clients_trace() {
    let ((_model, project), collector) = (tree(), Collector::start());
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "traceparent": format!("00-{TRACE}-{PARENT}-01"),
    });
    let params = json!({"name": "agent_lead", "arguments": {"goal": "leaf"}, "_meta": meta});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let mut command = project.command(&["mcp", "--offer-agents"]);
    command.envs([JSON, ("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)]);
    Running::start(&mut command, &request.to_string()).finish().ok();
    assert!(collector.spans().iter().any(|span| span["parentSpanId"] == PARENT));
}

#[test]
fn a_silent_collector_or_a_bad_setting_costs_a_warning_and_not_the_answer() {
    let (_model, project) = tree();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    // The exporter alone would wait longer than this test does.
    let patient = ("OTEL_EXPORTER_OTLP_TIMEOUT", "600000");
    for (setting, cause) in [(patient, "did not take it"), ((JSON.0, "grpc"), "not grpc")] {
        let finished = traced(&project, &["run", "top"], &url, &[setting]).ok();
        finished.stdout.has("PRIVATE answer");
        finished.stderr.has("warning: cannot export the trace").has(cause);
    }
}
