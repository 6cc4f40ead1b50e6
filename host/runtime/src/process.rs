//! What Paddock needs of the program that it is part of.

use std::{
    env,
    sync::atomic::{AtomicBool, Ordering},
};

use paddock_sandbox::{Compiler, Sandbox};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::{Error, Home, Result, error::Doing};

static CAN_BE_COMPILER: AtomicBool = AtomicBool::new(false);

/// Call this first in `main`. Paddock compiles plugins in a limited copy of your program, so that
/// a hostile one cannot exhaust the host; in that copy this does the work and exits.
/// It also raises the process's limit on open files.
pub fn init() {
    paddock_sandbox::serve_compiler_if_asked();
    CAN_BE_COMPILER.store(true, Ordering::Relaxed);
    allow_many_open_files();
}

/// Under the usual soft limit, a few guests together could leave the host none for its journal.
fn allow_many_open_files() {
    let limit = getrlimit(Resource::Nofile);
    // A full pool with the default `max_handles` holds half of the first; macOS may refuse that.
    let wanted = [1 << 16, 10_240].map(|count| limit.maximum.map_or(count, |most| most.min(count)));
    let mut higher =
        wanted.into_iter().filter(|count| limit.current.is_some_and(|now| now < *count));
    higher
        .any(|count| setrlimit(Resource::Nofile, Rlimit { current: Some(count), ..limit }).is_ok());
}

/// The sandbox that uses `home`'s cache, to inspect and compile plugins outside a configuration.
pub fn sandbox(home: &Home) -> Result<Sandbox> {
    Ok(home.sandbox(this_program()?))
}

pub(crate) fn this_program() -> Result<Compiler> {
    if !CAN_BE_COMPILER.load(Ordering::Relaxed) {
        return Err(Error::usage("call paddock_runtime::init() first in main"));
    }
    env::current_exe().map(Compiler::Child).doing(|| "find this program's file".into())
}
