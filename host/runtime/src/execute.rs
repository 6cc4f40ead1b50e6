//! The one way into the sandbox, for runs and for single calls alike.

use std::{fmt::Write, io, path::PathBuf, sync::Arc};

use paddock_config::Project;
use paddock_grants::{Denial, Grant};
use paddock_sandbox::{Call, CallError, NestedTools, Outcome};
use tokio_util::sync::CancellationToken;

use crate::{Notice, Paddock, Result, history::WriterNote};

/// A call that has been admitted and, where needed, approved.
pub(crate) struct Execution {
    pub tool: String,
    pub arguments: String,
    pub grant: Grant,
    pub cancel: CancellationToken,
    pub changes: Option<PathBuf>,
    pub nested: Option<Arc<dyn NestedTools>>,
    pub is_nested: bool,
    pub precautions: Option<Precautions>,
}

/// What a worker adds to a call of somebody else's run.
pub(crate) struct Precautions {
    /// The worker's project, with the run's safeguards added.
    pub project: Project,
    /// Left once the call has its turn, if it can write.
    pub note: Option<WriterNote>,
}

impl Paddock {
    /// Runs a call in a fresh instance. `tell` hears what the user should know of meanwhile.
    pub(crate) async fn execute(
        &self,
        execution: Execution,
        mut tell: impl FnMut(Notice),
    ) -> Result<Outcome> {
        let Execution { tool, arguments, grant, cancel, changes, nested, is_nested, precautions } =
            execution;
        let tool = self.project().tool(&tool)?;
        if tool.plugin.needs_compiling() {
            tell(Notice::Compiling { plugin: tool.info.plugin.clone() });
        }
        let (grant, note) = match precautions {
            Some(Precautions { project, note }) => (project.call_grant(&tool, &grant), note),
            None => (self.project().call_grant(&tool, &grant), None),
        };
        let writer = (!grant.writable_roots().is_empty()).then(|| grant.grant().clone());
        let in_turn = async {
            let Some(grant) = writer else { return Ok(()) };
            let runs = self.runs();
            if note.is_none() && !runs.may_have_lost_writes() {
                return Ok(());
            }
            let copies = tokio::task::spawn_blocking(move || {
                let copies = runs.roll_back_lost_writes(&grant)?;
                note.as_ref().map_or(Ok(()), WriterNote::leave).map(|()| copies)
            });
            copies.await??.into_iter().map(Notice::SetAside).for_each(tell);
            io::Result::Ok(())
        };
        let (plugin, tool) = (tool.plugin, tool.export.to_owned());
        let call = Call { tool, arguments, grant, cancel, changes, nested, is_nested };
        Ok(plugin.call_after(call, in_turn).await)
    }

    /// Paths as they are shown: relative to the workspace where they are inside it.
    pub(crate) fn shown(&self, paths: &[PathBuf]) -> Vec<String> {
        paths.iter().map(|path| self.project().display(path)).collect()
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
