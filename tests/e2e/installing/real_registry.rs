use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use super::{answer, built_in, clone_of, component, fresh, plain};
use crate::support::{Has, Project, Running};

/// Debian's docker-registry, on a loopback port of its own choice.
struct Registry {
    host: String,
    _process: Running,
    _storage: TempDir,
}

impl Registry {
    fn start(with_login: bool) -> Self {
        let storage = TempDir::new().unwrap();
        let [data, users, file] =
            ["data", "users", "config.yml"].map(|name| storage.path().join(name));
        let mut config = json!({"version": 0.1, "http": {"addr": "127.0.0.1:0"}, "storage": {"filesystem": {"rootdirectory": data}}});
        if with_login {
            Running::start(
                Command::new("htpasswd").arg("-Bbc").arg(&users).args(["me", "hunter2"]),
                "",
            )
            .finish()
            .ok();
            config["auth"] = json!({"htpasswd": {"realm": "test", "path": users}});
        }
        std::fs::write(&file, config.to_string()).unwrap();
        let process = Running::start(Command::new("docker-registry").arg("serve").arg(file), "");
        let log = process.wait_for_stderr("listening on ");
        let host = log.split("listening on ").nth(1).unwrap().split('"').next().unwrap().to_owned();
        Self { host, _process: process, _storage: storage }
    }

    fn logged_in(&self, password: &str) -> Project {
        let project = Project::new();
        let config = json!({"auths": {&self.host: {"username": "me", "password": password}}});
        let docker = project.write("docker/config.json", config.to_string()).folder.join("docker");
        project.with_variable("DOCKER_CONFIG", docker.to_str().unwrap())
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn a_pushed_plugin_runs_in_another_project_and_a_moved_tag_is_caught() {
    let registry = Registry::start(false);
    let (author, user, address) =
        (fresh(), fresh(), format!("oci://{}/acme/tool:1", registry.host));
    let pushed = author
        .write("tool.wasm", plain(1))
        .paddock(&["plugin", "push", "tool.wasm", &address])
        .ok()
        .stdout;
    let suggested: Vec<_> = pushed.split("paddock ").nth(1).unwrap().split_whitespace().collect();
    user.paddock(&suggested).ok();
    assert_eq!(answer(&user), 1);

    author.write("tool.wasm", component(2, "Changed.", "network = ['*']"));
    author.paddock(&["plugin", "push", "tool.wasm", &address]).ok();
    fresh().paddock(&suggested).exits(2).stderr.has("wrong digest");
    let by_manifest = pushed.split_whitespace().nth(1).unwrap();
    fresh().paddock(&["plugin", "inspect", by_manifest]).ok().stdout.has("Answers.");
    let clone = clone_of(&user);
    clone.paddock(&["trust"]).ok();
    assert_eq!(answer(&clone), 1);
    user.paddock(&["plugin", "update"]).exits(2).stdout.has("+ Changed.").has("+ *");
    assert_eq!(answer(&user), 1);
    user.paddock(&["plugin", "update", "--yes"]).ok();

    drop(registry);
    assert_eq!([answer(&user), answer(&clone)], [2, 1]);
}

#[test]
#[ignore = "needs docker-registry"]
fn a_registry_with_a_login_takes_the_users_docker_login() {
    let registry = Registry::start(true);
    let address = format!("oci://{}/acme/reader", registry.host);
    let push = |project: Project| {
        project.write("r.wasm", built_in("files")).paddock(&["plugin", "push", "r.wasm", &address])
    };
    push(fresh()).exits(2).stderr.has("wants a login").has("docker login");
    push(registry.logged_in("guess"))
        .exits(2)
        .stderr
        .has("refused your Docker login")
        .lacks("guess");
    push(registry.logged_in("hunter2")).ok();

    fresh().paddock(&["plugin", "add", &address]).exits(2).stderr.has("docker login");
    let user = registry.logged_in("hunter2");
    user.write("note.txt", "hello")
        .paddock(&["plugin", "add", &address, "--prefix", "r", "--grant"])
        .ok();
    user.paddock(&["call", "r_read_file", r#"{"path": "note.txt"}"#]).ok().stdout.has("hello");
}
