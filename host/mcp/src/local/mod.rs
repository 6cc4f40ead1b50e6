//! A server that is a native program, and so runs in the jail.

mod noise;
mod output;
mod packages;
mod pool;
mod process;
mod refusals;
mod writes;

use std::{path::PathBuf, sync::Arc};

use paddock_grants::{CallGrant, Denial};
use paddock_programs::{Folder, FolderMode, JailLimits, Jails, Launch, Staged};
use paddock_protocol::Content;
use paddock_sandbox::{Call, CallError, CallLimits, Outcome, Sandbox, net::Secrets};
use paddock_workspace::Writes;
use tokio::sync::Semaphore;

pub use self::packages::Download;
use self::{
    packages::Packages,
    pool::{Pool, Slot},
    process::Process,
    writes::CallFiles,
};
use crate::{
    Listing, ServerError,
    connection::{ToolCall, starting},
    content,
};

/// Each call of a server with files may need a process of its own.
const MAX_CALLS_WITH_FILES: usize = 8;

/// The settings of a local server.
pub struct LocalSpec {
    pub plugin: String,
    /// A name on `PATH`, or an absolute path.
    pub program: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The server's own files, which it can read whoever calls it.
    pub code: Vec<PathBuf>,
    pub limits: CallLimits,
    pub jail_limits: JailLimits,
    /// As in [`Launch::cache`].
    pub cache: Vec<PathBuf>,
    /// The folder that holds the downloads of `npx` and `uvx`.
    pub packages: PathBuf,
    /// The digest of the pinned tools, which says which download to use.
    pub digest: Option<String>,
}

pub struct LocalServer {
    spec: LocalSpec,
    sandbox: Sandbox,
    jails: Jails,
    packages: Option<Packages>,
    pool: Pool,
    calls_with_files: Semaphore,
}

impl LocalServer {
    pub fn new(sandbox: &Sandbox, jails: Jails, spec: LocalSpec) -> Self {
        Self {
            packages: Packages::of(&spec),
            sandbox: sandbox.clone(),
            pool: Pool::default(),
            calls_with_files: Semaphore::new(MAX_CALLS_WITH_FILES),
            jails,
            spec,
        }
    }

    /// Downloads its package, if it has one, and asks it for its tools. What it writes is dropped.
    pub async fn install(&self, grant: CallGrant) -> Result<(Listing, Download), ServerError> {
        let (download, failure) = match &self.packages {
            Some(packages) => packages.download(&self.jails, &self.spec, &grant).await?,
            None => (Download::default(), None),
        };
        // The download runs with no files and no keys, so its failure counts only if this fails too.
        let started = self.start(&grant, download.folder(), None).await;
        let process = started.map_err(|error| refusals::failed_start(&error, failure))?;
        let secrets = Secrets::default();
        match starting(&self.spec.limits, process.connection.list(&secrets)).await {
            Ok(listing) => Ok((listing, download)),
            Err(error) => Err(process.program.explain(error).await),
        }
    }

    pub(crate) async fn call(&self, tool: ToolCall<'_>, call: &Call) -> Outcome {
        let plugin = &self.spec.plugin;
        let (slot, mut outcome) =
            (self.pool.slot(&call.grant), Outcome::of(Ok(Content::default())));
        let (evicted, mut unkept) = (self.pool.trim().await, Vec::new());
        let calling = async {
            match call.grant.readable_roots() {
                [] => self.call_shared(&slot, tool, call, &mut outcome).await.map(|()| None),
                _ => self.call_alone(&slot, tool, call, &mut outcome, &mut unkept).await,
            }
        };
        let ended = call.cancel.run_until_cancelled(calling).await;
        let writes = match ended {
            Some(Ok(writes)) => writes,
            Some(Err(error)) => {
                outcome.result = Err(error.into_call_error(plugin));
                None
            }
            None => {
                outcome.result = Err(CallError::Cancelled);
                None
            }
        };
        outcome.denials.append(&mut unkept);
        outcome.denials.extend(refusals::of_evicted_writes(&evicted, &call.grant));
        if let Err(CallError::Tool(error)) = &outcome.result {
            outcome.denials.extend(refusals::of_missing_file(error, &call.grant));
        }
        for denial in &mut outcome.denials {
            // The process may have been started for another tool. And the user is not asked for the
            // right, since a server's call cannot be rolled back and run again.
            (denial.tool, denial.grantable) = (format!("{plugin}.{}", call.tool), None);
        }
        match writes {
            Some(writes) => self.sandbox.commit(call, writes, outcome).await,
            None => outcome,
        }
    }

    /// With no files, a process takes any number of calls at once, and outlives a cancelled one.
    async fn call_shared(
        &self,
        slot: &Slot,
        tool: ToolCall<'_>,
        call: &Call,
        outcome: &mut Outcome,
    ) -> Result<(), ServerError> {
        let process = {
            let mut kept = slot.lock().await;
            match kept.as_ref().filter(|process| !process.connection.is_closed()) {
                Some(process) => process.clone(),
                None => kept.insert(self.start_pinned(&call.grant, None).await?).clone(),
            }
        };
        let result = self.exchange(&process, tool, call, outcome).await;
        let denials = process.discarded_writes(&call.grant);
        // A process that has written would go on seeing files that the workspace does not have.
        if result.is_err() || !denials.is_empty() {
            slot.lock().await.take_if(|kept| Arc::ptr_eq(kept, &process));
        }
        refusals::add_dropped_writes(outcome, Staged { denials, ..Staged::default() });
        result
    }

