use std::{fs::File, io::read_to_string, net::Shutdown};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{
    client::{Client, Http, STATELESS, TOKEN, hello, request, success, tool_call},
    guests, nested_guests, wait_until_spinning, wait_until_stopped_with_no_write, write_then_spin,
};
use crate::support::{Has, Running};

#[test]
fn bad_lines_are_refused_and_the_server_lives_on() {
    let project = guests();
    let mut client = Client::spawn(&project, &[]);
    client.write(r#"{"jsonrpc": "2.0", "id": 1, "result": {}}"#);
    client.write("{");
    assert_eq!(client.read()["error"]["code"], -32700);
    let mut client = client.greet("2025-11-25", json!({}));
    let oversized =
        request(7, "tools/call", tool_call("echo", json!({"text": "x".repeat(17 << 20)})));
    for (line, code, id, cause) in [
        ("hello".to_owned(), -32700, None, "not JSON"),
        ("[".repeat(100_000), -32700, None, "not JSON"),
        ("[]".into(), -32600, None, "JSON-RPC"),
        (r#"{"jsonrpc": "1.0", "id": 7, "method": "ping"}"#.into(), -32600, Some(7), "JSON-RPC"),
        (request(7, "tools/fly", json!({})).to_string(), -32601, Some(7), "tools/fly"),
        (request(7, "tools/call", json!({"name": 1})).to_string(), -32602, Some(7), "parameters"),
        (oversized.to_string(), -32600, None, "over 16777216 bytes"),
    ] {
        client.write(line);
        let reply = client.read();
        assert_eq!((&reply["error"]["code"], reply["id"].as_u64()), (&json!(code), id), "{reply}");
        reply["error"]["message"].as_str().unwrap().has(cause);
        assert_eq!(success(&client.call("echo", json!({"text": "on"}))), "on");
    }
}

#[test]
fn messages_larger_than_a_pipe_or_socket_holds_arrive_whole() {
    let (project, text) = (guests(), "é\n".repeat(500_000));
    for mut client in [Client::start(&project, &[]), Client::on_socket(&project).0] {
        for _ in 0..3 {
            client.send("tools/call", tool_call("echo", json!({"text": text})));
        }
        assert!((0..3).all(|_| success(&client.read()) == text));
    }
}

#[test]
fn requests_piped_in_or_read_from_a_file_are_all_answered() {
    let project = guests();
    let greeting = request(1, "initialize", hello("2025-11-25", json!({})));
    let call = request(2, "tools/call", tool_call("echo", json!({"text": "an echo"})));
    let input = format!("\u{feff}{greeting}\r\n\r\n{call}");
    project.write("requests", &input).paddock(&["call", "echo", r#"{"text": ""}"#]).ok();
    Running::start(&mut project.command(&["mcp"]), &input).finish().ok().stdout.has("an echo");
    let file = File::open(project.folder.join("requests")).unwrap();
    let output = project.command(&["mcp"]).stdin(file).output().unwrap();
    String::from_utf8(output.stdout).unwrap().has("an echo");
}

#[test]
fn however_the_client_leaves_the_server_ends_and_unfinished_writes_are_dropped() {
    let project = nested_guests();
    for way in [Some(Shutdown::Both), Some(Shutdown::Write), None] {
        let (mut client, socket) = Client::on_socket(&project);
        client.send("tools/call", tool_call("outer_steps", write_then_spin()));
        wait_until_spinning(&project);
        match way {
            Some(way) => socket.shutdown(way).unwrap(),
            None => kill_process(Pid::from_child(&client.child), Signal::TERM).unwrap(),
        }
        client.ends_well();
        assert_eq!(project.read("out/a.txt"), "old");
    }
}

#[test]
fn http_refuses_strangers_and_bad_bodies_and_lives_on() {
    let project = guests();
    let server = Http::start(&project, &["--allow-host", "paddock.test"]);
    let greeting = request(1, "initialize", hello("2025-11-25", json!({}))).to_string();
    server.post(&[("Authorization", "Bearer guess")], &greeting).has("HTTP/1.1 401");
    server.post(&[("Host", "other.test")], &greeting).has("HTTP/1.1 403");
    server.post(&[("Origin", "http://other.test")], &greeting).has("HTTP/1.1 403");
    server.post(&[("Host", "paddock.test")], &greeting).has("HTTP/1.1 200");
    server.post(&[], "{").has("HTTP/1.1 400").has("-32700");
    server.post(&[("Content-Length", "17000000")], "").has("HTTP/1.1 413").has("over 16777216");
    for revision in ["2025-11-25", STATELESS] {
        let response = server.start_call(revision, "echo", json!({"text": "an echo"}));
        read_to_string(response).unwrap().has(r#""text":"an echo""#);
    }
    server.process.kill().stderr.lacks(TOKEN);
}

#[test]
fn http_makes_a_token_if_none_is_given() {
    let project = guests();
    let server = project.start(&["mcp", "--http", "0"]);
    server.wait_for_stderr("serving MCP at http://127.0.0.1:").has("token: ");
}

#[test]
fn a_dropped_connection_or_an_interrupt_stops_an_http_call_and_drops_its_write() {
    let project = nested_guests();
    let server = Http::start(&project, &[]);
    for revision in ["2025-11-25", STATELESS] {
        let connection = server.start_call(revision, "outer_steps", write_then_spin());
        wait_until_spinning(&project);
        drop(connection);
        wait_until_stopped_with_no_write(&project);
    }
    let _connection = server.start_call(STATELESS, "outer_steps", write_then_spin());
    wait_until_spinning(&project);
    server.process.interrupt();
    server.process.finish().ok();
    assert_eq!(project.read("out/a.txt"), "old");
}
