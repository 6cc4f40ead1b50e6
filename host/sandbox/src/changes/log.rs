//! One call's log on disk: format 1 of docs/files.md.
//!
//! Records and the copies that they describe share one file, so that a change costs one sync.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsStr,
    fs::{File, TryLockError},
    io::{self, BufReader, ErrorKind, Read},
    os::unix::{ffi::OsStrExt, fs::FileExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::{Buf, BufMut};
use cap_std::fs::Dir;
use rustix::fs::Stat;

use super::{Content, Digest, Entry, entry::digest};
use crate::{
    exact,
    store::{self, about},
};

pub(super) const NAME: &str = "log";
const MAGIC: &[u8] = b"paddock changes ";
const HEADER: &[u8] = b"paddock changes 1\n";
/// A record's length and checksum.
const FRAME: usize = 8;
/// Role, kind, mode, size, offset and digest.
const FIXED: usize = 1 + 1 + 4 + 8 + 8 + 32;
const MAX_RECORD: usize = 1 << 16;
const END: &[u8] = b"E";

#[derive(Clone, Copy)]
pub(super) enum Role {
    Before = b'B' as isize,
    After = b'A' as isize,
}

/// A log that is open, and locked so that nobody rolls back a call that still runs.
pub(super) struct Log {
    pub folder: Dir,
    path: Arc<Path>,
    file: File,
    end: u64,
    stored: HashMap<Digest, Content>,
}

#[derive(Default)]
pub(super) struct Records {
    pub before: BTreeMap<PathBuf, Entry>,
    /// Only what differs from `before`.
    pub after: BTreeMap<PathBuf, Entry>,
    pub finished: bool,
}

impl Log {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let mut log = Self::lock(store::create_folder(folder)?, folder)?;
        if log.file.metadata()?.len() > 0 {
            return Err(io::Error::new(
                ErrorKind::AlreadyExists,
                "it holds another call's changes",
            ));
        }
        log.file.write_all_at(HEADER, 0)?;
        log.end = HEADER.len() as u64;
        store::sync(&log.folder)?;
        Ok(log)
    }

    /// The log in `folder`, if there is one.
    pub fn reopen(folder: &Path) -> io::Result<Option<Self>> {
        if !folder.join(NAME).try_exists()? {
            return Ok(None);
        }
        Self::lock(store::open_folder(folder)?, folder).map(Some)
    }

    fn lock(folder: Dir, path: &Path) -> io::Result<Self> {
        let file = store::open_file(&folder, NAME)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                io::Error::new(ErrorKind::ResourceBusy, "its call is still running")
            }
            TryLockError::Error(error) => error,
        })?;
        Ok(Self { folder, path: path.join(NAME).into(), file, end: 0, stored: HashMap::new() })
    }

    /// Appends what was `found` at `path`, with a copy of it if it is a file.
    pub fn copy(&mut self, role: Role, path: &Path, found: Option<Stat>) -> io::Result<Entry> {
        // The copy goes first and its record into the gap before it, so a kill leaves no record
        // without its copy.
        let offset = self.end + (FRAME + FIXED + path.as_os_str().len()) as u64;
        let mut end = offset;
        let entry = Entry::of(path, found, |source| {
            let (digest, size) = digest(source, |bytes| {
                self.file.write_all_at(bytes, end)?;
                end += bytes.len() as u64;
                Ok(())
            })?;
            Ok(Content { file: self.path.clone(), offset, size, digest })
        })?;
        let entry = entry.ok_or_else(|| io::Error::other("it is not a regular file"))?;
        self.append(&encode(role, path, &entry))?;
        if let Some(content) = entry.content() {
            self.stored.insert(content.digest, content.clone());
            self.end = end;
        }
        Ok(entry)
    }

    /// Appends that the call left `entry` at `path`. A file that was only moved is not copied.
    pub fn append_after(&mut self, path: &Path, entry: Entry) -> io::Result<()> {
        let entry = match entry {
            Entry::File { digest, mode, .. } => match self.stored.get(&digest) {
                Some(content) => Entry::file(content.clone(), mode),
                None => return self.copy(Role::After, path, exact::find(path)?).map(drop),
            },
            other => other,
        };
        self.append(&encode(Role::After, path, &entry))
    }

    pub fn finish(&mut self) -> io::Result<()> {
        // The end vouches for all before it, so it must not reach the disk first.
        self.sync()?;
        self.append(END)?;
        self.sync()
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        self.path.with_file_name(name)
    }

    pub fn remove(self) -> io::Result<()> {
        self.folder.remove_file(NAME)?;
        store::sync(&self.folder)
    }

    fn append(&mut self, body: &[u8]) -> io::Result<()> {
        let record = frame(body);
        self.file.write_all_at(&record, self.end)?;
        self.end += record.len() as u64;
        Ok(())
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        // Closing alone would not do while a child that is being started shares the file.
        let _ = self.file.unlock();
    }
}

