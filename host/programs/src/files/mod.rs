//! The files that a jail sees, and what becomes of its writes.
//!
//! Each granted folder is an overlay of three layers. At the bottom is the host's folder. Over it
//! is what Paddock shows in its place: whiteouts for hidden paths, and what the call has staged.
//! On top are the program's writes, which begin as the build products that the last jail kept.

mod caches;
mod mounts;
mod overlay;
mod prepare;
mod stage;
mod upper;
mod walk;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use paddock_grants::{CallGrant, is_within};
use paddock_workspace::{Digest, Time, Transaction};

pub(crate) use self::mounts::{Mount, MountArguments, MountKind};
pub(crate) use self::stage::IfChanged;
pub use self::stage::Staged;
use self::{caches::CacheRules, overlay::Overlay, upper::UpperLayer, walk::Survey};
use crate::{
    JailError, Launch,
    git::{self, GitFolder},
    layers::{KeptFolder, Layer, LayerRecord, Redated},
    sys,
};

/// Of the paths in a workspace that is thrown away, at most this many are listed.
const MAX_DISCARDED: usize = 1000;

/// Dropping it keeps the build products, and removes the rest.
pub(crate) struct JailFiles {
    grant: CallGrant,
    sees_tmp: bool,
    layer: Layer,
    caches: CacheRules,
    /// Each granted path, and whether it was there at the start.
    roots: Vec<(PathBuf, bool)>,
    overlays: Vec<Overlay>,
    /// The folder that stands in for the workspace, if no file is granted.
    empty_workspace: Option<PathBuf>,
    survey: Survey,
    git_folders: Vec<GitFolder>,
    /// By the file system's clock.
    started: Time,
    diverged: BTreeMap<PathBuf, Time>,
    redated: Vec<Redated>,
    /// Whether writes were staged while the program still ran.
    has_staged: AtomicBool,
    /// What the program left when it ended, read once for staging and for keeping build products.
    final_upper: OnceLock<UpperLayer>,
    /// When the jail ended and how many bytes it left. Unless this is set, nothing is kept.
    pub end: OnceLock<(Time, u64)>,
}

/// A jail's files while its overlays are empty, and so must not be mounted.
pub(crate) struct UnfilledFiles {
    jail: JailFiles,
    mounts: Vec<Mount>,
    copied: Vec<PathBuf>,
    last: Option<LayerRecord>,
}

impl UnfilledFiles {
    /// Masks what is hidden, and shows what is staged in `files` and what the last jail kept.
    pub fn fill(&mut self, files: Option<&mut Transaction>) -> io::Result<()> {
        let Self { jail, mounts, copied, last } = self;
        let last = jail.show_grant(copied, last.take())?;
        files.map_or(Ok(()), |files| jail.show_staged(files))?;
        last.inspect(|last| jail.restore_kept(last, mounts));
        sys::remove(&jail.layer.kept())?;
        jail.overlays.iter_mut().try_for_each(Overlay::finish_folders)
    }

    pub fn into_filled(self) -> JailFiles {
        self.jail
    }
}

impl JailFiles {
    /// Makes the folders that bubblewrap's arguments name. The grant's mounts win over the `others`.
    pub fn prepare(
        layers: &Path,
        launch: &Launch,
        others: Vec<Mount>,
    ) -> Result<(UnfilledFiles, MountArguments), JailError> {
        let Launch { grant, sees_tmp, cache, .. } = launch;
        let roots = mounts::granted_roots(grant);
        if let Some(root) = roots.iter().find(|root| is_within(layers, root)) {
            return Err(JailError::HoldsCache(root.clone()));
        }
        let (granted, copied) = mounts::of_roots(grant, &roots);
        let tmp = Mount::new("/tmp", if *sees_tmp { MountKind::Partial } else { MountKind::Empty });
        let mounts = mounts::arrange([granted, vec![tmp], others].concat());

        let layer = Layer::lock(layers, &layer_key(launch))?;
        let last = layer.take_record()?;
        sys::remove(&layer.scratch())?;
        fs::create_dir(layer.scratch())?;
        let mut jail = Self {
            grant: grant.clone(),
            sees_tmp: *sees_tmp,
            started: sys::changed(&layer.scratch().metadata()?),
            layer,
            caches: CacheRules { listed: cache.clone() },
            roots: roots
                .iter()
                .map(|root| (root.clone(), root.symlink_metadata().is_ok()))
                .collect(),
            overlays: Vec::new(),
            empty_workspace: None,
            survey: Survey::default(),
            git_folders: Vec::new(),
            diverged: BTreeMap::new(),
            redated: Vec::new(),
            has_staged: false.into(),
            final_upper: OnceLock::new(),
            end: OnceLock::new(),
        };
        let arguments = jail.add_mounts(&mounts)?;
        Ok((UnfilledFiles { jail, mounts, copied, last }, arguments))
    }

    /// The folder that holds all that the program writes.
    pub fn scratch(&self) -> PathBuf {
        self.layer.scratch()
    }

