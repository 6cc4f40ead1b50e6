//! A writer's turn ends with its process, which may leave files half written. So each writer
//! leaves a note for as long as it has its turn, and whoever finds a note on paths that are now
//! its own rolls that call back first.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use paddock_agent::CallId;
use paddock_grants::Grant;
use serde::{Deserialize, Serialize};

use crate::{
    Paddock,
    history::{Runs, SavedRun},
    state::{self, write_private},
};

/// One call that can write.
#[derive(Clone)]
pub(super) struct Writer {
    runs: Runs,
    folder: PathBuf,
    note: Note,
}

#[derive(Clone, Serialize, Deserialize)]
struct Note {
    run: String,
    call: CallId,
    grant: Grant,
}

impl Writer {
    pub fn new(paddock: &Paddock, run: &SavedRun, call: CallId, grant: Grant) -> Self {
        let folder = paddock.config().home.state.join("writers");
        Self { runs: paddock.runs(), folder, note: Note { run: run.id().into(), call, grant } }
    }

    /// Call once it has its turn.
    pub fn begin(&self) -> io::Result<()> {
        write_private(&self.path(), &serde_json::to_vec(&self.note)?)?;
        state::sync(&self.path())?;
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if path != self.path() {
                self.recover(&path, |note| note.grant.intersect(&self.note.grant).can_write())?;
            }
        }
        Ok(())
    }

    /// Call once its result is on record, before it gives up its turn.
    pub fn end(&self) {
        let _ = fs::remove_file(self.path());
    }

    /// Takes back what a lost worker wrote for this very call, unless somebody already has.
    pub fn recover_own(&self) -> io::Result<()> {
        self.recover(&self.path(), |_| true)
    }

    fn recover(&self, path: &Path, is_lost: impl Fn(&Note) -> bool) -> io::Result<()> {
        let file = match File::options().read(true).write(true).open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            file => file?,
        };
        // Others whose paths overlap the lost call's wait here until it is rolled back.
        file.lock()?;
        // A note that is not whole is from a call that has not started, or was dealt with.
        let note = serde_json::from_reader(io::BufReader::new(&file)).ok().filter(is_lost);
        let Some(Note { run, call, .. }) = note else { return Ok(()) };
        if let Some(run) = self.runs.get(&run) {
            roll_back_if_unfinished(&run, call).map_err(io::Error::other)?;
        }
        // In this order, so that whoever waits above finds nothing left to do.
        fs::remove_file(path)?;
        file.set_len(0)
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{}.{}", self.note.run, self.note.call))
    }
}

/// The worker may have been lost just after it put the result on record.
fn roll_back_if_unfinished(run: &SavedRun, call: CallId) -> crate::Result<()> {
    if run.replayed()?.unfinished.contains(&call) {
        run.roll_back(&[call])?;
    }
    Ok(())
}
