//! The folder that holds a commit's drafts, and what it takes out of the workspace.
//!
//! It is inside the staging folder. Where a rename from there would fail, or would give a file
//! the wrong group or ACL, a hidden folder beside the target is used. That is reached through a
//! link in the work folder, which both records it and puts it behind the same fence.

use std::{
    collections::HashMap,
    fs::{self, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use rustix::fs::{Mode, mkdirat};
use tracing::debug;

use crate::{
    Attribute, Error,
    error::{About, if_found},
    exact, metadata, private,
};

const HIDDEN_PREFIX: &str = ".paddock-staging-";
const LINK_PREFIX: &str = "link-";
const EXTENSION: &str = ".work";
/// The extended attributes of a folder that decide those of a file made in it.
const INHERITED: [&str; 3] = ["system.posix_acl_default", "system.nfs4_acl", "security.selinux"];

#[derive(Debug)]
pub(super) struct WorkFolder {
    path: PathBuf,
    /// The folders to build in: this one, and then links to hidden ones.
    sites: Vec<(CommitContext, PathBuf)>,
    /// Which of the sites serves each folder of the workspace.
    site_of: HashMap<PathBuf, usize>,
    hidden: Vec<PathBuf>,
    slots: usize,
}

/// If two folders agree in this, a file made in one and renamed into the other is as if made there.
#[derive(Debug, PartialEq)]
struct CommitContext {
    device: u64,
    mount: u64,
    /// `None` if new files get their creator's group.
    group: Option<u32>,
    attributes: Vec<Attribute>,
}

/// Whether `name` is that of a folder in which a commit is prepared, in any letter case.
pub fn is_reserved(name: &[u8]) -> bool {
    let start = name.get(..HIDDEN_PREFIX.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(HIDDEN_PREFIX.as_bytes()))
}

impl WorkFolder {
    pub fn create(staging: &Path, commit: &str) -> io::Result<Self> {
        let path = new_path(staging, commit);
        private::create_folder(&path)?;
        let surroundings = fs::File::open(&path).and_then(|folder| CommitContext::of(&folder));
        let sites = vec![(surroundings.about(&path)?, path.clone())];
        Ok(Self { path, sites, site_of: HashMap::new(), hidden: Vec::new(), slots: 0 })
    }

    /// An unused path that can be renamed to or from `target`.
    pub fn slot_for(&mut self, target: &Path) -> io::Result<PathBuf> {
        let folder = target.parent().unwrap_or(target);
        let site = match self.site_of.get(folder) {
            Some(site) => *site,
            None => {
                let site = self.choose_site(folder).about(folder)?;
                *self.site_of.entry(folder.to_owned()).or_insert(site)
            }
        };
        self.slots += 1;
        Ok(self.sites[site].1.join(self.slots.to_string()))
    }

    fn choose_site(&mut self, folder: &Path) -> io::Result<usize> {
        let open = exact::open(folder, exact::LIST)?;
        let wanted = CommitContext::of(&open)?;
        if let Some(site) = self.sites.iter().position(|(found, _)| *found == wanted) {
            return Ok(site);
        }
        let name = format!("{HIDDEN_PREFIX}{}", private::random_name());
        let link = self.path.join(format!("{LINK_PREFIX}{}", self.sites.len()));
        symlink(folder.join(&name), &link)?;
        super::checkpoint();
        mkdirat(open, &name, Mode::RWXU)?;
        self.hidden.push(folder.join(name));
        self.sites.push((wanted, link));
        Ok(self.sites.len() - 1)
    }

    pub fn sites(&self) -> impl Iterator<Item = &Path> {
        self.sites.iter().map(|(_, site)| site.as_path())
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Whatever fails once this folder is gone fails for that reason.
    pub fn explain(&self, error: Error) -> Error {
        if self.exists() { error } else { Error::Fenced }
    }

    /// Removes the parts that are in the workspace.
    pub fn remove_hidden(&mut self) {
        self.hidden.drain(..).for_each(|folder| remove_tree(&folder));
    }

    pub fn remove(mut self) {
        self.remove_hidden();
        remove_tree(&self.path);
    }
}

fn new_path(staging: &Path, commit: &str) -> PathBuf {
    staging.join(format!("{commit}.{}{EXTENSION}", private::random_name()))
}

/// The work folders in `staging` that belong to `commit`.
pub(super) fn left_behind(staging: &Path, commit: &str) -> io::Result<Vec<PathBuf>> {
    let names = private::names(staging)?.into_iter();
    let names = names.filter(|name| name.starts_with(commit) && name.ends_with(EXTENSION));
    Ok(names.map(|name| staging.join(name)).collect())
}

/// Fences and removes the work folders of `commit`, with their hidden folders.
pub(super) fn clear(staging: &Path, commit: &str) -> io::Result<()> {
    for old in left_behind(staging, commit)? {
        let folder = new_path(staging, commit);
        if if_found(fs::rename(&old, &folder)).about(&old)?.is_none() {
            continue;
        }
        for name in private::names(&folder)?.iter().filter(|name| name.starts_with(LINK_PREFIX)) {
            // Its owner may be removing it too.
            let Some(hidden) = if_found(folder.join(name).read_link()).about(&folder)? else {
                continue;
            };
            let name = hidden.file_name().unwrap_or_default();
            if is_reserved(name.as_encoded_bytes()) && exact::is_folder(&hidden) {
                remove_tree(&hidden);
            }
        }
        remove_tree(&folder);
    }
    Ok(())
}

/// What cannot be removed does no harm, since nothing refers to it any more.
fn remove_tree(folder: &Path) {
    let removed = fs::remove_dir_all(folder).or_else(|error| match error.kind() {
        ErrorKind::PermissionDenied => {
            make_writable(folder).and_then(|()| fs::remove_dir_all(folder))
        }
        _ => Err(error),
    });
    if let Err(error) = if_found(removed) {
        debug!(folder = %folder.display(), %error, "cannot remove a work folder");
    }
}

fn make_writable(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            make_writable(&entry.path())?;
        }
    }
    Ok(())
}

impl CommitContext {
    fn of(folder: &fs::File) -> io::Result<Self> {
        let status = folder.metadata()?;
        let passes_on_group = status.mode() & 0o2000 != 0 || !cfg!(target_os = "linux");
        let mut attributes = metadata::attributes(folder)?;
        attributes.retain(|attribute| INHERITED.iter().any(|name| attribute.name == *name));
        let group = passes_on_group.then(|| status.gid());
        Ok(Self { device: status.dev(), mount: mount_id(folder), group, attributes })
    }
}

/// A rename cannot cross from one mount to another, even of the same file system.
#[cfg(target_os = "linux")]
fn mount_id(folder: &fs::File) -> u64 {
    use rustix::fs::{AtFlags, StatxFlags, statx};
    statx(folder, "", AtFlags::EMPTY_PATH, StatxFlags::MNT_ID).map_or(0, |found| found.stx_mnt_id)
}

#[cfg(not(target_os = "linux"))]
fn mount_id(_: &fs::File) -> u64 {
    0
}
