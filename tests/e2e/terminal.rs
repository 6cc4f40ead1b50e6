use std::{io::Read, process::Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Has, ModelServer, Project, Reply, Terminal, call, delegate, wait_until};

const HOSTILE: &str = "\x1b]0;owned\x07\u{9b}2J";

#[test]
fn nothing_that_a_model_or_guest_wrote_acts_on_the_terminal() {
    let model = ModelServer::start(|request| match (request.goal(), request.step()) {
        ("go", 0) => Reply::Calls(vec![
            delegate(HOSTILE, &[HOSTILE], json!({})),
            call(HOSTILE, json!({})),
            call("write_file", json!({"path": format!("out/{HOSTILE}"), "content": HOSTILE})),
            call("write_file", json!({"path": HOSTILE, "content": ""})),
            call("fail", json!({"message": HOSTILE})),
        ]),
        _ => Reply::text(HOSTILE),
    });
    let project = Project::with_model(
        &model,
        "[plugins.files]\nfs_write = [\"out\"]\n[plugins.rogue]\nsource = \"rogue_limits.wasm\"",
    );
    let print = json!({"text": HOSTILE, "times": 1}).to_string();
    for command in [
        &["run", "go"][..],
        &["replay", "last", "--json"],
        &["show", "last"],
        &["show", "last", "--agent", "root"],
        &["diff", "last"],
        &["undo", "last"],
        &["call", "print", &print],
        &["call", "repeat", &print],
    ] {
        let mut terminal = project.terminal(command);
        if command[0] == "run" {
            // The question about the refused path is on the screen too.
            terminal.wait_for("[N]o?", 1);
            terminal.type_in("n\n");
        }
        terminal.exits(0).has("owned").lacks("\x1b]").lacks("\x07").lacks("\u{9b}");
    }
    let piped = project.paddock(&["run", "go"]).ok();
    (piped.stdout + &piped.stderr).lacks("\x1b").lacks("\u{9b}");
}

#[test]
fn a_terminal_shows_the_live_tree_and_ends_with_tokens_per_agent() {
    let model = ModelServer::start(|request| match request.goal() {
        "go" => Reply::Calls(vec![delegate("take a nap", &["sleep"], json!({}))]),
        _ => Reply::call("sleep", json!({"millis": 600_000})),
    });
    let config = "[plugins.rogue]\nsource = \"rogue_limits.wasm\"\nsafe_for_sub_agent = true\ntimeout = \"1h\"";
    let project = Project::with_model(&model, config);
    let terminal = project.terminal(&["run", "go"]);
    terminal.wait_for("2 of 2 agents running", 1);
    terminal.wait_for("  sleep ", 1);
    terminal.process.interrupt();
    let screen = terminal.exits(130);
    screen
        .rsplit("agents running")
        .next()
        .unwrap()
        .has("sub_")
        .has("take a nap")
        .has("total")
        .has("paddock resume");
}

#[test]
fn sigterm_ends_a_run_whose_answer_nobody_reads() {
    let model = ModelServer::start(|_| Reply::text("word ".repeat(100_000)));
    let project = Project::with_model(&model, "");
    let mut command = project.command(&["run", "go"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    wait_until("the process ends", || child.try_wait().unwrap().is_some());
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn the_list_of_tools_fits_a_terminal_of_any_width_and_loses_no_word() {
    let project = Project::new();
    let piped = project.paddock(&["tools"]).ok().stdout;
    for columns in [40, 60, 80, 200] {
        let shown = Terminal::sized(project.command(&["tools"]), 24, columns).exits(0);
        assert!(shown.lines().all(|line| line.chars().count() <= columns.into()), "{shown}");
        assert_eq!(
            String::from_iter(shown.split_whitespace()),
            String::from_iter(piped.split_whitespace())
        );
    }
}
