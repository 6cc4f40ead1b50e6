//! Where `exec` has pointed standard output and standard error. The patch adds this to the
//! interpreter, which by itself obeys `exec` only between the commands of the outermost script.
//!
//! A command's output is routed once, by the innermost command that holds it. Whatever gives its
//! commands other streams (a pipeline, a substitution, a redirection) suspends the routes, and what
//! it prints itself is routed when it ends.

use std::collections::HashMap;
use std::path::Path;

use super::{ExecResult, FdTarget, Interpreter, OutputCallback};
use crate::parser::{Redirect, RedirectKind, Word};
use crate::{Result, StreamData};

/// Stand for the original streams where the library can write only to files. No path holds a NUL.
const ORIGINAL_STDOUT: &str = "\0stdout";
const ORIGINAL_STDERR: &str = "\0stderr";

#[derive(Clone, Default)]
pub(super) struct Routes {
    /// For descriptors 1 and 2.
    targets: [Option<FdTarget>; 2],
    /// Which of the two have a target that is suspended.
    is_suspended: [bool; 2],
    /// Descriptors that are copies of a standard output from outside the current capture.
    outer_copies: Vec<i32>,
    suspensions: usize,
    /// How many commands have had their output routed.
    routed: u64,
}

/// How things stood when a command started.
#[derive(Clone, Copy)]
pub(super) struct Start {
    routed: u64,
    emitted: u64,
    diverts_all_errors: bool,
}

pub(super) struct Suspended(Routes, Option<OutputCallback>);

impl Routes {
    pub fn is_active(&self) -> bool {
        self.targets.iter().any(Option::is_some)
    }

    pub fn target(&self, fd: i32) -> Option<&FdTarget> {
        self.targets.get(usize::try_from(fd - 1).ok()?)?.as_ref()
    }

    /// Whether descriptor 1 or 2 has a target, even a suspended one.
    pub fn diverts(&self, fd: i32) -> bool {
        self.target(fd).is_some() || self.is_suspended[usize::from(fd == 2)]
    }

    /// Whether `fd`, a copy of standard output, leads elsewhere than descriptor 1 now does.
    pub fn bypasses_stdout(&self, fd: i32) -> bool {
        self.diverts(1) || self.outer_copies.contains(&fd)
    }

    pub fn forget(&mut self, fd: i32) {
        self.outer_copies.retain(|copy| *copy != fd);
    }

    /// Where `>&fd` writes: past the routes for a copy of an original stream, or to a file's end.
    pub fn bypass(&self, fd: i32, copy: FdTarget) -> FdTarget {
        let name = match copy {
            FdTarget::Stdout if self.bypasses_stdout(fd) => ORIGINAL_STDOUT,
            FdTarget::Stderr if self.diverts(2) => ORIGINAL_STDERR,
            FdTarget::WriteFile(path, name) => return FdTarget::AppendFile(path, name),
            _ => return copy,
        };
        FdTarget::AppendFile(name.into(), String::new())
    }

    pub fn for_job(&self) -> Self {
        Self { targets: self.targets.clone(), ..Self::default() }
    }

    pub fn suspend(&mut self) {
        self.is_suspended = [1, 2].map(|fd| self.diverts(fd));
        self.targets = Default::default();
        self.suspensions += 1;
    }

    /// Suspends for commands whose standard output is taken, as by `$(…)`.
    pub fn capture(&mut self, descriptors: &HashMap<i32, FdTarget>) {
        self.suspend();
        let copies = descriptors.iter().filter(|(_, target)| matches!(target, FdTarget::Stdout));
        self.outer_copies = copies.map(|(fd, _)| *fd).collect();
    }

    /// Ends a subshell or a suspension.
    pub fn restore(&mut self, mut earlier: Self) {
        if self.suspensions == earlier.suspensions {
            earlier.routed = self.routed;
        }
        *self = earlier;
    }
}

impl Interpreter {
    /// Also holds output back, since it has yet to be routed.
    pub(super) fn suspend_routes(&mut self) -> Box<Suspended> {
        let earlier = self.routes.clone();
        self.routes.suspend();
        let callback = self.output_callback.take_if(|_| earlier.is_active());
        Box::new(Suspended(earlier, callback))
    }

