//! What a call may read of one folder, for those who walk many.

use std::{ffi::OsStr, path::Path};

use super::CallGrant;
use crate::{Access, workspace::EntryNames};

/// Decides as [`CallGrant::allows_path`] does for reading, at a cost that does not grow with the
/// folder's depth.
pub struct ReadableEntries<'a> {
    grant: &'a CallGrant,
    folder: &'a Path,
    /// `None` if the folder itself may not be read.
    names: Option<EntryNames<'a>>,
}

impl CallGrant {
    pub fn readable_entries<'a>(&'a self, folder: &'a Path) -> ReadableEntries<'a> {
        let is_readable = self.allows_path(folder, Access::Read);
        let names = is_readable.then(|| EntryNames::new(self.workspace(), folder));
        ReadableEntries { grant: self, folder, names }
    }
}

impl ReadableEntries<'_> {
    pub fn allows(&mut self, name: &OsStr) -> bool {
        self.names.as_mut().is_some_and(|names| names.is_ordinary(name))
            || self.grant.allows_path(&self.folder.join(name), Access::Read)
    }
}
