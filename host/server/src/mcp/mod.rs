//! The sandboxed tools, served to other agents by the Model Context Protocol.

mod agent;
mod approval;
mod handler;
mod http;
mod job;
mod offer;
mod stdio;

use std::sync::Arc;

use paddock_runtime::{Caller, CancellationToken, Denial, Paddock};
use tokio_util::task::TaskTracker;

use self::{job::Parking, offer::Offer};

/// The largest message that either transport reads.
const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// What to serve.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Serves only what this named agent may do as the root's child.
    pub agent: Option<String>,
    /// Also offers named agents as tools, which needs a model.
    pub offer_agents: bool,
}

/// An MCP server for any number of clients. Cheap to clone.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

/// Is given a call's denials, whose remedies are for the user, and what its guest printed.
type Report = dyn Fn(&[Denial], &str) + Send + Sync;

struct Shared {
    paddock: Paddock,
    caller: Caller,
    offer: Offer,
    parking: Parking,
    report: Box<Report>,
    stop: CancellationToken,
    calls: TaskTracker,
}

impl Server {
    /// `report` hears what the client is not told: denials with their remedies, and what guests
    /// print. It must not block.
    pub async fn new(
        paddock: Paddock,
        options: &Options,
        report: impl Fn(&[Denial], &str) + Send + Sync + 'static,
    ) -> paddock_runtime::Result<Self> {
        let caller = paddock.caller_titled(options.agent.as_deref(), "calls over MCP")?;
        let offer = Offer::new(&paddock, &caller, options)?;
        if options.offer_agents {
            paddock.check_ready().await?;
        }
        Ok(Self(Arc::new(Shared {
            paddock,
            caller,
            offer,
            parking: Parking::default(),
            report: Box::new(report),
            stop: CancellationToken::new(),
            calls: TaskTracker::new(),
        })))
    }

    /// Cancels every call. Serving ends once they have been rolled back.
    pub fn stop(&self) {
        self.0.stop.cancel();
    }

    async fn wind_down(&self) {
        self.stop();
        self.0.calls.close();
        self.0.calls.wait().await;
    }
}
