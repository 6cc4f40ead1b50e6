//! Past and live runs on disk: list, replay, show, diff, undo and prune them.

mod diff;
mod lost;
mod reach;
mod replay;
mod rollback;
mod runs;
mod saved;
mod transcript;
mod undo;

pub use diff::{ChangeKind, FileChange};
pub(crate) use lost::WriterNote;
pub(crate) use replay::replay;
pub use rollback::SetAside;
pub use runs::Runs;
pub use saved::{RunStatus, RunSummary, SavedRun};
pub use transcript::{Role, TranscriptEntry};
pub use undo::Undone;
