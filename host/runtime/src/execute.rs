//! The one way into the sandbox, for runs and for single calls alike.

use std::{fmt::Write, path::PathBuf, sync::Arc};

use paddock_grants::{CallGrant, Denial, Grant};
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

impl Paddock {
    /// Runs a call in a fresh instance. `on_compile` is told of a plugin that must compile first.
    pub(crate) async fn execute(
        &self,
        execution: Execution,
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
        let grant = CallGrant::new(label, grant, workspace.clone());
        let tool = route.export.clone();
        Ok(plugin.call(Call { tool, arguments, grant, cancel, changes, nested, is_nested }).await)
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
