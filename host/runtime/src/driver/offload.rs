//! Moves a long call that can neither write nor send to another worker, if this one is busy.

use std::{
    pin::pin,
    sync::{Arc, OnceLock},
    time::Duration,
};

use paddock_sandbox::{CallError, Outcome};

use super::{Driver, execute::Execution};
use crate::{
    Result,
    remote::{Offload, Placement, can_move},
};

/// Every call begins here. Most end within this time, which is less than moving one takes.
const TRIAL: Duration = Duration::from_millis(50);

/// Whether a call stays or moves, which is decided once. It stays as soon as its guest makes a
/// call of its own, since only the owner can record that.
#[derive(Clone, Default)]
pub(super) struct CallPlace(Arc<OnceLock<bool>>);

impl CallPlace {
    /// False if the call is moving.
    pub fn stay(&self) -> bool {
        *self.0.get_or_init(|| true)
    }

    /// False if the call stays.
    fn leave(&self) -> bool {
        !*self.0.get_or_init(|| false)
    }
}

impl Driver {
    pub fn set_offload(&self, offload: Arc<dyn Offload>) {
        let _ = self.offload.set(offload);
    }

    pub(super) async fn execute_or_offload(
        self: &Arc<Self>,
        execution: Execution,
    ) -> Result<Outcome> {
        match self.offload.get().filter(|_| can_move(&execution.request)) {
            // Boxed, so that calls on one machine do not carry its state. With the boxes around a
            // commit and a server's call, that saves 11% of the memory of 100 sub-agents.
            Some(offload) => Box::pin(self.execute_movable(&**offload, execution)).await,
            None => self.execute(execution).await,
        }
    }

    async fn execute_movable(
        self: &Arc<Self>,
        offload: &dyn Offload,
        execution: Execution,
    ) -> Result<Outcome> {
        let Execution { request, cancel, seen, .. } = &execution;
        let (place, stop_trial) = (CallPlace::default(), cancel.child_token());
        let trial = Execution {
            cancel: stop_trial.clone(),
            place: Some(place.clone()),
            ..execution.clone()
        };
        let mut trial = pin!(self.execute(trial));
        let is_long = async {
            // Waiting for the compiler says nothing of the call. A failure is the trial's to report.
            let _ = self.paddock.compile(&request.tool).await;
            tokio::time::sleep(TRIAL).await;
        };
        tokio::select! {
            biased;
            outcome = &mut trial => return outcome,
            () = is_long => {}
        }
        let core = offload.try_reserve_core();
        if core.is_some() || !place.leave() {
            return trial.await;
        }
        stop_trial.cancel();
        let outcome = trial.await?;
        if !matches!(outcome.result, Err(CallError::Cancelled)) {
            return Ok(outcome);
        }
        tracing::debug!(call = request.id.0, "offering a call to other workers");
        match cancel.run_until_cancelled(offload.offer(request)).await {
            None => Ok(outcome),
            Some(Placement::Here(_core)) => self.execute(execution.clone()).await,
            Some(Placement::Done(done)) => Ok(done.into_outcome(seen)),
        }
    }
}
