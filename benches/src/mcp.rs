//! The least of an MCP client over stdio.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

pub struct Client {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl Client {
    pub fn start(mut command: Command) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = command.spawn().with_context(|| format!("cannot start {command:?}"))?;
        let (input, output) = server.stdin.take().zip(server.stdout.take()).context("no pipes")?;
        let mut client = Self { server, input, output: BufReader::new(output), last_id: 0 };
        let info = json!({ "name": "bench", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info });
        client.request("initialize", &hello.to_string())?;
        client.result()?;
        client
            .input
            .write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")?;
        Ok(client)
    }

    pub fn call(&mut self, tool: &str, arguments: &str) -> Result<String> {
        self.begin(tool, arguments)?;
        let mut result = self.result()?;
        ensure!(result["isError"] != true, "{tool} failed: {result}");
        Ok(serde_json::from_value(result["content"][0]["text"].take())?)
    }

    /// Starts a call, and does not wait for it.
    pub fn begin(&mut self, tool: &str, arguments: &str) -> Result<()> {
        self.request("tools/call", &format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#))
    }

    fn request(&mut self, method: &str, params: &str) -> Result<()> {
        self.last_id += 1;
        let id = self.last_id;
        let line =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#);
        Ok(self.input.write_all((line + "\n").as_bytes())?)
    }

    /// The result of the last request, which must be the next message.
    fn result(&mut self) -> Result<Value> {
        let mut line = String::new();
        self.output.read_line(&mut line)?;
        let mut reply: Value = serde_json::from_str(&line).context("the server did not answer")?;
        ensure!(reply["id"] == self.last_id && reply["error"].is_null(), "unexpected: {line:.500}");
        Ok(reply["result"].take())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
