//! The built-in shell. `containment.rs` tests its grants and limits.

mod commands;
mod curl;
mod modes;
mod pipes;
mod reads;
mod time;

use serde_json::{Value, json};

use crate::mcp::client::{Client, failure, success};
use crate::support::{Has, ModelServer, Project, Reply, call, delegate};

const CONFIG: &str = "[plugins.files]\nfs_write = ['.']\nsafe_for_sub_agent = true\n\
    [plugins.shell]\nlike = 'files'\nsafe_for_sub_agent = true\ntimeout = '2m'\n";

/// One agent's shell.
struct Shell {
    client: Client,
    project: Project,
}

impl Shell {
    fn new() -> Self {
        Self::configured(CONFIG)
    }

    fn configured(config: &str) -> Self {
        let project = Project::configured(config);
        Self { client: Client::start(&project, &[]), project }
    }

    fn call(&mut self, command: &str) -> Value {
        self.client.call("run_shell", json!({"command": command}))
    }

    #[track_caller]
    fn ok(&mut self, command: &str) -> String {
        success(&self.call(command))
    }

    #[track_caller]
    fn fails(&mut self, command: &str) -> String {
        failure(&self.call(command))
    }

    /// Each command prints what bash and the GNU tools print.
    #[track_caller]
    fn prints(&mut self, cases: &[(&str, &str)]) {
        for (command, expected) in cases {
            assert_eq!(self.ok(&format!("({command}\n)")), *expected, "{command}");
        }
    }
}

#[test]
fn a_failure_holds_the_output_in_order_and_keeps_the_writes() {
    let mut shell = Shell::new();
    let error = shell.fails("echo one; echo two >&2; seq 3 3; echo kept > a; exit 3");
    assert_eq!(error, "one\ntwo\n3\n[exit status 3]");
    assert_eq!(shell.project.read("a"), "kept\n");
    shell.fails("echo before; if then").has("syntax error");
}

#[test]
fn long_output_keeps_its_start_and_its_end() {
    let mut shell = Shell::new();
    for output in [shell.ok("seq 100000"), shell.fails("seq 100000; false")] {
        assert!(output.starts_with("1\n2\n") && output.len() < 51_000);
        output.has("bytes left out").has("\n99999\n100000\n").lacks("\n50000\n");
    }
}

#[test]
fn paths_are_the_hosts_and_one_outside_the_grant_is_refused() {
    let mut shell = Shell::new();
    let folder = shell.project.folder.canonicalize().unwrap();
    assert_eq!(shell.ok("pwd; realpath ."), format!("{0}\n{0}\n", folder.display()));
    shell.fails("echo x > /no").has("Permission denied");
    shell.fails("cat /etc/passwd").has("Permission denied").lacks("root:");
    assert!(!shell.project.exists("no"));
}

#[test]
fn the_folder_variables_functions_and_tmp_last_between_calls() {
    let mut shell = Shell::new();
    shell.ok("mkdir d; cd d; a=1; export B=2; list=(x y); f() { echo \"f $1\"; }; echo t > /tmp/t");
    let command = "basename $PWD; echo $a ${list[1]}; bash -c 'echo $B'; f 3; cat /tmp/t; unset a";
    assert_eq!(shell.ok(command), "d\n1 y\n2\nf 3\nt\n");
    assert_eq!(shell.ok("set -e; echo ${a-gone}"), "gone\n");
    assert_eq!(shell.ok("false; echo still"), "still\n");
}

#[test]
fn an_output_file_is_opened_before_its_command_runs() {
    let mut shell = Shell::new();
    shell.prints(&[
        ("echo 1 > a.t; echo old > z.t; for f in *.t; do cat $f; done > z.t; cat z.t", "1\n"),
        ("mkdir d; f() { cd d; echo in; }; f > out; cat ../out; ls", "in\n"),
        ("{ echo a; echo b >&2; } &> both; cat both", "a\nb\n"),
        ("{ touch ran; } 2> /dev/null > missing/out; echo $?; test ! -e ran", "1\n"),
    ]);
    shell.fails("{ echo a; echo b >> log; } > log").has("out of order");
}

#[test]
fn a_sub_agent_starts_with_a_shell_of_its_own() {
    let shell = |command: &str| vec![call("run_shell", json!({"command": command}))];
    let model = ModelServer::start(move |request| match (request.goal(), request.step()) {
        ("go", 0) => Reply::Calls(shell("a=parent; echo x > /tmp/a")),
        ("go", 1) => Reply::Calls(vec![delegate("look", &["run_shell"], json!({}))]),
        (_, 0) => Reply::Calls(shell("echo \"[$a]\"; ls /tmp")),
        _ => Reply::text("done"),
    });
    Project::with_model(&model, CONFIG).paddock(&["run", "go"]).ok();
    assert_eq!(model.last_of("look").results(), ["[]\n"]);
}

#[test]
fn the_agents_other_tools_are_commands_that_see_the_lines_writes() {
    let mut shell = Shell::new();
    shell.ok(r#"echo one > a; read_file '{"path": "a"}' | tr a-z A-Z"#).has("ONE");
    shell.ok("write_file path=b content=12; jq -n '{path: \"b\"}' | read_file -").has("12");
    assert_eq!(shell.project.read("b"), "12");
    shell.fails("read_file a").has("key=text");
    shell.fails("read_file path=missing").has("missing");
}

#[test]
fn another_component_reads_a_substitution_and_its_limit_fails_the_whole_line() {
    let mut shell = Shell::configured(&format!("{CONFIG}[plugins.python]\nlike = 'files'"));
    assert_eq!(shell.ok("python3 <(echo 'print(6 * 7)'); ls -A /tmp"), "42\n");
    shell
        .fails("python3 -c 'bytearray(1 << 30)' | wc; echo reached")
        .has("max_memory")
        .lacks("reached");
}

#[test]
fn what_it_cannot_do_fails_and_says_what_would_work() {
    let mut shell = Shell::new();
    shell.project.write("a", "text\n");
    for (command, advice) in [
        ("ln -s a b", "`cp`"),
        ("chown me a", "`chmod`"),
        ("no-such-command", "compgen -c"),
        ("sort --files0-from=a", "It takes -k"),
        ("tail -f a", "It takes -n"),
        ("mkdir -Z d", "It takes -p"),
        ("sed e a", "`bash`"),
        ("stat -c %U a", "%s"),
        ("find . -perm -u+s", "-name"),
        ("find . -printf '%u'", "-name"),
        ("echo 1/3 | bc -l", "awk"),
        ("xz a", "gzip"),
    ] {
        shell.fails(command).has(advice);
    }
}

#[test]
fn a_change_to_a_file_that_python_or_a_failing_command_has_read_is_not_overwritten() {
    let mut shell = Shell::configured(&format!("{CONFIG}[plugins.python]\nlike = 'files'"));
    shell.project.write("a", "old").write("b", "old");
    success(&shell.client.call("run_python", json!({"code": "print(open('a').read())"})));
    shell.fails("cat b; false");
    for name in ["a", "b"] {
        shell.project.write(name, "the user's");
        failure(&shell.client.call("write_file", json!({"path": name, "content": "new"})));
        assert_eq!(shell.project.read(name), "the user's");
    }
}
