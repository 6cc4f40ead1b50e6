//! Resolves the paths that users write.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use paddock_grants::normalize;

use crate::{Error, Result};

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

/// Every link that is followed on the way to `path`.
pub(crate) fn links_to(base: &Path, path: &Path) -> Vec<PathBuf> {
    let (mut links, mut pending) = (Vec::new(), vec![absolute(base, path)]);
    while let Some(path) = pending.pop() {
        // `base` has been resolved, so nothing above it is a link.
        for step in path.ancestors().take_while(|step| !base.starts_with(step)) {
            let Ok(target) = fs::read_link(step) else { continue };
            let link = resolve_parent(base, step);
            if !links.contains(&link) {
                pending.push(link.with_file_name(target));
                links.push(link);
            }
        }
    }
    links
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
