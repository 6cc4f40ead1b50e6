//! Guests that never end.

use std::{
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

use crate::{
    mcp::Client,
    measure::{expecting, repeat},
    project::{FILES, TestProject, note, plugin_table, test_guest},
    table::Table,
};

const LIMIT: Duration = Duration::from_millis(200);

pub fn measure(table: &mut Table) -> Result<()> {
    let rogue = plugin_table("rogue", &test_guest("rogue_limits"));
    let project = TestProject::new(&format!("{rogue}timeout = '{LIMIT:?}'"))?;
    let library = project.library()?;
    library.call("count_calls", "")?;
    let late = repeat(7, || {
        let start = Instant::now();
        let result = library.call("spin", "");
        ensure!(result.is_err_and(|error| error.to_string().contains("timeout")), "no timeout");
        ensure!(start.elapsed() >= LIMIT, "the guest was stopped early");
        Ok(start.elapsed() - LIMIT)
    })?;
    table.within("A looping guest, past its limit", late, Duration::from_millis(50));

    let project = TestProject::new(&format!("{rogue}{FILES}"))?;
    project.write("replies.toml", REPLIES)?;
    let stopped = repeat(7, || interrupt(&project))?;
    table.within("Ctrl-C to exit, with a looping guest", stopped, Duration::from_millis(200));

    let mut client = Client::start(project.paddock(&["mcp"]))?;
    let (path, text) = note(0);
    let arguments = format!(r#"{{"path":"{path}"}}"#);
    client.call("read_file", &arguments)?;
    (0..8).try_for_each(|_| client.begin("spin", "{}"))?;
    let mut slowest = Duration::ZERO;
    for _ in 0..50 {
        slowest = slowest.max(expecting(&text, || client.call("read_file", &arguments))?);
        thread::sleep(Duration::from_millis(10));
    }
    let work = "MCP, slowest of 50 reads beside eight looping guests";
    table.within(work, slowest, Duration::from_millis(100));
    Ok(())
}

const REPLIES: &str = "[[agents]]\nreplies = [{ calls = [{ name = 'spin', arguments = {} }] }]";

fn interrupt(project: &TestProject) -> Result<Duration> {
    let mut command = project.paddock(&["run", "spin", "--model", "scripted/replies.toml"]);
    let run = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    thread::sleep(Duration::from_millis(300));
    let start = Instant::now();
    kill_process(Pid::from_child(&run), Signal::INT)?;
    let output = run.wait_with_output()?;
    let (time, said) = (start.elapsed(), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.code() == Some(130) && said.contains("root: spin {}"), "{said}");
    Ok(time)
}