    pub fn has_grant(&self) -> bool {
        !self.roots.is_empty() || self.sees_tmp
    }

    fn read_upper(&self, has_ended: bool) -> UpperLayer {
        let mut upper = UpperLayer::default();
        self.overlays
            .iter()
            .for_each(|overlay| upper.add(overlay, &self.caches, self.started, has_ended));
        upper
    }

    pub fn discarded_paths(&self) -> BTreeSet<PathBuf> {
        let (mut found, workspace) = (BTreeSet::new(), self.grant.workspace().root());
        let mut ahead =
            Vec::from_iter(self.empty_workspace.clone().map(|it| (it, workspace.to_owned())));
        while let Some((on_host, in_jail)) = ahead.pop() {
            for name in sys::names(&on_host).unwrap_or_default() {
                let path = in_jail.join(&name);
                if found.len() < MAX_DISCARDED && !self.caches.is_listed(&path) {
                    ahead.push((on_host.join(&name), path.clone()));
                    found.insert(path);
                }
            }
        }
        found
    }

    pub fn written_paths(&self) -> Vec<PathBuf> {
        let written = self.read_upper(false).written.into_iter();
        written.filter(|it| it.is_change).map(|it| it.path).collect()
    }

    pub fn has_staged(&self) -> bool {
        self.has_staged.load(Relaxed)
    }

    /// Whether anything that the jail sees may have changed on the host since it started.
    pub fn has_changed_below(&self) -> bool {
        let is_new = |found: &fs::Metadata| sys::changed(found) >= self.started;
        self.roots.iter().any(|(root, was_there)| {
            let Ok(found) = root.symlink_metadata() else { return *was_there };
            if is_new(&found) || !found.is_dir() {
                return is_new(&found);
            }
            let has_changed = AtomicBool::new(false);
            let walked = Survey::default().add(root, &self.grant, &self.caches, &|_, entry, _| {
                if !has_changed.load(Relaxed) && entry.metadata().ok().is_none_or(|it| is_new(&it))
                {
                    has_changed.store(true, Relaxed);
                }
            });
            walked.is_err() || has_changed.into_inner()
        })
    }

    fn hidden(&self) -> BTreeSet<PathBuf> {
        self.survey.hidden.iter().map(|path| path.to_string_lossy().into_owned().into()).collect()
    }

    /// Returns whether there was anything to keep.
    fn keep_products(&mut self, ended: Time, bytes: u64) -> io::Result<bool> {
        let upper = self.final_upper.take().unwrap_or_else(|| self.read_upper(true));
        for written in upper.written.iter().filter(|written| written.is_in_kept) {
            sys::remove(&written.in_upper)?;
        }
        let mut kept = Vec::new();
        for (path, in_upper) in upper.kept.into_iter().filter(|(path, _)| path.to_str().is_some()) {
            let had_original =
                holder(&mut self.overlays, &path).and_then(|it| it.below_upper(&path)).is_some();
            fs::create_dir_all(self.layer.kept())?;
            fs::rename(in_upper, self.layer.kept().join(kept.len().to_string()))?;
            kept.push(KeptFolder { path, had_original });
        }
        if kept.is_empty() {
            return Ok(false);
        }
        let written = upper.written.into_iter().filter(|written| !written.found.is_dir());
        self.diverged.extend(written.map(|written| (written.path, sys::modified(&written.found))));
        self.diverged.retain(|path, _| path.to_str().is_some());
        let record = LayerRecord {
            workspace: self.grant.workspace().root().to_owned(),
            started: self.started,
            hidden: self.hidden(),
            diverged: std::mem::take(&mut self.diverged),
            redated: std::mem::take(&mut self.redated),
            bytes,
            ended,
            kept,
        };
        self.layer.keep(&record).map(|()| true)
    }
}

impl Drop for JailFiles {
    fn drop(&mut self) {
        let kept =
            self.end.take().map_or(Ok(false), |(ended, bytes)| self.keep_products(ended, bytes));
        if !matches!(kept, Ok(true))
            && let Err(error) = kept.and(self.layer.remove())
        {
            tracing::debug!(%error, "a jail's files were neither kept nor removed");
        }
    }
}

/// The innermost overlay that has `path`.
fn holder<'a>(overlays: &'a mut [Overlay], path: &Path) -> Option<&'a mut Overlay> {
    overlays.iter_mut().rfind(|overlay| is_within(path, &overlay.path))
}

/// Products are shared only by jails that can read, write and reach the same. They may hold
/// anything that their jail could read, and whoever can write them decides what the next one runs.
fn layer_key(Launch { grant, cache, .. }: &Launch) -> String {
    let plugins =
        grant.grant().layers().filter(|layer| layer.is_plugins()).map(|layer| &layer.origin);
    let (plugin, root) = (plugins.take(1).collect::<Vec<_>>(), grant.workspace().root());
    let reach = paddock_grants::Reach { programs: Vec::new(), ..grant.reach() };
    let rights = format!("{:?}", (root, plugin, reach, git::is_granted(grant), cache));
    format!("{:?}", Digest::of(rights.as_bytes()))
}
