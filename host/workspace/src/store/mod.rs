//! One run's saved copies, by digest.
//!
//! A large file is cut into chunks at places that its content decides, so versions of it share
//! most of their chunks. Chunks go into packs. Each writer appends to a pack of its own, so
//! processes share a store without locks.

mod pack;

use std::{
    collections::{HashMap, HashSet},
    fmt,
    io::{self, ErrorKind, Read, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use fastcdc::v2020::StreamCDC;
use sha2::{Digest as _, Sha256};

use self::pack::{PackRecord, PackWriter, RecordKind};
use crate::{
    Digest,
    error::{About, if_found, invalid},
    locked, private,
};

const MIN_CHUNK: usize = 8 << 10;
const AVERAGE_CHUNK: usize = 32 << 10;
const MAX_CHUNK: usize = 128 << 10;

/// Clones share the index and the open pack.
#[derive(Clone)]
pub struct Store {
    folder: Arc<Path>,
    index: Arc<Mutex<PackIndex>>,
}

#[derive(Default)]
struct PackIndex {
    /// More than one if writers raced, or one found another's record damaged.
    records: HashMap<(RecordKind, Digest), Vec<PackRecord>>,
    /// How far each pack has been indexed.
    scanned: HashMap<Arc<Path>, u64>,
    own: Option<PackWriter>,
    /// What this writer stored, or found intact in another pack.
    trusted: HashSet<(RecordKind, Digest)>,
    /// Other writers' packs that we rely on, which they may not have lived to sync.
    borrowed: HashSet<Arc<Path>>,
}

impl Store {
    /// Does no I/O. The first save creates `folder`, but never its ancestors.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into().into(), index: Arc::default() }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The copy outlasts a power cut only after [`sync`](Self::sync).
    pub fn save(&self, bytes: &[u8]) -> io::Result<Digest> {
        self.save_from(bytes, bytes.len() as u64)
    }

    pub(crate) fn save_from(&self, mut source: impl Read, size: u64) -> io::Result<Digest> {
        if size <= MAX_CHUNK as u64 {
            let mut bytes = Vec::with_capacity(size as usize);
            source.read_to_end(&mut bytes)?;
            return self.put(RecordKind::Chunk, Digest::of(&bytes), &bytes);
        }
        let (mut whole, mut list) = (Sha256::new(), Vec::new());
        for chunk in StreamCDC::new(source, MIN_CHUNK, AVERAGE_CHUNK, MAX_CHUNK) {
            let bytes = chunk?.data;
            whole.update(&bytes);
            list.extend(self.put(RecordKind::Chunk, Digest::of(&bytes), &bytes)?.0);
        }
        self.put(RecordKind::List, Digest(whole.finalize().into()), &list)
    }

    fn put(&self, kind: RecordKind, digest: Digest, body: &[u8]) -> io::Result<Digest> {
        let (index, key) = (&mut *locked(&self.index), (kind, digest));
        if index.trusted.contains(&key) {
            return Ok(digest);
        }
        let own = match index.own.take() {
            Some(own) => own,
            None => {
                index.scan(&self.folder)?;
                PackWriter::create(&self.folder)?
            }
        };
        let own = index.own.insert(own);
        let records = index.records.entry(key).or_default();
        match records.iter().find(|record| record.read().is_ok_and(|found| found == body)) {
            Some(record) => drop(index.borrowed.insert(record.pack.clone())),
            None => records.push(own.append(kind, &digest, body)?),
        }
        index.trusted.insert(key);
        Ok(digest)
    }

    pub fn sync(&self) -> io::Result<()> {
        let index = &mut *locked(&self.index);
        let synced = index.borrowed.drain().try_for_each(|pack| private::sync(&pack));
        let synced = synced.and_then(|()| index.own.as_mut().map_or(Ok(()), PackWriter::sync));
        // After a failed sync the system may have dropped what was written.
        synced.inspect_err(|_| *index = PackIndex::default())
    }

    /// Fails with [`ErrorKind::InvalidData`] if the copy is missing or damaged.
    pub fn read(&self, digest: &Digest) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy_to(digest, &mut bytes)?;
        Ok(bytes)
    }

    /// Like [`read`](Self::read). After an error, `target` may hold a part of the file.
    pub(crate) fn copy_to(&self, digest: &Digest, target: &mut impl Write) -> io::Result<()> {
        let is_indexed = |index: &PackIndex| {
            [RecordKind::Chunk, RecordKind::List]
                .iter()
                .any(|kind| index.records.contains_key(&(*kind, *digest)))
        };
        {
            let mut index = locked(&self.index);
            if !is_indexed(&index) {
                index.scan(&self.folder)?;
            }
        }
        let damaged = || Err(invalid("a saved copy is missing or damaged")).about(&self.folder);
        if let Some(bytes) = self.get(RecordKind::Chunk, digest)? {
            return target.write_all(&bytes);
        }
        let Some(list) = self.get(RecordKind::List, digest)? else { return damaged() };
        for chunk in list.as_chunks().0 {
            let Some(bytes) = self.get(RecordKind::Chunk, &Digest(*chunk))? else {
                return damaged();
            };
            target.write_all(&bytes)?;
        }
        Ok(())
    }

    pub(crate) fn is_intact(&self, digest: &Digest) -> io::Result<bool> {
        match self.copy_to(digest, &mut io::sink()) {
            Err(error) if error.kind() == ErrorKind::InvalidData => Ok(false),
            result => result.map(|()| true),
        }
    }

    /// The body of the first record that is intact.
    fn get(&self, kind: RecordKind, digest: &Digest) -> io::Result<Option<Vec<u8>>> {
        let records = locked(&self.index).records.get(&(kind, *digest)).cloned();
        for record in records.unwrap_or_default() {
            match record.read() {
                Err(error) if error.kind() == ErrorKind::InvalidData => {}
                body => return body.map(Some),
            }
        }
        Ok(None)
    }
}

impl PackIndex {
    /// Indexes what other writers have added since the last scan.
    fn scan(&mut self, folder: &Path) -> io::Result<()> {
        for name in if_found(private::names(folder))?.unwrap_or_default() {
            let path: Arc<Path> = folder.join(&name).into();
            if name.ends_with(pack::EXTENSION)
                && self.own.as_ref().is_none_or(|own| own.path != path)
            {
                let scanned = self.scanned.entry(path.clone()).or_default();
                let add = |key, record| self.records.entry(key).or_default().push(record);
                pack::scan(&path, scanned, add).about(&path)?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.folder).finish()
    }
}
