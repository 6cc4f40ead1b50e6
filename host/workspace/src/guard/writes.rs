//! From what a call staged to the changes that are committed.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    io,
    path::{Path, PathBuf},
};

use super::Finished;
use crate::{
    Change, Committed, Destination, Digest, Error, Metadata, PathState, Seen, Sighting, Store,
    WriteLock, commit,
    error::About,
    exact, locked,
    metadata::PERMISSIONS,
    seen::{Known, Version, digest_of},
    stage::{Node, Stage, Staged},
};

/// What a call staged, ready to be committed.
pub struct Writes {
    staged: BTreeMap<PathBuf, Staged>,
    seen: Seen,
    reads: HashMap<PathBuf, Known>,
    is_nested: bool,
}

/// What each staged path holds on disk.
type Found<'a> = BTreeMap<&'a Path, PathState>;

impl Writes {
    pub(super) fn finish(
        stage: Stage,
        seen: Seen,
        mut reads: HashMap<PathBuf, Known>,
    ) -> io::Result<Finished> {
        let mut staged = stage.paths;
        staged.retain(|_, staged| !staged.base.matches(None) || staged.node.is_some());
        // A call that reads a file to change it does not show it to the agent.
        reads.retain(|path, _| !staged.contains_key(path));
        for (path, one) in &staged {
            if !is_unchanged(path, one).about(path)? {
                return Ok(Finished::Changed(Self { staged, seen, reads, is_nested: false }));
            }
        }
        // An agent that wrote what was there already knows the file.
        for (path, Staged { base, node }) in staged {
            if let Some(status) = base.status.filter(|status| status.is_file() && !base.was_read)
                && node.is_some_and(|node| locked(&node).is_written)
                && let Ok(file) = exact::open(&path, exact::READ)
                && let Some(read) = seen.examine(&path, &file, &status)?
            {
                reads.insert(path, read);
            }
        }
        let sightings = reads.into_iter().filter_map(|(path, read)| seen.note_read(path, read));
        Ok(Finished::Unchanged(sightings.collect()))
    }

    /// The paths to lock.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.staged.keys().map(PathBuf::as_path)
    }

    /// Says that another call of the same agent is waiting for this one.
    pub fn mark_as_nested(&mut self) {
        self.is_nested = true;
    }

    /// Puts everything in place, or nothing. Blocks. It takes `lock`, which must cover
    /// [`paths`](Self::paths), only if it succeeds, so that a call can run again under it.
    ///
    /// [`recover`](crate::recover) returns the `receipt` if the commit is never finished.
    pub fn commit(
        self,
        lock: &mut Option<WriteLock>,
        destination: &Destination,
        receipt: &[u8],
    ) -> Result<(Committed, Vec<Sighting>), Error> {
        let (changes, sightings) =
            self.save(&destination.store).map_err(|e| destination.explain(e))?;
        let committed = commit::commit(lock, destination, changes, receipt, &sightings)?;
        self.seen.extend(sightings.iter().cloned());
        for (path, Staged { base, .. }) in self.staged.into_iter().filter(|_| self.is_nested) {
            self.seen.note_nested_write(path, &base);
        }
        Ok((committed, sightings))
    }

    /// What a commit would change, with the old and the new content in `store`. Blocks.
    pub fn changes(&self, store: &Store) -> Result<Vec<Change>, Error> {
        Ok(self.save(store)?.0)
    }

    /// Saves the old and the new content, if the writes may be committed.
    fn save(&self, store: &Store) -> Result<(Vec<Change>, Vec<Sighting>), Error> {
        // Checked first too, so that a conflict costs no saved copies.
        self.check_conflicts()?;
        let found = self.save_old(store);
        self.check_conflicts()?;
        let found = found?;
        let mut changes = Vec::new();
        for (path, Staged { node, .. }) in &self.staged {
            let before = found[path.as_path()].clone();
            let node = node.as_deref().map(locked);
            let after = match &node {
                Some(node) => save_new(path, node, &found, store).about(path)?,
                None => PathState::Absent,
            };
            changes.push(Change { path: path.clone(), before, after });
        }
        self.check_seen(&changes)?;
        let sightings = self.sightings(&changes, &found);
        changes.retain(|change| !self.is_void(change));
        Ok((changes, sightings))
    }

    fn check_conflicts(&self) -> Result<(), Error> {
        for (path, Staged { base, node }) in &self.staged {
            let now = exact::find(path).about(path)?;
            let is_folder = now.is_some_and(|now| now.is_folder());
            let node = node.as_deref().map(locked);
            let is_intact = match node.as_ref().filter(|node| node.status.is_folder()) {
                // Two calls may well make the same folder.
                Some(node) if is_folder && base.status.is_none() => node.origin.is_none(),
                None if is_folder => {
                    let children = exact::children(path).about(path)?;
                    base.matches(now.as_ref())
                        && children.iter().all(|child| self.staged.contains_key(child))
                }
                _ => base.matches(now.as_ref()),
            };
            let has_folder =
                |folder: &Path| self.staged.contains_key(folder) || exact::is_folder(folder);
            if !is_intact || now.is_none() && !path.parent().is_some_and(has_folder) {
                return Err(Error::Conflict(path.clone()));
            }
        }
        Ok(())
    }

    fn save_old(&self, store: &Store) -> Result<Found<'_>, Error> {
        let mut found = Found::new();
        for (path, Staged { base, .. }) in &self.staged {
            let entry = match base.status {
                None if !exact::is_folder(path) => Some(PathState::Absent),
                _ => PathState::at(path, Some(store))?,
            };
            let entry =
                entry.filter(|entry| base.digest.is_none_or(|read| entry.digest() == Some(&read)));
            found.insert(path.as_path(), entry.ok_or_else(|| Error::Conflict(path.clone()))?);
        }
        Ok(found)
    }

    fn is_void(&self, Change { path, before, after }: &Change) -> bool {
        (before.kind(), before.digest()) == (after.kind(), after.digest())
            && self.staged[path]
                .node
                .as_ref()
                .is_none_or(|node| locked(node).keeps_metadata_of(path))
    }

    /// The version that the agent saw at `path`, if `now` is a newer one.
    fn outdated_version(&self, path: &Path, now: &PathState) -> Option<Version> {
        let (digest, status) = (now.digest()?, self.staged.get(path)?.base.status?);
        self.seen.version(path).filter(|version| !version.matches(digest, &status))
    }

    /// Refuses to discard content that neither the agent nor this call has read.
    fn check_seen(&self, changes: &[Change]) -> Result<(), Error> {
        let kept: HashSet<_> = changes.iter().filter_map(|change| change.after.digest()).collect();
        let stale = changes.iter().find(|Change { path, before, .. }| {
            let base = &self.staged[path].base;
            !base.was_read
                && base.status.is_some_and(|status| status.size > 0)
                && before.digest().is_some_and(|digest| !kept.contains(digest))
                && self.outdated_version(path, before).is_some()
        });
        stale.map_or(Ok(()), |change| Err(Error::Stale(change.path.clone())))
    }

    /// What the agent knows once `changes` are made.
    fn sightings(&self, changes: &[Change], found: &Found<'_>) -> Vec<Sighting> {
        let written = changes.iter().map(|Change { path, before, after }| match after.digest() {
            Some(digest) => (path, self.version_after(path, digest, found)),
            None => (path, before.digest().map(|_| Version::Missing)),
        });
        // What a writer read was input to its work, so it does not bring the agent up to date.
        let first_reads = self.reads.iter().filter(|(path, _)| self.seen.version(path).is_none());
        written
            .chain(first_reads.map(|(path, read)| (path, Some(read.version))))
            .filter(|(path, version)| self.seen.version(path) != *version)
            .map(|(path, version)| Sighting { path: path.clone(), version })
            .collect()
    }

    fn version_after(&self, path: &Path, digest: &Digest, found: &Found<'_>) -> Option<Version> {
        let Staged { base, node } = &self.staged[path];
        let node = locked(node.as_ref()?);
        let written = Version::Content(digest.short());
        let source = match &node.origin {
            Some(origin) if node.keeps_content => origin,
            _ if base.was_read => path,
            _ => return Some(written),
        };
        // Editing or moving a file does not show the agent what others have put in it.
        let outdated = found.get(source).and_then(|old| self.outdated_version(source, old));
        outdated.or((node.is_written || self.seen.version(source).is_some()).then_some(written))
    }
}

