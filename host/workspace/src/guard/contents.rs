//! A file that only its content shows to be a secret is refused even if no scan has found it.

use std::{fs::File, os::unix::fs::FileExt, path::Path};

use paddock_grants::{Access, Secrecy};

use super::{Result, Transaction, hard_links::is_in_store};
use crate::{Status, exact};

impl Transaction {
    /// `file` is what the disk has at `path`.
    pub(super) fn check_content(&self, path: &Path, file: &File, access: Access) -> Result<()> {
        if !self.needs_examining(path) {
            return Ok(());
        }
        let size = file.metadata()?.len();
        let read = |limit: u64| {
            let mut bytes = vec![0; limit.min(size) as usize];
            let length = file.read_at(&mut bytes, 0).unwrap_or(0);
            bytes.truncate(length);
            bytes
        };
        if Secrecy::of_file(path, size, read) != Secrecy::Secret {
            return Ok(());
        }
        self.view.grant.check_secret(path, access).map_err(|denial| self.deny(denial))
    }

    /// Under another name, the file would never be examined.
    pub(super) fn check_content_to_move(&self, path: &Path, status: &Status) -> Result<()> {
        if status.is_file()
            && self.needs_examining(path)
            && let Some(origin) = self.path_on_disk(path)?
        {
            self.check_content(&origin, &exact::open(&origin, exact::READ)?, Access::Write)?;
        }
        Ok(())
    }

    /// Packages come with keys for their tests, and a branch may be called `fix-token`.
    fn needs_examining(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| Secrecy::depends_on_content(&name.to_string_lossy()))
            && !is_in_store(path, self.view.grant.workspace())
    }
}
