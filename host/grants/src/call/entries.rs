//! What a call may read of one folder, for those who walk many.

use std::{ffi::OsStr, path::Path};

use super::CallGrant;
use crate::{Access, workspace::EntryNames};

/// Decides as [`CallGrant::allows_path`] does for reading, at a cost that does not grow with the
/// folder's depth.
pub struct ReadableEntries<'a> {
    grant: &'a CallGrant,
    folder: &'a Path,
    is_readable: bool,
    names: EntryNames<'a>,
}

impl CallGrant {
    pub fn readable_entries<'a>(&'a self, folder: &'a Path) -> ReadableEntries<'a> {
        let is_readable = self.allows_path(folder, Access::Read);
        let names = EntryNames::new(self.workspace(), folder);
        ReadableEntries { grant: self, folder, is_readable, names }
    }

    /// Whether `path` is hidden and not opened to this call, be it inside its grant or not.
    pub fn hides(&self, path: &Path) -> bool {
        self.workspace().is_hidden(path) && !self.allows_path(path, Access::Read)
    }
}

impl ReadableEntries<'_> {
    pub fn allows(&mut self, name: &OsStr) -> bool {
        self.is_readable && self.names.is_ordinary(name)
            || self.grant.allows_path(&self.folder.join(name), Access::Read)
    }
}
