//! Bodies: results and other large values, each on a line of its own. A body's id is the offset of
//! that line, so reading one needs no index.

use std::{
    fs::File,
    io::{self, ErrorKind},
    os::unix::fs::FileExt,
    sync::Arc,
};

use paddock_agent::Bodies;
use paddock_protocol::{BodyId, Content};
use serde::de::DeserializeOwned;

use crate::line;

pub const KIND: &str = "body";

/// Reads the bodies of a journal.
#[derive(Debug, Clone)]
pub struct BodyReader(pub Arc<File>);

impl BodyReader {
    pub fn read<T: DeserializeOwned>(&self, id: BodyId) -> io::Result<T> {
        let line = self.line_at(id.0)?;
        let body = line::decode(&line).filter(|line| line.kind == KIND).ok_or_else(|| {
            let problem = format!("the body at byte {id} of the journal is missing or damaged");
            io::Error::new(ErrorKind::InvalidData, problem)
        })?;
        Ok(serde_json::from_slice(body.text)?)
    }

    fn line_at(&self, offset: u64) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        loop {
            let start = line.len();
            line.resize(start + start.max(4096), 0);
            let count = self.0.read_at(&mut line[start..], offset.saturating_add(start as u64))?;
            let end = memchr::memchr(b'\n', &line[start..start + count]);
            line.truncate(start + end.map_or(count, |at| at + 1));
            if end.is_some() || count == 0 {
                return Ok(line);
            }
        }
    }
}

impl Bodies for BodyReader {
    fn load(&self, id: BodyId) -> io::Result<Arc<str>> {
        Ok(self.read::<Content>(id)?.to_text().into())
    }
}
