//! Single calls with no model, as `paddock call` and the MCP server make them.

use std::sync::Arc;

use paddock_agent::{ToolInfo, Toolbox};
use paddock_grants::{Denial, Grant};
use paddock_protocol::Content;
use tokio_util::sync::CancellationToken;

use super::Session;
use crate::{Approver, Error, Paddock, Result, RunOptions, driver::Driver};

/// A session in which your program makes the calls, with the rights of one agent. Clones are the
/// same agent: they share what it has read, and the run that records what it changes.
#[derive(Clone)]
pub struct Caller {
    session: Session,
    driver: Arc<Driver>,
    toolbox: Toolbox,
}

/// What may steer one call.
#[derive(Debug, Clone, Default)]
pub struct CallOptions {
    /// Stops the guest and drops its writes.
    pub cancel: CancellationToken,
    pub approver: Approver,
}

/// How a call ended, with the calls that its guest made in turn.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CallResult {
    /// The result; or the denials and the error, as a model would read them.
    pub content: Content,
    /// The error alone, if the call failed.
    pub error: Option<String>,
    pub denials: Vec<Denial>,
    /// Files created, changed or deleted.
    pub files: Vec<String>,
    pub urls: Vec<String>,
    /// What the guest printed.
    pub log: String,
    /// The run that records its changes, if it made any.
    pub run_id: Option<String>,
    /// A write was refused because its file had changed since the agent read it.
    pub has_stale_write: bool,
}

impl Paddock {
    /// Acts as the root, or as the named `agent` started by the root.
    pub fn caller(&self, agent: Option<&str>) -> Result<Caller> {
        self.caller_titled(agent, "single calls")
    }

    /// Like [`caller`](Self::caller). Listings show `title` for the run that records its changes.
    pub fn caller_titled(&self, agent: Option<&str>, title: &str) -> Result<Caller> {
        let toolbox = self.project().toolbox(agent)?;
        let options = RunOptions { agent: agent.map(Into::into), ..RunOptions::default() };
        let driver = Driver::for_calls(self, self.set_up(title, &options)?, toolbox.clone())?;
        Ok(Caller { session: Session::local(None, driver.clone()), driver, toolbox })
    }
}

impl Caller {
    /// The tools that this agent may use.
    pub fn tools(&self) -> impl Iterator<Item = &Arc<ToolInfo>> {
        self.toolbox.tools()
    }

    /// Fails if this agent lacks `tool`, with a hint at what may have been meant.
    pub fn check(&self, tool: &str) -> Result<()> {
        self.toolbox.admit(tool).map(drop).map_err(Error::usage)
    }

    /// All that a call of `tool` by this agent can reach.
    pub fn grant(&self, tool: &ToolInfo) -> Grant {
        self.toolbox.grant_for(tool)
    }

    /// To hear its calls' events, answer their approvals or cancel them all.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Gives `report` the text of each [`Notice::Waiting`](crate::Notice::Waiting). That costs each
    /// call less than listening to the session does. Only the first `report` counts.
    #[must_use]
    pub fn on_wait(self, report: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let _ = self.driver.on_wait.set(Box::new(report));
        self
    }

    /// Makes it safe for several agents that cannot be told apart. Plugins keep no state from one
    /// call to the next. A file that has changed since any of the agents saw it can be edited, but
    /// not replaced or deleted.
    #[must_use]
    pub fn shared(self) -> Self {
        self.driver.share();
        self
    }

    pub fn is_shared(&self) -> bool {
        self.driver.is_shared()
    }

    /// For an agent that has so far used a [`shared`](Self::shared) caller: what it may have read
    /// there is still guarded against stale writes.
    #[must_use]
    pub fn split_from(self, shared: &Self) -> Self {
        self.driver.take_reads_from(&shared.driver);
        self
    }

    /// Makes one call with a JSON object of `arguments`. A tool that this agent lacks, like any
    /// other failure of the call itself, is a [`CallResult`] with an `error`.
    pub async fn call(
        &self,
        tool: &str,
        arguments: &str,
        options: CallOptions,
    ) -> Result<CallResult> {
        self.driver.call(None, None, tool.to_owned(), arguments.to_owned(), Some(options)).await
    }
}
