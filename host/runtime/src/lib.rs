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
mod bus;
mod caller;
mod driver;
mod error;
mod execute;
pub mod history;
mod journal;
mod paddock;
mod run;
#[doc(hidden)]
pub mod shared;
mod state;
pub mod tree;

pub use approval::Approver;
pub use bus::{Listener, Notice};
pub use caller::{CallOptions, CallResult, Caller};
pub use error::{Error, Result};
pub use paddock::Paddock;
pub use paddock_agent::{
    AgentResult, AgentSpec, ApprovalRequest, Artifacts, CallId, Event, EventKind, Limits,
    StopReason, TaskState, TokenUsage, ToolInfo, ToolSpec,
};
pub use paddock_config::{
    self as config, CONFIG_FILE, Config, Home, Options, TrustRequest, audit, init, install,
    read_schema, sandbox,
};
pub use paddock_grants::{Access, Denial, Grant, NetRule, Rights};
pub use paddock_sandbox::Compiler;
pub use paddock_text::visible;
pub use run::{RunHandle, RunOptions};
pub use tokio_util::sync::CancellationToken;
