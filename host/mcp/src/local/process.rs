//! One jailed server, and the session on its standard input and output.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use paddock_grants::{Access, CallGrant, Denial};
use paddock_programs::{Ending, Jail, JailError, Jails, Launch, Pipes};
use paddock_sandbox::{Breach, CallLimits, Outcome};
use rmcp::{
    RoleClient, model::ProtocolVersion, service::ClientLifecycleMode,
    transport::async_rw::AsyncRwTransport,
};
use tokio::{
    net::unix::pipe::{Receiver, Sender},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::{blocking, noise::WithoutNoise, output::Output, writes::CallFiles};
use crate::{
    ServerError,
    connection::{Connection, starting},
};

/// How long a server that has closed its output gets to exit, and to finish its standard error.
const GRACE: Duration = Duration::from_secs(2);
/// One call reports at most this many denials, and as many addresses.
pub(super) const MAX_REPORTED: usize = 20;

/// Dropping it ends the server, and all that it started.
pub(super) struct Process {
    pub connection: Connection,
    pub program: Program,
    /// What [`Jail::discarded_paths`] gave before any call.
    paths_at_start: BTreeSet<PathBuf>,
}

/// A server that may not have a session yet.
pub(super) struct Program {
    pub jail: Jail,
    pub output: Arc<Output>,
    limits: CallLimits,
    has_printed_all: CancellationToken,
    traffic: SharedTraffic,
}

/// What the jail's proxy has seen since it was last reported.
#[derive(Default)]
struct Traffic {
    denials: Vec<Denial>,
    urls: Vec<String>,
}

#[derive(Clone, Default)]
struct SharedTraffic(Arc<Mutex<Traffic>>);

impl Process {
    /// It sees what is staged in `files`.
    pub async fn start(
        jails: &Jails,
        launch: impl Fn() -> Launch,
        files: Option<&CallFiles>,
        limits: &CallLimits,
    ) -> Result<Self, ServerError> {
        // Many older servers hang or exit if their first request is not `initialize`.
        match Self::start_as(jails, launch(), files, ClientLifecycleMode::Initialize, limits).await
        {
            Err(refusal @ ServerError::Refused(_)) => {
                let preferred_versions = vec![ProtocolVersion::LATEST];
                let newest = ClientLifecycleMode::Discover { preferred_versions };
                Self::start_as(jails, launch(), files, newest, limits).await.or(Err(refusal))
            }
            started => started,
        }
    }

    /// A denial for each path that calls have made in the workspace, if `grant` has no files.
    pub fn discarded_writes(&self, grant: &CallGrant) -> Vec<Denial> {
        let paths = self.program.jail.discarded_paths();
        let new = paths.difference(&self.paths_at_start).take(MAX_REPORTED);
        new.filter_map(|path| grant.check_path(path, Access::Write).err()).collect()
    }

    async fn start_as(
        jails: &Jails,
        mut launch: Launch,
        files: Option<&CallFiles>,
        lifecycle: ClientLifecycleMode,
        limits: &CallLimits,
    ) -> Result<Self, ServerError> {
        let (traffic, stop) = (SharedTraffic::default(), launch.stop.clone());
        traffic.watch(&mut launch);
        let (jails, files) = (jails.clone(), files.cloned());
        let start = move || jails.start(launch, files.as_ref().map(CallFiles::lock).as_deref_mut());
        let started = blocking(start).await?;
        let (jail, Pipes { stdin, stdout, stderr }) =
            started.map_err(|e| ServerError::failed(&e))?;

        let (output, has_printed_all) = (Output::new(limits), CancellationToken::new());
        let collecting = output.clone().collect(Receiver::from_owned_fd(stderr.into())?);
        let (done, watched) = (has_printed_all.clone(), output.clone());
        tokio::spawn(async move {
            collecting.await;
            if watched.is_flood() {
                stop.cancel();
            }
            done.cancel();
        });
        let stdout = WithoutNoise::new(output.counted(Receiver::from_owned_fd(stdout.into())?));
        let transport =
            AsyncRwTransport::<RoleClient, _, _>::new(stdout, Sender::from_owned_fd(stdin.into())?)
                .with_max_line_length(
                    usize::try_from(limits.max_output).unwrap_or(usize::MAX).max(1),
                );
        let program = Program { jail, output, limits: *limits, has_printed_all, traffic };
        match starting(limits, Connection::open(transport, lifecycle, limits)).await {
            Ok(connection) => {
                let paths_at_start = program.jail.discarded_paths();
                Ok(Self { connection, program, paths_at_start })
            }
            Err(error) => Err(program.explain(error).await),
        }
    }
}

impl Program {
    /// Ends it. False if it had failed or passed a limit, and so may have left files half written.
    pub async fn end(&self) -> bool {
        self.jail.stop();
        let ending = self.jail.ended().await;
        matches!(ending, Ending::Stopped | Ending::Exited(0)) && !self.output.is_flood()
    }

    /// Finds out why a connection was closed.
    pub async fn explain(&self, error: ServerError) -> ServerError {
        if !matches!(error, ServerError::Closed) {
            return error;
        } else if self.output.is_flood() {
            return ServerError::Limit(Breach::of_bytes("max_transfer", self.limits.max_transfer));
        }
        let ending = timeout(GRACE, self.jail.ended()).await;
        let _ = timeout(GRACE, self.has_printed_all.cancelled()).await;
        let (printed, denials) = (self.output.tail(), self.traffic.lock().denials.clone());
        let has_exited = matches!(ending, Ok(Ending::Exited(_)));
        let cause = match ending {
            Ok(Ending::Limit(breach)) => return ServerError::Limit(breach),
            Ok(Ending::Failed) => return ServerError::failed(&JailError::refused(&printed)),
            Ok(Ending::Exited(status)) => format!("it exited with status {status}"),
            Ok(Ending::Stopped) | Err(_) => error.to_string(),
        };
        let lines = [cause, printed].into_iter().chain(denials.iter().map(ToString::to_string));
        let text = Vec::from_iter(lines.filter(|line| !line.is_empty())).join("\n");
        if has_exited { ServerError::Exited(text) } else { ServerError::Failed(text) }
    }

    /// Moves what the server has printed, reached and been refused into `outcome`.
    pub fn report(&self, outcome: &mut Outcome) {
        let Traffic { denials, urls } = std::mem::take(&mut *self.traffic.lock());
        (outcome.denials, outcome.urls, outcome.log) = (denials, urls, self.output.take_log());
    }
}

impl SharedTraffic {
    fn watch(&self, launch: &mut Launch) {
        let (refused, allowed) = (self.clone(), self.clone());
        launch.on_denial = Arc::new(move |denial| add(&mut refused.lock().denials, denial));
        launch.before_connecting = Arc::new(move |url| {
            add(&mut allowed.lock().urls, url.origin().ascii_serialization());
            true
        });
    }

    fn lock(&self) -> MutexGuard<'_, Traffic> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if list.len() < MAX_REPORTED && !list.contains(&item) {
        list.push(item);
    }
}
