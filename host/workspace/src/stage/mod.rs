//! What a call has written but not committed, laid over what is on disk.

mod pages;

use std::{
    collections::BTreeMap,
    ops::Bound,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use rustix::{
    fs::FileType,
    io::{Errno, Result},
};

pub(crate) use self::pages::{PagePool, Pages};
use crate::{
    Digest, Identity, NewTimes, Status, Time, exact, locked,
    state::{Item, Value},
};

/// No real device has this number.
const STAGED_DEVICE: u64 = u64::MAX;
/// Where the private `/tmp` is. No real path holds a zero byte, and this sorts before them all.
pub(crate) const PRIVATE_ROOT: &str = "/\0tmp";

pub(crate) fn is_private(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().starts_with(PRIVATE_ROOT.as_bytes())
}

#[derive(Default)]
pub(crate) struct Stage {
    pub paths: BTreeMap<PathBuf, Staged>,
}

pub(crate) struct Staged {
    pub base: Base,
    /// `None` if the path is deleted.
    pub node: Option<SharedNode>,
}

/// What was on disk at a path when the call first looked at it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Base {
    pub status: Option<Status>,
    /// Only if the file was read while its dates could not vouch for its content.
    pub digest: Option<Digest>,
    pub was_read: bool,
    /// Whether it had already changed by the time the call staged it.
    pub is_outdated: bool,
}

/// Open files share their node, so they follow a move as they would on disk.
pub(crate) type SharedNode = Arc<Mutex<Node>>;

/// A staged file or folder.
pub(crate) struct Node {
    pub status: Status,
    /// Where it is on disk, unless the call made it.
    pub origin: Option<PathBuf>,
    /// What an earlier call left in it, if it is from the private `/tmp`.
    pub kept: Option<Value>,
    /// `None` for a folder, and while a file's content is that of its origin or what was kept.
    pub pages: Option<Pages>,
    /// Whether the file was built on its origin's content, rather than emptied.
    pub keeps_content: bool,
    pub is_written: bool,
    /// Whether all of a folder's entries are staged, so that the disk has no say in them.
    pub is_opaque: bool,
    pub times: NewTimes,
    /// Permission bits, if they were set.
    pub mode: Option<u32>,
}

impl Stage {
    /// The node at `path`, or `None` if the disk decides what is there.
    pub fn lookup(&self, path: &Path) -> Result<Option<&SharedNode>> {
        // Saves 14% of a `find` in a shell that has files only in its `/tmp`.
        if !is_private(path) && self.paths.last_key_value().is_none_or(|(last, _)| is_private(last))
        {
            return Ok(None);
        }
        let mut is_gone = false;
        for (ancestor, depth) in path.ancestors().zip(0..) {
            match self.paths.get(ancestor).map(|staged| &staged.node) {
                None => {}
                Some(None) => is_gone = true,
                Some(Some(node)) if depth == 0 => return Ok(Some(node)),
                Some(Some(node)) => {
                    let node = locked(node);
                    if !node.status.is_folder() {
                        return Err(Errno::NOTDIR);
                    }
                    is_gone |= node.is_opaque;
                    break;
                }
            }
        }
        if is_gone { Err(Errno::NOENT) } else { Ok(None) }
    }

    pub fn is_on_disk(&self, path: &Path) -> bool {
        matches!(self.lookup(path), Ok(None))
    }

    pub fn is_opaque(&self, folder: &Path) -> Result<bool> {
        Ok(self.lookup(folder)?.is_some_and(|node| locked(node).is_opaque))
    }

    pub fn status(&self, path: &Path) -> Result<Status> {
        match self.lookup(path)? {
            Some(node) => Ok(locked(node).status),
            None => exact::stat(path),
        }
    }

