//! Servers in the jail.

use std::{fs, thread, time::Duration};

use serde_json::{Value, json};

use super::{call, pin};
use crate::support::{self, Counter, Has, ModelServer, Project, Reply, delegate, repository};

const TABLE: &str =
    "[plugins.local]\ncommand = [\"python3\", \"server.py\"]\ncode = [\"server.py\"]\n";

fn project() -> Project {
    let project = Project::new();
    project.write("server.py", fs::read(repository().join("tests/mcp-clients/server.py")).unwrap());
    project.write("a/note", "of a").write("b/note", "of b").write("a/.env", "KEY=dummy");
    project
}

fn pinned(keys: &str) -> Project {
    let project = project();
    pin(&project, &format!("{TABLE}{keys}"));
    project
}

fn text(text: &str) -> Value {
    json!({ "text": text })
}

/// The results of `calls`, which one agent makes one by one. `before` is told the number of each.
fn results(
    project: &Project,
    keys: &str,
    calls: &[(&str, &str)],
    before: impl Fn(usize) + Send + Sync + 'static,
) -> Vec<String> {
    let calls = Vec::from_iter(calls.iter().map(|(tool, it)| support::call(tool, text(it))));
    let model = ModelServer::start(move |request| {
        before(request.step());
        calls.get(request.step()).map_or(Reply::text("done"), |it| Reply::Calls(vec![it.clone()]))
    });
    pin(project, &format!("{TABLE}{keys}\n{}", model.table()));
    project.paddock(&["run", "try"]).ok();
    model.last_of("try").results().into_iter().map(String::from).collect()
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_is_added_with_its_script_and_only_what_was_allowed() {
    let project = project().with_variable("GIVEN", "yes").with_variable("OTHER", "no");
    let flags = ["--name", "local", "--allow", "read_only=a", "--allow", "env=GIVEN"];
    project
        .paddock(&[&["plugin", "add"], &flags[..], &["--", "python3", "server.py"]].concat())
        .ok();
    project.read("paddock.toml").has(TABLE);
    assert_eq!(call(&project, "read", text("a/note")).ok().stdout, "of a");
    call(&project, "read", text("b/note")).exits(1).stderr.lacks("of b");
    call(&project, "read", text("a/.env")).exits(1).stderr.lacks("dummy");
    assert_eq!(call(&project, "variable", text("GIVEN")).ok().stdout, "yes");
    assert_eq!(call(&project, "variable", text("OTHER")).ok().stdout, "unset");
    project.paddock(&["audit"]).ok().stdout.has("all of server.py, as its code");

    let broken = project.paddock(&["plugin", "add", "--", "python3", "-c", "exit('no luck')"]);
    broken.exits(2).stderr.has("exited with status 1").has("no luck");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_server_in_a_python_environment_is_added_from_an_editors_file() {
    let project = project();
    project.shell("python3 -m venv --without-pip .venv").ok();
    let server = json!({"command": "${workspaceFolder}/.venv/bin/python", "args": ["server.py"]});
    project.write(".mcp.json", json!({"servers": {"local": server}}).to_string());
    project.paddock(&["plugin", "add", ".mcp.json"]).ok();
    project.read("paddock.toml").has(r#"code = ["./.venv", "server.py"]"#);
    assert_eq!(call(&project, "variable", text("OTHER")).ok().stdout, "unset");
}

#[test]
#[ignore = "needs bubblewrap"]
fn no_tool_can_change_a_servers_code() {
    let project = pinned("fs_write = [\".\"]\n[plugins.files]\nfs_write = [\".\"]");
    let before = project.read("server.py");
    call(&project, "write_file", json!({"path": "server.py", "content": ""})).exits(1);
    call(&project, "write", text("server.py")).exits(1);
    assert_eq!(project.read("server.py"), before);
}

#[test]
#[ignore = "needs bubblewrap"]
fn writes_are_committed_as_far_as_granted_and_can_be_undone() {
    let project = pinned("read_only = [\"b\"]\nfs_write = [\"a\"]");
    let before = project.snapshot();
    let written =
        project.paddock(&["call", "write", r#"{"text": "a/note"}"#, "--json"]).ok().json();
    assert_eq!((&written["files"], project.read("a/note")), (&json!(["a/note"]), "written".into()));
    for refused in ["b/note", "a/AGENTS.md", "a/.env", "elsewhere"] {
        call(&project, "write", text(refused)).exits(1);
    }
    project.paddock(&["undo", written["run_id"].as_str().unwrap()]).ok();
    assert_eq!(project.snapshot(), before);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_server_with_files_is_kept_until_one_of_them_changes() {
    let project = project();
    let folder = project.folder.clone();
    let replace_by_renaming = move |step| {
        if step == 3 {
            fs::write(folder.join("new"), "newer").unwrap();
            fs::rename(folder.join("new"), folder.join("a/note")).unwrap();
        }
    };
    let (instance, read) = (("instance", ""), ("read", "a/note"));
    let calls = [instance, read, instance, read, instance, ("write", "a/note"), read];
    let got = results(&project, "fs_write = [\"a\"]", &calls, replace_by_renaming);
    assert_eq!([&got[1], &got[3], &got[6]], ["of a", "newer", "written"]);
    assert_eq!(got[0], got[2]);
    assert_ne!(got[2], got[4]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_a_server_writes_between_calls_is_kept_by_the_next_or_named_if_that_fails() {
    let project = project();
    let folder = project.folder.clone();
    let wait_for_the_write = move |step| {
        if step % 2 == 1 {
            thread::sleep(Duration::from_secs(3));
        }
        // This restarts the server.
        if step == 1 {
            fs::write(folder.join("a/note"), "newer").unwrap();
        }
    };
    let calls = [
        ("write_later", "a/kept"),
        ("read", "a/kept"),
        ("write_later", "a/lost"),
        ("die", "a/dead"),
    ];
    let got = results(&project, "fs_write = [\"a\"]", &calls, wait_for_the_write);
    assert_eq!([&got[1], &project.read("a/kept")], ["written"; 2]);
    got[3].has("a/lost").has("between calls");
    assert!(!project.exists("a/lost"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_write_between_calls_that_is_overtaken_or_refused_is_named_and_costs_the_next_call_nothing() {
    let project = project();
    let folder = project.folder.clone();
    let edit_after_the_write = move |step| {
        if step % 2 == 1 {
            thread::sleep(Duration::from_secs(3));
            fs::write(folder.join("a/note"), "the user's").unwrap();
        }
    };
    let calls = [
        ("write_later", "a/note"),
        ("write", "a/first"),
        ("write_later", "a/AGENTS.md"),
        ("write", "a/second"),
    ];
    let got = results(&project, "fs_write = [\"a\"]", &calls, edit_after_the_write);
    got[1].has("a/note").has("someone else has changed it").lacks("not all of its writes");
    got[3].has("a/AGENTS.md").lacks("not all of its writes");
    let kept = ["a/note", "a/first", "a/second"].map(|path| project.read(path));
    assert_eq!(kept, ["the user's", "written", "written"]);
    assert!(!project.exists("a/AGENTS.md"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_server_that_hangs_dies_or_floods_costs_one_call_and_its_writes() {
    let project = project();
    let troubles =
        [("hang", "a/hung"), ("die", "a/dead"), ("flood", ""), ("large", ""), ("noisy", "")];
    let calls = Vec::from_iter(troubles.into_iter().flat_map(|it| [it, ("variable", "NONE")]));
    let limits = "timeout = \"5s\"\nmax_output = \"100kB\"\nmax_transfer = \"1MB\"\n";
    let got = results(&project, &format!("{limits}fs_write = [\"a\"]"), &calls, drop);
    assert_eq!([1, 3, 5, 7, 9].map(|at| &got[at]), ["unset"; 5]);
    got[0].has("raise timeout under [plugins.local]");
    got[2].has("exited with status 1").has("out of ideas");
    got[4].has("raise max_transfer");
    got[6].has("raise max_output");
    assert_eq!(got[8], "quiet");
    assert!(!project.exists("a/hung") && !project.exists("a/dead"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_server_with_no_files_stays_until_it_fails_and_is_held_to_its_pin() {
    let instance = ("instance", "");
    let calls = [
        instance,
        ("redefine", "read"),
        instance,
        ("read", "x"),
        instance,
        ("flood", ""),
        instance,
    ];
    let got = results(&project(), "max_transfer = \"1MB\"", &calls, drop);
    got[3].has("no longer as paddock.lock pins it");
    assert_eq!([&got[2], &got[4]], [&got[0]; 2]);
    assert!(got[6] != got[0] && got[6].len() == got[0].len(), "{got:?}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_server_reaches_only_its_granted_hosts() {
    let (granted, other) = (Counter::start(), Counter::start());
    let project = pinned(&format!("network = [\"{}\"]", granted.origin));
    assert_eq!(call(&project, "fetch", text(&format!("{}/a", granted.origin))).ok().stdout, "200");
    let refused = call(&project, "fetch", text(&format!("{}/a", other.origin))).exits(1);
    refused.stderr.has("denied: local.fetch may not reach");
    call(&project, "connect", text(other.origin.rsplit(':').next().unwrap())).exits(1);
    assert_eq!((granted.count("/a"), other.count("/a")), (1, 0));
}

#[test]
fn with_no_jail_nothing_runs_and_nothing_is_added() {
    let project = Project::new().with_variable("PADDOCK_BWRAP", "/no/such/bwrap");
    let refused = project.paddock(&["plugin", "add", "--", "touch", "ran"]).exits(2);
    refused.stderr.has("programs run only");
    assert!(!project.exists("ran") && !project.exists("paddock.toml"));
}

#[test]
#[ignore = "needs bubblewrap, npx and the npm registry"]
fn server_filesystem_with_the_root_as_its_root_reads_only_its_callers_folder() {
    let mut project = project().with_own_cache();
    if let Ok(file) = std::env::var("NODE_EXTRA_CA_CERTS") {
        project = project.with_variable("NODE_EXTRA_CA_CERTS", &file);
    }
    let outside = project.folder.with_file_name("outside");
    fs::write(&outside, "of nobody").unwrap();
    let folder = project.folder.clone();
    let model = ModelServer::start(move |request| {
        let read =
            |path: &str| support::call("fs_read_text_file", json!({"path": folder.join(path)}));
        let write = |path: &str| {
            support::call("fs_write_file", json!({"path": folder.join(path), "content": "new"}))
        };
        let child = |name: &str| {
            let rights = json!({"read_only": [name], "fs_write": [name]});
            delegate(name, &["fs_read_text_file", "fs_write_file"], rights)
        };
        Reply::Calls(match (request.goal(), request.step()) {
            ("lead", 0) => vec![child("a"), child("b")],
            (goal, 0) => {
                let reads = ["a/note", "b/note", "a/.env", "../outside"].map(read);
                let own = &goal[..1];
                let writes = [format!("{own}/note"), format!("{own}/more"), "top".into()];
                reads.into_iter().chain(writes.map(|path| write(&path))).collect()
            }
            _ => return Reply::text("done"),
        })
    });
    project.configure(&model.table());
    let package = "@modelcontextprotocol/server-filesystem@2026.8.31";
    let add =
        ["plugin", "add", "--prefix", "fs", "--allow", "fs_write=.", "--", "npx", package, "/"];
    project.paddock(&add).ok().stdout.has("Added filesystem");
    project.configure(&(project.read("paddock.toml") + "safe_for_sub_agent = true\n"));

    let before = project.snapshot();
    project.paddock(&["run", "lead"]).ok();
    for (own, at) in [("a", 0), ("b", 1)] {
        let last = model.last_of(&format!("{own}\n"));
        let mut reads = last.results()[..4].to_vec();
        assert_eq!(reads.remove(at), format!("of {own}"));
        reads.iter().for_each(|refused| _ = refused.has("ENOENT"));
        assert_eq!(
            [project.read(&format!("{own}/note")), project.read(&format!("{own}/more"))],
            ["new"; 2]
        );
        last.results()[6].has("may not write top").has("not all of its writes were kept");
    }
    assert!(!project.exists("top"));
    project.paddock(&["undo", "last"]).ok();
    assert_eq!(project.snapshot(), before);

    fs::remove_dir_all(project.home.join("cache/packages")).unwrap();
    let absent = call(&project, "fs_list_allowed_directories", json!({})).exits(1);
    absent.stderr.has("has not been downloaded").has("`paddock plugin update filesystem`");
}

#[test]
#[ignore = "needs bubblewrap"]
fn noise_with_no_newline_before_an_answer_costs_nothing() {
    let project = project();
    let noisy = "print('Working... ' + json.dumps(";
    project.write("server.py", project.read("server.py").replace("print(json.dumps(", noisy));
    project.read("server.py").has(noisy);
    pin(&project, TABLE);
    assert_eq!(call(&project, "variable", text("NONE")).ok().stdout, "unset");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_server_that_lacks_a_grant_gets_a_remedy() {
    let (project, other) = (pinned(""), Counter::start());
    let refused = |tool: &str, argument: &str| call(&project, tool, text(argument)).exits(1).stderr;
    refused("read", "a/note").has("local.read may not read a/note").has(r#"read_only = ["a"]"#);
    refused("write", "new").has("local.write may not write new").has(r#"fs_write = ["new"]"#);
    refused("fetch", &other.origin).has(&format!("set network = [\"{}\"]", other.origin));
    assert!(!project.exists("new") && other.count("/") == 0);

    let broken = project.paddock(&["plugin", "add", "--", "python3", "-c", "open('a/note')"]);
    broken.exits(2).stderr.has("No such file").has("pass --allow");
}
