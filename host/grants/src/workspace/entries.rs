//! Judges the entries of one folder, without judging the folders above them again for each.

use std::{ffi::OsStr, path::Path};

use super::{Workspace, fold::fold_path, leads_into_git};
use crate::path::is_within;

pub(crate) struct EntryNames<'a> {
    workspace: &'a Workspace,
    /// Folded: the folder's path, a `/`, and from `name_start` on the name that was judged last.
    path: String,
    name_start: usize,
    parent: String,
    in_git: bool,
}

impl<'a> EntryNames<'a> {
    pub fn new(workspace: &'a Workspace, folder: &Path) -> Self {
        let folded = fold_path(folder);
        let folded = folded.strip_suffix('/').unwrap_or(&folded);
        let (parent, in_git) = folded.split('/').fold(("", false), |(parent, in_git), name| {
            (name, leads_into_git(in_git, parent, name))
        });
        let path = format!("{folded}/");
        Self { workspace, name_start: path.len(), path, parent: parent.to_owned(), in_git }
    }

    /// True only if `name` brings no safeguard against reading that the folder does not have.
    pub fn is_ordinary(&mut self, name: &OsStr) -> bool {
        let Some(name) = name.to_str().filter(|name| name.is_ascii()) else { return false };
        self.path.truncate(self.name_start);
        self.path.push_str(name);
        self.path[self.name_start..].make_ascii_lowercase();
        let Self { workspace, path, name_start, parent, in_git } = &*self;
        !workspace.is_hidden_name(path, parent, &path[*name_start..], *in_git)
            && !workspace.unreachable.iter().any(|root| is_within(path.as_ref(), root))
            && workspace.aliases_on(path).next().is_none()
    }
}
