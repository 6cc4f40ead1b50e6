//! A file of messages, one a line, that one process writes and others read.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    marker::PhantomData,
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
};

use serde::{Serialize, de::DeserializeOwned};

/// The file is opened anew each time, which is when a network file system checks its cache.
pub struct Mailbox<T> {
    path: PathBuf,
    read: u64,
    message: PhantomData<fn(T)>,
}

impl<T: Serialize + DeserializeOwned> Mailbox<T> {
    pub fn new(path: PathBuf) -> Self {
        Self { path, read: 0, message: PhantomData }
    }

    pub fn send(&self, messages: &[T]) -> io::Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        let mut lines = Vec::new();
        for message in messages {
            serde_json::to_writer(&mut lines, message)?;
            lines.push(b'\n');
        }
        File::options().append(true).create(true).mode(0o600).open(&self.path)?.write_all(&lines)
    }

    /// The messages since the last call. Those that cannot be read yet come with a later one.
    pub fn receive(&mut self) -> Vec<T> {
        let mut bytes = Vec::new();
        let _ = File::open(&self.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.read))?;
            file.read_to_end(&mut bytes)
        });
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        let whole = lines.filter(|line| line.ends_with(b"\n"));
        let counted = whole.inspect(|line| self.read += line.len() as u64);
        counted.filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }
}
