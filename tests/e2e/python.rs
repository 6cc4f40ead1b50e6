//! The built-in Python, as committed, through the real binary.

mod command;
mod imports;
mod library;
mod modes;
mod pytest;
mod reads;

use serde_json::json;

use crate::support::{Finished, Has, Project};

/// Calls `tool` under the default configuration, with the whole workspace writable.
#[track_caller]
fn call(project: &Project, tool: &str, arguments: serde_json::Value) -> Finished {
    project.paddock(&["call", tool, &arguments.to_string(), "--allow-write", "."])
}

#[track_caller]
fn python(project: &Project, code: &str) -> Finished {
    call(project, "run_python", json!({"code": code}))
}

#[track_caller]
fn shell(project: &Project, command: &str) -> Finished {
    call(project, "run_shell", json!({"command": command}))
}

/// What a call that must succeed, and be denied nothing, prints.
#[track_caller]
fn printed(call: Finished) -> String {
    let call = call.ok();
    call.stderr.lacks("denied");
    call.stdout.trim_end().to_owned()
}

#[track_caller]
fn failure(call: Finished) -> String {
    let call = call.exits(1);
    call.stderr.lacks("denied");
    call.stdout + &call.stderr
}

#[test]
fn the_result_is_what_was_printed_in_order() {
    let code = "import os, sys\nprint('é 1')\nprint(2, file=sys.stderr)\nos.write(1, b'3\\n')\n\
        sys.stdout.buffer.write(b'4\\xff\\n')\nopen('/dev/stdout', 'w').write('5\\n')\n\
        print('no', file=open(os.devnull, 'w'))\nprint(6, end='')";
    assert_eq!(printed(python(&Project::new(), code)), "é 1\n2\n3\n4\u{fffd}\n5\n6");
    assert_eq!(printed(python(&Project::new(), "1 + 1")).trim(), "[no output: use print()]");
}

#[test]
fn an_exception_is_an_error_with_the_output_and_only_the_users_lines() {
    let project = Project::new();
    project.write("helper.py", "def load():\n    return open('absent.txt')\n");
    let error = failure(python(&project, "print('before')\nimport helper\nhelper.load()"));
    error.has("before\nTraceback").has("line 3, in <module>\n    helper.load()");
    error.has("helper.py\", line 2, in load").has("No such file or directory: 'absent.txt'");
    assert_eq!(error.matches("  File ").count(), 2, "{error}");

    let error = failure(python(&project, "x = 1\nprint(x"));
    error.has("line 2\n    print(x").has("SyntaxError").lacks("Traceback");
    failure(python(&project, "def f(): f()\nf()")).has("RecursionError");
}

#[test]
fn a_status_other_than_zero_is_an_error_and_keeps_the_writes() {
    let project = Project::new();
    let code = "import sys\nopen('a', 'w').write('kept')\nprint('half')\nsys.exit(3)";
    failure(python(&project, code)).has("half").has("exit status 3");
    assert_eq!(project.read("a"), "kept");
    failure(python(&project, "raise SystemExit('why')")).has("why").lacks("Traceback");
    assert_eq!(printed(python(&project, "import os\nprint(1)\nos._exit(0)")), "1");
}

#[test]
fn long_output_keeps_its_start_and_its_end() {
    let output = printed(python(&Project::new(), "for n in range(50_000): print(f'{n:09}')"));
    output
        .has("000000000\n000000001\n")
        .has("000049998\n000049999\n")
        .has("the middle is left out");
    let (start, rest) = output.split_once("\n[... ").unwrap();
    let (left_out, end) = rest.split_once(" bytes left out ...]\n").unwrap();
    let end = &end[..end.find("000049999\n").unwrap() + 10];
    assert_eq!(start.len() + left_out.parse::<usize>().unwrap() + end.len(), 500_000);
    assert!(output.len() < 61_000);
}

#[test]
fn files_that_are_left_open_are_written_whole() {
    let project = Project::new();
    let code = "import atexit, gzip, zipfile\ndef cycle(): pass\n\
        plain = open('a', 'w'); plain.write('one')\n\
        packed = gzip.open('b.gz', 'wt'); packed.write('two')\n\
        archive = zipfile.ZipFile('c.zip', 'w'); archive.writestr('c', 'three')\n\
        atexit.register(print, 'at exit')";
    assert_eq!(printed(python(&project, code)), "at exit");
    let code = "import gzip, zipfile\n\
        print(open('a').read(), gzip.open('b.gz').read(), zipfile.ZipFile('c.zip').read('c'))";
    assert_eq!(printed(python(&project, code)), "one b'two' b'three'");
}

#[test]
fn a_program_calls_the_agents_other_tools_and_gets_all_of_a_result() {
    let project = Project::new();
    project.write("long.txt", "line\n".repeat(100_000));
    let code = "from paddock import ToolError\n\
        print(len(tools.read_file(path='long.txt')))\n\
        tools.write_file({'path': 'new.txt', 'content': 'by a tool'})\n\
        print(open('new.txt').read())\n\
        try: tools.read_file(path='absent')\nexcept ToolError as error: print('caught', error)";
    printed(python(&project, code)).has("500000\nby a tool\ncaught").has("absent");
    failure(python(&project, "tools.nope()")).has("no tool nope").has("tools.read_file");
}

#[test]
fn what_cannot_work_says_what_would() {
    let project = Project::new();
    for (code, advice) in [
        ("import subprocess; subprocess.run(['ls'])", "Run the command in the shell"),
        ("import os; os.system('ls')", "Run the command in the shell"),
        ("import threading; threading.Thread(target=print).start()", "plain loop"),
        ("import multiprocessing; multiprocessing.Pool(2)", "plain loop"),
        ("import socket; socket.socket()", "curl"),
        ("from urllib.request import urlopen; urlopen('https://example.invalid')", "curl"),
        ("import os; os.symlink('a', 'b')", "shutil.copy"),
        ("import pandas", "pandas needs native code"),
        ("import matplotlib.pyplot", "leather.Chart"),
        ("import lzma", "Only gzip"),
        ("import absent", "Nothing can be installed"),
    ] {
        failure(python(&project, code)).has(advice).lacks("paddock/").lacks("importlib");
    }
}
