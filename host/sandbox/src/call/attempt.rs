//! One run of a tool in a fresh instance.

use std::{sync::Arc, time::Duration};

use paddock_protocol::Content;
use paddock_workspace::{Finished, StateError, ToolView, Transaction, Writes};
use tokio::{sync::OwnedSemaphorePermit, task::yield_now, time::timeout};

use super::{
    Call, Guest, Outcome,
    clock::Clock,
    commit::HeldLock,
    failure::{self, Stop},
    guest::Remains,
    instance::Instance,
    shared::{Borrowed, Loan, Spoiled},
    streams::StandardStreams,
};
use crate::{
    CallError, LoadError,
    capacity::Lane,
    compile::Linked,
    inspect::{Signature, ToolManifest},
    limits::saturate,
    plugin::LoadedPlugin,
    report::CallReport,
    value::{self, Data},
};

/// A call that runs again after a conflict holds up other writers for at most this long.
const MAX_TIME_UNDER_LOCK: Duration = Duration::from_secs(1);

/// A call that has been checked, and whose plugin is compiled.
pub(super) struct PreparedCall {
    pub plugin: Arc<LoadedPlugin>,
    pub linked: Arc<Linked>,
    /// Which of the plugin's tools.
    pub index: usize,
    /// Used up by the first attempt. Not parsing them twice saves 11% of an MCP echo of 50 KB.
    pub arguments: Option<Vec<Data>>,
    pub call: Call,
    /// Whether it may run commands other than `read-document`.
    pub runs_commands: bool,
    pub lock: HeldLock,
}

/// What came of one run.
pub(super) struct Attempt {
    pub outcome: Outcome,
    /// What is left to commit.
    pub writes: Option<Writes>,
    pub has_outside_effect: bool,
}

pub(super) fn parse_arguments(
    plugin: &LoadedPlugin,
    index: usize,
    call: &Call,
) -> Result<Vec<Data>, CallError> {
    let parameters = &plugin.inspection.signatures[index].parameters;
    value::parse_arguments(parameters, &call.arguments).map_err(CallError::Arguments)
}

impl PreparedCall {
    pub fn lane(&self) -> &Lane {
        self.plugin.sandbox.capacity.lane(self.is_caller())
    }

    fn is_caller(&self) -> bool {
        self.call.nested.is_some() || self.runs_commands
    }

    /// In another guest's transaction, the private `/tmp` is that guest's.
    pub fn has_tmp(&self) -> bool {
        self.plugin.inspection.manifest.shell && self.call.shared.is_none()
    }

    /// The lock to give up before waiting in the lane. Those ahead in the callers' lane may be
    /// waiting for nested calls that need it.
    pub fn lock_to_yield(&self) -> Option<&HeldLock> {
        self.is_caller().then_some(&self.lock)
    }

    /// Whether the manifest sets `flag` for the tool.
    fn declares(&self, flag: fn(&ToolManifest) -> bool) -> bool {
        let name = &self.plugin.tools()[self.index].name;
        self.plugin.inspection.manifest.tools.get(name).is_some_and(flag)
    }

    fn new_report(&self) -> CallReport {
        let Some(on_url) = self.call.on_url.clone() else { return CallReport::default() };
        let secrets = self.plugin.secrets.clone();
        CallReport::telling(Arc::new(move |url| on_url(secrets.blank(url))))
    }

    async fn reserve_slots(&self) -> Result<OwnedSemaphorePermit, CallError> {
        if self.call.cancel.is_cancelled() {
            return Err(CallError::Cancelled);
        }
        let (slots, count) = (&self.lane().slots, self.linked.slots);
        if let Ok(reserved) = slots.clone().try_acquire_many_owned(count) {
            return Ok(reserved);
        }
        self.lock_to_yield().inspect(|lock| lock.release());
        let reserved =
            self.call.cancel.run_until_cancelled(slots.clone().acquire_many_owned(count));
        reserved
            .await
            .ok_or(CallError::Cancelled)?
            .map_err(|e| CallError::Load(LoadError::engine(e)))
    }

    fn view(&self, report: CallReport) -> ToolView {
        let is_replacing = self.declares(|tool| tool.replaces);
        ToolView {
            root: self.plugin.inspection.manifest.shell.then(|| "/".into()),
            sees_tmp: self.has_tmp(),
            is_search: is_replacing || self.declares(|tool| tool.searches),
            is_replacing,
            ..ToolView::new(self.call.grant.clone(), move |denial| report.deny(denial))
        }
    }

    fn begin_transaction(&self) -> Result<Transaction, CallError> {
        let Self { plugin, call, .. } = self;
        if let Some(shared) = &call.shared {
            return shared.take().map(|loan| loan.files).ok_or(CallError::Cancelled);
        }
        let mut files =
            Transaction::new(call.grant.clone(), plugin.limits.max_write, call.seen.clone(), drop);
        files.set_state(call.state.clone());
        if self.has_tmp() {
            files.add_private_tmp(call.tmp_owner.as_ref().unwrap_or(&plugin.name).clone());
        }
        Ok(files)
    }

