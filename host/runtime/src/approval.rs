use std::{fmt, sync::Arc};

use futures::{FutureExt, future::BoxFuture};
use paddock_agent::ApprovalRequest;

/// Whoever answers for the user when a call needs approval. The default refuses at once.
#[derive(Clone, Default)]
pub struct Approver(Option<Arc<Ask>>);

type Ask = dyn Fn(ApprovalRequest) -> BoxFuture<'static, bool> + Send + Sync;

/// The answer to one request.
pub(crate) enum Verdict {
    Approved,
    Refused(&'static str),
}

impl Approver {
    /// Asks `ask`, perhaps several times at once. Its future is dropped if the question is
    /// withdrawn, as when the run is cancelled.
    pub fn new<F>(ask: impl Fn(ApprovalRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        Self(Some(Arc::new(move |request| ask(request).boxed())))
    }

    pub(crate) async fn decide(&self, request: ApprovalRequest) -> Verdict {
        match &self.0 {
            None => Verdict::Refused("nobody is there to approve it"),
            Some(ask) if ask(request).await => Verdict::Approved,
            Some(_) => Verdict::Refused("the user said no"),
        }
    }
}

impl fmt::Debug for Approver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Approver").field("can_answer", &self.0.is_some()).finish()
    }
}