/// Whether `path` already holds what was staged for it.
fn is_unchanged(path: &Path, Staged { base, node }: &Staged) -> io::Result<bool> {
    let (Some(old), Some(node)) = (&base.status, node.as_deref().map(locked)) else {
        return Ok(false);
    };
    if old.kind != node.status.kind || !node.keeps_metadata_of(path) {
        return Ok(false);
    }
    let Some(pages) = node.pages.as_ref().filter(|_| node.is_written) else { return Ok(true) };
    let Ok(file) = exact::open(path, exact::READ) else { return Ok(false) };
    if pages.size() != old.size {
        return Ok(false);
    }
    let digest = digest_of(&file, old)?;
    Ok(digest == Digest::of_reader(pages.reader(0))?
        && base.digest.is_none_or(|read| read == digest)
        && base.matches(exact::find(path)?.as_ref()))
}

/// The entry for `node` at `path`. Metadata that is left open is filled in by the commit.
fn save_new(path: &Path, node: &Node, found: &Found<'_>, store: &Store) -> io::Result<PathState> {
    // WASI has no modes, so a new file that replaces an old one takes after it, as an edit does.
    let source = found.get(node.origin.as_deref().unwrap_or(path));
    let source = source.filter(|source| source.kind() == Some(node.status.kind));
    let mut metadata: Metadata = source.and_then(PathState::metadata).cloned().unwrap_or_default();
    let written = node.pages.as_ref().filter(|_| node.is_written);
    if written.is_some() {
        metadata = metadata.after_write();
    }
    // As with `chmod`, a folder stays sticky and keeps passing on its group.
    let kept = metadata.mode.filter(|_| node.status.is_folder()).unwrap_or(0) & !PERMISSIONS;
    metadata.mode = node.mode.map(|mode| mode | kept).or(metadata.mode);
    metadata.accessed = node.times.accessed.or(metadata.accessed);
    metadata.modified = node.times.modified.or(metadata.modified);
    Ok(match (written, source) {
        _ if node.status.is_folder() => PathState::Folder { metadata },
        (Some(pages), _) => {
            let (digest, size) = (store.save_from(pages.reader(0), pages.size())?, pages.size());
            PathState::File { digest, size, metadata }
        }
        (None, Some(&PathState::File { digest, size, .. })) => {
            PathState::File { digest, size, metadata }
        }
        _ => return Err(io::Error::other("the file that was moved here has changed")),
    })
}
