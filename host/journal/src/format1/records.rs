//! The lines of a journal of format 1, and the `outcome.json` beside it.
//!
//! The setup, the configuration, denials and usage have the same JSON in both formats, so they
//! share their types.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    path::Path,
    sync::Arc,
    time::Duration,
};

use paddock_agent::{Body, RunConfig};
use paddock_grants::Denial;
use paddock_protocol::{BodyId, StopReason, TokenUsage};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{Error, Result, Setup, error::IoContext, line};

pub const HEADER: &[u8] = b"paddock-journal 1\n";

/// Something that happened in the run. It names a request or a call by number, and no agent.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OldInput {
    Start { goal: String, config: Arc<RunConfig> },
    Resume { config: Arc<RunConfig>, message: Option<String> },
    ModelReplied { request: u64, reply: OldReply },
    ModelRetrying { request: u64, delay: Duration, reason: String, billed: Option<TokenUsage> },
    ModelFailed { request: u64, error: OldFailure },
    ToolFinished { call: u64, outcome: OldResult },
    NestedCall { caller: u64, name: String, arguments: String },
    ApprovalAnswered { call: u64, approved: bool, reason: Option<String> },
    TimerFired,
    Cancel,
}

#[derive(Debug, Deserialize)]
pub struct OldReply {
    pub text: String,
    pub calls: Vec<OldCall>,
    pub reasoning: Option<OldBody>,
    pub cut_off: bool,
    pub usage: Option<TokenUsage>,
}

#[derive(Debug, Deserialize)]
pub struct OldCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

#[derive(Debug, Deserialize)]
pub struct OldFailure {
    kind: String,
    pub message: String,
    pub billed: Option<TokenUsage>,
}

#[derive(Debug, Deserialize)]
pub struct OldResult {
    pub content: OldBody,
    pub error: Option<String>,
    #[serde(default)]
    pub aborted: bool,
    #[serde(default)]
    pub denials: Vec<Denial>,
    #[serde(default)]
    pub files: Vec<String>,
    #[serde(default)]
    pub urls: Vec<String>,
}

/// Names a body. Once the journal has been read, `id` is that of its copy in the new one.
#[derive(Debug, Clone, Copy, Deserialize)]
pub struct OldBody {
    pub id: BodyId,
    pub bytes: usize,
    pub tokens: u64,
    pub digest: u32,
}

/// How the run ended, if it did and the file was not lost.
#[derive(Debug, Clone, Copy, Deserialize)]
pub struct OldOutcome {
    pub stop_reason: StopReason,
    pub token_usage: TokenUsage,
}

impl OldInput {
    pub fn request(&self) -> Option<u64> {
        match self {
            Self::ModelReplied { request, .. }
            | Self::ModelRetrying { request, .. }
            | Self::ModelFailed { request, .. } => Some(*request),
            _ => None,
        }
    }

    pub fn call(&self) -> Option<u64> {
        match self {
            Self::ToolFinished { call, .. }
            | Self::NestedCall { caller: call, .. }
            | Self::ApprovalAnswered { call, .. } => Some(*call),
            _ => None,
        }
    }

    fn body_mut(&mut self) -> Option<&mut OldBody> {
        match self {
            Self::ModelReplied { reply, .. } => reply.reasoning.as_mut(),
            Self::ToolFinished { outcome, .. } => Some(&mut outcome.content),
            _ => None,
        }
    }
}

impl OldFailure {
    pub fn is_overflow(&self) -> bool {
        self.kind == "context_overflow"
    }
}

impl From<OldBody> for Body {
    fn from(OldBody { id, bytes, tokens, digest }: OldBody) -> Self {
        Self { id, bytes, tokens, digest }
    }
}

impl OldOutcome {
    pub fn read(run_folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(run_folder.join("outcome.json")).ok()?).ok()
    }
}

/// Reads a journal of format 1, and never changes it.
pub struct OldReader<'a> {
    path: &'a Path,
    lines: BufReader<&'a File>,
    line: Vec<u8>,
    line_number: u64,
}

impl<'a> OldReader<'a> {
    /// `file` is at its start, and has format 1's header.
    pub fn new(path: &'a Path, file: &'a File) -> Result<(Self, Setup)> {
        let mut lines = BufReader::new(file);
        lines.skip_until(b'\n').context("read", path)?;
        let mut reader = Self { path, lines, line: Vec::new(), line_number: 1 };
        reader.read_line()?;
        let Some(setup) = line::decode(&reader.line).filter(|line| line.kind == "setup") else {
            reader.check_is_last()?;
            return Err(Error::NotBegun(path.to_owned()));
        };
        let setup = reader.parse(setup.text)?;
        Ok((reader, setup))
    }

    /// Every input, with its time. `keep` is given each body, and says what to call it.
    pub fn inputs(
        mut self,
        mut keep: impl FnMut(String) -> Result<BodyId>,
    ) -> Result<Vec<(u64, OldInput)>> {
        let (mut inputs, mut bodies) = (Vec::new(), Vec::new());
        loop {
            self.read_line()?;
            let Some(line) = line::decode(&self.line) else {
                return self.check_is_last().map(|()| inputs);
            };
            match (line.kind, line.key.parse::<u64>()) {
                ("body", Ok(id)) if id == bodies.len() as u64 => {
                    bodies.push(keep(self.parse(line.text)?)?);
                }
                ("input", Ok(time)) => {
                    let mut input: OldInput = self.parse(line.text)?;
                    if inputs.is_empty() != matches!(input, OldInput::Start { .. }) {
                        return Err(self.damaged("it is out of order"));
                    }
                    if let Some(body) = input.body_mut() {
                        let kept = bodies.get(body.id.0 as usize);
                        body.id = *kept.ok_or_else(|| self.damaged("its body is missing"))?;
                    }
                    inputs.push((time, input));
                }
                _ => return Err(self.damaged("it is out of order")),
            }
        }
    }

    fn read_line(&mut self) -> Result<()> {
        self.line.clear();
        self.line_number += 1;
        self.lines.read_until(b'\n', &mut self.line).map(drop).context("read", self.path)
    }

    /// A bad last line was torn by a crash. Any other is damage.
    fn check_is_last(&mut self) -> Result<()> {
        let is_last = !self.line.ends_with(b"\n")
            || self.lines.fill_buf().context("read", self.path)?.is_empty();
        if is_last { Ok(()) } else { Err(self.damaged("it does not match its checksum")) }
    }

    fn parse<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T> {
        serde_json::from_slice(json).map_err(|error| self.damaged(&error.to_string()))
    }

    fn damaged(&self, problem: &str) -> Error {
        let (path, problem) = (self.path.to_owned(), problem.to_owned());
        Error::Damaged { path, line: self.line_number, problem }
    }
}
