//! A writer's turn ends with its process, which may leave files half written. A cluster rolls such
//! a call back unasked, at some later time, and must not take anybody's newer work with it. So a
//! worker leaves a note for as long as it has its turn, and any writer that finds a note on paths
//! that are now its own rolls that call back first.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use paddock_agent::CallId;
use paddock_grants::Grant;
use serde::{Deserialize, Serialize};

use super::{Runs, SavedRun, SetAside};
use crate::state::{self, write_private};

/// Says that one call of a shared run may be writing.
#[derive(Clone)]
pub(crate) struct WriterNote {
    runs: Runs,
    content: Content,
}

#[derive(Clone, Serialize, Deserialize)]
struct Content {
    run: String,
    call: CallId,
    grant: Grant,
}

impl WriterNote {
    pub fn new(run: &SavedRun, call: CallId, grant: Grant) -> Self {
        Self { runs: run.runs().clone(), content: Content { run: run.id().into(), call, grant } }
    }

    /// Call once it has its turn.
    pub fn leave(&self) -> io::Result<()> {
        write_private(&self.path(), &serde_json::to_vec(&self.content)?)?;
        state::sync(&self.path())
    }

    /// Call once its result is on record, before it gives up its turn.
    pub fn remove(&self) {
        let _ = fs::remove_file(self.path());
    }

    /// Takes back what a lost worker wrote for this very call, unless somebody already has.
    pub fn roll_back(&self) -> io::Result<Vec<SetAside>> {
        self.runs.roll_back_noted(&self.path(), |_| true)
    }

    fn path(&self) -> PathBuf {
        self.runs.notes_folder().join(format!("{}.{}", self.content.run, self.content.call))
    }
}

impl Runs {
    /// False unless a cluster has used this state folder.
    pub(crate) fn may_have_lost_writes(&self) -> bool {
        self.notes_folder().exists()
    }

    /// Call with the turn for all that `grant` may write.
    pub(crate) fn roll_back_lost_writes(&self, grant: &Grant) -> io::Result<Vec<SetAside>> {
        let mut copies = Vec::new();
        if self.may_have_lost_writes() {
            for note in fs::read_dir(self.notes_folder())? {
                let is_lost = |note: &Content| note.grant.intersect(grant).can_write();
                copies.extend(self.roll_back_noted(&note?.path(), is_lost)?);
            }
        }
        Ok(copies)
    }

    fn roll_back_noted(
        &self,
        path: &Path,
        is_lost: impl Fn(&Content) -> bool,
    ) -> io::Result<Vec<SetAside>> {
        let file = match File::options().read(true).write(true).open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            file => file?,
        };
        // Others whose paths overlap the lost call's wait here until it is rolled back.
        file.lock()?;
        // A note that is not whole is from a call that has not started, or was dealt with.
        let note = serde_json::from_reader(io::BufReader::new(&file)).ok().filter(is_lost);
        let Some(Content { run, call, .. }) = note else { return Ok(Vec::new()) };
        let copies = self.get(&run).map(|run| roll_back_if_unfinished(&run, call));
        let copies = copies.transpose().map_err(io::Error::other)?.unwrap_or_default();
        // In this order, so that whoever waits above finds nothing left to do.
        fs::remove_file(path)?;
        file.set_len(0)?;
        Ok(copies)
    }

    fn notes_folder(&self) -> PathBuf {
        self.state().join("writers")
    }
}

/// The worker may have been lost just after it put the result on record.
fn roll_back_if_unfinished(run: &SavedRun, call: CallId) -> crate::Result<Vec<SetAside>> {
    if run.replayed()?.unfinished.contains_key(&call) {
        run.roll_back(call)
    } else {
        Ok(Vec::new())
    }
}
