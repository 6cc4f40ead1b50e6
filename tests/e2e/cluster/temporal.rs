use std::{iter::repeat_with, net::TcpListener, process::Command};

use serde_json::Value;
use tempfile::TempDir;

use super::network::Host;
use crate::support::{Finished, Project, Running, wait_until};

/// `temporal server start-dev`, with a database that outlives a restart.
pub struct Temporal {
    pub address: String,
    host: Option<Host>,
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
    pub fn start() -> Self {
        Self::on(None, &[])
    }

    /// On `host`, or else on loopback.
    pub fn on(host: Option<Host>, settings: &[&str]) -> Self {
        let settings = settings.iter().chain(&["frontend.enableServerVersionCheck=false"]);
        let mut temporal = Self {
            address: host.map_or_else(free_address, |host| format!("{}:7233", host.address())),
            host,
            settings: settings.map(|it| format!("--dynamic-config-value={it}")).collect(),
            server: None,
            folder: tempfile::tempdir().unwrap(),
        };
        temporal.restart();
        temporal
    }

    pub fn kill(&mut self) {
        self.server = None;
    }

    /// Kills the server, if it runs, and starts it again.
    pub fn restart(&mut self) {
        self.kill();
        let (mut command, (ip, port)) = (self.command(), self.address.split_once(':').unwrap());
        // Its own parts reach each other on loopback, so on a host it listens on both addresses.
        let ip = if self.host.is_some() { "0.0.0.0" } else { ip };
        command.args(["server", "start-dev", "--headless", "--ip", ip, "--port", port]);
        command.args(&self.settings);
        command.arg("--db-filename").arg(self.folder.path().join("db"));
        if let Some(host) = self.host {
            command = host.command(&command);
        }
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

    /// Waits until Temporal has handed the run's activity to a worker for the `attempt`th time.
    #[track_caller]
    pub fn wait_for_attempt(&self, run: &Value, attempt: u64) {
        let describe = ["describe", "--output", "json", "-w", run["run_id"].as_str().unwrap()];
        wait_until("Temporal has offered the run again", || {
            let activity = self.workflow(&describe).json()["pendingActivities"][0].take();
            std::thread::sleep(std::time::Duration::from_millis(250));
            activity["attempt"].as_u64() >= Some(attempt)
                && activity["state"] == "PENDING_ACTIVITY_STATE_STARTED"
        });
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
