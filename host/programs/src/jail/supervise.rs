//! The thread that starts a jail, holds it to its limits, serves its proxy and sees it end.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, PipeReader, Read},
    os::fd::OwnedFd,
    sync::{Arc, mpsc},
    thread,
};

use paddock_sandbox::Breach;
use paddock_workspace::Time;
use rustix::{
    event::{PollFd, PollFlags, poll},
    process::{self, Pid, PidfdFlags, Resource, Rlimit, Signal},
};
use serde_json::Value;
use tokio::io::unix::AsyncFd;

use super::{
    Ending, JailLimits, Pipes, Spawn,
    bubblewrap::{self, Bubblewrap},
    child::Child,
    namespaces,
    proxy::{self, Proxy},
    usage,
};
use crate::{JailError, files::JailFiles};

/// The kernel's own limit counts threads too. It stops a fork bomb between two measurements.
const TASKS_PER_PROCESS: u64 = 8;
const MIN_TASKS: u64 = 1024;

/// The jail's first process. When it ends, the kernel ends all the others.
struct Init {
    pid: Pid,
    handle: OwnedFd,
    /// Unmounting an overlay flushes the whole disk. While this is open, nothing waits for that.
    _mounts: Option<File>,
}

struct Running {
    child: Child,
    exit: AsyncFd<OwnedFd>,
    status: BufReader<PipeReader>,
    init: Init,
    listener: Option<std::net::TcpListener>,
}

/// A jail that is being set up, as far as that goes without its overlays. Dropping it ends the jail.
pub(super) struct Starting {
    /// Taken to let the jail's thread go on.
    files: Option<mpsc::Sender<Arc<JailFiles>>>,
    started: mpsc::Receiver<Result<Pipes, JailError>>,
}

impl Starting {
    pub fn new(spawn: Spawn) -> Result<Self, JailError> {
        let ((files, filled), (sender, started)) = (mpsc::channel(), mpsc::channel());
        thread::Builder::new().name("paddock-jail".into()).spawn(move || {
            let runtime = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime,
                Err(error) => return drop(sender.send(Err(error.into()))),
            };
            runtime.block_on(async move {
                match start(&spawn, filled) {
                    Ok((running, files, pipes)) => {
                        drop(sender.send(Ok(pipes)));
                        supervise(running, spawn, files).await;
                    }
                    Err(error) => drop(sender.send(Err(error))),
                }
            });
            runtime.shutdown_background();
        })?;
        Ok(Self { files: Some(files), started })
    }

    /// Returns once the program is free to start.
    pub fn run(mut self, files: Arc<JailFiles>) -> Result<Pipes, JailError> {
        drop(self.files.take().map(|sender| sender.send(files)));
        self.started.recv().map_err(io::Error::other)?
    }
}

impl Drop for Starting {
    /// Waits, since bubblewrap may still be making mount points in folders that are about to go.
    fn drop(&mut self) {
        if self.files.take().is_some() {
            drop(self.started.recv());
        }
    }
}

fn start(
    spawn: &Spawn,
    filled: mpsc::Receiver<Arc<JailFiles>>,
) -> Result<(Running, Arc<JailFiles>, Pipes), JailError> {
    let (Bubblewrap { mut child, status, gate }, mut pipes) =
        bubblewrap::start(spawn).map_err(|error| match error.raw_os_error() {
            Some(libc::ENOSYS | libc::EINVAL | libc::EPERM) => {
                JailError::refused(&error.to_string())
            }
            _ => error.into(),
        })?;
    let mut status = BufReader::new(status);
    let pid = next_number(&mut status, "child-pid").and_then(Pid::from_raw);
    let init = pid.ok_or(io::ErrorKind::NotFound.into()).and_then(Init::open);
    let confined = init.and_then(|init| {
        init.limit(&spawn.launch.limits)?;
        let listener = spawn.gateway.as_ref().map(|_| namespaces::listen_in(init.pid, proxy::PORT));
        Ok((listener.transpose()?, init))
    });
    match confined {
        Ok((listener, init)) => {
            let exit = child.exit()?;
            let files = filled.recv().map_err(io::Error::other)?;
            gate.open()?;
            Ok((Running { child, exit, status, init, listener }, files, pipes))
        }
        Err(error) => {
            // Most likely the jail is gone, and bubblewrap has said why.
            child.kill();
            drop(gate);
            let mut printed = String::new();
            let _ = pipes.stderr.read_to_string(&mut printed);
            Err(if printed.is_empty() { error.into() } else { JailError::refused(&printed) })
        }
    }
}

