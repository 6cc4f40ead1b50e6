//! The private `/tmp`.
//!
//! It is a folder on the stage, under a path that no disk can have. So every operation works in it
//! as it does on staged files, and none can reach the real `/tmp`. It is filled from the agent's
//! state when first used, and taken off the stage before the commit.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use paddock_grants::is_within;

use super::{Allowance, Result, Transaction, mode::own_mode};
use crate::{
    Identity, Space, StateError, locked,
    stage::{Base, Node, PRIVATE_ROOT, Pages, SharedNode, Staged, is_private},
    state::{Item, Value, cost_of_size},
};

const TMP: &str = "/tmp";
/// No real device has this number.
const KEPT_DEVICE: u64 = u64::MAX - 1;

pub(super) struct PrivateTmp {
    space: Space,
    /// The entries of the real `/tmp` that hold the workspace or something granted. All in them is
    /// real, so that a path beside the workspace is refused like any other.
    real_entries: Vec<PathBuf>,
    is_loaded: bool,
}

impl Transaction {
    /// Gives the call the `/tmp` of the plugin `owner`, unless the real one is itself granted or is
    /// the workspace.
    pub fn add_private_tmp(&mut self, owner: String) {
        let grant = &self.view.grant;
        let roots = grant.readable_roots().iter().chain(grant.plugin_roots()).map(PathBuf::as_path);
        let below =
            roots.chain([grant.workspace().root()]).filter_map(|it| it.strip_prefix(TMP).ok());
        let real_entries: Option<Vec<_>> =
            below.map(|rest| Some(Path::new(TMP).join(rest.iter().next()?))).collect();
        self.tmp = real_entries.map(|real_entries| PrivateTmp {
            space: Space::Tmp(owner),
            real_entries,
            is_loaded: false,
        });
    }

    pub(super) fn sees_tmp(&self) -> bool {
        self.view.sees_tmp && self.tmp.is_some()
    }

    /// Where a path that the tool named is on the stage, if it is in the private `/tmp`.
    pub(super) fn private_path(&self, path: &Path) -> Option<PathBuf> {
        let rest = self.in_tmp(path).filter(|_| self.view.sees_tmp)?;
        Some(Path::new(PRIVATE_ROOT).iter().chain(rest).collect())
    }

    /// The part of `path` that lies below the call's private `/tmp`.
    pub(super) fn in_tmp<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let tmp = self.tmp.as_ref().filter(|_| is_within(path, Path::new(TMP)))?;
        let is_real = tmp.real_entries.iter().any(|real| is_within(path, real));
        if is_real { None } else { path.strip_prefix(TMP).ok() }
    }

    pub(super) fn load_tmp(&mut self) {
        let Some(tmp) = self.tmp.as_mut().filter(|tmp| !tmp.is_loaded) else { return };
        tmp.is_loaded = true;
        let staged = |node| Staged { base: Base::default(), node: Some(node) };
        self.stage.paths.insert(PRIVATE_ROOT.into(), staged(Node::created(None)));
        let mut folders = HashSet::from([""]);
        for (key, item) in self.state.items(&tmp.space) {
            // One call may have deleted a folder while another wrote in it.
            if !folders.contains(key.rsplit_once('/').map_or("", |(folder, _)| folder)) {
                continue;
            } else if item.value.is_none() {
                folders.insert(key);
            }
            let node = Node::kept(identity_of(key), item);
            self.stage.paths.insert(Path::new(PRIVATE_ROOT).join(key), staged(node));
        }
    }

    /// The content of a file that an earlier call left in `/tmp`, unless this one has its own.
    pub(super) fn load_kept(&self, node: &mut Node) -> Result<Option<Arc<Vec<u8>>>> {
        let Some(kept) = node.kept.as_mut().filter(|_| node.pages.is_none()) else {
            return Ok(None);
        };
        let bytes = self.state.load(kept)?;
        *kept = Value::Bytes(bytes.clone());
        Ok(Some(bytes))
    }

    /// Gives a file that moves into or out of `/tmp` content of its own.
    pub(super) fn carry_over(&mut self, node: &SharedNode) -> Result<()> {
        let (status, has_content) = {
            let node = locked(node);
            (node.status, node.pages.is_some())
        };
        if status.is_file() {
            self.meter.spend(Allowance::Written, if has_content { 0 } else { status.size })?;
            self.load_content(node, false)?;
            let mut node = locked(node);
            node.is_written |= node.origin.is_none();
        }
        Ok(())
    }

    /// Takes `/tmp` off the stage, and notes how it differs from the agent's state.
    pub(super) fn unload_tmp(&mut self, max_state: u64) -> std::result::Result<(), StateError> {
        let Some(PrivateTmp { space, is_loaded: true, .. }) = self.tmp.take() else {
            return Ok(());
        };
        let private = self.stage.paths.extract_if(.., |path, _| is_private(path));
        let nodes: BTreeMap<_, _> =
            private.filter_map(|(path, staged)| Some((key_of(&path)?, staged.node?))).collect();
        let size = nodes.iter().map(|(key, node)| cost_of_size(key, size_of_file(node))).sum();
        self.state.check_size(&space, size, max_state)?;

        let gone = self.state.items(&space).into_keys().filter(|key| !nodes.contains_key(*key));
        for key in Vec::from_iter(gone.map(str::to_owned)) {
            self.state.put(&space, key, None);
        }
        for (key, node) in nodes {
            let node = locked(&node);
            let (modified, mode) = (Some(node.status.modified), own_mode(&node));
            let is_unchanged = node.status.identity == identity_of(&key)
                && !node.is_written
                && self
                    .state
                    .get(&space, &key)
                    .is_some_and(|old| (old.modified, old.mode) == (modified, mode));
            if !is_unchanged {
                let value = node.pages.as_ref().map(read_all).transpose()?.or(node.kept.clone());
                self.state.put(&space, key, Some(Item { value, modified, mode }));
            }
        }
        Ok(())
    }
}

/// `path` as a tool names it.
pub(super) fn public_path(path: &Path) -> Cow<'_, Path> {
    match is_private(path).then(|| path.strip_prefix(PRIVATE_ROOT)) {
        Some(Ok(rest)) => PathBuf::from_iter(Path::new(TMP).iter().chain(rest)).into(),
        _ => path.into(),
    }
}

fn key_of(path: &Path) -> Option<String> {
    let key = path.strip_prefix(PRIVATE_ROOT).ok()?.to_str()?;
    (!key.is_empty()).then(|| key.to_owned())
}

/// A file that has this identity is still where an earlier call left it.
fn identity_of(key: &str) -> Identity {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    (KEPT_DEVICE, hasher.finish())
}

fn size_of_file(node: &SharedNode) -> u64 {
    let status = locked(node).status;
    if status.is_file() { status.size } else { 0 }
}

fn read_all(pages: &Pages) -> io::Result<Value> {
    let mut bytes = vec![0; pages.size() as usize];
    pages.reader(0).read_exact(&mut bytes)?;
    Ok(Value::Bytes(bytes.into()))
}
