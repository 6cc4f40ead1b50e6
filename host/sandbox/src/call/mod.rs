//! One call, from its arguments to its outcome.

mod clock;
mod failure;
mod guest;
mod job;
mod linker;
mod memory;
mod output;

use std::{io, path::PathBuf, sync::Arc};

use futures::future::BoxFuture;
pub(crate) use guest::Guest;
pub(crate) use linker::linker;
use paddock_grants::{CallGrant, Denial};
use paddock_protocol::Content;
use tokio_util::sync::CancellationToken;

use self::job::Job;
use crate::{CallError, LoadError, Turn, net::Secrets, plugin::Loaded, threads, value};

/// One use of a tool.
pub struct Call {
    pub tool: String,
    /// A JSON object. Empty text stands for `{}`.
    pub arguments: String,
    pub grant: CallGrant,
    pub cancel: CancellationToken,
    /// A folder, not yet made, for the old content of what the call changes. Without one it is
    /// kept only until the call ends.
    pub changes: Option<PathBuf>,
    /// What `paddock:host/tools` offers the guest.
    pub nested: Option<Arc<dyn NestedTools>>,
    /// Whether another guest is waiting for this call. If so, it gets no `nested` tools itself.
    pub is_nested: bool,
}

/// The tools that a guest may call.
pub trait NestedTools: Send + Sync {
    fn names(&self) -> Vec<String>;
    /// An error is the text that a model would have read. The future is dropped if the guest is
    /// stopped.
    fn call(&self, name: String, arguments: String) -> BoxFuture<'static, Result<Content, String>>;
}

/// What a call did. The plugin's secrets are blanked in all of it.
pub struct Outcome {
    pub result: Result<Content, CallError>,
    pub denials: Vec<Denial>,
    pub changed: Vec<PathBuf>,
    pub urls: Vec<String>,
    /// What the guest printed.
    pub log: String,
    /// Other writers to the same paths wait until this is dropped.
    pub turn: Turn,
}

impl Call {
    /// A call that cannot be cancelled, and keeps no saved copies.
    pub fn new(tool: impl Into<String>, arguments: impl Into<String>, grant: CallGrant) -> Self {
        Self {
            tool: tool.into(),
            arguments: arguments.into(),
            grant,
            cancel: CancellationToken::new(),
            changes: None,
            nested: None,
            is_nested: false,
        }
    }
}

pub(crate) async fn perform(
    plugin: &Arc<Loaded>,
    call: Call,
    in_turn: impl Future<Output = io::Result<()>>,
) -> Outcome {
    let outcome = attempt(plugin, call, in_turn).await.unwrap_or_else(|error| Outcome {
        result: Err(error),
        denials: Vec::new(),
        changed: Vec::new(),
        urls: Vec::new(),
        log: String::new(),
        turn: Turn::default(),
    });
    outcome.blanked(&plugin.secrets)
}

async fn attempt(
    plugin: &Arc<Loaded>,
    call: Call,
    in_turn: impl Future<Output = io::Result<()>>,
) -> Result<Outcome, CallError> {
    let cancel = call.cancel.clone();
    // Syncing saved copies to disk takes too long for the caller's thread.
    let can_write = !call.grant.writable_roots().is_empty();
    let job =
        cancel.run_until_cancelled(admit(plugin, call)).await.ok_or(CallError::Cancelled)??;
    // Not cut short by a cancel, since it counts on the turn until it ends.
    in_turn.await.map_err(CallError::Storage)?;
    // Boxed, or every future that awaits this one would be as large, and is copied when it moves.
    let work = Box::pin(job.run());
    let ended =
        if can_write { threads::run_apart(work).await } else { threads::start_here(work).await };
    ended.map_err(|error| CallError::Load(LoadError::engine(error)))
}

/// Checks the call and waits until it may start. None of this counts against its time.
async fn admit(plugin: &Arc<Loaded>, mut call: Call) -> Result<Job, CallError> {
    let index = plugin.tools().iter().position(|tool| value::same_name(&tool.name, &call.tool));
    let Some(index) = index else {
        return Err(CallError::UnknownTool { plugin: plugin.name.clone(), tool: call.tool });
    };
    let parameters = &plugin.inspection.signatures[index].parameters;
    let arguments = value::parse_arguments(parameters, &std::mem::take(&mut call.arguments))
        .map_err(CallError::Arguments)?;
    let linked = plugin.linked().await.map_err(CallError::Load)?;

    // The turn comes before the slot, so that whoever holds a plain slot waits for no other call.
    let turn = plugin.shared.files.turn(call.grant.writable_roots());
    let turn = if call.is_nested {
        // Its own caller may hold the turn, with a clock that is stopped.
        let in_time = tokio::time::timeout(plugin.limits.timeout, turn).await;
        in_time.map_err(|_| failure::limit(plugin, plugin.limits.timeout_breach()))?
    } else {
        turn.await
    };
    let turn = turn.map_err(CallError::Storage)?;
    call.nested = call.nested.filter(|_| plugin.inspection.imports_tools && !call.is_nested);
    let slots = linked.machine.reserve(linked.slots, call.nested.is_some()).await;
    let slots = slots.map_err(CallError::Load)?;
    Ok(Job { plugin: plugin.clone(), linked, index, arguments, call, turn, slots })
}

impl Outcome {
    fn blanked(self, secrets: &Secrets) -> Self {
        let map = |text| secrets.blank(text);
        let result = self.result.map(|content| secrets.blank_content(content));
        let result = result.map_err(|error| match error {
            CallError::Arguments(text) => CallError::Arguments(map(text)),
            CallError::Tool(text) => CallError::Tool(map(text)),
            CallError::Trap(text) => CallError::Trap(map(text)),
            other => other,
        });
        let denial = |denial: Denial| Denial {
            target: map(denial.target),
            remedy: denial.remedy.map(map),
            ..denial
        };
        Self {
            result,
            denials: self.denials.into_iter().map(denial).collect(),
            urls: self.urls.into_iter().map(map).collect(),
            log: map(self.log),
            ..self
        }
    }
}
