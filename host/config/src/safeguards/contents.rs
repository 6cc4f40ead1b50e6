//! Examines the files and folders whose names leave open whether they are secrets.

use std::{
    fs::{File, FileType},
    io::Read,
    path::Path,
};

use paddock_grants::{Secrecy, Workspace};

pub(super) fn needs_examining(name: &str, kind: FileType) -> bool {
    (!kind.is_dir() || name.contains('.')) && Secrecy::depends_on_content(name)
}

/// Hides `path` or marks it public, if it is clear what it holds. Otherwise its name decides.
pub(super) fn examine(path: &Path, workspace: &mut Workspace) {
    let secrecy = match path.metadata() {
        Ok(status) if status.is_file() => {
            Secrecy::of_file(path, status.len(), |limit| read(path, limit))
        }
        Ok(status) if status.is_dir() => Secrecy::of_folder(path),
        _ => Secrecy::Unclear,
    };
    match secrecy {
        Secrecy::Secret => workspace.hide_path(path),
        Secrecy::Public => workspace.mark_public(path),
        Secrecy::Unclear => {}
    }
}

/// Up to `limit` bytes, and none of a file that cannot be read.
fn read(path: &Path, limit: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let result = File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes));
    result.map(|_| bytes).unwrap_or_default()
}
