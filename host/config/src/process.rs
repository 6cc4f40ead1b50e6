//! Sets up the process that Paddock runs in.

use std::{
    env,
    path::{Path, PathBuf},
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use paddock_sandbox::{Compiler, Sandbox};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::{Error, Home, Result};

static INITIALIZED: AtomicBool = AtomicBool::new(false);

/// Call this first in `main`. Paddock compiles plugins in a limited copy of your program, so that
/// a hostile one cannot exhaust the host; in that copy this does the work and exits.
/// It also raises the process's limit on open files.
pub fn init() {
    paddock_sandbox::serve_compiler_if_asked();
    INITIALIZED.store(true, Ordering::Relaxed);
    program_file();
    allow_many_open_files();
}

/// The path that this program was started from. It is looked up once, since the system reports
/// another after the file has been replaced.
pub(crate) fn program_file() -> Option<&'static Path> {
    static FILE: OnceLock<Option<PathBuf>> = OnceLock::new();
    FILE.get_or_init(|| env::current_exe().ok()).as_deref()
}

/// Under the usual soft limit, a few guests could use up the descriptors that the journal needs.
fn allow_many_open_files() {
    let limit = getrlimit(Resource::Nofile);
    // The first is twice what the most calls at once can hold under the default `max_handles`.
    // macOS may refuse it, and then gets the second.
    let wanted = [1 << 16, 10_240].map(|count| limit.maximum.map_or(count, |max| max.min(count)));
    let mut higher =
        wanted.into_iter().filter(|count| limit.current.is_some_and(|now| now < *count));
    higher
        .any(|count| setrlimit(Resource::Nofile, Rlimit { current: Some(count), ..limit }).is_ok());
}

/// The sandbox that uses `home`'s cache, to inspect and compile plugins outside a configuration.
pub fn sandbox(home: &Home) -> Result<Sandbox> {
    Ok(home.sandbox(compiler()?))
}

/// Compiles in a child process that runs this same program.
pub(crate) fn compiler() -> Result<Compiler> {
    if !INITIALIZED.load(Ordering::Relaxed) {
        return Err(Error::NotInitialized);
    }
    // After an upgrade, the path holds a program whose code this one may not be able to load.
    let running = Path::new("/proc/self/exe");
    if cfg!(target_os = "linux") && running.exists() {
        return Ok(Compiler::Child(running.into()));
    }
    env::current_exe()
        .map(Compiler::Child)
        .map_err(|cause| Error::io("find this program's file", cause))
}
