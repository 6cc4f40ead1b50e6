//! Questions for the user.

use std::sync::Arc;

use paddock_agent::{ApprovalRequest, Input};
use paddock_protocol::CallId;

use super::{Driver, State};
use crate::Decision;

impl Driver {
    /// False if `call` is not waiting for approval.
    pub fn approve(self: &Arc<Self>, call: CallId, decision: Decision) -> bool {
        let reason = match decision {
            Decision::Approve => None,
            Decision::Refuse(reason) => Some(reason),
        };
        let state = &mut *self.lock();
        let was_waiting = self.bus.0.borrow().approvals.contains_key(&call);
        let was_waiting = was_waiting && state.approvals.remove(&call).is_some();
        if was_waiting {
            let input = Input::ApprovalAnswered { call, approved: reason.is_none(), reason };
            self.update_locked(state, |state| self.step(state, input));
        }
        was_waiting
    }

    pub(super) fn ask_user(self: &Arc<Self>, state: &mut State, request: ApprovalRequest) {
        let (driver, call) = (self.clone(), request.call);
        let approver =
            state.waiters.get(&call).map_or(&self.approver, |waiter| &waiter.approver).clone();
        let task = self.spawn(state, None, async move {
            driver.approve(call, approver.decide(request).await);
        });
        state.approvals.extend(task.map(|task| (call, task)));
    }
}
