//! The other commands.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use super::agents::{FAN, LONG, Scenario};
use crate::{
    measure::{self, repeat},
    model::{ANSWER, Workload},
    project::{FILES, TestProject, test_guest},
    table::Table,
};

pub fn measure(table: &mut Table) -> Result<()> {
    let scenarios = [
        Scenario::new(Workload { reads: 1, ..LONG })?,
        Scenario::new(Workload { reads: 100, ..FAN })?,
    ];
    for (command, proof) in
        [("runs", "read the notes"), ("show last", "succeeded"), ("replay last", ANSWER)]
    {
        let [small, large] = scenarios
            .each_ref()
            .map(|scenario| repeat(5, || time(&scenario.project, command, proof)));
        table.note("Command | 1 step | 10,000 steps", &format!("`{command}`"), &[small?, large?]);
    }

    let ([run, diff, undo], large) = (changes(1)?, changes(200)?);
    for ((name, small), large) in
        [("`run`", run), ("`diff last`", diff), ("`undo last`", undo)].into_iter().zip(large)
    {
        table.note("Command | 1 file written | 200 files written", name, &[small, large]);
    }

    let project = TestProject::new("")?;
    fs::copy(test_guest("echo"), project.path("echo.wasm"))?;
    fs::remove_file(project.path("paddock.toml"))?;
    for (command, proof) in [
        ("--version", "paddock"),
        ("init", ""),
        ("trust", "paddock.toml"),
        ("tools", "read_file"),
        ("audit", "root"),
        ("schema", "max_steps"),
        ("completions bash", "resume"),
        ("plugin new greeter", "greeter"),
        ("plugin inspect echo.wasm", "Returns its text"),
        ("plugin add echo.wasm --grant", "echo"),
        ("plugin remove echo", ""),
        ("prune", ""),
    ] {
        table.note("Command | Once", &format!("`{command}`"), &[time(&project, command, proof)?]);
    }
    table.note("Command | Once", "`serve`, until it listens", &[serve(&project)?]);
    Ok(())
}

fn time(project: &TestProject, command: &str, proof: &str) -> Result<Duration> {
    let (usage, output) = measure::process(&project.paddock(&Vec::from_iter(command.split(' '))))?;
    ensure!(output.contains(proof), "`{command}` did not say {proof:?}: {output:.500}");
    Ok(usage.wall)
}

/// A run that replaces `files` files, its diff and its undoing.
fn changes(files: usize) -> Result<[Duration; 3]> {
    let project = TestProject::new(&format!("{FILES}fs_write = ['out']"))?;
    let mut calls = String::new();
    for file in 0..files {
        project.write(&format!("out/{file}"), "old\n")?;
        calls += &format!(
            "{{ name = 'write_file', arguments = {{ path = 'out/{file}', content = 'new' }} }},"
        );
    }
    project.write(
        "replies.toml",
        &format!("[[agents]]\nreplies = [{{ calls = [{calls}] }}, {{ text = 'written' }}]"),
    )?;
    let run = time(&project, "run write --model scripted/replies.toml", "written")?;
    let last = format!("out/{}", files - 1);
    let (diff, undo) = (time(&project, "diff last", &last)?, time(&project, "undo last", "")?);
    measure::check("old", &fs::read_to_string(project.path(&last))?)?;
    Ok([run, diff, undo])
}

fn serve(project: &TestProject) -> Result<Duration> {
    let start = Instant::now();
    let mut command = project.paddock(&["serve", "--listen", "0"]);
    let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let address = server.stdout.take().and_then(|output| BufReader::new(output).lines().next());
    let time = start.elapsed();
    server.kill().and_then(|()| server.wait())?;
    ensure!(address.context("the server said nothing")??.starts_with("http://"), "no address");
    Ok(time)
}
