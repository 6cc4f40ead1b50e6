//! Decides by kind or content whether a file is a secret, where its name leaves that open.

use std::{
    fs::{File, FileType},
    io::Read,
    path::Path,
};

use paddock_grants::{Workspace, is_secret_if_data_file};

/// Several times the largest common bundle of certificates.
const MAX_PEM_BYTES: u64 = 2 << 20;
const ZIP: &[u8] = b"PK\x03\x04";
/// How a script, an ELF program and a Mach-O program begin.
const PROGRAMS: [&[u8]; 3] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe"];

pub(super) fn needs_examining(name: &str, kind: FileType) -> bool {
    match name.rsplit_once('.') {
        Some((_, extension)) => {
            ["pem", "key", "crt", "cer"].iter().any(|known| extension.eq_ignore_ascii_case(known))
        }
        None => !kind.is_dir() && is_secret_if_data_file(name),
    }
}

/// Hides `path` or marks it public, if it is clear what it holds. Otherwise its name decides.
pub(super) fn examine(path: &Path, workspace: &mut Workspace) {
    let Ok(status) = path.metadata() else { return };
    let is_key = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("key"));
    if !status.is_file() {
        // An older Keynote presentation is a folder.
        if is_key && status.is_dir() {
            workspace.mark_public(path);
        }
        return;
    }
    let start = read(path, 4);
    if path.file_name().and_then(|name| name.to_str()).is_some_and(is_secret_if_data_file) {
        if !PROGRAMS.iter().any(|program| start.starts_with(program)) {
            workspace.hide_path(path);
        }
    } else if is_key && start == ZIP {
        // A newer one is a zip file.
        workspace.mark_public(path);
    } else if status.len() <= MAX_PEM_BYTES {
        let text = String::from_utf8_lossy(&read(path, MAX_PEM_BYTES)).into_owned();
        let blocks = text.split("-----BEGIN ").skip(1);
        let labels: Vec<_> = blocks.filter_map(|block| block.split('-').next()).collect();
        if labels.iter().any(|label| label.contains("PRIVATE")) {
            workspace.hide_path(path);
        } else if !labels.is_empty() && labels.iter().all(|label| is_public(label)) {
            workspace.mark_public(path);
        }
    }
}

fn is_public(pem_label: &str) -> bool {
    ["CERTIFICATE", "PUBLIC KEY", "CRL", "PARAMETERS"].iter().any(|word| pem_label.contains(word))
}

/// Up to `limit` bytes, and none of a file that cannot be read.
fn read(path: &Path, limit: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let result = File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes));
    result.map(|_| bytes).unwrap_or_default()
}
