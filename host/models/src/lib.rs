//! Language models behind one interface: three wire protocols, a local llama.cpp, and a script.
//!
//! A [`ModelConfig`] starts a [`Model`]. For each request, [`Model::prepare`] brings the agent's
//! [`Conversation`] up to date and [`Model::send`] streams the reply, retrying where that helps.

mod config;
mod llama;
mod model;
mod providers;
mod remote;
mod scripted;
mod variables;
mod wire;

pub use config::{ModelConfig, Protocol, SetupError};
pub use model::{Answer, Conversation, Model, Prepared, Progress};
pub use variables::{Expanded, expand, variables};
