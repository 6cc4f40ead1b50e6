//! From a tool's spelling to a host path that the grant allows.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use paddock_grants::{Access, Denial, normalize};
use rustix::io::Errno;

use super::{FileError, Handle, Result, ToolView, Transaction, tmp::public_path};
use crate::{commit::is_reserved, stage::is_private};

pub(super) const NULL: &str = "/dev/null";
const MAX_LINKS: usize = 40;
/// Below the system's limit, so that whatever a tool makes can be reached to take it back.
pub(super) const MAX_PATH: usize = if cfg!(target_os = "linux") { 4000 } else { 1000 };

/// What libraries look for unasked. A refusal to read these is not reported.
const PROBES: &[&str] = &[
    ".git",
    ".git/info/exclude",
    ".gitignore",
    ".ignore",
    ".jj",
    ".rgignore",
    "etc/localtime",
    "pybuilddir.txt",
    "pyvenv.cfg",
];

/// Whether a link in the last component stands for its target.
#[derive(Clone, Copy, PartialEq)]
pub enum LastLink {
    Follow,
    Keep,
}

impl Transaction {
    /// The host path that `path` spells when given to `base`. Links are not yet resolved.
    pub fn spell(&self, base: &Handle, path: &str) -> Result<PathBuf> {
        let folder = match base {
            _ if path.is_empty() => return Err(Errno::NOENT.into()),
            _ if path.len() > MAX_PATH => return Err(Errno::NAMETOOLONG.into()),
            _ if path.contains('\0') => return Err(Errno::INVAL.into()),
            Handle::File(_) => return Err(Errno::NOTDIR.into()),
            Handle::Folder(folder) => folder,
            Handle::Root if self.starts_with_root(path) => Path::new("/"),
            Handle::Root => self.view.root(),
        };
        let path = normalize(&public_path(folder), Path::new(path));
        Ok(self.private_path(&path).unwrap_or(path))
    }

    /// Like [`spell`](Self::spell), and makes the private `/tmp` ready if the path is in it.
    /// It refuses `file/`, since the host path no longer shows that a folder was meant.
    pub fn locate(&mut self, base: &Handle, path: &str) -> Result<PathBuf> {
        let spelled = self.spell(base, path)?;
        if is_private(&spelled) {
            self.load_tmp();
        }
        if path.ends_with('/') || path.ends_with("/.") {
            let real = self.resolve(&spelled, LastLink::Follow, Access::Read);
            if self.may_read(&real) && self.stage.status(&real).is_ok_and(|it| !it.is_folder()) {
                return Err(Errno::NOTDIR.into());
            }
        }
        Ok(spelled)
    }

    pub(super) fn is_null(&self, path: &Path) -> bool {
        path.as_os_str() == NULL && self.view.uses_host_paths()
    }

    /// The host path of an open file or folder.
    pub fn path_of<'a>(&'a self, handle: &'a Handle) -> &'a Path {
        match handle {
            Handle::Root => self.view.root(),
            Handle::Folder(path) => path,
            Handle::File(file) => file.path(),
        }
    }

    /// libc takes the leading `/` off, so an absolute path shows only by how it goes on.
    fn starts_with_root(&self, path: &str) -> bool {
        let ToolView { grant, named_roots, .. } = &self.view;
        let roots = grant.plugin_roots().chain(named_roots).map(PathBuf::as_path);
        roots.chain([grant.workspace().root()]).any(|root| {
            let root = root.as_os_str().as_encoded_bytes().get(1..).unwrap_or_default();
            let rest = path.as_bytes().strip_prefix(root);
            !root.is_empty() && rest.is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
        })
    }

    /// Runs `act` on the path that `spelled` stands for, if the call may see it. Most paths hold
    /// no link, so that is tried first; `act` fails with `ELOOP` when it meets one.
    /// Saves 41% of a search of small files.
    pub(super) fn reading<T>(
        &self,
        spelled: &Path,
        last: LastLink,
        act: impl Fn(&Path) -> rustix::io::Result<T>,
    ) -> Result<T> {
        if self.is_visible(spelled) {
            match act(spelled) {
                Err(Errno::LOOP) => {}
                result => return Ok(result?),
            }
        }
        // A link that is not itself granted is seen only as what it leads to.
        let last = if self.may_read(spelled) { last } else { LastLink::Follow };
        let path = self.resolve(spelled, last, Access::Read);
        if self.is_visible(&path) {
            Ok(act(&path)?)
        } else {
            Err(self.refuse(spelled, &path, Access::Read))
        }
    }

