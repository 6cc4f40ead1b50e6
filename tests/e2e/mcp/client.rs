//! Bare clients, so that tests see and send exactly what is on the wire.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::{Child, Stdio},
    sync::mpsc,
    thread,
};

use serde_json::{Value, json};

use crate::support::{PATIENCE, Project, Running, wait_until};

pub const SESSION_REVISIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
pub const STATELESS: &str = "2026-07-28";
pub const TOKEN: &str = "a-test-token";

/// `paddock mcp` on its standard streams.
pub struct Client {
    pub child: Child,
    input: Option<Box<dyn Write>>,
    lines: mpsc::Receiver<String>,
    meta: Option<Value>,
    sent: u64,
}

pub fn hello(revision: &str, capabilities: Value) -> Value {
    let client = json!({"name": "test", "version": "1"});
    json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": client})
}

pub fn meta(capabilities: Value) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS,
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    })
}

pub fn request(id: u64, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub fn tool_call(tool: &str, arguments: Value) -> Value {
    json!({"name": tool, "arguments": arguments})
}

pub fn verdict(approve: bool) -> Value {
    json!({"action": "accept", "content": {"approve": approve}})
}

#[track_caller]
fn text(reply: &Value, is_error: bool) -> String {
    assert_eq!(reply["result"]["isError"], is_error, "{reply}");
    let blocks = reply["result"]["content"].as_array().unwrap().iter();
    blocks.map(|block| block["text"].as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

#[track_caller]
pub fn success(reply: &Value) -> String {
    text(reply, false)
}

#[track_caller]
pub fn failure(reply: &Value) -> String {
    text(reply, true)
}

impl Client {
    /// With a session, and no way to ask the user.
    pub fn start(project: &Project, flags: &[&str]) -> Self {
        Self::spawn(project, flags).greet("2025-11-25", json!({}))
    }

    pub fn that_can_ask(project: &Project, flags: &[&str], revision: &str) -> Self {
        Self::spawn(project, flags).greet(revision, json!({"elicitation": {}}))
    }

    /// Over pipes. Nothing reads its standard error.
    pub fn spawn(project: &Project, flags: &[&str]) -> Self {
        let mut command = project.command(&[&["mcp"], flags].concat());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        Self::new(child, input, output)
    }

    /// Over sockets, as Node starts its children. Shutting the second down is like its death.
    pub fn on_socket(project: &Project) -> (Self, UnixStream) {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let end = || OwnedFd::from(theirs.try_clone().unwrap());
        let child = project.command(&["mcp"]).stdin(end()).stdout(end()).spawn().unwrap();
        let client = Self::new(child, ours.try_clone().unwrap(), ours.try_clone().unwrap());
        (client.greet("2025-11-25", json!({})), ours)
    }

    fn new(child: Child, input: impl Write + 'static, output: impl Read + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|l| sender.send(l))
        });
        Self { child, input: Some(Box::new(input)), lines, meta: None, sent: 0 }
    }

    pub fn greet(mut self, revision: &str, capabilities: Value) -> Self {
        if revision == STATELESS {
            self.meta = Some(meta(capabilities));
        } else {
            let reply = self.ask("initialize", hello(revision, capabilities));
            assert_eq!(reply["result"]["protocolVersion"], revision);
            self.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        }
        self
    }

    pub fn write(&mut self, line: impl std::fmt::Display) {
        self.input.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// The next line of standard output, which must be a message.
    #[track_caller]
    pub fn read(&self) -> Value {
        let message: Value =
            serde_json::from_str(&self.lines.recv_timeout(PATIENCE).unwrap()).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        message
    }

    pub fn send(&mut self, method: &str, mut params: Value) -> u64 {
        if let Some(meta) = &self.meta {
            params["_meta"] = meta.clone();
        }
        self.sent += 1;
        self.write(request(self.sent, method, params));
        self.sent
    }

    /// Sends a request, whose reply must be the very next message.
    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let reply = self.read();
        assert!(reply["id"] == id && reply["method"].is_null(), "{reply}");
        reply
    }

    /// Like [`ask`](Self::ask), but `None` if the server has ended.
    pub fn try_ask(&mut self, method: &str, params: Value) -> Option<Value> {
        self.sent += 1;
        writeln!(self.input.as_mut()?, "{}", request(self.sent, method, params)).ok()?;
        serde_json::from_str(&self.lines.recv_timeout(PATIENCE).ok()?).ok()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", tool_call(tool, arguments))
    }

    /// Makes a call and gives each of `answers` in turn. Returns the questions and the reply.
    #[track_caller]
    pub fn call_answering(&mut self, mut call: Value, answers: &[Value]) -> (Vec<String>, Value) {
        self.send("tools/call", call.clone());
        let mut questions = Vec::new();
        for answer in answers {
            let message = self.read();
            let form = if self.meta.is_some() {
                call["requestState"] = message["result"]["requestState"].clone();
                call["inputResponses"] = json!({"approval": answer});
                self.send("tools/call", call.clone());
                &message["result"]["inputRequests"]["approval"]
            } else {
                self.write(json!({"jsonrpc": "2.0", "id": message["id"], "result": answer}));
                &message
            };
            assert_eq!(form["method"], "elicitation/create", "{message}");
            questions.push(form["params"]["message"].as_str().unwrap().to_owned());
        }
        (questions, self.read())
    }

    /// Each tool by its name.
    pub fn tools(&mut self) -> serde_json::Map<String, Value> {
        let reply = self.ask("tools/list", json!({}));
        let tools = reply["result"]["tools"].as_array().unwrap().iter();
        tools.map(|tool| (tool["name"].as_str().unwrap().to_owned(), tool.clone())).collect()
    }

    pub fn cancel(&mut self, id: u64) {
        let params = json!({"requestId": id});
        self.write(
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
        );
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    #[track_caller]
    pub fn ends_well(&mut self) {
        wait_until("the server ends", || self.child.try_wait().unwrap().is_some());
        assert_eq!(self.child.wait().unwrap().code(), Some(0));
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// `paddock mcp --http`.
pub struct Http {
    pub process: Running,
    pub address: String,
}

/// A client of [`Http`], which makes a new TCP connection for each request.
pub struct HttpClient<'a> {
    server: &'a Http,
    revision: &'a str,
    name: &'a str,
    path: &'a str,
    session: Option<String>,
}

impl Http {
    pub fn start(project: &Project, flags: &[&str]) -> Self {
        let mut command = project.command(&[&["mcp", "--http", "0"], flags].concat());
        let process = Running::start(command.env("PADDOCK_TOKEN", TOKEN), "");
        let said = process.wait_for_stderr("/mcp\n");
        let address = said.split("http://").last().unwrap().trim_end().trim_end_matches("/mcp");
        Self { address: address.to_owned(), process }
    }

    /// Posts `body`. Each of `headers` is added, or replaces a usual one.
    fn open(&self, path: &str, headers: &[(&str, &str)], body: &str) -> TcpStream {
        let (bearer, length) = (format!("Bearer {TOKEN}"), body.len().to_string());
        let usual = [
            ("Host", &*self.address),
            ("Authorization", &bearer),
            ("Accept", "application/json, text/event-stream"),
            ("Content-Type", "application/json"),
            ("Content-Length", &length),
            ("Connection", "close"),
        ];
        let all: std::collections::BTreeMap<_, _> = usual.iter().chain(headers).copied().collect();
        let head: String = all.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(format!("POST {path} HTTP/1.1\r\n{head}\r\n{body}").as_bytes()).unwrap();
        stream
    }

    /// The whole response, with its head.
    pub fn post(&self, headers: &[(&str, &str)], body: &str) -> String {
        std::io::read_to_string(self.open("/mcp", headers, body)).unwrap()
    }

    /// A client that gives this `name`, with a new session if its revision has them.
    pub fn client<'a>(&'a self, revision: &'a str, name: &'a str, path: &'a str) -> HttpClient<'a> {
        let session = (revision != STATELESS).then(|| {
            let mut greeting = hello(revision, json!({}));
            greeting["clientInfo"]["name"] = name.into();
            let greeted = self.post(&[], &request(1, "initialize", greeting).to_string());
            let session = greeted.lines().find_map(|line| line.strip_prefix("mcp-session-id: "));
            let headers =
                [("MCP-Protocol-Version", revision), ("Mcp-Session-Id", session.unwrap())];
            self.post(&headers, r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
            session.unwrap().to_owned()
        });
        HttpClient { server: self, revision, name, path, session }
    }

    /// Starts a call in a new session, or in none.
    pub fn start_call(&self, revision: &str, tool: &str, arguments: Value) -> TcpStream {
        self.client(revision, "test", "/mcp").start_call(tool, arguments)
    }
}

impl HttpClient<'_> {
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        let response = std::io::read_to_string(self.start_call(tool, arguments)).unwrap();
        let mut lines = response.lines().map(|line| line.trim_start_matches("data: "));
        serde_json::from_str(lines.rfind(|line| line.starts_with('{')).expect(&response)).unwrap()
    }

    fn start_call(&self, tool: &str, arguments: Value) -> TcpStream {
        let mut params = tool_call(tool, arguments);
        let mut headers = vec![("MCP-Protocol-Version", self.revision)];
        if let Some(session) = &self.session {
            headers.push(("Mcp-Session-Id", session));
        } else {
            params["_meta"] = meta(json!({}));
            params["_meta"]["io.modelcontextprotocol/clientInfo"] =
                json!({"name": self.name, "version": "1"});
            headers.extend([("Mcp-Method", "tools/call"), ("Mcp-Name", tool)]);
        }
        self.server.open(self.path, &headers, &request(2, "tools/call", params).to_string())
    }
}
