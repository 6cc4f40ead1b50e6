//! The guard in front of `wasi:filesystem`.
//!
//! Every operation goes the same way: `resolve` turns the guest's spelling into one host path and
//! asks the grant, `write` meters and saves what is about to change, and `exact` acts on that very
//! path. All I/O is inline.

mod convert;
mod handles;
mod meter;
mod read;
mod resolve;
mod turns;
mod wasi;
mod write;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use paddock_grants::CallGrant;
use wasmtime::component::{HasData, Linker, ResourceTable};
use wasmtime_wasi::p2::bindings::sync::filesystem::{preopens, types};

pub use self::turns::Turn;
use self::{handles::Identity, meter::Meter, turns::Turns};
use crate::{
    Limits,
    changes::{Place, Recorder},
    report::Report,
};

/// What all calls share.
pub(crate) struct Files {
    turns: Turns,
    scratch: Arc<Path>,
}

/// One call's view of the files. Dropping it unfinished rolls the call back.
pub(crate) struct FileGuard {
    grant: CallGrant,
    report: Report,
    meter: Arc<Meter>,
    recorder: Recorder,
    /// libc asks for the identity of each entry that it lists, which the listing already told us.
    last_listed: Option<(PathBuf, Identity)>,
}

pub(crate) struct GuardView<'a> {
    pub guard: &'a mut FileGuard,
    pub table: &'a mut ResourceTable,
}

impl Files {
    pub fn new(state_dir: &Path) -> Self {
        Self { turns: Turns::new(state_dir.join("turns")), scratch: state_dir.join("calls").into() }
    }

    /// Waits for every earlier writer that can write under `roots`. Cancel-safe.
    pub async fn turn(&self, roots: &[PathBuf]) -> io::Result<Turn> {
        match roots {
            [] => Ok(Turn::default()),
            roots => self.turns.take(roots).await,
        }
    }

    pub fn guard(
        &self,
        grant: CallGrant,
        limits: &Limits,
        changes: Option<PathBuf>,
        report: Report,
    ) -> FileGuard {
        let place = changes.map_or_else(|| Place::Scratch(self.scratch.clone()), Place::Kept);
        FileGuard {
            grant,
            meter: Arc::new(Meter::new(limits.max_write, report.clone())),
            report,
            recorder: Recorder::new(place),
            last_listed: None,
        }
    }
}

impl Turn {
    /// A turn for the host's own writes under `roots`, among the calls of every sandbox that has
    /// this `state_dir`.
    pub async fn take(state_dir: &Path, roots: &[PathBuf]) -> io::Result<Self> {
        Files::new(state_dir).turn(roots).await
    }
}

impl FileGuard {
    /// Keeps the call's changes and returns their paths, or rolls them back. A call that met a
    /// storage failure is rolled back either way, and that failure is the error.
    pub fn finish(&mut self, keep: bool) -> io::Result<Vec<PathBuf>> {
        let kept = match self.meter.take_failure() {
            Some(failure) => Err(failure),
            None if keep => self.recorder.keep(),
            None => Ok(Vec::new()),
        };
        self.recorder.roll_back()?;
        kept
    }
}

struct Guarded;

impl HasData for Guarded {
    type Data<'a> = GuardView<'a>;
}

/// Links `wasi:filesystem/types` and `wasi:filesystem/preopens`.
pub(crate) fn add_to_linker<T: Send + 'static>(
    linker: &mut Linker<T>,
    get: fn(&mut T) -> GuardView<'_>,
) -> wasmtime::Result<()> {
    types::add_to_linker::<T, Guarded>(linker, get)?;
    preopens::add_to_linker::<T, Guarded>(linker, get)
}
