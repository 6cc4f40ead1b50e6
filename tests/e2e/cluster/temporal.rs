use std::{iter::repeat_with, net::TcpListener, process::Command};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Finished, Project, Running, wait_until};

/// `temporal server start-dev` on loopback, with a database that outlives a restart.
pub struct Temporal {
    pub address: String,
    settings: Vec<String>,
    server: Option<Running>,
    folder: TempDir,
}

/// A loopback address on which nothing listens, below the ports that the system hands out.
pub fn free_address() -> String {
    let addresses = repeat_with(|| format!("127.0.0.1:{}", fastrand::u16(15_000..32_000)));
    addresses.take(100).find(|address| TcpListener::bind(address).is_ok()).unwrap()
}

impl Temporal {
    /// With eager activities, which are off by default.
    pub fn start() -> Self {
        Self::with_settings(&["system.enableActivityEagerExecution=true"])
    }

    pub fn with_settings(settings: &[&str]) -> Self {
        let settings = settings.iter().chain(&["frontend.enableServerVersionCheck=false"]);
        let mut temporal = Self {
            address: free_address(),
            settings: settings.map(|it| format!("--dynamic-config-value={it}")).collect(),
            server: None,
            folder: tempfile::tempdir().unwrap(),
        };
        temporal.restart();
        temporal
    }

    /// Kills the server, if it runs, and starts it again.
    pub fn restart(&mut self) {
        self.server = None;
        let mut command = self.command();
        command.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port"]);
        command.arg(self.address.rsplit(':').next().unwrap()).args(&self.settings);
        command.arg("--db-filename").arg(self.folder.path().join("db"));
        // It picks further ports some time before it binds them, and others may get there first.
        let mut failures = Vec::new();
        while failures.len() < 3 {
            let mut server = Running::start(&mut command, "");
            let is_up = |server: &Running| server.stdout().contains("Temporal Server:");
            wait_until("Temporal starts or fails", || is_up(&server) || server.has_ended());
            if is_up(&server) {
                return self.server = Some(server);
            }
            failures.push(server.finish());
        }
        panic!("Temporal did not start: {failures:#?}");
    }

    /// Starts a worker, and waits until it has connected.
    pub fn worker(&self, project: &Project, more: &[&str]) -> Running {
        let worker = project.start(&[&["worker", "--cluster", &self.address], more].concat());
        worker.wait_for_stderr("waiting for work");
        worker
    }

    pub fn send(&self, project: &Project, goal: &str, more: &[&str]) -> Running {
        project.start(&[&["run", goal, "--json", "--cluster", &self.address], more].concat())
    }

    /// `temporal workflow ARGUMENTS`.
    pub fn workflow(&self, arguments: &[&str]) -> Finished {
        let mut command = self.command();
        command.arg("workflow").args(arguments).args(["--address", &self.address]);
        Running::start(&mut command, "").finish().ok()
    }

    /// The history of the run's last workflow, with its payloads readable.
    pub fn history(&self, run: &Value) -> String {
        self.workflow(&["show", "--output", "json", "-w", run["run_id"].as_str().unwrap()]).stdout
            + &self.workflow(&["show", "--detailed", "-w", run["run_id"].as_str().unwrap()]).stdout
    }

    fn command(&self) -> Command {
        let mut command = Command::new("temporal");
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.folder.path());
        command
    }
}

/// What `paddock runs` says of the newest run.
pub fn last_run(project: &Project) -> Value {
    project.paddock(&["runs", "--json"]).ok().json()[0].clone()
}

#[track_caller]
pub fn wait_for_status(project: &Project, status: &str) {
    wait_until(&format!("the run is {status}"), || last_run(project)["status"] == status);
}