    async fn interrupted(&self, clock: Clock) -> Stop {
        // Yields first, so that the timers are made on the guest thread that the call moves to.
        yield_now().await;
        let expired = async {
            if timeout(MAX_TIME_UNDER_LOCK, clock.expired()).await.is_err() {
                self.lock.release();
                clock.expired().await;
            }
        };
        match self.call.cancel.run_until_cancelled(expired).await {
            Some(()) => Stop::TimedOut,
            None => Stop::Cancelled,
        }
    }

    pub async fn attempt(&mut self) -> Result<Attempt, CallError> {
        let parsed = self.arguments.take();
        let Self { plugin, linked, index, call, .. } = &*self;
        let mut arguments = parsed.map_or_else(|| parse_arguments(plugin, *index, call), Ok)?;
        let slots = self.reserve_slots().await?;

        let (signature, report) = (&plugin.inspection.signatures[*index], self.new_report());
        let streams = StandardStreams::new(plugin, &report, self.declares(|tool| tool.echoes));
        let wasi = streams.context(plugin, call, &mut arguments);
        let mut files = self.begin_transaction()?;
        let borrowed = Borrowed::begin(&mut files, self.view(report.clone()));
        let guest = Guest::new(self, files, wasi, report.clone());
        let (clock, core) = (guest.call.clock.clone(), guest.call.core.clone());
        let returns_list = signature.result.as_ref().is_some_and(value::Shape::has_list);
        let mut instance = Instance::new(linked, guest, returns_list, slots);
        let running = async {
            if plugin.inspection.is_command {
                return instance.run_command(linked).await;
            }
            instance.invoke(linked, *index, arguments, signature.result.as_ref()).await
        };
        let ended = tokio::select! {
            biased;
            ended = core.during(running) => ended.map_err(Stop::Trapped),
            stop = self.interrupted(clock) => Err(stop),
        };

        let (log, printed) = (streams.log.text(), plugin.secrets.blank(streams.last_printed()));
        let mut result = match &streams.stdout {
            Some(stdout) => failure::of_command(plugin, ended, stdout.text(), &log),
            None => of_function(plugin, signature, ended, &printed),
        };
        let Remains { mut files, has_outside_effect, .. } =
            instance.finish().ok_or(CallError::Cancelled)?;
        let findings = report.take();
        if let Some(breach) = findings.breach {
            result = Err(failure::limit(plugin, breach));
        }
        let outcome =
            Outcome { denials: findings.denials, urls: findings.urls, log, ..Outcome::of(result) };
        let (mut outcome, mut writes) = (outcome.blanked(&plugin.secrets), None);
        let mut drops_writes = false;
        if let Some(shared) = &call.shared {
            let has_changed = borrowed.end(&mut files);
            let error = outcome.result.as_ref().err().filter(|_| has_changed);
            let spoiled =
                error.and_then(|error| Spoiled::by(&call.tool, error, |it| it.key == "max_write"));
            if has_changed {
                // After a yes the call would run again, on top of what it has written.
                outcome.denials.iter_mut().for_each(|denial| denial.grantable = None);
            }
            shared.give_back(Loan { files, has_outside_effect, spoiled });
        } else {
            drops_writes = files.has_writes();
            match self.finish(files, &mut outcome) {
                Ok(staged) => writes = staged,
                Err(error) => outcome.result = Err(error),
            }
        }
        if let Err(CallError::Limit { progress, .. }) = &mut outcome.result {
            *progress = failure::progress(&printed, drops_writes);
        }
        Ok(Attempt { outcome, writes, has_outside_effect })
    }

    /// Returns what is left to commit.
    fn finish(
        &self,
        mut files: Transaction,
        outcome: &mut Outcome,
    ) -> Result<Option<Writes>, CallError> {
        // A guest may have crashed because it could not write.
        if let Some(failure) = files.take_failure() {
            return Err(CallError::Storage(failure));
        } else if !matches!(outcome.result, Ok(_) | Err(CallError::Tool(_))) {
            return Ok(None);
        }
        let limits = &self.plugin.limits;
        let state = files.finish_state(limits.max_state).map_err(|error| match error {
            StateError::TooLarge => failure::limit(&self.plugin, limits.state_breach()),
            StateError::Io(error) => CallError::Storage(error),
        })?;
        let finished = files.finish(outcome.result.is_ok()).map_err(CallError::Storage)?;
        outcome.state = state;
        match finished {
            Finished::Unchanged(seen) => outcome.seen = seen,
            Finished::Changed(writes) => return Ok(Some(writes)),
        }
        Ok(None)
    }
}

fn of_function(
    plugin: &LoadedPlugin,
    signature: &Signature,
    ended: Result<Option<Data>, Stop>,
    log: &str,
) -> Result<Content, CallError> {
    let returned = ended.map_err(|stop| stop.explain(plugin, log))?;
    value::render(signature.result.as_ref().zip(returned), saturate(plugin.limits.max_output))
        .map_err(|value::TooLarge| failure::limit(plugin, plugin.limits.output_breach()))?
        .map_err(CallError::Tool)
}
