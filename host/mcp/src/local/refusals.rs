//! Says what a server lacked. In the jail, a file outside the grant is simply not there, so the
//! server's own error names neither the grant nor a remedy.

use std::path::{Path, PathBuf};

use paddock_grants::{Access, CallGrant, Denial, normalize};
use paddock_programs::Staged;
use paddock_sandbox::{CallError, Outcome};

use super::process::MAX_REPORTED;
use crate::ServerError;

/// Python and Node both put the path after this, in quotes. They differ in the first letter's case.
const NO_SUCH_FILE: &str = "o such file or directory";
const MAY_LACK_A_GRANT: &str = "It runs in a jail, with only what was granted. If it needs a path, \
    a host or a variable, list that under `read_only`, `fs_write`, `network` or `env` in its table, \
    or pass --allow to `paddock plugin add`. Its own files go under `code`, or after --code.";

/// A denial, if `error` says that a file is missing which `grant` may not read.
pub(super) fn of_missing_file(error: &str, grant: &CallGrant) -> Option<Denial> {
    let quoted = error.rsplit_once(NO_SUCH_FILE)?.1.lines().next()?.split(['\'', '"']).nth(1)?;
    let path = normalize(grant.workspace().root(), Path::new(quoted));
    let mut denial = grant.check_path(&path, Access::Read).err()?;
    // No grant helps with a folder that only the jail has, such as its home. The model reads the
    // denial and not the remedy, so only the remedy may depend on what exists outside the grant.
    if !path.parent().is_some_and(Path::exists) {
        denial.remedy = None;
    }
    Some(denial)
}

/// What to report if the paths that a server has `written` since its last call cannot be kept.
pub(super) fn of_writes_between_calls(written: &[PathBuf], grant: &CallGrant) -> Vec<Denial> {
    let reason = "it wrote this between calls, and then it or its next call failed";
    let deny =
        |path: &PathBuf| grant.forbid(Access::Write, grant.workspace().display(path), reason);
    written.iter().take(MAX_REPORTED).map(deny).collect()
}

/// What to report if processes were ended to make room, and had `written` since their last calls.
pub(super) fn of_evicted_writes(written: &[PathBuf], grant: &CallGrant) -> Option<Denial> {
    if written.is_empty() {
        return None;
    }
    let reason = "too many of its processes were running, so the oldest was ended";
    let mut denial =
        grant.forbid(Access::Write, "what it wrote for an earlier caller".into(), reason);
    // The paths may be outside this caller's grant, and only the user reads a remedy.
    let names = written.iter().take(MAX_REPORTED).map(|path| grant.workspace().display(path));
    let names = Vec::from_iter(names).join(", ");
    denial.remedy = Some(format!(
        "call it under fewer different grants, and have these written again: {names}"
    ));
    Some(denial)
}

/// Adds the writes that were dropped to `outcome`. A server's "done" would then be untrue, so a
/// refused write fails the call.
pub(super) fn add_dropped_writes(outcome: &mut Outcome, staged: Staged) {
    let Staged { denials, notes, is_refused } = staged;
    let is_incomplete = is_refused || !denials.is_empty();
    outcome.denials.extend(denials);
    if let Ok(content) = &mut outcome.result {
        content.notes.extend(notes);
        if is_incomplete {
            let cause = format!("not all of its writes were kept, whatever it says: {content}");
            outcome.result = Err(CallError::Tool(cause));
        }
    }
}

/// For the user who adds or updates a server that does not start.
pub(super) fn failed_start(error: &ServerError, in_download: Option<ServerError>) -> ServerError {
    let mut lines = vec![error.to_string()];
    if let Some(first) = in_download.filter(|first| first.to_string() != lines[0]) {
        lines.push(format!("While its package was downloaded: {first}"));
    }
    if matches!(error, ServerError::Exited(_)) {
        lines.push(MAY_LACK_A_GRANT.to_owned());
    }
    ServerError::Failed(lines.join("\n"))
}
