//! Paddock as a library: run agent trees whose tools are sandboxed WebAssembly components.
//!
//! ```no_run
//! use paddock_runtime::{Notice, Options, Paddock, RunOptions};
//!
//! #[tokio::main]
//! async fn main() -> paddock_runtime::Result<()> {
//!     paddock_runtime::init();
//!     let paddock = Paddock::open(&Options::default()).await?;
//!     let run = paddock.start("Summarise README.md", RunOptions::default()).await?;
//!     let mut notices = run.listen();
//!     while let Some(notice) = notices.next().await {
//!         if let Notice::Event(event) = &*notice {
//!             println!("{}: {:?}", event.trace_id, event.kind);
//!         }
//!     }
//!     println!("{}", run.wait().await?.summary);
//!     Ok(())
//! }
//! ```

mod approval;
pub mod audit;
mod bus;
mod caller;
mod catalog;
mod config;
mod driver;
mod error;
mod execute;
pub mod history;
mod home;
pub mod install;
mod journal;
mod paddock;
mod paths;
mod plugin;
mod process;
mod run;
#[doc(hidden)]
pub mod shared;
mod sources;
mod state;
pub mod tree;
mod trust;

pub use approval::Approver;
pub use bus::{Listener, Notice};
pub use caller::{CallOptions, CallResult, Caller};
pub use config::{CONFIG_FILE, Config, Options, read_schema};
pub use error::{Error, Result};
pub use home::Home;
pub use paddock::Paddock;
pub use paddock_agent::{
    AgentResult, AgentSpec, ApprovalRequest, Artifacts, CallId, Event, EventKind, Limits,
    StopReason, TaskState, TokenUsage, ToolInfo, ToolSpec,
};
pub use paddock_grants::{Access, Denial, Grant, NetRule, Rights};
pub use paddock_sandbox::Compiler;
pub use paddock_text::visible;
pub use process::{init, sandbox};
pub use run::{RunHandle, RunOptions};
pub use tokio_util::sync::CancellationToken;
pub use trust::TrustRequest;
