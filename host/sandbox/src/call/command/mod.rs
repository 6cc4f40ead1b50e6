//! A component or a native program that a guest runs inside its own call.

mod program;
mod spelling;
mod start;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use paddock_grants::{CallGrant, Grant, Workspace};
use tokio::sync::OwnedSemaphorePermit;
use wasmtime::component::{ComponentType, Lift, Lower};

pub use self::program::{ProgramError, ProgramOutput, ProgramRun, Programs};
use super::{
    Guest, blank_denial,
    failure::{self, Stop},
    guest::Remains,
    instance::Instance,
    output::Capture,
    shared::{Loan, Spoiled},
};
use crate::{
    Breach, CallError, Plugin, capacity::MAX_COMMAND_DEPTH, compile::Linked, report::CallReport,
    sandbox::READ_DOCUMENT,
};

/// The commands that have the slots may be waiting for memory that this call holds.
const MAX_WAIT_FOR_SLOTS: Duration = Duration::from_secs(300);

/// The status of a command that its caller's time limit stopped, as the `timeout` command gives it.
const TIMED_OUT_STATUS: i32 = 124;

/// The commands that a call's agent has.
pub trait Commands: Send + Sync {
    fn names(&self) -> Vec<String>;
    /// An error is given to the guest.
    fn find(&self, name: &str) -> Result<Command, String>;
    /// Told when a command has to wait for the compiler.
    fn note_compiling(&self, _plugin: &str) {}
}

