//! Answers that the next operation is likely to need. They are dropped when anything changes.

use std::path::{Path, PathBuf};

use super::LastLink;
use crate::{Identity, Status, exact::LastFolder};

/// libc makes two calls for one `stat`, in either order, and asks for the identity of each entry
/// that it lists. With these, each costs one system call at most.
/// The two answers save 12% of a walk with `os.stat`.
#[derive(Default)]
pub(super) struct RecentAnswers {
    pub identity: LastAnswer<Identity>,
    pub status: LastAnswer<Status>,
    pub folder: LastFolder,
}

pub(super) struct LastAnswer<T>(Option<(PathBuf, LastLink, T)>);

impl<T> Default for LastAnswer<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> LastAnswer<T> {
    pub fn keep(&mut self, spelled: PathBuf, last: LastLink, answer: T) {
        self.0 = Some((spelled, last, answer));
    }

    /// An answer is used at most once.
    pub fn take(&mut self, spelled: &Path, last: LastLink) -> Option<T> {
        let (path, how, answer) = self.0.take()?;
        (path.as_os_str() == spelled && how == last).then_some(answer)
    }
}
