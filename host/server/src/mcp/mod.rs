//! The sandboxed tools, served to other agents by the Model Context Protocol.

mod agent;
mod approval;
mod background;
mod client_id;
mod clients;
mod content;
mod handler;
mod http;
mod stdio;
mod tool_list;

use std::sync::Arc;

use paddock_runtime::{CancellationToken, Denial, Paddock};
use rmcp::{RoleServer, service::RequestContext};
use tokio_util::task::TaskTracker;

use self::{background::SuspendedCalls, clients::StatelessClients, tool_list::ToolList};

/// The largest message that either transport reads.
const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// What to serve.
#[derive(Debug, Clone, Default)]
pub struct ServeOptions {
    /// Serves only what this named agent may do as the root's child.
    pub agent: Option<String>,
    /// Also offers named agents as tools, which needs a model.
    pub offer_agents: bool,
}

/// An MCP server for any number of clients. Cheap to clone.
#[derive(Clone)]
pub struct Server(Arc<ServerState>);

/// Shows the user denials with their remedies, and a text.
type Reporter = dyn Fn(&[Denial], &str) + Send + Sync;

struct ServerState {
    paddock: Paddock,
    /// The named agent whose rights every client has.
    agent: Option<String>,
    tool_list: ToolList,
    stateless_clients: StatelessClients,
    suspended: SuspendedCalls,
    report: Arc<Reporter>,
    stop: CancellationToken,
    calls: TaskTracker,
}

impl Server {
    /// `report` gets what the client is not told: denials with their remedies, and as text what
    /// guests print and whom a write waits for. It must not block.
    pub async fn new(
        paddock: Paddock,
        options: &ServeOptions,
        report: impl Fn(&[Denial], &str) + Send + Sync + 'static,
    ) -> paddock_runtime::Result<Self> {
        let tool_list =
            ToolList::new(&paddock, &paddock.caller(options.agent.as_deref())?, options)?;
        if options.offer_agents {
            paddock.check_ready().await?;
        }
        paddock.compile_ahead();
        Ok(Self(Arc::new(ServerState {
            paddock,
            agent: options.agent.clone(),
            tool_list,
            stateless_clients: StatelessClients::default(),
            suspended: SuspendedCalls::default(),
            report: Arc::new(report),
            stop: CancellationToken::new(),
            calls: TaskTracker::new(),
        })))
    }

    /// Cancels every call. Serving ends once they have all stopped.
    pub fn stop(&self) {
        self.0.stop.cancel();
    }

    async fn shut_down(&self) {
        self.stop();
        self.0.calls.close();
        self.0.calls.wait().await;
    }
}

/// Whether the request is of a revision that has sessions, and so lets the server send requests.
fn has_sessions(context: &RequestContext<RoleServer>) -> bool {
    context.protocol_version().is_none_or(|version| version.has_initialize())
}
