use std::{
    collections::HashMap,
    fs::File,
    io::{BufRead, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::Arc,
};

use paddock_protocol::BodyId;
use serde::de::DeserializeOwned;

use crate::{
    Error, Result, Setup, Step, Wanted,
    bodies::{self, BodyReader},
    entry::parse_step,
    error::IoContext,
    line::{self, FORMAT, MAGIC},
};

/// Reads a journal from its start, and never changes it.
#[derive(Debug)]
pub struct JournalReader {
    pub setup: Setup,
    pub(crate) path: PathBuf,
    /// Where the last whole line ends.
    pub(crate) end: u64,
    /// The large bodies so far, by digest.
    pub(crate) digests: HashMap<String, BodyId>,
    bodies: BodyReader,
    lines: BufReader<Arc<File>>,
    line: Vec<u8>,
    line_number: u64,
}

impl JournalReader {
    pub(crate) fn new(path: &Path, file: File) -> Result<Self> {
        let file = Arc::new(file);
        let mut reader = Self {
            setup: Setup::default(),
            path: path.to_owned(),
            end: 0,
            digests: HashMap::new(),
            bodies: BodyReader(file.clone()),
            lines: BufReader::with_capacity(32 << 10, file),
            line: Vec::new(),
            line_number: 1,
        };
        reader.read_header()?;
        reader.read_line()?;
        let Some(setup) = line::decode(&reader.line).filter(|line| line.kind == "setup") else {
            reader.check_is_end()?;
            return Err(Error::NotBegun(reader.path));
        };
        reader.setup = serde_json::from_slice(setup.text).map_err(|error| reader.damaged(error))?;
        reader.accept_line();
        Ok(reader)
    }

    /// The next step, or `None` at the end. A last line that is cut or damaged counts as the end.
    pub fn next_step(&mut self, wanted: Wanted) -> Result<Option<Step>> {
        loop {
            self.read_line()?;
            let Some(line) = line::decode(&self.line) else {
                return self.check_is_end().map(|()| None);
            };
            let step = match line.kind {
                "step" => {
                    let time = line.key.parse().map_err(|_| self.damaged("it has no time"))?;
                    let step = parse_step(&self.bodies, time, line.text, wanted);
                    Some(step.map_err(|it| self.damaged(it))?)
                }
                bodies::KIND if line.key != "-" => {
                    self.digests.insert(line.key.to_owned(), BodyId(self.end));
                    None
                }
                bodies::KIND | "end" => None,
                _ => return Err(self.damaged("it is of an unknown kind")),
            };
            self.accept_line();
            if step.is_some() {
                return Ok(step);
            }
        }
    }

    /// Reads a body that a step has named.
    pub fn body<T: DeserializeOwned>(&self, id: BodyId) -> Result<T> {
        self.bodies.read(id).context("read", &self.path)
    }

    /// The error for a step whose entries do not fit those before it.
    pub fn inconsistent(&self) -> Error {
        let problem = "it does not fit the lines before it".to_owned();
        Error::Damaged { path: self.path.clone(), line: self.line_number, problem }
    }

    pub(crate) fn bodies(&self) -> &BodyReader {
        &self.bodies
    }

    pub(crate) fn position(&self) -> (u64, u64) {
        (self.end, self.line_number)
    }

    /// Goes on from `position` in the file that is at the journal's path now. That finds what was
    /// written since the end was reached, even if a takeover has replaced the file with a copy.
    pub(crate) fn reopen_at(&mut self, position: (u64, u64)) -> Result<()> {
        (self.end, self.line_number) = position;
        let mut file = File::open(&self.path).context("open", &self.path)?;
        file.seek(SeekFrom::Start(self.end)).context("read", &self.path)?;
        let file = Arc::new(file);
        (self.bodies, self.lines) = (BodyReader(file.clone()), BufReader::new(file));
        Ok(())
    }

    fn read_header(&mut self) -> Result<()> {
        let read = self.lines.by_ref().take(64).read_until(b'\n', &mut self.line);
        self.end = read.context("read", &self.path)? as u64;
        let (header, path) = (String::from_utf8_lossy(&self.line), self.path.clone());
        match header.strip_prefix(MAGIC).and_then(|rest| rest.trim().parse().ok()) {
            Some(FORMAT) => Ok(()),
            Some(format) => Err(Error::UnknownFormat { path, format }),
            None if header.is_empty() => Err(Error::NotBegun(path)),
            None => Err(Error::Damaged {
                path,
                line: 1,
                problem: "it is not a journal's header".into(),
            }),
        }
    }

    fn read_line(&mut self) -> Result<()> {
        self.line.clear();
        self.lines.read_until(b'\n', &mut self.line).map(drop).context("read", &self.path)
    }

    fn accept_line(&mut self) {
        self.end += self.line.len() as u64;
        self.line_number += 1;
    }

    /// Fails unless the bad line that was just read is the last.
    fn check_is_end(&mut self) -> Result<()> {
        // Without a line feed this was the end, even if a live run has written more since.
        if self.line.ends_with(b"\n")
            && !self.lines.fill_buf().context("read", &self.path)?.is_empty()
        {
            return Err(self.damaged("it does not match its checksum"));
        }
        Ok(())
    }

    fn damaged(&self, problem: impl ToString) -> Error {
        Error::Damaged {
            path: self.path.clone(),
            line: self.line_number + 1,
            problem: problem.to_string(),
        }
    }
}
