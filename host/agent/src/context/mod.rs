//! What an agent's model reads: its prompt and messages, and how they are kept within the window.

pub mod compaction;
pub mod conversation;
pub mod handles;
pub mod message;
pub mod prompts;
pub mod text;
mod update;
