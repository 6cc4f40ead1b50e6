//! Facts about a file that cost a further call to the host, so `stat` leaves them out. The patch
//! adds this to the library.

use std::path::Path;
use std::sync::OnceLock;

use crate::Metadata;

/// Set in a [`Metadata::mode`] that is only a guess.
pub const GUESSED_MODE: u32 = 1 << 31;

pub struct Lookups {
    /// The permission bits of a path, or of what it links to.
    pub mode: fn(&str) -> Option<u32>,
    /// What two paths have in common only if they are one file.
    pub identity: fn(&str) -> Option<(u64, u64)>,
    /// The mask that the host gives new files.
    pub umask: fn() -> u32,
}

pub static LOOKUPS: OnceLock<Lookups> = OnceLock::new();

tokio::task_local! {
    /// What the `umask` command had set when the running command began.
    pub(crate) static UMASK: u32;
}

/// The running command's mask.
pub fn umask() -> u32 {
    UMASK.try_get().unwrap_or_else(|_| host_umask())
}

/// The running command's mask, if the host would apply another.
pub fn changed_umask() -> Option<u32> {
    UMASK.try_get().ok().filter(|mask| *mask != host_umask())
}

fn host_umask() -> u32 {
    LOOKUPS.get().map_or(0o022, |lookups| (lookups.umask)())
}

/// The real mode of `path`, which `metadata` describes.
pub(crate) fn mode(path: &Path, metadata: &Metadata) -> u32 {
    match metadata.mode & GUESSED_MODE {
        0 => metadata.mode,
        _ if metadata.file_type.is_symlink() => 0o777,
        _ => LOOKUPS.get().and_then(|lookups| (lookups.mode)(path.to_str()?)).unwrap_or(0),
    }
}

/// Whether two paths that exist are one file.
pub(crate) fn is_same(left: &Path, right: &Path) -> bool {
    let identity = |path: &Path| (LOOKUPS.get()?.identity)(path.to_str()?);
    left == right || identity(left).is_some_and(|left| Some(left) == identity(right))
}

/// Why a file that starts like this cannot be run, if it is no script.
pub(crate) fn why_not_a_script(bytes: &[u8]) -> Option<&'static str> {
    let mut first_line = bytes.iter().take(80).take_while(|byte| **byte != b'\n');
    if bytes.starts_with(b"\x7FELF") || bytes.starts_with(b"\xCF\xFA\xED\xFE") {
        Some(
            "this is a native program, which the shell cannot run itself. Have a program of the \
             `programs` grant start it, such as `make run` or `cargo run`: a file in the workspace \
             cannot be listed there",
        )
    } else {
        first_line.any(|byte| *byte == 0).then_some("cannot execute binary file")
    }
}
