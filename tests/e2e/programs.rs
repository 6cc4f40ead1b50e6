//! Native programs. The tests that start a jail need bubblewrap, and `.ci/programs` runs them.

mod files;
mod git;
#[cfg(target_os = "linux")]
mod guards;
mod limits;
mod network;
mod products;
mod rights;
mod spellings;
mod toolchains;

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use serde_json::json;

use crate::support::{Finished, Project};

/// `dash` stands for a program that runs whatever the agent wrote.
const LISTED: &str = "programs = ['dash', 'python3']";

/// A project whose shell has `table`.
fn project_with(table: &str) -> Project {
    Project::configured(&format!(
        "[plugins.shell]\nsafe_for_sub_agent = true\ntimeout = '2m'\n{table}"
    ))
}

fn writable_project() -> Project {
    project_with(&format!("fs_write = ['.']\n{LISTED}"))
}

fn arguments(command: &str) -> String {
    json!({"command": command}).to_string()
}

/// The shell command that runs `script` in a jail.
fn in_jail(script: &str) -> String {
    format!("dash -c '{}'", script.replace('\'', r"'\''"))
}

/// The same for Python.
fn in_python(code: &str) -> String {
    format!("python3 -c '{}'", code.replace('\'', r"'\''"))
}

#[track_caller]
fn shell(project: &Project, command: &str) -> Finished {
    project.paddock(&["call", "run_shell", &arguments(command)])
}

/// What `script` prints in a jail, where it must succeed.
#[track_caller]
fn jailed(project: &Project, script: &str) -> String {
    shell(project, &in_jail(script)).ok().stdout
}

#[track_caller]
fn jailed_as(project: &Project, agent: &str, script: &str) -> String {
    project
        .paddock(&["call", "run_shell", &arguments(&in_jail(script)), "--agent", agent])
        .ok()
        .stdout
}

fn write_file(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn write_script(path: &Path, body: &str) {
    write_file(path, &format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// `project`, with `folder` first on its PATH.
fn with_on_path(project: Project, folder: &Path) -> Project {
    project
        .with_variable("PATH", &format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()))
}
