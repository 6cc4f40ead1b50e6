//! The transaction of one call of a server with files.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use paddock_programs::{Jail, Staged};
use paddock_sandbox::{Breach, Call};
use paddock_workspace::{FileError, Finished, Transaction, Writes};

use super::{blocking, process::Process};
use crate::ServerError;

/// Clones share it.
#[derive(Clone)]
pub(super) struct CallFiles {
    transaction: Arc<Mutex<Transaction>>,
    max_write: u64,
}

impl CallFiles {
    pub fn new(call: &Call, max_write: u64) -> Self {
        let transaction = Transaction::new(call.grant.clone(), max_write, call.seen.clone(), drop);
        Self { transaction: Arc::new(Mutex::new(transaction)), max_write }
    }

    pub fn lock(&self) -> MutexGuard<'_, Transaction> {
        self.transaction.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stages all that `process` has written since it started.
    pub async fn stage(&self, process: Arc<Process>) -> Result<Staged, ServerError> {
        self.stage_with(process, Jail::stage_writes).await
    }

    /// The same for a process of an earlier call, whose writes must not make this one conflict.
    pub async fn stage_earlier(&self, process: Arc<Process>) -> Result<Staged, ServerError> {
        self.stage_with(process, Jail::stage_writes_to_unchanged).await
    }

    async fn stage_with(
        &self,
        process: Arc<Process>,
        stage: fn(&Jail, &mut Transaction) -> Result<Staged, FileError>,
    ) -> Result<Staged, ServerError> {
        let files = self.clone();
        let staged = blocking(move || stage(&process.program.jail, &mut files.lock())).await?;
        staged.map_err(|error| match error {
            FileError::Error(errno) => io::Error::from(errno).into(),
            FileError::Limit(_) => {
                ServerError::Limit(Breach::of_bytes("max_write", self.max_write))
            }
        })
    }

    pub async fn finish(self, has_succeeded: bool) -> Result<Option<Writes>, ServerError> {
        let finished = blocking(move || self.lock().take().finish(has_succeeded)).await??;
        Ok(match finished {
            Finished::Changed(writes) => Some(writes),
            Finished::Unchanged(_) => None,
        })
    }
}