    /// The entries of `folder` that a listing of the disk does not show, from `after` on.
    pub fn added<'a>(
        &'a self,
        folder: &'a Path,
        after: &Path,
    ) -> impl Iterator<Item = (&'a PathBuf, &'a SharedNode)> + use<'a> {
        let is_opaque = self.is_opaque(folder).unwrap_or(true);
        self.paths
            .range::<Path, _>((Bound::Excluded(after), Bound::Unbounded))
            .take_while(move |(path, _)| path.starts_with(folder))
            .filter(move |(path, _)| path.parent() == Some(folder))
            .filter(|(path, _)| path.as_os_str() != PRIVATE_ROOT)
            .filter(move |(_, staged)| is_opaque || staged.base.status.is_none())
            .filter_map(|(path, staged)| Some((path, staged.node.as_ref()?)))
    }

    /// The path of everything in `folder`, whether or not a call may see it.
    pub fn children(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut children =
            if self.is_opaque(folder)? { Vec::new() } else { exact::children(folder)? };
        children.retain(|path| self.paths.get(path).is_none_or(|staged| staged.node.is_some()));
        children.extend(self.added(folder, folder).map(|(path, _)| path.clone()));
        Ok(children)
    }
}

impl Base {
    pub fn matches(&self, now: Option<&Status>) -> bool {
        match (&self.status, now) {
            _ if self.is_outdated => false,
            (Some(base), Some(now)) => base.is_same_version(now),
            (base, now) => base.is_none() && now.is_none(),
        }
    }
}

impl Node {
    /// What is on disk at `path`, so far unchanged.
    pub fn existing(path: &Path, status: Status) -> SharedNode {
        Arc::new(Mutex::new(Self {
            status,
            origin: Some(path.to_owned()),
            kept: None,
            pages: None,
            keeps_content: true,
            is_written: false,
            is_opaque: false,
            mode: None,
            times: NewTimes::default(),
        }))
    }

    /// An empty file if given `pages`, and else an empty folder.
    pub fn created(pages: Option<Pages>) -> SharedNode {
        static INODES: AtomicU64 = AtomicU64::new(1);
        let now = Time::now();
        let status = Status {
            kind: if pages.is_some() { FileType::RegularFile } else { FileType::Directory },
            identity: (STAGED_DEVICE, INODES.fetch_add(1, Ordering::Relaxed)),
            links: 1,
            size: 0,
            accessed: now,
            modified: now,
            changed: now,
        };
        Arc::new(Mutex::new(Self {
            status,
            origin: None,
            kept: None,
            pages,
            keeps_content: false,
            is_written: true,
            is_opaque: true,
            mode: None,
            times: NewTimes::default(),
        }))
    }

    /// A file or folder that an earlier call left in the private `/tmp`.
    pub fn kept(identity: Identity, Item { value, modified, mode }: &Item) -> SharedNode {
        let shared = Self::created(None);
        let mut node = locked(&shared);
        if let Some(value) = value {
            (node.status.kind, node.status.size) = (FileType::RegularFile, value.size());
        }
        let modified = modified.unwrap_or(node.status.modified);
        node.status = Status { identity, modified, changed: modified, ..node.status };
        (node.kept, node.is_written, node.mode) = (value.clone(), false, *mode);
        drop(node);
        shared
    }

    pub fn note_write(&mut self) {
        let (size, now) = (self.pages.as_ref().map_or(0, Pages::size), Time::now());
        self.status = Status { size, modified: now, changed: now, ..self.status };
        self.keeps_content &= size > 0;
        self.is_written = true;
        self.times.modified = None;
    }

    pub fn set_times(&mut self, NewTimes { accessed, modified }: NewTimes) {
        self.times.accessed = accessed.or(self.times.accessed);
        self.times.modified = modified.or(self.times.modified);
        self.status.accessed = accessed.unwrap_or(self.status.accessed);
        self.status.modified = modified.unwrap_or(self.status.modified);
    }

    /// Whether committing this to `path` would change at most its content.
    pub fn keeps_metadata_of(&self, path: &Path) -> bool {
        self.times == NewTimes::default()
            && self.mode.is_none()
            && self.origin.as_ref().is_none_or(|origin| origin == path)
    }
}
