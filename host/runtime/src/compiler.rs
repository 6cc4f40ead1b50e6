use std::{
    env,
    sync::atomic::{AtomicBool, Ordering},
};

use paddock_sandbox::{Compiler, Sandbox};

use crate::{Error, Home, Result, error::Doing};

static CAN_BE_COMPILER: AtomicBool = AtomicBool::new(false);

/// Call this first in `main`. Paddock compiles plugins in a limited copy of your program, so that
/// a hostile one cannot exhaust the host; in that copy this does the work and exits.
pub fn init() {
    paddock_sandbox::serve_compiler_if_asked();
    CAN_BE_COMPILER.store(true, Ordering::Relaxed);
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
