//! Where the paths that people write really lead.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use paddock_grants::normalize;

use crate::{Result, error::Doing};

pub(crate) fn current_folder() -> Result<PathBuf> {
    env::current_dir().doing(|| "find the current folder".into())
}

/// `path`, which is relative to `base` and may start with `~`, with nothing resolved.
pub(crate) fn spell_out(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| base.join(path))
}

/// Like [`resolve`], but if `path` itself is a link, that link.
pub(crate) fn in_place(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = spell_out(base, path);
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(base, parent).join(name),
        _ => resolve(base, path),
    }
}

/// Every link that is followed on the way to `path`.
pub(crate) fn links_to(base: &Path, path: &Path) -> Vec<PathBuf> {
    let (mut links, mut ways) = (Vec::new(), vec![spell_out(base, path)]);
    while let Some(way) = ways.pop() {
        // `base` has been resolved, so nothing above it is a link.
        for step in way.ancestors().take_while(|step| !base.starts_with(step)) {
            let Ok(target) = fs::read_link(step) else { continue };
            let link = in_place(base, step);
            if !links.contains(&link) {
                ways.push(link.with_file_name(target));
                links.push(link);
            }
        }
    }
    links
}

/// The real place of `path`, which is relative to `base`, may start with `~`, and need not exist.
pub(crate) fn resolve(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = spell_out(base, path);
    path.ancestors()
        .find_map(|known| {
            Some(normalize(&known.canonicalize().ok()?, path.strip_prefix(known).ok()?))
        })
        .unwrap_or(path)
}
