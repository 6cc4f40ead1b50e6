//! One call that writes many files, and many calls at once.

use std::{
    fs::{self, File},
    process::Command,
    time::Duration,
};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{
    mcp::Client,
    measure::{self, check, expecting, repeat},
    project::{FILES, TestProject, plugin_table, test_guest},
    table::{Figure, Table},
};

const MANY_FILES: usize = 10_000;
const CALLS: usize = 60;
const SYNCS: &str = "trace=fsync,fdatasync,syncfs,sync,sync_file_range";

pub fn measure(table: &mut Table) -> Result<()> {
    const WORK: &str = "One call that creates 10,000 files";
    table.note("Work | Time", WORK, &[repeat(3, || create_files(&writing_project()?, None))?]);
    if Command::new("strace").arg("-V").output().is_ok() {
        table.within(&format!("{WORK}, syncs"), Figure::Count(count_syncs()?), Figure::Count(10));
    }
    large_calls(table)?;
    searches(table)
}

/// A project whose `steps` tool has been compiled.
fn writing_project() -> Result<TestProject> {
    let guest = plugin_table("guest", &test_guest("rogue_files"));
    let project = TestProject::new(&format!("{guest}fs_write = ['out']"))?;
    fs::create_dir(project.path("out"))?;
    measure::process(&project.call("steps", &json!({ "steps": [] })))?;
    Ok(project)
}

/// Times the call, which is made under `strace` if that has arguments.
fn create_files(project: &TestProject, strace: Option<&[&str]>) -> Result<Duration> {
    let files = Vec::from_iter((0..MANY_FILES).map(|n| (format!("out/{n}"), format!("file {n}"))));
    let steps = Vec::from_iter(files.iter().map(|(path, text)| ["write", path, text]));
    project.write("arguments.json", &json!({ "steps": steps }).to_string())?;
    let mut command = project.paddock(&["call", "steps", "-"]);
    if let Some(options) = strace {
        let mut traced = project.command("strace", options);
        traced.arg(command.get_program()).args(command.get_args());
        traced.env("PADDOCK_HOME", project.home());
        command = traced;
    }
    let arguments = File::open(project.path("arguments.json"))?;
    let (usage, _) = measure::process_reading(arguments, &command)?;
    for (path, text) in &files {
        check(text, &fs::read_to_string(project.path(path))?)?;
    }
    Ok(usage.wall)
}

fn count_syncs() -> Result<usize> {
    let project = writing_project()?;
    create_files(&project, Some(&["-f", "--seccomp-bpf", "-e", SYNCS, "-o", "syncs.txt"]))?;
    // Only the line on which a system call begins has its name before a bracket.
    let is_call = |line: &&str| line.split_once('(').is_some_and(|(name, _)| name.contains("sync"));
    let syncs = fs::read_to_string(project.path("syncs.txt"))?.lines().filter(is_call).count();
    ensure!(syncs > 0, "strace saw no sync");
    Ok(syncs)
}

fn large_calls(table: &mut Table) -> Result<()> {
    let project = TestProject::new(&plugin_table("guest", &test_guest("rogue_limits")))?;
    let mut client = Client::start(project.paddock(&["mcp"]))?;
    check("1", &client.call("allocate", r#"{"mebibytes":1}"#)?)?;
    let host = client.peak_memory()?;
    for result in client.call_at_once(CALLS, "allocate", r#"{"mebibytes":200}"#)? {
        check("200", &result?)?;
    }
    table.within("Sixty calls of 200 MiB at once, memory", client.peak_memory()?, host + (2 << 30));
    Ok(())
}

/// With so short a timeout they succeed only if waiting for a core is not charged to it.
fn searches(table: &mut Table) -> Result<()> {
    const ARGUMENTS: &str = r#"{"pattern":"needle","path":"tree"}"#;
    let project = TestProject::new(FILES)?;
    let found = project.plant_tree("tree", MANY_FILES)?;
    let mut client = Client::start(project.paddock(&["mcp"]))?;
    let alone = repeat(3, || expecting(&found, || client.call("search_files", ARGUMENTS)))?;

    project.write("paddock.toml", &format!("{FILES}timeout = '{}ms'", alone.as_millis() * 10))?;
    let mut client = Client::start(project.paddock(&["mcp", "--config", "paddock.toml"]))?;
    let results = client.call_at_once(CALLS, "search_files", ARGUMENTS)?;
    results.iter().flatten().try_for_each(|result| check(&found, result))?;
    let failed = results.iter().filter(|result| result.is_err()).count();
    table.within("Sixty searches at once, failures", Figure::Count(failed), Figure::Count(0));
    Ok(())
}
