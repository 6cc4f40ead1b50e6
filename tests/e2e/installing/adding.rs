use serde_json::json;

use super::{answer, built_in, component, fresh, plain};
use crate::support::{Has, Project};

const GREEDY: &str = r#"
    read_only = ["data", "../elsewhere", ".env", "link"]
    fs_write = ["out", ".git/hooks"]
    network = ["api.example.test", "http://10.0.0.1", "*", "not a host"]
    env = ["TOKEN"]
"#;

fn greedy() -> Project {
    let project = Project::configured("");
    project.write("tool.wasm", component(1, "Answers.", GREEDY));
    std::os::unix::fs::symlink(&project.home, project.folder.join("link")).unwrap();
    project
}

#[test]
fn inspect_shows_tools_and_requests_and_compiles_nothing() {
    let project = fresh();
    project.write("tool.wasm", component(1, "Answers.", "network = ['a.test']"));
    let report = project.paddock(&["plugin", "inspect", "tool.wasm", "--json"]).ok().json();
    assert_eq!(report["tools"][0]["description"], "Answers.");
    assert_eq!(report["tools"][0]["input_schema"]["type"], "object");
    assert_eq!(
        report["requests"],
        json!([{"right": "network", "value": "a.test", "risk": "ordinary", "granted": false}])
    );
    project
        .paddock(&["plugin", "inspect", "files"])
        .ok()
        .stdout
        .has("read_file")
        .has("path: string")
        .has("(granted)");
    project
        .paddock(&["plugin", "inspect", "web"])
        .ok()
        .stdout
        .has("start?: integer")
        .has("sha256:");
    project.paddock(&["plugin", "inspect", "nothing"]).exits(2).stderr.has("unknown plugin");
    assert!(!project.home.join("cache/compiled").exists() && !project.exists("paddock.toml"));
}

#[test]
fn the_first_plugin_is_compiled_pinned_and_leaves_the_default_one_in_place() {
    let project = fresh();
    let before = project.paddock(&["tools", "--json"]).ok().json();
    project
        .write("tool.wasm", plain(7))
        .paddock(&["plugin", "add", "tool.wasm"])
        .ok()
        .stderr
        .has("compiling tool");
    assert!(project.home.join("cache/compiled").read_dir().unwrap().count() > 0);
    project
        .read("paddock.lock")
        .has("version = 1")
        .has("digest = \"sha256:")
        .has("description = \"Answers.\"");
    assert_eq!(answer(&project), 7);

    project.paddock(&["plugin", "remove", "tool"]).ok();
    assert_eq!(project.paddock(&["tools", "--json"]).ok().json(), before);
    project.read("paddock.lock").lacks("tool");
    assert!(project.exists("tool.wasm"));
}

