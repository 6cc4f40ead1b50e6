//! The one way into the sandbox.

use std::{io, sync::Arc};

use futures::{FutureExt, future::BoxFuture};
use paddock_agent::{Input, ToolRequest};
use paddock_protocol::{AgentId, CallId, Content};
use paddock_sandbox::{Call, NestedTools, Outcome, SharedTransaction};
use paddock_workspace::{AgentState, Destination, Seen, Wait};
use tokio_util::sync::CancellationToken;

use super::{Driver, commands::AgentCommands, offload::CallPlace};
use crate::{Notice, Result};

/// A call that has been admitted and, where needed, approved.
#[derive(Clone)]
pub(super) struct Execution {
    pub request: ToolRequest,
    pub cancel: CancellationToken,
    pub seen: Seen,
    pub state: AgentState,
    pub shared: Option<SharedTransaction>,
    /// Set while the call may still move to another worker.
    pub place: Option<CallPlace>,
}

impl Driver {
    /// Runs a call in a fresh instance.
    pub(super) async fn execute(
        self: &Arc<Self>,
        Execution { request, cancel, seen, state, shared, place }: Execution,
    ) -> Result<Outcome> {
        let can_send = request.can_send();
        let ToolRequest {
            id,
            agent,
            tool,
            arguments,
            grant,
            granted,
            caller,
            is_shell,
            nested_tools: names,
            ..
        } = request;
        let project = self.paddock.project();
        let tool = project.tool(&tool)?;
        tracing::debug!(call = id.0, tool = tool.info.spec.name, "calling a tool");
        if tool.plugin.needs_compiling() {
            self.bus.tell(Notice::Compiling { plugin: tool.info.plugin.clone() });
        }

        let grant = self.call_grant(&tool, &grant, &granted);
        let mut call = Call {
            cancel,
            seen,
            state,
            shared,
            tmp_owner: is_shell.then(|| project.tmp_owner(tool.info).to_owned()),
            root: Some(self.root.clone()),
            is_nested: caller.is_some(),
            ..Call::new(tool.export, arguments, grant)
        };
        if tool.plugin.inspection().imports_commands {
            let (driver, caller) = (self.clone(), tool.info.clone());
            // A worker may have given the call less than the user granted.
            let granted = call.grant.granted().to_vec();
            call.commands = Some(Arc::new(AgentCommands { driver, agent, caller, granted }));
            let driver = self.clone();
            let on_output = Box::new(move |text| driver.report_output(id, agent, text));
            call.programs = project.program_runner(&tool, on_output).map(|it| Arc::new(it) as _);
        }
        if !names.is_empty() {
            call.nested =
                Some(Arc::new(NestedCalls { driver: self.clone(), caller: id, names, place }));
        }
        // What a shell's nested calls write is committed with it.
        if is_shell || !call.grant.writable_roots().is_empty() {
            let (driver, waiter) = (self.clone(), self.clone());
            call.destination = Some(Arc::new(move || driver.destination(id)));
            call.on_wait = Some(Arc::new(move |wait: &Wait| waiter.report_wait(wait.to_string())));
        }
        if can_send {
            let driver = self.clone();
            call.on_url =
                Some(Arc::new(move |url| driver.apply(Input::UrlReached { call: id, url })));
        }
        if can_send && is_shell {
            let driver = self.clone();
            call.before_sending = Some(Arc::new(move || driver.announce_sending(id)));
        }
        let mut outcome = tool.plugin.call(call).await;
        self.limit_grantable(&tool, &mut outcome.denials);
        Ok(outcome)
    }

    fn report_output(&self, call: CallId, agent: AgentId, text: String) {
        let trace_id = self.lock().run.trace_id(agent).to_owned();
        self.bus.tell(Notice::Output { call, trace_id, text });
    }

    fn report_wait(&self, note: String) {
        self.on_wait.get().into_iter().for_each(|report| report(&note));
        self.bus.tell(Notice::Waiting(note));
    }

    /// A request cannot be taken back, so it leaves only once a resume would know of it.
    fn announce_sending(self: &Arc<Self>, call: CallId) -> bool {
        let mut is_recorded = false;
        self.update(|state| {
            self.step(state, Input::WillSend(call))?;
            state.record.write(true)?;
            is_recorded = true;
            Ok(())
        });
        is_recorded
    }

    /// A write that cannot be recorded is not made, and stops the run.
    fn destination(self: &Arc<Self>, call: CallId) -> io::Result<Destination> {
        let mut destination = None;
        self.update(|state| {
            destination = Some(state.record.destination(call)?);
            Ok(())
        });
        destination.ok_or_else(|| io::Error::other("the run has been stopped"))
    }
}

/// Sends a guest's own calls through the run, as if its agent's model had made them.
struct NestedCalls {
    driver: Arc<Driver>,
    caller: CallId,
    names: Vec<String>,
    place: Option<CallPlace>,
}

impl NestedTools for NestedCalls {
    fn names(&self) -> Vec<String> {
        self.names.clone()
    }

    fn call(&self, name: String, arguments: String) -> BoxFuture<'static, Result<Content, String>> {
        self.send(name, arguments, None)
    }

    fn call_sharing(
        &self,
        name: String,
        arguments: String,
        transaction: SharedTransaction,
    ) -> BoxFuture<'static, Result<Content, String>> {
        self.send(name, arguments, Some(transaction))
    }
}

impl NestedCalls {
    fn send(
        &self,
        name: String,
        arguments: String,
        shared: Option<SharedTransaction>,
    ) -> BoxFuture<'static, Result<Content, String>> {
        if self.place.as_ref().is_some_and(|place| !place.stay()) {
            return std::future::pending().boxed();
        }
        let (driver, caller) = (self.driver.clone(), self.caller);
        async move {
            let result = driver.call(Some(caller), shared, name, arguments, None).await;
            let result = result.map_err(|error| error.to_string())?;
            if result.error.is_some() { Err(result.content.to_text()) } else { Ok(result.content) }
        }
        .boxed()
    }
}
