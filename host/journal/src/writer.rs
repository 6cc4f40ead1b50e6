use std::{
    collections::HashMap,
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use paddock_agent::{Bodies, Body, Fact};
use paddock_protocol::{AgentId, AgentResult, BodyId, CallId, Content, Event};
use paddock_workspace::{Change, Sighting, StateChange};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::{
    Attachments, JournalReader, Result, Setup,
    bodies::{self, BodyReader},
    entry::{LARGE_BYTES, take_large_strings},
    error::IoContext,
    line::{self, FORMAT, MAGIC},
    private,
    views::summary::Ending,
};

/// How much memory a buffer keeps after a large step.
const KEPT_BYTES: usize = 512 << 10;

/// Adds to a journal. Entries gather into a step, and nothing reaches the file before `flush`.
#[derive(Debug)]
pub struct JournalWriter {
    path: PathBuf,
    file: Arc<File>,
    written: u64,
    /// Whole lines that the next `flush` writes.
    pending: Vec<u8>,
    /// The entries of the step that is being gathered.
    entries: Vec<u8>,
    digests: HashMap<String, BodyId>,
    /// How much of the file is known to be on disk.
    synced: u64,
    /// So are its folder, and all the names in that.
    is_folder_synced: bool,
}

impl JournalWriter {
    /// Begins a journal in `file`, which is empty and has the name `path`.
    pub(crate) fn create(path: &Path, file: File, setup: &Setup) -> Result<Self> {
        let mut writer = Self::at(path.to_owned(), Arc::new(file), 0, HashMap::new());
        writer.pending.extend_from_slice(format!("{MAGIC} {FORMAT}\n").as_bytes());
        writer.line("setup", 0, setup)?;
        Ok(writer)
    }

    /// Goes on after the last whole line. `reader` is at its end, and its file is open to append.
    pub(crate) fn after(reader: JournalReader) -> Result<Self> {
        let file = reader.bodies().0.clone();
        if file.metadata().context("read", &reader.path)?.len() > reader.end {
            file.set_len(reader.end).context("write", &reader.path)?;
        }
        Ok(Self::at(reader.path, file, reader.end, reader.digests))
    }

    fn at(path: PathBuf, file: Arc<File>, written: u64, digests: HashMap<String, BodyId>) -> Self {
        let (pending, entries) = Default::default();
        Self { path, file, written, pending, entries, digests, synced: 0, is_folder_synced: false }
    }

    pub fn input(&mut self, input: &impl Serialize) -> Result<()> {
        self.entry("input", input)
    }

    pub fn event(&mut self, event: &Event, attachments: Attachments) -> Result<()> {
        self.entry("event", &(&event.trace_id, &event.task_id, &event.kind, attachments))
    }

    pub fn fact(&mut self, agent: AgentId, fact: &Fact) -> Result<()> {
        self.entry("fact", &(agent, fact))
    }

    pub fn seen(&mut self, agent: AgentId, seen: &[Sighting]) -> Result<()> {
        if seen.is_empty() { Ok(()) } else { self.entry("seen", &(agent, seen)) }
    }

    pub fn state(&mut self, agent: AgentId, changes: &[StateChange]) -> Result<()> {
        self.entry("state", &(agent, changes))
    }

    /// Records what `call` changed, and returns the body that holds it.
    pub fn changes(&mut self, call: CallId, changes: &[Change]) -> Result<BodyId> {
        let body = self.body(&changes)?;
        self.entry("changes", &(call, body)).map(|()| body)
    }

    pub(crate) fn undo(&mut self, changes: &[Change]) -> Result<()> {
        let body = self.body(&changes)?;
        self.entry("undo", &body)
    }

    pub(crate) fn partly_undone(&mut self, turn: usize) -> Result<()> {
        self.entry("partly_undone", &turn)
    }

    pub(crate) fn recovered(
        &mut self,
        call: CallId,
        receipt: &str,
        seen: &[Sighting],
    ) -> Result<()> {
        self.entry("recovered", &(call, receipt, seen))
    }

    /// Ends the step, which happened `time` milliseconds after the Unix epoch.
    pub fn end_step(&mut self, time: u64) -> Result<()> {
        if !self.entries.is_empty() {
            let encoded = line::encode(&mut self.pending, "step", time, &self.entries);
            encoded.context("write", &self.path)?;
            self.entries.clear();
        }
        Ok(())
    }

    /// Notes how the run ended on a last line, so that a listing need not read the rest.
    pub fn end_run(&mut self, result: &AgentResult) -> Result<()> {
        self.line("end", 0, &Ending::from(result))
    }

    /// Stores a result that a model will read.
    pub fn result(&mut self, content: &Content) -> Result<Body> {
        Ok(Body::measure(self.body(content)?, &content.to_text()))
    }

    /// Stores `value`. A large one is stored only once.
    pub fn body(&mut self, value: &impl Serialize) -> Result<BodyId> {
        let id = BodyId(self.written + self.pending.len() as u64);
        let json =
            serde_json::to_vec(value).map_err(io::Error::from).context("write", &self.path)?;
        let mut key = "-".to_owned();
        if json.len() >= LARGE_BYTES {
            key = hex::encode(Sha256::digest(&json));
            let first = *self.digests.entry(key.clone()).or_insert(id);
            if first != id {
                return Ok(first);
            }
        }
        line::encode(&mut self.pending, bodies::KIND, key, &json).context("write", &self.path)?;
        Ok(id)
    }

    /// Hands the lines to the system, so that they outlive this process.
    pub(crate) fn flush(&mut self) -> Result<()> {
        (&*self.file).write_all(&self.pending).context("write the journal", &self.path)?;
        self.written += self.pending.len() as u64;
        self.pending.clear();
        self.pending.shrink_to(KEPT_BYTES);
        self.entries.shrink_to(KEPT_BYTES);
        Ok(())
    }

    /// Waits until what was flushed would outlive a power cut too.
    pub(crate) fn sync(&mut self) -> Result<()> {
        if self.synced < self.written {
            self.file.sync_data().context("write the journal", &self.path)?;
            self.synced = self.written;
        }
        if !self.is_folder_synced {
            private::sync_folders_above(&self.path).context("write the journal", &self.path)?;
            self.is_folder_synced = true;
        }
        Ok(())
    }

    pub(crate) fn is_folder_synced(&self) -> bool {
        self.is_folder_synced
    }

    /// Has the next `sync` cover the journal's folder again.
    pub(crate) fn folder_has_changed(&mut self) {
        self.is_folder_synced = false;
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    /// Whether the journal is still this file, and ends where this writer left it.
    pub(crate) fn is_current(&self) -> bool {
        private::is_named(&self.file, &self.path)
            && self.file.metadata().is_ok_and(|file| file.len() == self.written)
    }

    fn line(&mut self, kind: &str, key: u64, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec(value).map_err(io::Error::from);
        json.and_then(|json| line::encode(&mut self.pending, kind, key, &json))
            .context("write", &self.path)
    }

    fn entry(&mut self, word: &str, value: &impl Serialize) -> Result<()> {
        if !self.entries.is_empty() {
            self.entries.push(b'\t');
        }
        let start = self.entries.len();
        self.encode_entry(word, " ", value)?;
        if self.entries.len() - start < LARGE_BYTES {
            return Ok(());
        }
        let (value, mut strings) =
            (serde_json::to_value(value).map_err(io::Error::from), Vec::new());
        let mut value = value.context("write", &self.path)?;
        take_large_strings(&mut value, "", &mut strings);
        if strings.is_empty() {
            return Ok(());
        }
        let stored = strings.into_iter().map(|(pointer, text)| Ok((pointer, self.body(&text)?)));
        let stored = stored.collect::<Result<Vec<_>>>()?;
        self.entries.truncate(start);
        self.encode_entry(word, "* ", &(value, stored))
    }

    fn encode_entry(&mut self, word: &str, separator: &str, value: &impl Serialize) -> Result<()> {
        self.entries.extend_from_slice(word.as_bytes());
        self.entries.extend_from_slice(separator.as_bytes());
        serde_json::to_writer(&mut self.entries, value)
            .map_err(io::Error::from)
            .context("write", &self.path)
    }
}

/// Has only what was flushed.
impl Bodies for JournalWriter {
    fn load(&self, id: BodyId) -> io::Result<Arc<str>> {
        BodyReader(self.file.clone()).load(id)
    }
}