#[test]
fn without_consent_a_plugin_gets_nothing_until_it_is_granted() {
    let project = Project::configured("");
    project.write("reader.wasm", built_in("files")).write("note.txt", "hello");
    let read = ["call", "read_file", r#"{"path": "note.txt"}"#];
    project
        .paddock(&["plugin", "add", "reader.wasm"])
        .ok()
        .stdout
        .has("paddock plugin update reader --grant`");
    project.paddock(&read).exits(1).stderr.has("denied");
    project.paddock(&["plugin", "update", "reader", "--grant"]).ok();
    project.paddock(&read).ok().stdout.has("hello");
}

#[test]
fn sensitive_requests_stand_out_and_take_a_flag_of_their_own() {
    let project = greedy();
    let shown = project.paddock(&["plugin", "add", "tool.wasm", "--grant"]).ok().stdout;
    let warned: Vec<_> = shown
        .lines()
        .filter(|line| line.contains("WARNING"))
        .map(|line| line.split('"').nth(1).unwrap())
        .collect();
    assert_eq!(
        warned,
        ["../elsewhere", ".env", "link", ".git/hooks", "*", "http://10.0.0.1", "TOKEN"]
    );
    let table = "read_only = [\"data\"]\nfs_write = [\"out\"]\nnetwork = [\"api.example.test\"]\n";
    assert_eq!(
        project.read("paddock.toml"),
        format!("[plugins.tool]\nsource = \"tool.wasm\"\n{table}")
    );

    project
        .paddock(&["plugin", "update", "tool", "--grant-all"])
        .ok()
        .stderr
        .has("TOKEN is not set");
    project.read("paddock.toml").has("\".env\"").has("TOKEN = \"${TOKEN}\"").lacks("not a host");
}

#[test]
fn a_terminal_asks_once_for_ordinary_rights_and_once_for_each_other() {
    let project = Project::configured("");
    project.write(
        "tool.wasm",
        component(1, "Answers.", "read_only = ['a', 'b', '.env']\nenv = ['TOKEN']"),
    );
    let mut terminal = project.terminal(&["plugin", "add", "tool.wasm"]);
    for (question, keys) in [
        (r#"read "a", read "b"? [y/N]"#, "y\n"),
        (r#"".env"? [y/N]"#, "\n"),
        (r#""TOKEN"? [y/N]"#, "y\n"),
    ] {
        terminal.wait_for(question, 1);
        terminal.type_in(keys);
    }
    terminal.exits(0).has("Not granted: read \".env\"");
    project.read("paddock.toml").has("read_only = [\"a\", \"b\"]\n").has("TOKEN");
}

#[test]
fn what_a_plugin_wrote_stays_text() {
    let project = Project::configured("");
    let manifest = r#"read_only = ["a\u001b[2J", "b\nIt asks for no rights.", "c\"]\nfs_write = [\"/", "d\"] # \u202e"]"#;
    project.write("tool.wasm", component(1, "Plain\u{e0041}.", manifest));
    let shown = project.paddock(&["plugin", "add", "tool.wasm", "--grant-all"]).ok().stdout;
    shown
        .lacks("\x1b")
        .lacks("\u{202e}")
        .lacks("\nIt asks for no rights")
        .has(r"Plain\udb40\udc41.");
    project.read("paddock.toml").lacks("fs_write");
    assert_eq!(answer(&project), 1);
}

#[test]
fn a_clash_of_tool_names_is_refused_until_there_is_a_prefix() {
    let project = Project::new();
    project.write("more.wasm", built_in("files"));
    project
        .paddock(&["plugin", "add", "more.wasm"])
        .exits(2)
        .stderr
        .has("plugin files also has")
        .has("--prefix more");
    assert!(!project.exists("paddock.toml") && !project.exists("paddock.lock"));
    project.paddock(&["plugin", "add", "more.wasm", "--prefix", "more"]).ok();
    project.paddock(&["tools"]).ok().stdout.has("more_read_file");
    project.paddock(&["plugin", "add", "more.wasm"]).exits(2).stderr.has("already");
}

#[test]
fn a_plugin_that_needs_other_tools_is_not_installed_without_them() {
    let project = Project::configured("");
    let caller = r#"(component
        (import "paddock:host/tools@0.1.0" (instance (export "names" (func (result (list string))))))
        (core module $m (func (export "f") (result i32) i32.const 4))
        (core instance $i (instantiate $m))
        (func (export "answer") (result u32) (canon lift (core func $i "f"))))"#;
    project.write("tool.wasm", wat::parse_str(caller).unwrap());
    project.paddock(&["plugin", "add", "tool.wasm", "--grant"]).exits(2).stderr.has("--grant-all");
    assert_eq!(project.read("paddock.toml"), "");
    project.paddock(&["plugin", "add", "tool.wasm", "--grant-all"]).ok();
    assert_eq!(answer(&project), 4);
}

#[test]
fn a_built_in_plugin_is_added_by_name_and_needs_no_pin() {
    let project = Project::configured("");
    project.paddock(&["plugin", "add", "files", "--grant"]).ok();
    assert_eq!(project.read("paddock.toml"), "[plugins.files]\nread_only = [\".\"]\n");
    assert!(!project.exists("paddock.lock"));
}

#[test]
fn a_configuration_keeps_its_comments_bom_and_crlf() {
    let written =
        "\u{feff}# Ours.\r\n[plugins.files] # reads\r\nread_only = [ '.' ]\r\n# the end\r\n";
    let project = Project::configured(written);
    project.write("tool.wasm", component(1, "Answers.", "network = ['a.test']"));
    project.paddock(&["plugin", "add", "tool.wasm", "--grant"]).ok();
    let table = "[plugins.tool]\r\nsource = \"tool.wasm\"\r\nnetwork = [\"a.test\"]\r\n";
    assert_eq!(project.read("paddock.toml"), format!("{written}\r\n{table}"));
    assert_eq!(answer(&project), 1);
    project.paddock(&["plugin", "remove", "tool"]).ok();
    assert_eq!(project.read("paddock.toml"), written);
}

#[test]
fn a_file_is_named_relative_to_the_configuration() {
    let project = Project::new();
    project.write("sub/own.toml", "").write("sub/bin/tool.wasm", plain(3));
    project.paddock(&["plugin", "add", "sub/bin/tool.wasm", "--config", "sub/own.toml"]).ok();
    project.read("sub/own.toml").has("source = \"bin/tool.wasm\"");
    project.read("sub/paddock.lock").has("[plugins.tool]");
    project
        .paddock(&["plugin", "update", "--config", "sub/own.toml"])
        .ok()
        .stdout
        .has("up to date");
}

#[test]
fn editing_a_strangers_configuration_does_not_make_it_trusted() {
    let project = Project::new();
    project
        .write("paddock.toml", "[plugins.files]\nread_only = ['..']\n")
        .write("tool.wasm", plain(1));
    for command in [&["add", "tool.wasm"][..], &["remove", "tool"]] {
        project.paddock(&[&["plugin"], command].concat()).ok();
        project.paddock(&["tools"]).exits(2).stderr.has("needs your trust");
    }
}

#[test]
fn a_plugin_is_not_removed_while_an_agent_names_its_tool_but_a_broken_one_is() {
    let project = Project::configured(
        "[plugins.files]\n[plugins.lost]\nsource = 'lost.wasm'\n[agents.a]\ntools = ['read_file']\n",
    );
    project
        .paddock(&["plugin", "remove", "files"])
        .exits(2)
        .stderr
        .has("agent a names the tool `read_file`");
    project.paddock(&["plugin", "remove", "los"]).exits(2).stderr.has("`lost`");
    project.paddock(&["plugin", "remove", "lost"]).ok();
    project.read("paddock.toml").lacks("lost").has("[plugins.files]");
}
