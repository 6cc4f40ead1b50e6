//! What an agent has seen, so that it replaces no newer version unread.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use serde::{Deserialize, Serialize};

use crate::{Digest, Status, digest::ReadWith, exact, locked, stage::Base, text_or_bytes};

/// A larger file is known by its dates, so that reading a part of it stays cheap.
/// Saves 60% of a `paddock call` that reads the start of 20 MB.
const MAX_HASHED: u64 = 1 << 20;

/// The version of each file that one agent last read or wrote. Clones share it.
#[derive(Debug, Clone, Default)]
pub struct Seen(Arc<Mutex<SeenFiles>>);

#[derive(Debug, Default)]
struct SeenFiles {
    known: HashMap<PathBuf, Known>,
    nested_writes: HashMap<PathBuf, NestedWrite>,
}

/// One new fact for a [`Seen`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    #[serde(with = "text_or_bytes")]
    pub path: PathBuf,
    /// `None` forgets the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) version: Option<Version>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Version {
    /// The start of the content's digest.
    Content(u64),
    /// The start of a digest of the inode number, size and dates.
    Stamp(u64),
    /// The agent deleted the file, or looked for it in vain.
    Missing,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Known {
    pub version: Version,
    /// While the file has this status, it need not be hashed again.
    /// Saves 7% of reading 2 KB again over MCP, and 30% at 200 KB.
    status: Option<Status>,
}

/// What a nested call did to a path, for the call that made it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct NestedWrite {
    replaced: Option<Status>,
    left: Option<Status>,
    pub was_read: bool,
}

impl Seen {
    /// Feeds back what earlier calls saw, in their order.
    pub fn extend(&self, sightings: impl IntoIterator<Item = Sighting>) {
        let known = &mut locked(&self.0).known;
        for Sighting { path, version } in sightings {
            match version {
                Some(version) => known.insert(path, Known { version, status: None }),
                None => known.remove(&path),
            };
        }
    }

    pub(crate) fn version(&self, path: &Path) -> Option<Version> {
        locked(&self.0).known.get(path).map(|known| known.version)
    }

    /// The version of `file`, or `None` if it is the one already seen at `path`.
    pub(crate) fn examine(
        &self,
        path: &Path,
        file: &File,
        status: &Status,
    ) -> io::Result<Option<Known>> {
        let cached = locked(&self.0).known.get(path).and_then(|known| known.status);
        if cached.is_some_and(|cached| cached.is_same_version(status)) {
            return Ok(None);
        }
        let is_racy = status.is_racy();
        let version = if status.size <= MAX_HASHED || is_racy {
            Version::Content(digest_of(file, status)?.short())
        } else {
            Version::stamp(status)
        };
        Ok(Some(Known { version, status: (!is_racy).then_some(*status) }))
    }

    /// Returns a sighting if the version is new to the agent.
    pub(crate) fn note_read(&self, path: PathBuf, read: Known) -> Option<Sighting> {
        let earlier = locked(&self.0).known.insert(path.clone(), read);
        let is_new = earlier.is_none_or(|earlier| earlier.version != read.version);
        is_new.then_some(Sighting { path, version: Some(read.version) })
    }

    /// Called while the nested call still holds its lock.
    pub(crate) fn note_nested_write(&self, path: PathBuf, base: &Base) {
        if let Ok(left) = exact::find(&path) {
            let write = NestedWrite { replaced: base.status, left, was_read: base.was_read };
            locked(&self.0).nested_writes.insert(path, write);
        }
    }

    /// The nested write that is all that has happened to `path` since it was `base`.
    pub(crate) fn nested_write(&self, path: &Path, base: &Base) -> Option<NestedWrite> {
        let write = locked(&self.0).nested_writes.get(path).copied()?;
        let left = Base { status: write.left, ..Base::default() };
        (base.matches(write.replaced.as_ref()) && left.matches(exact::find(path).ok()?.as_ref()))
            .then_some(write)
    }
}

impl Known {
    pub const MISSING: Self = Self { version: Version::Missing, status: None };
}

impl NestedWrite {
    pub fn left_a_file(&self) -> bool {
        self.left.is_some_and(|status| status.is_file())
    }
}

impl Version {
    fn stamp(status: &Status) -> Self {
        // Without the device, whose number differs between the machines of a cluster.
        let Status { identity: (_, inode), size, modified, changed, .. } = status;
        let stamp =
            format!("{inode} {size} {}.{} {}.{}", modified.0, modified.1, changed.0, changed.1);
        Self::Stamp(Digest::of(stamp.as_bytes()).short())
    }

    pub fn matches(self, digest: &Digest, status: &Status) -> bool {
        match self {
            Self::Content(short) => short == digest.short(),
            Self::Stamp(_) => self == Self::stamp(status),
            Self::Missing => false,
        }
    }
}

/// Leaves the file's position where it is.
pub(crate) fn digest_of(file: &File, status: &Status) -> io::Result<Digest> {
    let mut offset = 0;
    let reader = ReadWith(|buffer: &mut [u8]| {
        file.read_at(buffer, offset).inspect(|length| offset += *length as u64)
    });
    Digest::of_reader(reader.take(status.size))
}
