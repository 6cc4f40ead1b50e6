//! A minimal MCP client over stdio.

use std::{
    fs,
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
        text_of(self.result()?).with_context(|| format!("{tool} failed"))
    }

    /// Starts a call, and does not wait for it.
    pub fn begin(&mut self, tool: &str, arguments: &str) -> Result<()> {
        self.request("tools/call", &format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#))
    }

    /// Makes the same call `count` times at once. Returns each one's text, or its error.
    pub fn call_at_once(
        &mut self,
        count: usize,
        tool: &str,
        arguments: &str,
    ) -> Result<Vec<Result<String>>> {
        (0..count).try_for_each(|_| self.begin(tool, arguments))?;
        (0..count).map(|_| Ok(text_of(self.reply()?["result"].take()))).collect()
    }

    /// The server's peak resident bytes so far.
    pub fn peak_memory(&self) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.server.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(peak.context("no peak memory")?.trim().parse::<u64>()? * 1024)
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
        let mut reply = self.reply()?;
        ensure!(reply["id"] == self.last_id, "unexpected: {:.500}", reply.to_string());
        Ok(reply["result"].take())
    }

    fn reply(&mut self) -> Result<Value> {
        let mut line = String::new();
        self.output.read_line(&mut line)?;
        let reply: Value = serde_json::from_str(&line).context("the server did not answer")?;
        ensure!(reply["error"].is_null(), "unexpected: {line:.500}");
        Ok(reply)
    }
}

fn text_of(mut result: Value) -> Result<String> {
    ensure!(result["isError"] != true, "{result}");
    Ok(serde_json::from_value(result["content"][0]["text"].take())?)
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
