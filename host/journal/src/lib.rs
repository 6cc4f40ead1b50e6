//! A run's record: its inputs, and the events and facts that followed. `line.rs` has the format.
//!
//! [`Runs`] finds a [`SavedRun`], whose views read the record and never step a run. To add to the
//! record, [claim](SavedRun::claim) it.
//!
//! Each step is written before anything that follows from it is started. The journal is synced
//! before a call that can send, and around a commit, so a run that only reads never waits for the disk.

mod activity;
mod bodies;
mod claim;
mod cleanup;
mod entry;
mod error;
mod format1;
mod line;
mod owner;
mod pictures;
mod private;
mod reader;
mod runs;
mod saved;
mod setup;
mod undo;
mod views;
mod writer;

pub use claim::{Claim, ClaimedRun};
pub use entry::{Attachments, Entry, Step, Wanted};
pub use error::{Error, Result};
pub use reader::JournalReader;
pub use runs::{Runs, now};
pub use saved::SavedRun;
pub use setup::{RunKind, Setup};
pub use undo::{SetAside, UndoReport, with_undo_note};
pub use views::{
    calls::{CallKind, CallSummary},
    conversation::{ConversationItem, ConversationReader},
    details::EventDetails,
    events::EventReader,
    summary::{RunStatus, RunSummary},
    transcript::{Role, TranscriptEntry},
    tree::{AgentView, TreeView},
    turns::TurnEntry,
};
pub use writer::JournalWriter;