/// Reads bubblewrap's reports up to the one with `key`.
fn next_number(status: &mut impl BufRead, key: &str) -> Option<i32> {
    let mut reports = status.lines().map_while(Result::ok);
    reports
        .find_map(|line| serde_json::from_str::<Value>(&line).ok()?[key].as_i64()?.try_into().ok())
}

async fn supervise(running: Running, spawn: Spawn, files: Arc<JailFiles>) {
    let Running { child, exit, mut status, init, listener } = running;
    let Spawn { launch, gateway, ended, .. } = spawn;
    let (limits, stop) = (launch.limits, launch.stop.clone());
    if let Some((gateway, listener)) = gateway.zip(listener) {
        tokio::spawn(Proxy { gateway, launch: Arc::new(launch) }.serve(listener));
    }
    let interruption = tokio::select! {
        biased;
        _ = exit.readable() => None,
        () = stop.cancelled() => Some(Ending::Stopped),
        breach = first_breach(init.pid, limits, &files) => Some(Ending::Limit(breach)),
    };
    init.end();
    let _ = exit.readable().await;
    drop(child);

    let bytes = usage::disk_bytes(&files.scratch());
    let ending = match usage::check_disk(bytes, &limits) {
        Some(breach) => Ending::Limit(breach),
        None => {
            let _ = files.end.set((Time::now(), bytes));
            let exited =
                || next_number(&mut status, "exit-code").map_or(Ending::Failed, Ending::Exited);
            interruption.unwrap_or_else(exited)
        }
    };
    // Whoever waits for the end can then give up the layer at once.
    drop(files);
    ended.send_replace(Some(ending));
}

async fn first_breach(init: Pid, limits: JailLimits, files: &JailFiles) -> Breach {
    let scratch = files.scratch();
    let expired = async {
        let Some(timeout) = limits.timeout else { return std::future::pending().await };
        tokio::time::sleep(timeout).await;
        JailLimits::timeout_breach(timeout)
    };
    tokio::select! {
        breach = expired => breach,
        breach = usage::watch(move || usage::check_processes(init, &limits)) => breach,
        breach = usage::watch(move || usage::check_disk(usage::disk_bytes(&scratch), &limits)) => breach,
    }
}

impl Init {
    fn open(pid: Pid) -> io::Result<Self> {
        let handle = process::pidfd_open(pid, PidfdFlags::empty())?;
        let _mounts = File::open(format!("/proc/{}/ns/mnt", pid.as_raw_pid())).ok();
        Ok(Self { pid, handle, _mounts })
    }

    /// All that it starts inherits these.
    fn limit(&self, limits: &JailLimits) -> io::Result<()> {
        let tasks = limits.max_processes.saturating_mul(TASKS_PER_PROCESS).max(MIN_TASKS);
        for (resource, most) in
            [(Resource::Nproc, tasks), (Resource::Fsize, limits.max_disk), (Resource::Core, 0)]
        {
            let most = Some(most.min(process::getrlimit(resource).maximum.unwrap_or(u64::MAX)));
            process::prlimit(Some(self.pid), resource, Rlimit { current: most, maximum: most })?;
        }
        // If the machine runs out of memory between two measurements, the jail is what ends.
        let _ = fs::write(format!("/proc/{}/oom_score_adj", self.pid.as_raw_pid()), "1000");
        Ok(())
    }

    /// Blocks until no process of the jail is left.
    fn end(&self) {
        let _ = process::pidfd_send_signal(&self.handle, Signal::KILL);
        let _ = rustix::io::retry_on_intr(|| {
            poll(&mut [PollFd::new(&self.handle, PollFlags::IN)], None)
        });
    }
}

impl Drop for Init {
    fn drop(&mut self) {
        self.end();
    }
}
