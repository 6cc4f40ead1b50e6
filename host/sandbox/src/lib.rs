//! Turns a WebAssembly component into typed tools, and runs one call under one grant.

pub mod changes;
mod files;
mod limits;
pub mod net;
mod report;

pub use limits::{Breach, Limits};
