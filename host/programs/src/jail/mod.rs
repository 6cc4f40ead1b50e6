//! Starting a jail, and what can be done with one.

#[cfg(target_os = "linux")]
mod bubblewrap;
#[cfg(target_os = "linux")]
mod child;
#[cfg(target_os = "linux")]
mod gate;
#[cfg(target_os = "linux")]
mod namespaces;
#[cfg(target_os = "linux")]
mod proxy;
#[cfg(target_os = "linux")]
mod seccomp;
#[cfg(target_os = "linux")]
mod supervise;
#[cfg(target_os = "linux")]
mod usage;

use std::{
    collections::BTreeSet,
    fs::DirBuilder,
    io::{PipeReader, PipeWriter},
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use paddock_grants::{CallGrant, Denial};
use paddock_sandbox::{Breach, Sandbox};
use paddock_workspace::{FileError, Transaction};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

use crate::{
    JailError, Staged,
    files::{IfChanged, JailFiles, Mount, MountArguments, MountKind},
    toolchain::{SearchPath, Toolchain},
};

const HOME: &str = "/run/paddock/home";
/// Programs leave much behind in their temporary folder, and the shell's `/tmp` is kept.
const TMPDIR: &str = "/var/tmp";

/// What all jails share. Cheap to clone.
#[derive(Clone)]
pub struct Jails {
    folder: PathBuf,
    sandbox: Sandbox,
}

/// What one program, with all that it starts, may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct JailLimits {
    pub timeout: Option<Duration>,
    pub max_memory: u64,
    pub max_processes: u64,
    /// Bytes that it has written, with the build products that it was given.
    pub max_disk: u64,
}

/// A program to start. Whether the grant lists it is for the caller to check.
pub struct Launch {
    /// A name on Paddock's `PATH`, or an absolute path.
    pub program: String,
    pub args: Vec<String>,
    pub grant: CallGrant,
    /// Added to what the toolchains need. Later ones win.
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
    pub limits: JailLimits,
    /// Endings of the paths of further build products.
    pub cache: Vec<PathBuf>,
    /// What it sees besides its grant, with nothing masked.
    pub folders: Vec<Folder>,
    /// Whether its `/tmp` is the private one of the transaction that it starts from.
    pub sees_tmp: bool,
    /// Whether it gets the proxy even with no `network`, so that each host it tries is a denial.
    pub always_has_proxy: bool,
    pub stop: CancellationToken,
    /// Told of each connection that is refused.
    pub on_denial: Arc<dyn Fn(Denial) + Send + Sync>,
    /// Asked before each connection that the grant allows. It may block.
    pub before_connecting: Arc<dyn Fn(&Url) -> bool + Send + Sync>,
}

/// A path of the host that a jail has under the same name.
#[derive(Debug, Clone)]
pub struct Folder {
    pub path: PathBuf,
    pub mode: FolderMode,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FolderMode {
    /// This one may be a file too.
    ReadOnly,
    Writable,
    /// It can be written, but the writes are thrown away.
    Scratch,
}

pub struct Pipes {
    pub stdin: PipeWriter,
    pub stdout: PipeReader,
    pub stderr: PipeReader,
}

/// How a jail ended. None of its processes is left by then.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    /// 128 more than the signal's number, if a signal ended the program.
    Exited(i32),
    Limit(Breach),
    Stopped,
    /// The program did not start. [`JailError::refused`] explains what is on its standard error.
    Failed,
}

/// A running or ended program. Dropping it ends the program and all that it started.
pub struct Jail {
    files: Arc<JailFiles>,
    ending: watch::Receiver<Option<Ending>>,
    stop: CancellationToken,
    _stop_on_drop: DropGuard,
}

impl Default for JailLimits {
    fn default() -> Self {
        Self {
            timeout: Some(Duration::from_secs(600)),
            max_memory: 8 << 30,
            max_processes: 1024,
            max_disk: 16 << 30,
        }
    }
}

impl JailLimits {
    pub(crate) fn timeout_breach(timeout: Duration) -> Breach {
        Breach { key: "program_timeout", limit: humantime::format_duration(timeout).to_string() }
    }
}

impl Launch {
    /// It starts in the workspace, under the default limits.
    pub fn new(program: impl Into<String>, args: Vec<String>, grant: CallGrant) -> Self {
        Self {
            program: program.into(),
            args,
            env: Vec::new(),
            cwd: grant.workspace().root().to_owned(),
            grant,
            limits: JailLimits::default(),
            cache: Vec::new(),
            folders: Vec::new(),
            sees_tmp: false,
            always_has_proxy: false,
            stop: CancellationToken::new(),
            on_denial: Arc::new(drop),
            before_connecting: Arc::new(|_| true),
        }
    }
}

impl Jails {
    /// Jails work in `folder`, which no grant may reach. Does no I/O.
    pub fn new(folder: PathBuf, sandbox: Sandbox) -> Self {
        Self { folder, sandbox }
    }

