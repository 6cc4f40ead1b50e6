use std::{
    collections::BTreeSet,
    ops::Bound,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

/// Paths, each standing for all that is below it too. In lower case, since the file system may
/// ignore case.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct PathSet(BTreeSet<PathBuf>);

impl PathSet {
    pub fn new(paths: &[&Path]) -> Self {
        Self(paths.iter().copied().map(fold).collect())
    }

    pub fn covers(&self, path: &Path) -> bool {
        fold(path).ancestors().any(|ancestor| self.0.contains(ancestor))
    }

    /// Whether `path` is covered, or lies above one of ours.
    pub fn touches(&self, path: &Path) -> bool {
        let folded = fold(path);
        let mut later = self.0.range::<Path, _>((Bound::Excluded(&*folded), Bound::Unbounded));
        self.covers(path) || later.next().is_some_and(|next| next.starts_with(&folded))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let (small, large) =
            if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        small.0.iter().any(|path| large.touches(path))
    }
}

fn fold(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}
