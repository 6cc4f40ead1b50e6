use std::{fs::File, io::Write, os::unix::ffi::OsStrExt, process::Command};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use super::{Running, process::Gathered, wait_until};

/// A process whose three standard streams are a real terminal.
pub struct Terminal {
    pub process: Running,
    keyboard: File,
    screen: Gathered,
}

impl Terminal {
    pub fn start(mut command: Command) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&master).unwrap();
        unlockpt(&master).unwrap();
        let name = ptsname(&master, Vec::new()).unwrap();
        let name = std::ffi::OsStr::from_bytes(name.as_bytes());
        let end = || File::options().read(true).write(true).open(name).unwrap();
        let process =
            Running::adopt(command.env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end()));
        let keyboard = File::from(master);
        Self { process, screen: Gathered::from(keyboard.try_clone().ok()), keyboard }
    }

    /// Waits until `part` has been shown `times` times.
    #[track_caller]
    pub fn wait_for(&self, part: &str, times: usize) {
        wait_until(&format!("the screen shows {part:?}"), || {
            self.screen.text().matches(part).count() >= times
        });
    }

    pub fn type_in(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// All that was written to the terminal, once the process has exited with `code`.
    #[track_caller]
    pub fn exits(mut self, code: i32) -> String {
        let finished = self.process.finish();
        let screen = self.screen.all();
        assert_eq!(finished.code, Some(code), "{screen}");
        screen
    }
}
