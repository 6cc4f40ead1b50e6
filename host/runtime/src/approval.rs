use std::{fmt, future::pending, sync::Arc};

use futures::{FutureExt, future::BoxFuture};
use paddock_agent::ApprovalRequest;
use paddock_protocol::{GrantAnswer, GrantRequest};
use serde::{Deserialize, Serialize};

/// Whoever answers for the user when a call needs approval. The default refuses at once.
///
/// It is asked for missing rights only if it has been made [`granting`](Self::granting).
#[derive(Clone, Default)]
pub struct Approver {
    approves: Option<Arc<Ask>>,
    grants: Option<Arc<AskGrant>>,
}

type Ask = dyn Fn(ApprovalRequest) -> BoxFuture<'static, Decision> + Send + Sync;

type AskGrant = dyn Fn(GrantRequest) -> BoxFuture<'static, GrantAnswer> + Send + Sync;

/// The answer to one request for approval. `true` and `false` convert to it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Approve,
    /// The model is told this reason.
    Refuse(String),
}

impl From<bool> for Decision {
    fn from(approved: bool) -> Self {
        if approved { Self::Approve } else { Self::no("") }
    }
}

impl Decision {
    /// The user's refusal, with the `reason` that they gave, which may be blank.
    pub fn no(reason: &str) -> Self {
        Self::Refuse(match reason.trim() {
            "" => "the user said no".to_owned(),
            reason => format!("the user said no: {reason}"),
        })
    }
}

impl Approver {
    /// Asks `ask`, perhaps several times at once. Its future is dropped if the question is
    /// withdrawn, as when the run is cancelled.
    pub fn new<F>(ask: impl Fn(ApprovalRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: Into<Decision>> + Send + 'static,
    {
        let approves: Arc<Ask> = Arc::new(move |request| ask(request).map(Into::into).boxed());
        Self { approves: Some(approves), grants: None }
    }

    /// This approver, which also has `ask` decide when an agent's call fails for want of a right
    /// that the user can grant. A yes widens what the configuration allows.
    #[must_use]
    pub fn granting<F>(self, ask: impl Fn(GrantRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = GrantAnswer> + Send + 'static,
    {
        Self { grants: Some(Arc::new(move |request| ask(request).boxed())), ..self }
    }

    /// Leaves each such question open until [`Session::grant`](crate::Session::grant) answers it.
    #[must_use]
    pub fn granting_manually(self) -> Self {
        self.granting(|_| pending())
    }

    /// Whether it can be asked for a missing right.
    pub fn can_grant(&self) -> bool {
        self.grants.is_some()
    }

    pub async fn decide_grant(&self, request: GrantRequest) -> GrantAnswer {
        match &self.grants {
            Some(ask) => ask(request).await,
            None => GrantAnswer::No,
        }
    }

    /// Leaves every question open until [`Session::approve`](crate::Session::approve) answers it.
    pub fn manual() -> Self {
        Self::new(|_| pending::<Decision>())
    }

    /// False for the default, which refuses without asking anybody.
    pub fn can_answer(&self) -> bool {
        self.approves.is_some()
    }

    pub async fn decide(&self, request: ApprovalRequest) -> Decision {
        match &self.approves {
            Some(ask) => ask(request).await,
            None => Decision::Refuse("nobody is there to approve it".to_owned()),
        }
    }
}

impl fmt::Debug for Approver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Approver").field("can_answer", &self.can_answer()).finish()
    }
}
