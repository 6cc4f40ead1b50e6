use std::{
    process::Command,
    sync::{Arc, RwLock},
};

use crate::support::{ModelServer, Project, Reply, Request};

/// Holds back the model's answers until it is opened.
#[derive(Clone, Default)]
pub struct Gate(Arc<RwLock<bool>>);

impl Gate {
    pub fn open(&self) {
        *self.0.write().unwrap() = true;
    }

    pub fn close(&self) {
        *self.0.write().unwrap() = false;
    }

    pub fn pass(&self) {
        while !*self.0.read().unwrap() {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }
}

/// Adds `a.toml` and `b.toml`: paddock.toml, for workers whose requests say which they are.
pub fn name_workers(project: &Project) {
    for name in ["a", "b"] {
        let named = format!("{}body = {{ user = \"{name}\" }}\n", project.read("paddock.toml"));
        project.write(&format!("{name}.toml"), named);
    }
}

pub fn worker_of(request: &Request) -> &str {
    request.0["user"].as_str().unwrap()
}

/// Answers `done` once `gate` is open.
pub fn gated_model(gate: &Gate) -> ModelServer {
    let gate = gate.clone();
    ModelServer::start(move |_| {
        gate.pass();
        Reply::text("done")
    })
}

/// How often the newest run has been taken over.
pub fn takeovers(project: &Project) -> usize {
    std::fs::read_to_string(project.journal()).unwrap().matches("run.resumed").count()
}

/// Has `outer` run `inner`, whose environment has been cleared.
pub fn wrap(mut outer: Command, inner: &Command) -> Command {
    outer.arg(inner.get_program()).args(inner.get_args()).env_clear();
    outer.envs(inner.get_envs().map(|(name, value)| (name, value.unwrap())));
    outer.current_dir(inner.get_current_dir().unwrap_or("/".as_ref()));
    outer
}
