//! Components in OCI registries, in the Wasm OCI artifact layout.
//!
//! `oci-client` reads references and manifests here, but sends nothing: its client cannot be told
//! to refuse a step from HTTPS to HTTP, or to stop reading a manifest that never ends.

mod login;
mod pull;
mod push;
mod repository;

pub(crate) use pull::{pull, pull_blob};
pub use push::push;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
