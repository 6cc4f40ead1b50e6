//! Plugins are compiled before their first call.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use serde_json::json;

use crate::{
    mcp::client::Client,
    support::{Has, ModelServer, Project, Reply, wait_until},
};

const ECHO: &str = "[plugins.echo]\nsource = \"echo.wasm\"";

fn wait_for_code(project_home: &Path) {
    wait_until("the plugin is compiled", || {
        let files = fs::read_dir(project_home.join("cache/compiled")).into_iter().flatten();
        files.flatten().any(|file| file.path().extension().is_some_and(|it| it == "cwasm"))
    });
}

#[test]
fn a_plugin_is_compiled_while_the_model_thinks() {
    static HOME: OnceLock<PathBuf> = OnceLock::new();
    let model = ModelServer::start(|request| match request.results()[..] {
        [] => {
            wait_for_code(HOME.get().unwrap());
            Reply::call("echo", json!({"text": "hello"}))
        }
        [result, ..] => Reply::text(result),
    });
    let project = Project::with_model(&model, ECHO).with_own_cache();
    HOME.set(project.home.clone()).unwrap();
    let finished = project.paddock(&["run", "go"]).ok();
    finished.stdout.has("hello");
    finished.stderr.lacks("compiling");
}

#[test]
fn a_plugin_is_compiled_before_an_mcp_client_calls_it() {
    let project = Project::configured(ECHO).with_own_cache();
    let _client = Client::start(&project, &[]);
    wait_for_code(&project.home);
}

#[test]
fn a_run_that_calls_no_tool_ends_without_waiting_for_the_compiler() {
    let model = ModelServer::start(|_| Reply::text("done"));
    let project = Project::with_model(&model, "[plugins.python]").with_own_cache();
    project.paddock(&["run", "go"]).ok().stderr.lacks("compiling");
    assert!(!project.home.join("cache/compiled").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_plugin_is_compiled_after_the_binary_has_been_replaced() {
    use std::{
        io::Write,
        process::{Command, Stdio},
    };

    let project = Project::configured(ECHO).with_own_cache();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (binary, usual) = (folder.path().join("paddock"), project.command(&["call", "echo", "-"]));
    fs::hard_link(usual.get_program(), &binary).unwrap();
    let mut command = Command::new(&binary);
    command.args(usual.get_args()).current_dir(&project.folder).env_clear();
    command.envs(usual.get_envs().map(|(name, value)| (name, value.unwrap())));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();

    // It waits for its arguments meanwhile.
    fs::remove_file(&binary).unwrap();
    fs::write(&binary, "another release").unwrap();
    child.stdin.take().unwrap().write_all(br#"{"text": "hello"}"#).unwrap();
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap().has("hello");
}
