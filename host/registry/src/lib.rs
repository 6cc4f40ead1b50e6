//! Downloads, pins and publishes plugins. It treats a component as bytes, and knows nothing of
//! agents or the engine.
//!
//! A [`DownloadCache`] fetches a [`PluginAddress`] and keeps the file under its [`PluginDigest`].
//! The [`Lockfile`] records that digest, a [`ConfigEdit`] names the plugin in `paddock.toml`, and
//! [`replace_together`] saves both or neither. Messages may hold text that a server wrote.

mod address;
mod cache;
mod digest;
mod edit;
mod files;
mod http;
mod lock;
mod oci;

pub use address::PluginAddress;
pub use cache::DownloadCache;
pub use digest::PluginDigest;
pub use edit::ConfigEdit;
pub use files::{FileSnapshot, replace_together};
pub use lock::{LOCK_FILE, Lockfile, PluginPin, RequestedRights, SecretPin, ToolPin};
pub use oci::push;

/// Told how many bytes have been moved so far, and of how many if that is known.
pub type TransferProgress = std::sync::Arc<dyn Fn(u64, Option<u64>) + Send + Sync>;
