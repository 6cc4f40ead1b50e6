//! What calls changed, and how to take it back.
//!
//! A call's log holds, for each path, what was there before the call first touched it and what the
//! call left. It holds no operations: a move is a path that went and one that came. So going back
//! is the same work from any point, and can be interrupted and repeated.

mod entry;
mod log;
mod recorder;
mod restore;
mod rollback;
mod undo;

use std::path::PathBuf;

pub(crate) use self::recorder::{Place, Recorder};
pub use self::{
    entry::{Content, Digest, Entry},
    rollback::{copies_in, roll_back},
    undo::{Change, Changes},
};

/// What a rollback or an undo did. Paths are absolute.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Restored {
    pub restored: Vec<PathBuf>,
    /// Paths that somebody else has changed since.
    pub left_alone: Vec<PathBuf>,
    /// Copies of what a rollback replaced or could not put back, which the user may want.
    pub copies: Vec<PathBuf>,
}

impl Restored {
    fn merge(&mut self, other: Self) {
        for (ours, theirs) in [
            (&mut self.restored, other.restored),
            (&mut self.left_alone, other.left_alone),
            (&mut self.copies, other.copies),
        ] {
            ours.extend(theirs);
            ours.sort();
            ours.dedup();
        }
    }
}