    /// What `exec` did meanwhile lasts only for the descriptors that `is_kept` names.
    pub(super) fn resume_routes(&mut self, suspended: Option<Box<Suspended>>, is_kept: [bool; 2]) {
        let Some(Suspended(mut earlier, callback)) = suspended.map(|boxed| *boxed) else { return };
        for at in [0, 1] {
            if let Some(target) = self.routes.targets[at].take().filter(|_| is_kept[at]) {
                earlier.targets[at] = Some(target);
            }
        }
        self.routes = earlier;
        self.output_callback = callback.or(self.output_callback.take());
    }

    /// The stream that a path from [`Routes::bypass`] stands for.
    pub(super) fn bypass_stream(&mut self, path: &Path) -> Option<&mut StreamData> {
        match path.to_str()? {
            ORIGINAL_STDOUT => Some(&mut self.exec_passthrough.0),
            ORIGINAL_STDERR => Some(&mut self.exec_passthrough.1),
            _ => None,
        }
    }

    /// The library's code finds the targets in its table of descriptors.
    fn lend_targets(&mut self) {
        for (fd, target) in (1..).zip(&mut self.routes.targets) {
            self.exec_fd_table.extend(target.take().map(|target| (fd, target)));
        }
    }

    fn take_targets(&mut self) {
        self.routes.targets = [1, 2].map(|fd| match (fd, self.exec_fd_table.remove(&fd)) {
            (1, Some(FdTarget::Stdout)) | (2, Some(FdTarget::Stderr)) => None,
            (_, target) => target,
        });
    }

    /// Returns the failure, if there is one.
    pub(super) async fn exec_redirect(&mut self, given: &Redirect) -> Result<Option<ExecResult>> {
        let part = |fd, kind, target| Redirect { fd: Some(fd), kind, target, ..given.clone() };
        let parts = match given.kind {
            RedirectKind::OutputBoth => vec![
                part(1, RedirectKind::Output, given.target.clone()),
                part(2, RedirectKind::DupOutput, Word::literal("1")),
            ],
            _ => vec![given.clone()],
        };
        for redirect in &parts {
            self.lend_targets();
            let failure = self.apply_persistent_redirect(redirect).await;
            self.take_targets();
            if !matches!(failure, Ok(None)) {
                return failure;
            }
        }
        Ok(None)
    }

    pub(super) fn command_start(&self) -> Start {
        let mut copies = self.routes.target(1).into_iter().chain(self.exec_fd_table.values());
        Start {
            routed: self.routes.routed,
            emitted: self.output_emit_count,
            diverts_all_errors: self.routes.target(2).is_some()
                && !copies.any(|target| matches!(target, FdTarget::Stderr)),
        }
    }

    /// Routes what the commands inside this one have not.
    pub(super) async fn route(&mut self, result: &mut ExecResult, start: Start) -> Result<()> {
        if self.routes.routed == start.routed {
            self.routes.routed += 1;
            self.send_to_targets(result).await?;
            // What was written to a copy of the original stream, as after `exec 3>&1 >log`.
            let is_outside = !self.routes.is_suspended[0] && self.routes.outer_copies.is_empty();
            if self.routes.target(1).is_some() || is_outside {
                result.stdout.append(&std::mem::take(&mut self.exec_passthrough.0));
            }
            if self.routes.target(2).is_some() {
                result.stderr.append(&std::mem::take(&mut self.exec_passthrough.1));
            }
        } else if start.diverts_all_errors && self.command_start().diverts_all_errors {
            // Any errors that are left are this command's own, such as the report of `time`.
            let stderr = std::mem::take(&mut result.stderr);
            let mut own = ExecResult { stderr, ..ExecResult::default() };
            self.send_to_targets(&mut own).await?;
            // The caller sends nothing of a command that has sent something itself.
            if self.output_emit_count != start.emitted {
                self.maybe_emit_output(&own.stdout, &StreamData::new(), self.output_emit_count)
                    .await?;
            }
            result.stdout.append(&own.stdout);
        }
        Ok(())
    }

    async fn send_to_targets(&mut self, result: &mut ExecResult) -> Result<()> {
        let emitted = (self.output_stream_stdout_bytes, self.output_stream_stderr_bytes);
        self.lend_targets();
        let sent = self.route_exec_output(result, emitted, (0, 0), None).await;
        self.take_targets();
        sent
    }
}

/// Which of descriptors 1 and 2 these redirections leave alone.
pub(super) fn untouched(redirects: &[Redirect]) -> [bool; 2] {
    [1, 2].map(|fd| {
        !redirects.iter().any(|it| it.kind == RedirectKind::OutputBoth || it.fd.unwrap_or(1) == fd)
    })
}
