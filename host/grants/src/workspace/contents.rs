//! Decides by content whether a file is a secret, where its name leaves that open.

use std::path::Path;

use super::is_secret_if_data_file;

/// Several times the largest common bundle of certificates.
const MAX_PEM_BYTES: u64 = 2 << 20;
const ZIP: &[u8] = b"PK\x03\x04";
/// How a script, an ELF program and a Mach-O program begin.
const PROGRAMS: [&[u8]; 3] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe"];

/// What a file's content shows it to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Secrecy {
    Secret,
    Public,
    /// Its name decides.
    Unclear,
}

impl Secrecy {
    /// Whether a file called `name` has to be examined.
    pub fn depends_on_content(name: &str) -> bool {
        match name.rsplit_once('.') {
            Some((_, end)) => {
                ["pem", "key", "crt", "cer"].iter().any(|known| end.eq_ignore_ascii_case(known))
            }
            None => is_secret_if_data_file(name),
        }
    }

    /// Examines such a file, of `size` bytes. `read` gives its start, up to a number of bytes.
    pub fn of_file(path: &Path, size: u64, read: impl Fn(u64) -> Vec<u8>) -> Self {
        let start = read(4);
        if path.file_name().and_then(|name| name.to_str()).is_some_and(is_secret_if_data_file) {
            let is_program = PROGRAMS.iter().any(|program| start.starts_with(program));
            if is_program { Self::Unclear } else { Self::Secret }
        } else if may_be_keynote(path) && start == ZIP {
            Self::Public
        } else if size <= MAX_PEM_BYTES {
            Self::of_pem(&String::from_utf8_lossy(&read(MAX_PEM_BYTES)))
        } else {
            Self::Unclear
        }
    }

    pub fn of_folder(path: &Path) -> Self {
        if may_be_keynote(path) { Self::Public } else { Self::Unclear }
    }

    fn of_pem(text: &str) -> Self {
        let blocks = text.split("-----BEGIN ").skip(1);
        let labels: Vec<_> = blocks.filter_map(|block| block.split('-').next()).collect();
        if labels.iter().any(|label| label.contains("PRIVATE")) {
            Self::Secret
        } else if !labels.is_empty() && labels.iter().all(|label| is_public(label)) {
            Self::Public
        } else {
            Self::Unclear
        }
    }
}

/// An older Keynote presentation is a folder, and a newer one is a zip file.
fn may_be_keynote(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("key"))
}

fn is_public(pem_label: &str) -> bool {
    ["CERTIFICATE", "PUBLIC KEY", "CRL", "PARAMETERS"].iter().any(|word| pem_label.contains(word))
}
