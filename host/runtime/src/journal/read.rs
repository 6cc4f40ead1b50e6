use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    ops::Range,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use paddock_agent::{Bodies, BodyId, Input};
use serde::de::DeserializeOwned;

use super::{
    Setup,
    record::{self, FORMAT, Kind, MAGIC},
};
use crate::{Error, Result, error::Doing};

/// Reads a journal from its start, and never changes it.
pub(crate) struct Reader {
    pub(super) path: PathBuf,
    lines: BufReader<File>,
    line: Vec<u8>,
    line_number: u64,
    /// Where the last whole record ends.
    pub(super) end: u64,
    pub(super) bodies: StoredBodies,
}

/// The bodies in a journal, read from it when they are needed.
#[derive(Debug)]
pub(crate) struct StoredBodies {
    pub(super) file: File,
    /// The place of each body's line, by id.
    pub(super) places: Vec<Range<u64>>,
}

impl Reader {
    pub fn open(path: &Path) -> Result<(Self, Setup)> {
        let file = File::open(path).doing(|| format!("open {}", path.display()))?;
        Self::new(path, file)
    }

    pub fn new(path: &Path, file: File) -> Result<(Self, Setup)> {
        let lines = file.try_clone().doing(|| format!("open {}", path.display()))?;
        let mut reader = Self {
            path: path.to_owned(),
            lines: BufReader::new(lines),
            line: Vec::new(),
            line_number: 1,
            end: 0,
            bodies: StoredBodies { file, places: Vec::new() },
        };
        reader.read_header()?;
        match reader.next_record()? {
            Some((Kind::Setup, _, json)) => {
                let setup = reader.parse(json)?;
                Ok((reader, setup))
            }
            _ => Err(reader.problem("the run was stopped before it began".into())),
        }
    }

    /// The next input and its time. A torn last record counts as the end, and a damaged one is
    /// met again after [`look_again`](Self::look_again).
    pub fn next_input(&mut self) -> Result<Option<(u64, Input)>> {
        loop {
            let (start, line_number) = (self.end, self.line_number);
            let read = match self.next_record() {
                Ok(None) => Ok(None),
                Ok(Some((Kind::Input, time, json))) => self.parse(json).map(|it| Some((time, it))),
                Ok(Some((Kind::Body, id, _))) if id == self.bodies.places.len() as u64 => {
                    self.bodies.places.push(start..self.end);
                    continue;
                }
                Ok(Some(_)) => Err(self.damaged("it is out of order")),
                Err(error) => Err(error),
            };
            return read.inspect_err(|_| (self.end, self.line_number) = (start, line_number));
        }
    }

    /// Once the end was reached, makes ready to read what has been written since.
    pub fn look_again(&mut self) -> Result<()> {
        let moved = self.lines.seek(SeekFrom::Start(self.end));
        moved.map(drop).doing(|| format!("read {}", self.path.display()))
    }

    pub fn bodies(&self) -> &StoredBodies {
        &self.bodies
    }

    pub(super) fn finish(self) -> (PathBuf, StoredBodies, u64) {
        (self.path, self.bodies, self.end)
    }

    fn read_header(&mut self) -> Result<()> {
        let read = self.lines.by_ref().take(64).read_until(b'\n', &mut self.line);
        self.end = read.doing(|| format!("read {}", self.path.display()))? as u64;
        let header = String::from_utf8_lossy(&self.line);
        match header.strip_prefix(MAGIC).and_then(|rest| rest.trim().parse::<u32>().ok()) {
            Some(FORMAT) => Ok(()),
            Some(other) => Err(self.problem(format!(
                "the journal has format {other}, and this Paddock reads format {FORMAT}; use a newer Paddock"
            ))),
            None if header.is_empty() => Ok(()),
            None => Err(self.damaged("it is not a journal's header")),
        }
    }

    /// The kind and number of the next record, and where in `self.line` its JSON is.
    fn next_record(&mut self) -> Result<Option<(Kind, u64, Range<usize>)>> {
        self.line.clear();
        self.line_number += 1;
        let reading = || format!("read {}", self.path.display());
        let length = self.lines.read_until(b'\n', &mut self.line).doing(reading)?;
        if let Some(record) = record::decode(&self.line) {
            self.end += length as u64;
            return Ok(Some((record.kind, record.number, length - 1 - record.json.len()..length)));
        }
        // Without a line feed this was the end, even if a live run has written more since.
        if !self.line.ends_with(b"\n") || self.lines.fill_buf().doing(reading)?.is_empty() {
            self.line_number -= 1;
            return Ok(None);
        }
        Err(self.damaged("it does not match its checksum"))
    }

    fn parse<T: DeserializeOwned>(&self, json: Range<usize>) -> Result<T> {
        serde_json::from_slice(&self.line[json]).map_err(|error| self.damaged(&error.to_string()))
    }

    fn damaged(&self, how: &str) -> Error {
        self.problem(format!("line {} of the journal is damaged: {how}", self.line_number))
    }

    fn problem(&self, problem: String) -> Error {
        Error::Journal { path: self.path.clone(), problem }
    }
}

impl Bodies for StoredBodies {
    fn load(&self, id: BodyId) -> io::Result<Arc<str>> {
        let lost = || io::Error::other(format!("body {id} of the journal is missing or damaged"));
        let place = self.places.get(id.0 as usize).ok_or_else(lost)?;
        let mut line = vec![0; (place.end - place.start) as usize];
        self.file.read_exact_at(&mut line, place.start)?;
        Ok(serde_json::from_str(record::decode(&line).ok_or_else(lost)?.json)?)
    }
}
