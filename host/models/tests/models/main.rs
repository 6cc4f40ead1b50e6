//! Every test goes through `Model`, and those of a protocol through a real loopback server.
#![allow(clippy::unwrap_used)]

mod agent;
mod config;
mod custom;
mod dialects;
mod differences;
mod keys;
#[cfg(unix)]
mod llama;
mod recordings;
mod requests;
mod retries;
mod scripted;
mod server;