    /// Blocks while it looks for hidden files. The program sees what is staged in `files`.
    pub fn start(
        &self,
        mut launch: Launch,
        files: Option<&mut Transaction>,
    ) -> Result<(Jail, Pipes), JailError> {
        if !cfg!(target_os = "linux") {
            return Err(JailError::Unsupported);
        }
        let search = SearchPath::new(&launch.grant);
        let named = std::env::var_os("PADDOCK_BWRAP").filter(|path| !path.is_empty());
        let bwrap = named.map(PathBuf::from).or_else(|| search.find("bwrap"));
        let bwrap = bwrap.filter(|file| file.is_file()).ok_or(JailError::NoBubblewrap)?;
        let Toolchain { command, mounts, env, .. } = Toolchain::find(&launch.program, &search)?;

        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let own = [Mount::new(HOME, MountKind::Home), Mount::new(TMPDIR, MountKind::Empty)];
        let mounts = launch.folders.iter().map(Folder::mount).chain(own).chain(mounts).collect();
        let (mut unfilled, mounts) =
            JailFiles::prepare(&self.folder.canonicalize()?, &launch, mounts)?;

        let own =
            [("HOME", HOME), ("TMPDIR", TMPDIR), ("LANG", "C.UTF-8"), ("GIT_OPTIONAL_LOCKS", "0")];
        let own = own.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned()));
        launch.env = own.chain(env).chain(launch.env).collect();
        launch.stop = launch.stop.child_token();
        let stop = launch.stop.clone();
        let (ended, ending) = watch::channel(None);
        let has_proxy = launch.always_has_proxy || launch.grant.grant().can_send();
        let gateway = has_proxy.then(|| self.sandbox.gateway());
        // Bubblewrap starts while the overlays are filled: with 10,000 files, both take as long.
        let starting = Starting::new(Spawn { bwrap, mounts, command, launch, gateway, ended })?;
        unfilled.fill(files)?;
        let files = Arc::new(unfilled.into_filled());
        let pipes = starting.run(files.clone())?;
        let _stop_on_drop = stop.clone().drop_guard();
        Ok((Jail { files, ending, stop, _stop_on_drop }, pipes))
    }
}

/// All that is needed to start a jail's processes and watch them.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
struct Spawn {
    bwrap: PathBuf,
    mounts: MountArguments,
    command: Vec<std::ffi::OsString>,
    launch: Launch,
    gateway: Option<paddock_sandbox::net::Gateway>,
    ended: watch::Sender<Option<Ending>>,
}

#[cfg(target_os = "linux")]
use supervise::Starting;

#[cfg(not(target_os = "linux"))]
enum Starting {}

#[cfg(not(target_os = "linux"))]
impl Starting {
    fn new(_: Spawn) -> Result<Self, JailError> {
        Err(JailError::Unsupported)
    }

    fn run(self, _: Arc<JailFiles>) -> Result<Pipes, JailError> {
        match self {}
    }
}

impl Folder {
    fn mount(&self) -> Mount {
        let kind = match self.mode {
            FolderMode::ReadOnly => MountKind::ReadOnly,
            FolderMode::Writable => MountKind::Writable,
            FolderMode::Scratch => MountKind::Discarded,
        };
        Mount::new(&self.path, kind)
    }
}

impl Jail {
    pub fn stop(&self) {
        self.stop.cancel();
    }

    pub async fn ended(&self) -> Ending {
        let ending = self.ending.clone().wait_for(Option::is_some).await.map(|it| it.clone());
        ending.ok().flatten().unwrap_or(Ending::Stopped)
    }

    /// Stages what the program has written so far, as far as its grant allows. Blocks. After an
    /// error `files` may have only a part of the writes, and must be dropped.
    pub fn stage_writes(&self, files: &mut Transaction) -> Result<Staged, FileError> {
        self.stage(files, IfChanged::Conflict)
    }

    /// Like [`stage_writes`](Self::stage_writes), but a write to a path that has changed since the
    /// jail started is denied, and so cannot make the commit fail.
    pub fn stage_writes_to_unchanged(&self, files: &mut Transaction) -> Result<Staged, FileError> {
        self.stage(files, IfChanged::Skip)
    }

    fn stage(&self, files: &mut Transaction, if_changed: IfChanged) -> Result<Staged, FileError> {
        if !self.files.has_grant() {
            return Ok(Staged::default());
        }
        let has_ended = self.ending.borrow().is_some();
        self.files.stage_writes(files, has_ended, if_changed)
    }

    /// With no file grant, the jail's workspace is an empty folder that is thrown away. These are
    /// the paths in it now, without build products.
    pub fn discarded_paths(&self) -> BTreeSet<PathBuf> {
        self.files.discarded_paths()
    }

    /// The paths that [`stage_writes`](Self::stage_writes) would look at now. Blocks.
    pub fn written_paths(&self) -> Vec<PathBuf> {
        self.files.written_paths()
    }

    /// Whether writes were staged while it ran. They cannot be told from its later ones.
    pub fn has_staged(&self) -> bool {
        self.files.has_staged()
    }

    /// Whether it may see other files than a new jail would: an overlay does not follow changes
    /// below it. Blocks, unless there is no file grant.
    pub fn is_stale(&self) -> bool {
        self.files.has_changed_below()
    }
}
