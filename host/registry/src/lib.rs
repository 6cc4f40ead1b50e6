//! Downloads, pins and publishes plugins. It treats a component as bytes, and knows nothing of
//! agents or the engine.
//!
//! A [`Store`] fetches an [`Address`] and keeps the file under its [`Digest`]. The [`Lock`] records
//! that digest, a [`ConfigEdit`] names the plugin in `paddock.toml`, and [`replace_together`]
//! saves both or neither. Messages may hold text that a server wrote.

mod address;
mod digest;
mod edit;
mod files;
mod http;
mod lock;
mod oci;
mod store;

pub use address::Address;
pub use digest::Digest;
pub use edit::ConfigEdit;
pub use files::{Snapshot, replace_together};
pub use lock::{LOCK_FILE, Lock, Pin, Requests, ToolPin};
pub use oci::push;
pub use store::Store;

/// Told how many bytes have been moved so far, and of how many if that is known.
pub type Progress = std::sync::Arc<dyn Fn(u64, Option<u64>) + Send + Sync>;
