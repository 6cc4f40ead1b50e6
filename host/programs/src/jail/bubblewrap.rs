//! Bubblewrap's command line, and its process.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, PipeReader, Seek, Write},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{ffi::OsStrExt, process::CommandExt},
    },
    process::Command,
};

use rustix::fs::{MemfdFlags, memfd_create};

use super::{Pipes, Spawn, child::Child, gate::Gate, proxy, seccomp};

#[rustfmt::skip]
const ISOLATION: [&str; 12] = [
    "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--die-with-parent",
    "--new-session", "--clearenv", "--hostname", "paddock", "--proc", "/proc",
];
const MAX_SHARED_MEMORY: u64 = 256 << 20;
/// The empty file that bubblewrap makes of what it reads from the gate.
const GATE_FILE: &str = "/run/paddock/started";

/// Bubblewrap, which mounts no overlay and runs no program until `gate` is opened.
pub(super) struct Bubblewrap {
    pub child: Child,
    /// One JSON object a line: first the jail's first process, then the program's status.
    pub status: PipeReader,
    pub gate: Gate,
}

/// The descriptors that bubblewrap inherits.
#[derive(Default)]
struct Passed(Vec<OwnedFd>);

impl Passed {
    /// Returns the argument that names it.
    fn add(&mut self, fd: impl Into<OwnedFd>) -> OsString {
        let fd = fd.into();
        let number = fd.as_raw_fd().to_string();
        self.0.push(fd);
        number.into()
    }
}

pub(super) fn start(spawn: &Spawn) -> io::Result<(Bubblewrap, Pipes)> {
    let ((status, status_end), (gate, gate_end)) = (io::pipe()?, Gate::new()?);
    let mut passed = Passed::default();
    let mut options = isolation(spawn);
    options.extend(["--json-status-fd".into(), passed.add(status_end)]);
    options.extend(["--seccomp".into(), passed.add(memory_file(&seccomp::filter()?)?)]);
    for (path, content) in &spawn.mounts.copies {
        options.extend(["--perms", "0644", "--file"].map(OsString::from));
        options.extend([passed.add(memory_file(content)?), path.into()]);
    }
    options.extend_from_slice(&spawn.mounts.early);
    options.extend(["--file".into(), passed.add(gate_end), GATE_FILE.into()]);
    options.extend_from_slice(&spawn.mounts.late);
    options.extend(last_options(spawn));
    // Through a file, since anyone on the machine can read a command line.
    let options = passed.add(memory_file(&terminated(&options)?)?);

    let ((stdin_end, stdin), (stdout, stdout_end), (stderr, stderr_end)) =
        (io::pipe()?, io::pipe()?, io::pipe()?);
    let mut command = Command::new(&spawn.bwrap);
    command.arg("--args").arg(options).arg("--");
    command.args(&spawn.command).args(&spawn.launch.args).env_clear().process_group(0);
    let streams = [stdin_end.into(), stdout_end.into(), stderr_end.into()];
    let child = Child::spawn(command, streams, &passed.0)?;
    Ok((Bubblewrap { child, status, gate }, Pipes { stdin, stdout, stderr }))
}

fn isolation(Spawn { launch, .. }: &Spawn) -> Vec<OsString> {
    let shared_memory = MAX_SHARED_MEMORY.min(launch.limits.max_memory).max(1).to_string();
    let devices = ["--dev", "/dev", "--size", &shared_memory, "--tmpfs", "/dev/shm"];
    ISOLATION.into_iter().chain(devices).map(OsString::from).collect()
}

/// What follows the mounts.
fn last_options(Spawn { launch, gateway, .. }: &Spawn) -> Vec<OsString> {
    // Both are in memory, and have no limit of their own.
    let mut options =
        Vec::from(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir"].map(OsString::from));
    options.push(launch.cwd.clone().into());
    let proxy = gateway.iter().flat_map(|_| proxy::variables());
    for (name, value) in proxy.chain(launch.env.iter().cloned()) {
        if !name.is_empty() && !name.contains('=') {
            options.extend(["--setenv".into(), name.into(), value.into()]);
        }
    }
    options
}

/// A zero byte in a value would begin an option of the guest's choosing.
fn terminated(options: &[OsString]) -> io::Result<Vec<u8>> {
    if options.iter().any(|option| option.as_bytes().contains(&0)) {
        return Err(io::Error::other("a variable or path holds a zero byte"));
    }
    Ok(options.iter().flat_map(|option| option.as_bytes().iter().copied().chain([0])).collect())
}

fn memory_file(bytes: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create("paddock", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    file.rewind().map(|()| file)
}