impl Records {
    /// What the log in `folder` holds, up to a torn record; `None` if there is no log.
    pub fn read(folder: &Path) -> io::Result<Option<Self>> {
        let path: Arc<Path> = folder.join(NAME).into();
        match store::open_folder(folder).and_then(|folder| folder.open(NAME)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            file => file.and_then(|file| Self::parse(&file.into_std(), &path)).map(Some),
        }
        .map_err(|error| about(&path, error))
    }

    fn parse(file: &File, path: &Arc<Path>) -> io::Result<Self> {
        let invalid = |why: &str| io::Error::new(ErrorKind::InvalidData, why);
        let (mut reader, mut records) = (BufReader::new(file), Self::default());
        let header = read_up_to(&mut reader, HEADER.len())?;
        // A log that was never synced may be cut short, or be all zeros.
        if !HEADER.starts_with(&header) && header.iter().any(|byte| *byte != 0) {
            let newer = "it is in a newer format; update Paddock to read it";
            return Err(invalid(if header.starts_with(MAGIC) { newer } else { "it is damaged" }));
        }
        let mut position = HEADER.len() as u64;
        while let Some(body) = read_record(&mut reader)? {
            if body == END {
                records.finished = true;
                return Ok(records);
            }
            let (role, changed, entry) =
                decode(&body, path).ok_or_else(|| invalid("it holds an unknown record"))?;
            position += (FRAME + body.len()) as u64;
            if let Some(content) = entry.content().filter(|content| content.offset == position) {
                reader.seek_relative(content.size.try_into().map_err(io::Error::other)?)?;
                position += content.size;
            }
            match role {
                Role::Before => records.before.insert(changed, entry),
                Role::After => records.after.insert(changed, entry),
            };
        }
        // A log that was finished cannot have been torn.
        let (end, length) = (frame(END), file.metadata()?.len());
        let mut tail = vec![0; end.len()];
        file.read_at(&mut tail, length.saturating_sub(end.len() as u64))?;
        if tail == end && length > position && !starts_with_gap(file, position)? {
            return Err(invalid(&format!("it is damaged at byte {position}")));
        }
        Ok(records)
    }
}

/// Whether a copy was being written at `position`, and its record had not followed yet.
fn starts_with_gap(file: &File, position: u64) -> io::Result<bool> {
    let mut gap = [0; FRAME + FIXED];
    file.read_at(&mut gap, position)?;
    Ok(gap.iter().all(|byte| *byte == 0))
}

fn read_up_to(reader: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length);
    reader.take(length as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn read_record(reader: &mut impl Read) -> io::Result<Option<Vec<u8>>> {
    let frame = read_up_to(reader, FRAME)?;
    let mut frame = frame.as_slice();
    let (Ok(length), Ok(checksum)) = (frame.try_get_u32_le(), frame.try_get_u32_le()) else {
        return Ok(None);
    };
    let body = read_up_to(reader, MAX_RECORD.min(length as usize))?;
    let whole = length > 0 && body.len() == length as usize;
    Ok((whole && crc32fast::hash(&body) == checksum).then_some(body))
}

fn frame(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_le_bytes(), &crc32fast::hash(body).to_le_bytes(), body].concat()
}

fn encode(role: Role, path: &Path, entry: &Entry) -> Vec<u8> {
    let (kind, mode) = match entry {
        Entry::Absent => (b'-', 0),
        Entry::Folder { mode } => (b'd', *mode),
        Entry::File { mode, .. } => (b'f', *mode),
        Entry::Link { .. } => (b'l', 0),
    };
    let mut body = vec![role as u8, kind];
    body.put_u32_le(mode);
    if let Some(content) = entry.content() {
        body.put_u64_le(content.size);
        body.put_u64_le(content.offset);
        body.put_slice(&content.digest);
    }
    body.resize(FIXED, 0);
    body.put_slice(path.as_os_str().as_bytes());
    if let Entry::Link { target } = entry {
        body.put_u8(0);
        body.put_slice(target.as_os_str().as_bytes());
    }
    body
}

fn decode(body: &[u8], log: &Arc<Path>) -> Option<(Role, PathBuf, Entry)> {
    let (mut fixed, names) = body.split_at_checked(FIXED)?;
    let mut names = names.split(|byte| *byte == 0).map(|name| Path::new(OsStr::from_bytes(name)));
    let path = names.next().filter(|path| path.is_absolute())?;
    let role = fixed.get_u8();
    let role = [Role::Before, Role::After].into_iter().find(|known| *known as u8 == role)?;
    let entry = match (fixed.get_u8(), fixed.get_u32_le()) {
        (b'-', _) => Entry::Absent,
        (b'd', mode) => Entry::Folder { mode },
        (b'f', mode) => {
            let (size, offset) = (fixed.get_u64_le(), fixed.get_u64_le());
            let digest = fixed.try_into().ok()?;
            Entry::file(Content { file: log.clone(), offset, size, digest }, mode)
        }
        (b'l', _) => Entry::Link { target: names.next()?.to_owned() },
        _ => return None,
    };
    Some((role, path.to_owned(), entry))
}
