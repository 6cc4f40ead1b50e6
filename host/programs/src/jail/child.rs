//! Starts a process that inherits only the descriptors chosen for it.
//!
//! Choosing them between `fork` and `exec` would have the kernel copy Paddock's page tables and drop
//! them again, which takes about 3 ms. So a thread with its own table of descriptors chooses them, and the
//! standard library can use `posix_spawn`.

use std::{
    io,
    os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd},
    process::{self, Command},
    sync::mpsc,
    thread,
};

use rustix::process::{Pid, PidfdFlags, pidfd_open};
use tokio::io::{Interest, unix::AsyncFd};

/// Dropping it kills the process.
pub(super) struct Child {
    process: process::Child,
    /// Keeps the parent thread, whose end `--die-with-parent` would take for Paddock's.
    _parent: mpsc::Sender<()>,
}

impl Child {
    /// `command` must own no descriptor. It gets `streams` as its standard ones, and `passed` under
    /// the numbers that they have.
    pub fn spawn(command: Command, streams: [OwnedFd; 3], passed: &[OwnedFd]) -> io::Result<Self> {
        let numbers = streams.each_ref().map(AsRawFd::as_raw_fd);
        let passed = Vec::from_iter(passed.iter().map(AsRawFd::as_raw_fd));
        let ((sender, spawned), (_parent, dropped)) = (mpsc::channel(), mpsc::channel());
        // This thread must wake no task, as that takes a descriptor.
        thread::Builder::new().name("paddock-parent".into()).spawn(move || {
            drop(sender.send(spawn_from_own_table(command, numbers, &passed)));
            let _ = dropped.recv();
        })?;
        Ok(Self { process: spawned.recv().map_err(io::Error::other)??, _parent })
    }

    /// Becomes readable when the process has exited.
    #[expect(unsafe_code, reason = "tokio cannot tell that it is given an owned descriptor")]
    pub fn exit(&self) -> io::Result<AsyncFd<OwnedFd>> {
        let handle = pidfd_open(Pid::from_child(&self.process), PidfdFlags::empty())?;
        // SAFETY: an `OwnedFd` stays open, and the same, until it is dropped.
        Ok(unsafe { AsyncFd::register_with_interest(handle, Interest::READABLE) }?)
    }

    pub fn kill(&mut self) {
        let _ = self.process.kill();
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
        let _ = self.process.wait();
    }
}

/// Leaves the calling thread with no descriptor but the standard ones.
#[expect(unsafe_code, reason = "the standard library cannot choose what a child inherits")]
fn spawn_from_own_table(
    mut command: Command,
    streams: [RawFd; 3],
    passed: &[RawFd],
) -> io::Result<process::Child> {
    let close_all = |flags: libc::c_uint| {
        // SAFETY: the first call gives this thread a copy of the table, so no other thread's
        // descriptors change. This thread owns none by the second call, and uses none after it.
        match unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, flags) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    };
    close_all(libc::CLOSE_RANGE_UNSHARE | libc::CLOSE_RANGE_CLOEXEC)?;
    // SAFETY: these were open when the table was copied, and stay so until the last line.
    let borrow = |number| unsafe { BorrowedFd::borrow_raw(number) };
    let spawn = move || {
        for number in passed {
            rustix::io::fcntl_setfd(borrow(*number), rustix::io::FdFlags::empty())?;
        }
        let [stdin, stdout, stderr] = streams.map(|number| borrow(number).try_clone_to_owned());
        command.stdin(stdin?).stdout(stdout?).stderr(stderr?).spawn()
    };
    let spawned = { spawn }();
    // The copies would keep every pipe and lock of Paddock's open.
    let _ = close_all(0);
    spawned
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[tokio::test]
    async fn a_child_has_what_is_passed_and_not_what_paddock_inherited() {
        let null = || OwnedFd::from(std::fs::File::open("/dev/null").unwrap());
        let (passed, inherited) = (null(), rustix::io::dup(null()).unwrap());
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "for fd; do test -e /proc/$$/fd/$fd; echo $?; done", "sh"]);
        command.args([&passed, &inherited].map(|fd| fd.as_raw_fd().to_string()));
        let ((mut output, end), mut printed) = (io::pipe().unwrap(), String::new());
        let child = Child::spawn(command, [null(), end.into(), null()], &[passed]).unwrap();
        output.read_to_string(&mut printed).unwrap();
        drop(child.exit().unwrap().readable().await.unwrap());
        assert_eq!(printed, "0\n1\n");
        assert!(rustix::io::fcntl_getfd(&inherited).unwrap().is_empty());
    }
}