    /// The path that `spelled` stands for, if the call may write it.
    pub(super) fn writing(&self, spelled: &Path, last: LastLink) -> Result<PathBuf> {
        let path = self.resolve(spelled, last, Access::Write);
        if self.may_write(&path) {
            Ok(path)
        } else {
            Err(self.refuse(spelled, &path, Access::Write))
        }
    }

    pub(super) fn may_read(&self, path: &Path) -> bool {
        self.may(path, Access::Read)
    }

    pub(super) fn may_write(&self, path: &Path) -> bool {
        self.may(path, Access::Write)
    }

    fn may(&self, path: &Path, access: Access) -> bool {
        if is_private(path) {
            return self.sees_tmp();
        }
        self.view.grant.allows_path(path, access) && !is_in_staging(path)
    }

    /// Readable, or a folder that may be passed through.
    pub(super) fn is_visible(&self, path: &Path) -> bool {
        self.may_read(path) || self.leads_through(path)
    }

    /// Whether `path` is on the way to the workspace or to something granted.
    pub(super) fn leads_through(&self, path: &Path) -> bool {
        let workspace = self.view.grant.workspace().root();
        path.as_os_str() == workspace
            || self.view.grant.leads_to_grant(path)
            || path.as_os_str().len() < workspace.as_os_str().len()
                && self.view.uses_host_paths()
                && workspace.starts_with(path)
    }

    /// Replaces each link that may be followed by its target. Any other link stays in the path and
    /// makes the operation fail, so a link that appears after this check is harmless.
    pub(super) fn resolve(&self, spelled: &Path, last: LastLink, access: Access) -> PathBuf {
        if is_private(spelled) || self.is_safeguarded(spelled, access) {
            return spelled.to_owned();
        }
        let names = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
        let (mut path, mut ahead, mut links) = (PathBuf::new(), names(spelled), 0);
        while let Some(name) = ahead.pop() {
            if name == ".." {
                path.pop();
                continue;
            } else if name == "." {
                continue;
            }
            path.push(name);
            let in_reach = links > 0
                || path.starts_with(self.view.grant.workspace().root())
                || self.may_read(&path);
            if in_reach
                && (last == LastLink::Follow || !ahead.is_empty())
                && self.stage.is_on_disk(&path)
                && let Ok(target) = path.read_link()
            {
                links += 1;
                if links > MAX_LINKS || self.is_safeguarded(&path, access) {
                    return spelled.to_owned();
                }
                path.pop();
                ahead.extend(names(&target));
            }
        }
        path
    }

    /// Whether `path` is refused for its name, as `.env` is, and not for lying outside the grant.
    fn is_safeguarded(&self, path: &Path, access: Access) -> bool {
        let writing = access == Access::Write;
        let roots = if writing {
            self.view.grant.writable_roots()
        } else {
            self.view.grant.readable_roots()
        };
        if roots.iter().any(|root| path.starts_with(root)) {
            !self.view.grant.allows_path(path, access)
        } else {
            self.view.grant.workspace().is_unlocked_by_naming(path, writing)
        }
    }

    /// Records why `path` is refused. If the spelling is refused too it is the one named, so that
    /// the denial says nothing of what is on disk there.
    pub(super) fn refuse(&self, spelled: &Path, path: &Path, access: Access) -> FileError {
        if is_in_staging(spelled) {
            return self.forbid(access, spelled, "it is Paddock's own state");
        } else if !self.view.sees_tmp && self.in_tmp(spelled).is_some() {
            return self.forbid(access, spelled, "its caller's /tmp is not shared with it");
        }
        let is_probe = access == Access::Read && PROBES.iter().any(|tail| spelled.ends_with(tail));
        let check = |path| self.view.grant.check_path(path, access);
        if !is_probe && let Err(mut denial) = check(spelled).and_then(|()| check(path)) {
            if path != spelled {
                // The user is asked about where the path really leads.
                denial.grantable = check(path).err().and_then(|real| real.grantable);
            }
            return self.deny(denial);
        }
        Errno::ACCESS.into()
    }

    /// Records a refusal that no grant can lift.
    pub(super) fn forbid(&self, access: Access, path: &Path, reason: &str) -> FileError {
        let grant = &self.view.grant;
        self.deny(grant.forbid(access, grant.workspace().display(&public_path(path)), reason))
    }

    pub(super) fn deny(&self, denial: Denial) -> FileError {
        (self.view.on_denial)(denial);
        Errno::ACCESS.into()
    }
}

fn is_in_staging(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().split(|byte| *byte == b'/').any(is_reserved)
}