pub struct Command {
    pub plugin: Plugin,
    /// What its plugin may do for this agent. It gets only what the guest that runs it has too.
    pub grant: CallGrant,
    /// Whether it may call the agent's tools and run other commands.
    pub calls_tools: bool,
    /// Whether a path that the user grants the calling plugin is added to `grant` too.
    pub gets_granted_paths: bool,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(super) struct CommandLine {
    name: String,
    args: Vec<String>,
    env: Vec<(String, String)>,
    cwd: String,
    stdin: Vec<u8>,
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub(super) struct CommandOutput {
    status: i32,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Guest {
    pub(super) fn command_names(&self) -> Vec<String> {
        let commands = self.call.commands.iter().filter(|_| self.runs_commands);
        let others = commands.flat_map(|commands| commands.names());
        let names = BTreeSet::from_iter(others.chain(self.program_names()));
        names
            .into_iter()
            .filter(|name| name != READ_DOCUMENT)
            .chain([READ_DOCUMENT.to_owned()])
            .collect()
    }

    /// The outer error stops this guest, and the inner one is returned to it.
    pub(super) async fn run_command(
        &mut self,
        line: CommandLine,
        time: Option<Duration>,
    ) -> wasmtime::Result<Result<CommandOutput, String>> {
        if !line.cwd.is_empty() && !line.cwd.starts_with('/') || line.cwd.contains('\0') {
            return Ok(Err(format!("the working folder {:?} is not an absolute path", line.cwd)));
        }
        let line = self.prefer_listed_pytest(line);
        if self.may_run_program(&line) {
            return self.run_program(line, time).await;
        }
        let command = match self.find_command(&line.name) {
            Ok(command) => command,
            Err(error) => return Ok(self.refuse_program(&line, error)),
        };
        let ready = self.call.clock.uncharged(self.prepare_command(&command, &line.name));
        match ready.ok_or_else(|| self.timed_out())?.await {
            Ok((linked, slots)) => self.run_prepared(command, line, time, &linked, slots).await,
            Err(cause) => Ok(Err(format!("{} cannot start: {cause}", line.name))),
        }
    }

    fn find_command(&self, name: &str) -> Result<Command, String> {
        if name == READ_DOCUMENT {
            let plugin = self.plugin.document_reader();
            let plugin = plugin.map_err(|cause| format!("{name} cannot start: {cause}"))?;
            let nowhere = Arc::new(Workspace::new("/".into()));
            let grant = CallGrant::new(name.to_owned(), Grant::default(), nowhere);
            return Ok(Command { plugin, grant, calls_tools: false, gets_granted_paths: false });
        }
        match self.call.commands.as_ref().filter(|_| self.runs_commands) {
            _ if self.depth >= MAX_COMMAND_DEPTH => {
                Err(format!("{name} cannot start: commands nest at most {MAX_COMMAND_DEPTH} deep"))
            }
            Some(commands) => commands.find(name),
            None if self.plugin.calls_tools => Err(format!("{name} cannot be run from here")),
            None => Err(format!(
                "{name} cannot start: to run commands, add calls_tools = true under [plugins.{}]",
                self.plugin.name
            )),
        }
    }

    /// Waits for its code and for room to run it.
    fn prepare_command(
        &self,
        command: &Command,
        name: &str,
    ) -> impl Future<Output = Result<(Arc<Linked>, OwnedSemaphorePermit), String>> + use<> {
        let (plugin, capacity) = (command.plugin.0.clone(), &self.plugin.sandbox.capacity);
        if command.plugin.needs_compiling() {
            self.call.commands.iter().for_each(|commands| commands.note_compiling(&plugin.name));
        }
        let slots = capacity.command_slots.get(self.depth).filter(|_| name != READ_DOCUMENT);
        let slots = slots.unwrap_or(&capacity.document_slots).clone();
        async move {
            let linked = plugin.linked().await.map_err(|error| error.to_string())?;
            if let Ok(reserved) = slots.clone().try_acquire_many_owned(linked.slots) {
                return Ok((linked, reserved));
            }
            // The timer is made on the guest thread that the call moves to.
            tokio::task::yield_now().await;
            let reserved = slots.acquire_many_owned(linked.slots);
            match tokio::time::timeout(MAX_WAIT_FOR_SLOTS, reserved).await {
                Ok(Ok(reserved)) => Ok((linked, reserved)),
                _ => Err("too many commands are running".to_owned()),
            }
        }
    }

    /// This guest needs room for the output, and as much again to do anything with it.
    fn command_output_limit(&self) -> (u64, Breach) {
        let max_memory = self.call.plugin.limits.max_memory;
        let mut breach = Breach::of_bytes("max_memory", max_memory);
        breach.limit += ", by a command that printed over half of that";
        (max_memory / 2, breach)
    }

    async fn run_prepared(
        &mut self,
        command: Command,
        line: CommandLine,
        time: Option<Duration>,
        linked: &Linked,
        slots: OwnedSemaphorePermit,
    ) -> wasmtime::Result<Result<CommandOutput, String>> {
        let (name, secrets) = (line.name.clone(), command.plugin.0.secrets.clone());
        let note = self.spelling_note(&line);
        if !linked.entry.is_command() {
            return Ok(Err(format!("{name} is not a command")));
        }
        let (outer, blanker) = (self.report.clone(), secrets.clone());
        let report = CallReport::telling(Arc::new(move |url| outer.visit(blanker.blank(url))));
        let (max_output, breach) = self.command_output_limit();
        let [stdout, stderr] =
            [(); 2].map(|()| Capture::whole(max_output, breach.clone(), report.clone()));

        let (guest, borrowed) = self.lend_to(&command, line, [&stdout, &stderr], &report);
        let mut instance = Instance::new(linked, guest, false, slots);
        let ended = tokio::select! {
            biased;
            ended = instance.run_command(linked) => Some(ended.map_err(Stop::Trapped)),
            () = elapsed(time) => None,
        };
        let Remains { mut files, memory, has_outside_effect } =
            instance.finish().ok_or_else(|| wasmtime::format_err!("a command was lost"))?;
        self.memory.take_back(memory);

        let (findings, caller) = (report.take(), &self.call.plugin);
        let has_changed = borrowed.end(&mut files);
        let status = match (findings.breach, ended) {
            (Some(breach), _) => Err(failure::limit(caller, breach)),
            (None, Some(ended)) => failure::exit_status(ended)
                .map_err(|stop| stop.explain(caller, &secrets.blank(stderr.last()))),
            (None, None) if has_changed => Err(CallError::Trap("its time ran out".into())),
            (None, None) => Ok(TIMED_OUT_STATUS),
        };
        for denial in findings.denials {
            let mut denial = blank_denial(denial, &secrets);
            denial.grantable.take_if(|right| !command.gets_granted_paths || right.path().is_none());
            self.report.deny(denial);
        }
        let error = status.as_ref().err().filter(|error| has_changed || is_timeout(error));
        let spoiled = error.and_then(|error| Spoiled::by(&name, error, |_| true));
        self.take_back(Loan { files, has_outside_effect, spoiled })?;
        Ok(match status {
            Ok(status) => {
                let mut stderr = stderr.bytes();
                stderr.extend(note.filter(|_| status != 0).unwrap_or_default().bytes());
                Ok(CommandOutput { status, stdout: stdout.bytes(), stderr })
            }
            Err(CallError::Trap(cause)) => Err(format!("{name} crashed: {cause}")),
            Err(error) => Err(format!("{name} was stopped: {error}")),
        })
    }
}

/// Ends after `time`, or never.
async fn elapsed(time: Option<Duration>) {
    let Some(time) = time else { return std::future::pending().await };
    // The timer is made on the guest thread that the call moves to.
    tokio::task::yield_now().await;
    tokio::time::sleep(time).await;
}

fn is_timeout(error: &CallError) -> bool {
    matches!(error, CallError::Limit { breach, .. } if breach.key == "timeout")
}
