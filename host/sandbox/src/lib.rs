//! Turns a WebAssembly component into typed tools, and runs one call under one grant.
//!
//! A [`Sandbox`] loads a [`Plugin`], which lists its [`Tool`]s without being compiled. Each
//! [`Call`] runs in a fresh instance and ends in an [`Outcome`].

mod cache;
mod call;
mod capacity;
mod compile;
mod engine;
mod error;
mod files;
mod inspect;
mod json_cache;
mod limits;
pub mod net;
mod plugin;
mod report;
mod sandbox;
mod source;
mod tally;
mod threads;
mod value;

pub use call::{
    Call, Command, Commands, NestedTools, Outcome, ProgramError, ProgramOutput, ProgramRun,
    Programs, SharedTransaction, recover,
};
pub use compile::{Compiler, serve_compiler_if_asked};
pub use error::{CallError, LoadError};
pub use inspect::{
    Inspection, Manifest, SecretManifest, Skipped, Tool, ToolManifest, embed, wit_digest,
};
pub use json_cache::JsonCache;
pub use limits::{Breach, CallLimits};
pub use plugin::{Plugin, PluginSpec};
pub use sandbox::{Sandbox, SandboxConfig};
pub use source::{MAX_COMPONENT_BYTES, Source};
