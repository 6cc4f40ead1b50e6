//! Build products: which folders hold them, and handing them from one jail to the next.

use std::{
    ffi::OsString,
    fs::Metadata,
    io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use paddock_workspace::Time;

use super::{MountKind, overlay::Overlay};
use crate::{
    layers::{KeptFolder, LayerRecord, Redated},
    sys,
};

const TAG: &str = "CACHEDIR.TAG";
const PACKAGES: &str = "node_modules";
const KNOWN: [&str; 4] = ["__pycache__", PACKAGES, ".coverage", ".eslintcache"];
const IN_HOME: [&str; 5] = [".cache", ".npm", ".m2", ".gradle", "go"];
/// Giving a file a new date means copying it. Past either limit, the build products are dropped.
const MAX_REDATED_FILES: usize = 1000;
const MAX_REDATED_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub(super) struct CacheRules {
    /// Each matches the end of a path.
    pub listed: Vec<PathBuf>,
}

impl CacheRules {
    pub fn is_listed(&self, path: &Path) -> bool {
        let listed = self.listed.iter().map(PathBuf::as_path);
        listed.chain(KNOWN.map(Path::new)).any(|ending| path.ends_with(ending))
    }

    pub fn is_listed_or_tagged<'a>(
        &self,
        folder: &Path,
        mut names: impl Iterator<Item = &'a OsString>,
    ) -> bool {
        self.is_listed(folder) || names.any(|name| name == TAG)
    }

    /// Whether what the program has at `path` is kept aside. A tag that it wrote itself counts only
    /// in a new folder: else its edits of source files would stay out of the user's sight.
    pub fn is_kept(&self, overlay: &Overlay, path: &Path, in_upper: &Path) -> bool {
        match overlay.kind {
            MountKind::Downloads => true,
            MountKind::Home => IN_HOME.iter().any(|name| path.ends_with(name)),
            _ if !overlay.kind.is_staged() => false,
            _ if self.is_listed(path) => true,
            _ => match overlay.below_upper(path) {
                Some(found) => found.is_dir() && overlay.below_upper(&path.join(TAG)).is_some(),
                None => in_upper.join(TAG).symlink_metadata().is_ok_and(|tag| tag.is_file()),
            },
        }
    }

    /// Moves the kept folder at `source` back into the overlay, without the files that have changed
    /// in the workspace `since` the last jail started.
    pub fn restore(
        &self,
        overlay: &mut Overlay,
        kept: &KeptFolder,
        source: &Path,
        since: Time,
    ) -> io::Result<()> {
        let is_folder = |folder: &&Path| overlay.below_upper(folder).is_some_and(|it| it.is_dir());
        let original = overlay.below_upper(&kept.path);
        if overlay.folders_to(&kept.path).iter().all(is_folder)
            && (original.is_some() || !kept.had_original)
            && self.is_kept(overlay, &kept.path, source)
            && !yield_to_changes(overlay, &kept.path, source, since)?
        {
            overlay.move_into_upper(source, &kept.path)?;
        }
        Ok(())
    }
}

/// The workspace's own files that a program has changed `since` in the kept `folder`, if that is a
/// `node_modules`. Kept aside, they would patch a dependency where no diff shows it.
///
/// A package manager's work is left out, since half of an installation would break the workspace's.
/// It is known by the record that it writes at the top, such as `.package-lock.json`.
pub(super) fn edited_packages(overlay: &Overlay, folder: &Path, since: Time) -> Vec<PathBuf> {
    if !folder.ends_with(PACKAGES) || !overlay.kind.is_staged() {
        return Vec::new();
    }
    let in_upper = |path: &Path| overlay.in_upper(path).symlink_metadata().ok();
    let is_changed_file =
        |path: &Path| in_upper(path).is_some_and(|it| !it.is_dir() && sys::changed(&it) >= since);
    let entries = |path: &Path| {
        let is_merged = in_upper(path).is_some_and(|it| it.is_dir())
            && !sys::is_opaque(&overlay.in_upper(path))
            && overlay.below_upper(path).is_some_and(|it| it.is_dir());
        let names = is_merged.then(|| sys::names(&overlay.in_upper(path)).ok()).flatten();
        Vec::from_iter(names.into_iter().flatten().map(|name| path.join(name)))
    };
    let is_dotted = |path: &PathBuf| path.file_name().is_some_and(|it| it.as_bytes()[0] == b'.');
    let (dotted, mut ahead): (Vec<_>, Vec<_>) = entries(folder).into_iter().partition(is_dotted);
    if dotted.iter().any(|path| is_changed_file(path)) {
        return Vec::new();
    }
    // Of the dotted folders, only pnpm's holds packages. The others are caches.
    ahead.extend(dotted.into_iter().filter(|path| path.ends_with(".pnpm")));
    let mut edited = Vec::new();
    while let Some(path) = ahead.pop() {
        ahead.extend(entries(&path));
        if is_changed_file(&path) && overlay.below_upper(&path).is_some_and(|it| it.is_file()) {
            edited.push(path);
        }
    }
    edited
}

/// Removes from `kept` what would cover a newer version of `path`. True if that is all of it.
fn yield_to_changes(overlay: &Overlay, path: &Path, kept: &Path, since: Time) -> io::Result<bool> {
    let Some(original) = overlay.below_upper(path) else { return Ok(false) };
    if original.is_dir() && kept.symlink_metadata()?.is_dir() && !sys::is_opaque(kept) {
        for name in sys::names(kept)? {
            yield_to_changes(overlay, &path.join(&name), &kept.join(&name), since)?;
        }
        return Ok(false);
    }
    let is_newer = sys::changed(&original) > since;
    if is_newer {
        sys::remove(kept)?;
    }
    Ok(is_newer)
}

/// Finds the files that have changed since the last build without getting a later date, as after an
/// undo or a dropped write. A build that goes by dates would take its products for up to date.
pub(super) struct Redating<'a> {
    last: &'a LayerRecord,
    now: Time,
    /// Each with its size.
    files: Mutex<Vec<(Redated, u64)>>,
}

impl<'a> Redating<'a> {
    pub fn new(last: &'a LayerRecord, now: Time) -> Self {
        Self { last, now, files: Mutex::default() }
    }

    pub fn check(&self, path: &Path, found: &Metadata) {
        let (last, changed, modified) = (self.last, sys::changed(found), sys::modified(found));
        if !found.is_file() || modified > last.ended {
            return;
        }
        let is_other_version = match last.diverged.get(path) {
            Some(seen) => *seen != modified,
            None => changed > last.started,
        };
        let earlier = || last.redated.iter().find(|it| it.changed == changed && it.path == path);
        if let Some(shown) = is_other_version.then_some(self.now).or_else(|| Some(earlier()?.shown))
        {
            let file = Redated { path: path.to_owned(), changed, shown };
            self.files.lock().unwrap_or_else(PoisonError::into_inner).push((file, found.len()));
        }
    }

    /// `None` if there are too many.
    pub fn finish(self) -> Option<Vec<Redated>> {
        let files = self.files.into_inner().ok()?;
        let bytes: u64 = files.iter().map(|(_, size)| size).sum();
        let files = Vec::from_iter(files.into_iter().map(|(file, _)| file));
        let is_recordable = files.iter().all(|file| file.path.to_str().is_some());
        (is_recordable && files.len() <= MAX_REDATED_FILES && bytes <= MAX_REDATED_BYTES)
            .then_some(files)
    }
}
