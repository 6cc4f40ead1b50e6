//! The file guard, transactions, saved copies, write locks and undo.
//!
//! A call works in a [`Transaction`], which judges each operation by the call's grant and stages
//! its writes. What it staged is committed under a [`WriteLock`], with the old and new content in
//! a [`Store`]. A [`History`] of the resulting [`Change`]s shows them and takes them back.

mod commit;
mod digest;
mod error;
mod exact;
pub mod format1;
mod guard;
mod history;
mod lock;
mod metadata;
mod path_state;
mod private;
mod root;
mod seen;
mod stage;
mod state;
mod status;
mod store;
#[cfg(test)]
mod tests;
mod text_or_bytes;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use commit::{Committed, Destination, Recovered, is_reserved, recover};
pub use digest::Digest;
pub use error::Error;
pub use guard::{
    Allowance, FileError, Finished, Handle, LastLink, LinkedSecrets, Listing, OpenFile,
    StagedEntry, ToolView, Transaction, Writes, required_mode, umask,
};
pub use history::{History, Undone};
pub use lock::{Locks, Wait, WriteLock};
pub use metadata::{Attribute, Metadata};
pub use path_state::{Change, PathState, changed_paths};
pub use root::Root;
pub use seen::{Seen, Sighting};
pub use state::{AgentState, Space, StateChange, StateError};
pub use status::{Identity, NewTimes, Status, Time};
pub use store::Store;

/// Locks `mutex`, even if a thread panicked while holding it.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
