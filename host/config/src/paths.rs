//! Resolves the paths that users write.

use std::{
    env, fs,
    path::{Component, Path, PathBuf},
};

use paddock_grants::normalize;

use crate::{Error, Result};

/// As on Linux. A longer chain is a loop.
const MAX_LINKS: usize = 40;

pub(crate) fn current_folder() -> Result<PathBuf> {
    env::current_dir().map_err(|cause| Error::io("find the current folder", cause))
}

/// Joins `path` to `base`, or to the home folder if it starts with `~`. Follows no link.
pub(crate) fn absolute(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| base.join(path))
}

/// Like [`resolve`], but does not follow a link in the last component.
pub(crate) fn resolve_parent(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = absolute(base, path);
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(base, parent).join(name),
        _ => resolve(base, path),
    }
}

/// A link that is followed on the way to a path.
pub(crate) struct FollowedLink {
    /// With no link before its last component.
    pub link: PathBuf,
    /// What is left of the path after it. Empty unless the link is used as a folder.
    pub rest: PathBuf,
}

/// Every link that is followed on the way to `path`, and where the last one leads. Unlike
/// [`resolve`], it follows a link to something that does not exist.
pub(crate) fn follow_links(base: &Path, path: &Path) -> (Vec<FollowedLink>, PathBuf) {
    let (mut links, mut real, mut ahead) = (Vec::new(), PathBuf::new(), absolute(base, path));
    while let Some(component) = ahead.components().next() {
        match component {
            Component::ParentDir => _ = real.pop(),
            Component::CurDir => {}
            other => real.push(other),
        }
        ahead = ahead.components().skip(1).collect();
        // `base` has been resolved, so neither it nor anything above it is a link.
        if links.len() < MAX_LINKS
            && !base.starts_with(&real)
            && let Ok(target) = fs::read_link(&real)
        {
            let (link, rest) = (real.clone(), ahead);
            ahead = target.join(&rest);
            links.push(FollowedLink { link, rest });
            real.pop();
        }
    }
    (links, real)
}

/// Every link that is followed on the way to `path`.
pub(crate) fn links_to(base: &Path, path: &Path) -> Vec<PathBuf> {
    follow_links(base, path).0.into_iter().map(|followed| followed.link).collect()
}

/// Makes `path` [`absolute`] and follows every link in it. It need not exist.
pub(crate) fn resolve(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = absolute(base, path);
    path.ancestors()
        .find_map(|known| {
            Some(normalize(&known.canonicalize().ok()?, path.strip_prefix(known).ok()?))
        })
        .unwrap_or(path)
}
