//! What is mounted where in a jail.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use paddock_grants::{Access, CallGrant, is_within};

/// The jail has its own, whatever is granted.
const KERNEL_FOLDERS: [&str; 3] = ["/proc", "/dev", "/sys"];
/// A larger file that is granted by itself is mounted, and not copied.
const MAX_COPIED_BYTES: u64 = 8 << 20;
/// A larger file in `/etc` is mounted, and not copied.
const MAX_SETTING_BYTES: u64 = 64 << 10;

#[derive(Debug, Clone)]
pub(crate) struct Mount {
    pub path: PathBuf,
    pub kind: MountKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum MountKind {
    /// The host's file or folder.
    ReadOnly,
    Writable,
    /// A read-only file or folder of the system, for which a copy will do.
    Setting,
    Link(PathBuf),
    /// A read-only file with this text.
    Text(String),
    /// A new folder, which is thrown away.
    Empty,
    /// A new folder, of which the usual caches are kept.
    Home,
    /// An overlay on the host's folder, whose writes are thrown away.
    Discarded,
    /// An overlay on the host's folder, whose writes are all kept aside.
    Downloads,
    /// An overlay on a folder that may be read, with hidden paths masked. Its writes are staged.
    Granted,
    /// The same for a folder of which at most some entries may be read, and so with nothing below it.
    Partial,
}

/// What bubblewrap is told of a jail's files.
#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) struct MountArguments {
    /// Files for the jail's read-only root. Each saves a mount, for which bubblewrap would read the
    /// table of all mounts again.
    pub copies: Vec<(PathBuf, Vec<u8>)>,
    /// The mounts that can be made while the overlays are being filled.
    pub early: Vec<OsString>,
    /// The overlays, and what is mounted in them.
    pub late: Vec<OsString>,
}

impl Mount {
    pub fn new(path: impl Into<PathBuf>, kind: MountKind) -> Self {
        Self { path: path.into(), kind }
    }

    pub fn read_only(path: &Path) -> Self {
        Self::new(path, MountKind::ReadOnly)
    }

    /// The content of a file that would do in place of this mount.
    pub(super) fn as_copy(&self) -> Option<Vec<u8>> {
        let is_small = |found: fs::Metadata| found.is_file() && found.len() <= MAX_SETTING_BYTES;
        match &self.kind {
            MountKind::Text(text) => Some(text.clone().into()),
            MountKind::Setting if self.path.metadata().is_ok_and(is_small) => {
                fs::read(&self.path).ok()
            }
            _ => None,
        }
    }
}

impl MountKind {
    pub fn is_overlay(&self) -> bool {
        self.is_staged() || matches!(self, Self::Discarded | Self::Downloads)
    }

    pub fn is_staged(&self) -> bool {
        matches!(self, Self::Granted | Self::Partial)
    }
}

/// The outermost paths that `grant` may read. One that is hidden itself may hold one that is not.
pub(super) fn granted_roots(grant: &CallGrant) -> Vec<PathBuf> {
    let named = grant.readable_roots().iter().chain(grant.plugin_roots());
    let mut roots =
        Vec::from_iter(named.filter(|root| grant.allows_path(root, Access::Read)).cloned());
    roots.retain(|root| !KERNEL_FOLDERS.iter().any(|folder| root.starts_with(folder)));
    // A link on the way would lead to a place that nobody has judged.
    roots.retain(|root| {
        let existing = root.ancestors().skip(1).find(|folder| folder.symlink_metadata().is_ok());
        existing.is_none_or(|folder| folder.canonicalize().is_ok_and(|real| real == folder))
    });
    roots.sort();
    roots.dedup_by(|later, earlier| is_within(later, earlier));
    roots
}

/// The mounts for `roots`, and those of them that are files to be copied into a partial overlay.
pub(super) fn of_roots(grant: &CallGrant, roots: &[PathBuf]) -> (Vec<Mount>, Vec<PathBuf>) {
    let workspace = grant.workspace().root();
    let (mut mounts, mut copied) = (Vec::new(), Vec::new());
    for root in roots {
        let is_writable = grant.allows_path(root, Access::Write);
        // The folder in which a file can be replaced, or a missing path made.
        let holder = match is_within(root, workspace) {
            true => Some(workspace),
            false => root.parent().filter(|folder| is_writable && folder.parent().is_some()),
        };
        match root.symlink_metadata().ok() {
            Some(found) if found.is_dir() => mounts.push(Mount::new(root, MountKind::Granted)),
            Some(found) if found.is_symlink() => {
                mounts.extend(root.read_link().map(|to| Mount::new(root, MountKind::Link(to))));
            }
            Some(found) if !found.is_file() => {}
            Some(found) if holder.is_none() || !is_writable && found.len() > MAX_COPIED_BYTES => {
                mounts.push(Mount::read_only(root));
            }
            found => {
                copied.extend(found.map(|_| root.clone()));
                mounts.extend(holder.map(|folder| Mount::new(folder, MountKind::Partial)));
            }
        }
    }
    let kind = if roots.is_empty() { MountKind::Empty } else { MountKind::Partial };
    mounts.push(Mount::new(workspace, kind));
    (mounts, copied)
}

/// Puts each mount after those that hold it. Of two for one path the first counts, and none is
/// made where another already shows the same, or where the grant decides what is seen.
pub(super) fn arrange(mut wanted: Vec<Mount>) -> Vec<Mount> {
    wanted.sort_by(|a, b| a.path.cmp(&b.path));
    let mut mounts = Vec::<Mount>::new();
    for mount in wanted {
        let is_needed = match mounts.iter().rfind(|outer| is_within(&mount.path, &outer.path)) {
            Some(outer) if outer.path == mount.path => false,
            Some(Mount { kind: MountKind::Granted | MountKind::Link(_), .. }) => false,
            Some(Mount {
                kind:
                    MountKind::ReadOnly
                    | MountKind::Setting
                    | MountKind::Writable
                    | MountKind::Discarded,
                ..
            }) => {
                !matches!(mount.kind, MountKind::ReadOnly | MountKind::Setting | MountKind::Link(_))
                    && mount.path.exists()
            }
            _ => true,
        };
        mounts.extend(is_needed.then_some(mount));
    }
    mounts
}