    /// With files, the process is out of its slot during the call. So a call that fails or is
    /// cancelled ends it, and its writes go with it.
    ///
    /// What the server wrote since its last call joins this one's writes. Until they are staged,
    /// `unkept` holds a denial for each, and afterwards for each that was left out.
    async fn call_alone(
        &self,
        slot: &Slot,
        tool: ToolCall<'_>,
        call: &Call,
        outcome: &mut Outcome,
        unkept: &mut Vec<Denial>,
    ) -> Result<Option<Writes>, ServerError> {
        if call.shared.is_some() {
            let cause =
                "it would not see this command's files; call its tool directly, not from a shell";
            return Err(ServerError::Failed(cause.into()));
        }
        let mut kept = slot.lock().await;
        let _turn = self.calls_with_files.acquire().await;
        let files = CallFiles::new(call, self.spec.limits.max_write);
        let (mut running, mut of_last) = (None, Staged::default());
        if let Some(last) = kept.take() {
            let jailed = last.clone();
            let look =
                move || (jailed.program.jail.written_paths(), jailed.program.jail.is_stale());
            let (written, is_stale) = blocking(look).await?;
            *unkept = refusals::of_writes_between_calls(&written, &call.grant);
            if !is_stale && !last.connection.is_closed() {
                running = Some(last);
            } else if last.program.end().await {
                of_last = files.stage_earlier(last).await?;
                if of_last.is_refused {
                    of_last = Staged { denials: unkept.clone(), ..Staged::default() };
                }
            } else {
                of_last.denials = unkept.clone();
            }
        }
        let process = match running {
            Some(process) => process,
            None => self.start_pinned(&call.grant, Some(&files)).await?,
        };
        self.exchange(&process, tool, call, outcome).await?;
        let mut staged = files.stage(process.clone()).await?;
        staged.notes.append(&mut of_last.notes);
        staged.notes.extend(of_last.denials.iter().map(ToString::to_string));
        let writes = files.finish(outcome.result.is_ok()).await?;
        refusals::add_dropped_writes(outcome, staged);
        // These are reported, but are no failure of this call.
        *unkept = of_last.denials;
        // Having written, it no longer sees what a new one would.
        *kept = (writes.is_none() && !process.program.jail.has_staged()).then_some(process);
        Ok(writes)
    }

    /// Puts the server's answer in `outcome`. After an error, the process is of no more use.
    async fn exchange(
        &self,
        process: &Process,
        tool: ToolCall<'_>,
        call: &Call,
        outcome: &mut Outcome,
    ) -> Result<(), ServerError> {
        process.program.output.reset_count();
        let answer = match process.connection.call(tool, &Secrets::default()).await {
            Err(error) if error.ends_connection() => Err(process.program.explain(error).await),
            answer => Ok(answer),
        };
        process.program.report(outcome);
        if let Some(on_url) = &call.on_url {
            outcome.urls.iter().cloned().for_each(&**on_url);
        }
        outcome.result = match answer? {
            Ok(result) => content::convert(result),
            Err(error) => Err(error.into_call_error(&self.spec.plugin)),
        };
        Ok(())
    }

    async fn start_pinned(
        &self,
        grant: &CallGrant,
        files: Option<&CallFiles>,
    ) -> Result<Arc<Process>, ServerError> {
        let find = |packages: &Packages| {
            let kept = self.spec.digest.as_ref().and_then(|digest| packages.kept(digest));
            kept.ok_or(ServerError::NotDownloaded)
        };
        self.start(grant, self.packages.as_ref().map(find).transpose()?, files).await.map(Arc::new)
    }

    async fn start(
        &self,
        grant: &CallGrant,
        download: Option<PathBuf>,
        files: Option<&CallFiles>,
    ) -> Result<Process, ServerError> {
        let spec = &self.spec;
        let launch = || {
            let code =
                spec.code.iter().cloned().map(|path| Folder { path, mode: FolderMode::ReadOnly });
            let mut launch = Launch {
                env: spec.env.clone(),
                limits: JailLimits { timeout: None, ..spec.jail_limits },
                cache: spec.cache.clone(),
                folders: code.collect(),
                always_has_proxy: true,
                ..Launch::new(&spec.program, spec.args.clone(), grant.clone())
            };
            if let Some((packages, folder)) = self.packages.as_ref().zip(download.as_ref()) {
                packages.use_offline(&mut launch, folder);
            }
            launch
        };
        tracing::debug!(plugin = spec.plugin, "starting an MCP server");
        Process::start(&self.jails, launch, files, &spec.limits).await
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ServerError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| ServerError::failed(&error))
}
