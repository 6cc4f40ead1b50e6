//! A native program that a guest runs inside its own call. The grant decides here; the jail is
//! another crate's.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use paddock_grants::{CallGrant, Denial, normalize};
use paddock_workspace::{FileError, Transaction};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{CommandLine, CommandOutput, TIMED_OUT_STATUS};
use crate::{
    Breach, CallError,
    call::{Guest, failure},
    threads,
};

/// What a shell gives for a command that exists but may not be run.
const REFUSED_STATUS: i32 = 126;
/// A guest may set neither these nor the loader's variables, since they decide what a name runs.
const FIXED_VARIABLES: [&str; 4] = ["PATH", "HOME", "BASH_ENV", "ENV"];

/// Runs the native programs of one call.
pub trait Programs: Send + Sync {
    fn is_installed(&self, name: &str, grant: &CallGrant) -> bool;
    /// Blocks until the program and all that it started have ended, and stages its writes.
    fn run(&self, run: ProgramRun, files: &mut Transaction) -> Result<ProgramOutput, ProgramError>;
}

/// A command that the grant allows.
pub struct ProgramRun {
    pub name: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
    pub stdin: Vec<u8>,
    pub grant: CallGrant,
    pub sees_tmp: bool,
    /// How many bytes it may print on each stream, and what to report if it prints more.
    pub max_output: (u64, Breach),
    /// The time that the guest gives it, if that has a limit.
    pub time: Option<Duration>,
    pub stop: CancellationToken,
    pub on_denial: Arc<dyn Fn(Denial) + Send + Sync>,
    /// Asked before each connection that the grant allows. It may block.
    pub before_connecting: Arc<dyn Fn(&Url) -> bool + Send + Sync>,
}

pub struct ProgramOutput {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub enum ProgramError {
    /// Nothing was run, or nothing of the run was staged.
    Failed(String),
    /// It was stopped, and nothing was staged.
    Limit { breach: Breach, printed: String },
    /// It was stopped at the end of [`ProgramRun::time`], and nothing was staged.
    TimedOut { stdout: Vec<u8>, stderr: Vec<u8> },
    /// Its writes were staged only in part, so the call must not commit.
    Staging(FileError),
}

impl Guest {
    pub(super) fn program_names(&self) -> Vec<String> {
        let rules = self.call.programs.iter().flat_map(|_| self.grant.programs());
        rules.map(|rule| rule.name().to_owned()).collect()
    }

    pub(super) fn may_run_program(&self, line: &CommandLine) -> bool {
        self.grant.programs().iter().any(|rule| rule.allows(&line.name, &line.args))
    }

    /// Answers a command that is neither an allowed program nor a component, which `error` says.
    pub(super) fn refuse_program(
        &self,
        CommandLine { name, args, .. }: &CommandLine,
        error: String,
    ) -> Result<CommandOutput, String> {
        let Some(programs) = &self.call.programs else { return Err(error) };
        let listed = self.grant.listed_forms(name);
        if listed.is_some() || programs.is_installed(name, &self.grant) {
            self.grant.check_program(name, args).unwrap_or_else(|denial| self.report.deny(denial));
        }
        let Some(listed) = listed else { return Err(error) };
        let stderr = format!("{name}: denied: here a command must begin with {listed}\n").into();
        Ok(CommandOutput { status: REFUSED_STATUS, stdout: Vec::new(), stderr })
    }

    /// The outer error stops this guest, and the inner one is returned to it.
    pub(super) async fn run_program(
        &mut self,
        line: CommandLine,
        time: Option<Duration>,
    ) -> wasmtime::Result<Result<CommandOutput, String>> {
        let Some(programs) = self.call.programs.clone() else {
            return Ok(Err(format!("{} cannot be run from here", line.name)));
        };
        let may_send = Arc::new(OnceLock::new());
        let run = self.program_run(line, time, may_send.clone());
        let _stop_if_dropped = run.stop.clone().drop_guard();
        let mut files = self.files.take();
        let running = threads::run_blocking(move || (programs.run(run, &mut files), files));
        let (ended, files) =
            self.call.clock.uncharged(running).ok_or_else(|| self.timed_out())?.await?;
        self.files = files;
        if may_send.get().is_some() {
            self.note_outside_effect();
        }
        Ok(match ended {
            Ok(ProgramOutput { status, stdout, stderr }) => {
                Ok(CommandOutput { status, stdout, stderr })
            }
            Err(ProgramError::TimedOut { stdout, stderr }) => {
                Ok(CommandOutput { status: TIMED_OUT_STATUS, stdout, stderr })
            }
            Err(ProgramError::Failed(cause)) => Err(cause),
            Err(ProgramError::Limit { breach, printed }) => {
                let progress = failure::progress(&printed, true);
                let error = CallError::Limit { breach, plugin: self.plugin.name.clone(), progress };
                Err(format!("stopped: {error}"))
            }
            Err(ProgramError::Staging(error)) => return Err(error.into()),
        })
    }

    /// `may_send` is set when the program first connects.
    fn program_run(
        &self,
        line: CommandLine,
        time: Option<Duration>,
        may_send: Arc<OnceLock<bool>>,
    ) -> ProgramRun {
        let CommandLine { name, args, mut env, cwd, stdin } = line;
        env.retain(|(name, _)| {
            !FIXED_VARIABLES.contains(&name.as_str()) && !name.starts_with("LD_")
        });
        // Later ones win, and a guest cannot override the plugin's table.
        env.extend(self.plugin.env.iter().cloned());
        let (denials, visits) = (self.report.clone(), self.report.clone());
        let before_sending = self.call.before_sending.clone();
        let before_connecting = move |origin: &Url| {
            let may_send =
                *may_send.get_or_init(|| before_sending.as_ref().is_none_or(|ask| ask()));
            if may_send {
                visits.visit(origin.to_string());
            }
            may_send
        };
        ProgramRun {
            cwd: normalize(self.grant.workspace().root(), Path::new(&cwd)),
            grant: self.grant.clone(),
            sees_tmp: self.sees_tmp,
            max_output: self.command_output_limit(),
            time,
            stop: CancellationToken::new(),
            on_denial: Arc::new(move |denial| denials.deny(denial)),
            before_connecting: Arc::new(before_connecting),
            name,
            args,
            env,
            stdin,
        }
    }
}
