//! The one way into the sandbox, for runs and for single calls alike.

use std::{fmt::Write, io, path::PathBuf, sync::Arc};

use futures::future::{BoxFuture, OptionFuture};
use paddock_grants::{CallGrant, Denial, Grant, Workspace};
use paddock_sandbox::{Call, CallError, NestedTools, Outcome};
use tokio_util::sync::CancellationToken;

use crate::{Error, Paddock, Result, paddock::Shared};

/// A call that has been admitted and, where needed, approved.
pub(crate) struct Execution {
    pub tool: String,
    pub arguments: String,
    pub grant: Grant,
    pub cancel: CancellationToken,
    pub changes: Option<PathBuf>,
    pub nested: Option<Arc<dyn NestedTools>>,
    pub is_nested: bool,
}

/// What a worker adds to a call of somebody else's run.
pub(crate) struct Precautions {
    /// The worker's safeguards and those of the run.
    pub workspace: Arc<Workspace>,
    /// Awaited once the call has its turn, before its guest starts.
    pub in_turn: BoxFuture<'static, io::Result<()>>,
}

impl Paddock {
    /// Runs a call in a fresh instance. `on_compile` is told of a plugin that must compile first.
    pub(crate) async fn execute(
        &self,
        execution: Execution,
        on_compile: impl FnOnce(&str),
    ) -> Result<Outcome> {
        self.execute_with(execution, None, on_compile).await
    }

    pub(crate) async fn execute_with(
        &self,
        execution: Execution,
        precautions: Option<Precautions>,
        on_compile: impl FnOnce(&str),
    ) -> Result<Outcome> {
        let Shared { config, sandbox, catalog, workspace, .. } = &*self.0;
        let Execution { tool, arguments, grant, cancel, changes, nested, is_nested } = execution;
        let (configured, route) = catalog
            .route(&tool)
            .ok_or_else(|| Error::Usage(format!("the configuration has no tool `{tool}`")))?;
        let plugin = configured.load(config, sandbox)?;
        if plugin.needs_compiling() {
            on_compile(&configured.name);
        }
        // The tool's own grant again: whoever sent `grant` can only have narrowed it.
        let grant = route.info.grant.intersect(&grant);
        let label = format!("{}.{}", configured.name, route.export);
        let (workspace, in_turn) = match precautions {
            Some(Precautions { workspace, in_turn }) => (workspace, Some(in_turn)),
            None => (workspace.clone(), None),
        };
        let in_turn = async { OptionFuture::from(in_turn).await.unwrap_or(Ok(())) };
        let grant = CallGrant::new(label, grant, workspace);
        let tool = route.export.clone();
        let call = Call { tool, arguments, grant, cancel, changes, nested, is_nested };
        Ok(plugin.call_after(call, in_turn).await)
    }

    /// Paths as they are shown: relative to the workspace where they are inside it.
    pub(crate) fn shown(&self, paths: &[PathBuf]) -> Vec<String> {
        paths.iter().map(|path| self.0.workspace.display(path)).collect()
    }
}

/// What a model reads of a failed call. Remedies are left out: they are for the user.
pub(crate) fn failure_text(error: &CallError, denials: &[Denial]) -> String {
    let mut text = String::new();
    for denial in denials {
        let _ = writeln!(text, "{denial}");
    }
    text + &error.to_string()
}
