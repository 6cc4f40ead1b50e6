//! Starting and stopping `llama-server`, with a shell script in its place.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use paddock_models::{Model, SetupError};
use tempfile::TempDir;

use crate::agent::{child, config, is_child, pass_in_child};

/// A folder with a model file and a `llama-server` that runs `script`, and the PATH to it.
fn install(script: &str) -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("llama-server");
    fs::write(&program, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(folder.path().join("m.gguf"), "").unwrap();
    let path = format!("{}:/usr/bin:/bin", folder.path().display());
    (folder, path)
}

async fn start(table: &str) -> Result<Model, SetupError> {
    let path = env::var("PATH").unwrap();
    Model::start(&config(table), Path::new(path.split(':').next().unwrap())).await
}

async fn until<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    for _ in 0..3000 {
        if let Some(found) = probe() {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never happened");
}

#[tokio::test]
async fn a_server_that_fails_shows_its_last_words() {
    if !is_child() {
        let (_folder, path) = install(r#"echo "cannot load: $*" >&2; exit 3"#);
        return pass_in_child(&[("PATH", &path)]).await;
    }
    let table = "name = 'llama.cpp/m.gguf'\ncontext_window = 512\nserver_args = ['-t', '1']";
    let error = start(table).await.err().unwrap().to_string();
    assert!(error.contains("m.gguf --ctx-size 512 --jinja -t 1 --host 127.0.0.1"), "{error}");
    let error = start("name = 'llama.cpp/user/model:Q4'").await.err().unwrap().to_string();
    assert!(error.contains("cannot load: --hf-repo user/model:Q4"), "{error}");
    let error = start("name = 'llama.cpp/models/typo.gguf'").await.err().unwrap().to_string();
    assert!(error.contains("there is no model file"), "{error}");
}

#[tokio::test]
async fn a_missing_server_says_how_to_get_it() {
    if !is_child() {
        let empty = tempfile::tempdir().unwrap();
        return pass_in_child(&[("PATH", empty.path().to_str().unwrap())]).await;
    }
    let error = start("name = 'llama.cpp/user/model'").await.err().unwrap().to_string();
    assert!(error.contains("install llama.cpp"), "{error}");
}

#[tokio::test]
async fn the_server_dies_with_the_process_that_started_it() {
    if is_child() {
        start("name = 'llama.cpp/m.gguf'").await.ok();
        return;
    }
    let (folder, path) = install("sleep 0.5; echo $$ > id; mv id pid; exec sleep 100");
    let mut parent = child().env("PATH", path).stdout(Stdio::null()).spawn().unwrap();
    let pid = until(|| fs::read_to_string(folder.path().join("pid")).ok()).await;
    let is_running = || {
        let ps = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap();
        ps.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
    };
    assert!(is_running());
    parent.kill().unwrap();
    parent.wait().unwrap();
    until(|| (!is_running()).then_some(())).await;
}
