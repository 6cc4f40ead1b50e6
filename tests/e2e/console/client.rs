//! A running `paddock serve`, and a client that can also send what a proper one would not.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::Command,
};

use serde_json::Value;
use tungstenite::{ClientRequestBuilder, HandshakeError, Message, WebSocket};

use crate::support::{Finished, PATIENCE, Project, Running};

pub const TOKEN: &str = "a+token/of=ours";

pub struct Server {
    process: Running,
    /// What it printed.
    pub link: String,
    pub address: String,
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

pub struct Watcher(WebSocket<TcpStream>);

impl Server {
    pub fn start(project: &Project) -> Self {
        Self::spawn(project.command(&["serve", "--listen", "0"]).env("PADDOCK_TOKEN", TOKEN))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let process = Running::start(command, "");
        let link = process.wait_for_stdout("\n").trim().to_owned();
        Self { process, address: link.split('/').nth(2).unwrap().into(), link }
    }

    pub fn interrupt(self) -> Finished {
        self.process.interrupt();
        self.process.finish()
    }

    /// Sends `line`, such as `GET /`, with exactly these headers.
    pub fn raw(&self, line: &str, headers: &[&str], body: &str) -> Reply {
        let (mut stream, headers) = (self.connect(), headers.join("\r\n"));
        let request = format!("{line} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        let (mut reader, mut head) = (BufReader::new(stream), String::new());
        while !head.ends_with("\r\n\r\n") {
            assert!(reader.read_line(&mut head).unwrap() > 0, "no answer to {line}");
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let body = std::io::read_to_string(reader.take(length.unwrap().parse().unwrap())).unwrap();
        Reply { status: head[9..12].parse().unwrap(), head, body }
    }

    pub fn send(&self, line: &str, body: &str) -> Reply {
        let length = format!("Content-Length: {}", body.len());
        self.raw(
            line,
            &["Host: localhost", &format!("Authorization: Bearer {TOKEN}"), &length],
            body,
        )
    }

    pub fn get(&self, path: &str) -> Value {
        self.send(&format!("GET /api/{path}"), "").json()
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send(&format!("POST /api/{path}"), &body.to_string())
    }

    /// Starts a run, and gives its path: `runs/ID`.
    pub fn run(&self, body: Value) -> String {
        format!("runs/{}", self.post("runs", body).json()["run_id"].as_str().unwrap())
    }

    pub fn result(&self, run: &str) -> Value {
        self.get(&format!("{run}/result?wait=true"))
    }

    pub fn watch(&self, run: &str, after: usize) -> Watcher {
        self.watch_with(run, &format!("after={after}"))
    }

    pub fn watch_with(&self, run: &str, query: &str) -> Watcher {
        let bearer = format!("Bearer {TOKEN}");
        self.socket(&format!("{run}/events?{query}"), &[("Authorization", &bearer)]).unwrap()
    }

    /// The socket, or the status with which it was refused.
    pub fn socket(&self, path: &str, headers: &[(&str, &str)]) -> Result<Watcher, u16> {
        let request =
            ClientRequestBuilder::new(format!("ws://{}/api/{path}", self.address).parse().unwrap());
        let request = headers
            .iter()
            .fold(request, |request, (name, value)| request.with_header(*name, *value));
        match tungstenite::client(request, self.connect()) {
            Ok((socket, _)) => Ok(Watcher(socket)),
            Err(HandshakeError::Failure(tungstenite::Error::Http(reply))) => {
                Err(reply.status().into())
            }
            Err(error) => panic!("{error}"),
        }
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(self.status < 300, "{}: {}", self.status, self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn is_refusal(&self, status: u16, words: &str) {
        let error = serde_json::from_str::<Value>(&self.body).unwrap_or_default()["error"].take();
        let fits =
            self.status == status && error.as_str().is_some_and(|error| error.contains(words));
        assert!(fits, "expected {status} with {words:?}, got {}: {}", self.status, self.body);
    }
}

impl Watcher {
    /// The events up to the end of the message that holds one of this type.
    pub fn until(&mut self, kind: &str) -> Vec<Value> {
        let mut events = Vec::<Value>::new();
        while !events.iter().any(|event| event["type"] == kind) {
            events.extend(self.next()["events"].as_array().cloned().unwrap_or_default());
        }
        events
    }

    /// The remaining events, and the run's summary.
    pub fn finish(mut self) -> (Vec<Value>, Value) {
        let mut events = Vec::new();
        loop {
            let mut update = self.next();
            if update["kind"] == "end" {
                return (events, update["run"].take());
            }
            events.extend(update["events"].as_array().cloned().unwrap_or_default());
        }
    }

    pub fn next(&mut self) -> Value {
        loop {
            if let Message::Text(text) = self.0.read().unwrap() {
                return serde_json::from_str(&text).unwrap();
            }
        }
    }
}
