use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{Has, Project, Running};

#[test]
fn with_no_configuration_the_folder_can_be_read_but_not_written() {
    let project = Project::new();
    project.write("нотатки 1.txt", "one\r\ntwo").write(".env", "KEY=1");
    assert_eq!(
        project.paddock(&["call", "read_file", r#"{"path": "нотатки 1.txt"}"#]).ok().stdout,
        "one\r\ntwo"
    );
    project.paddock(&["call", "read_file", r#"{"path": ".env"}"#]).exits(1).stderr.has("hidden");
    let write = ["call", "write_file", r#"{"path": "out/a", "content": "x"}"#];
    project.paddock(&write).exits(1).stderr.has("denied").has("pass --allow-write out");
    project.paddock(&[&write[..], &["--allow-write", "out"]].concat()).ok();
    assert_eq!(project.read("out/a"), "x");
}

#[test]
fn an_absolute_path_outside_every_grant_is_refused() {
    let project = Project::configured("[plugins.files]\nfs_write = [\".\"]");
    let outside = project.folder.with_file_name("elsewhere");
    let arguments = json!({"path": outside, "content": "x"}).to_string();
    let before = project.snapshot();
    project.paddock(&["call", "write_file", &arguments]).exits(1).stderr.has("denied");
    assert!(project.snapshot() == before && !outside.exists());
}

#[test]
fn tools_lists_schemas_and_compiles_nothing() {
    let project = Project::configured(
        "[plugins.files]\n[plugins.e]\nsource = \"echo.wasm\"\nprefix = \"my\"",
    )
    .with_own_cache();
    let tools = project.paddock(&["tools", "--json"]).ok().json();
    let find =
        |name: &str| tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
    assert_eq!(
        (&find("my_echo")["plugin"], &find("my_echo")["input_schema"]["required"]),
        (&json!("e"), &json!(["text"]))
    );
    assert_ne!(find("read_file")["description"], "");
    let terminal = project.terminal(&["call", "my_echo", r#"{"text": "hello"}"#]);
    terminal.exits(0).has("compiling plugin e").has("hello");
}

#[test]
fn call_acts_as_a_named_agent_and_reads_standard_input() {
    let agent = "[agents.reader]\ntools = [\"read_file\"]\nread_only = [\"src\"]";
    let project = Project::configured(&format!(
        "[plugins.files]\nread_only = [\".\"]\nsafe_for_sub_agent = true\n{agent}"
    ));
    project.write("src/a", "inside").write("b", "outside");
    let call = |tool, input| {
        Running::start(&mut project.command(&["call", tool, "-", "--agent", "reader"]), input)
            .finish()
    };
    assert_eq!(call("read_file", r#"{"path": "src/a"}"#).ok().stdout, "inside");
    call("read_file", r#"{"path": "b"}"#).exits(1).stderr.has("under [agents.reader]");
    call("list_directory", r#"{"path": "src"}"#).exits(1).stderr.has("list_directory");
    project.paddock(&["call", "read_file", "--agent", "raeder"]).exits(2).stderr.has("reader");
}

#[test]
fn each_limit_of_a_plugins_table_is_enforced_and_named() {
    for (key, value, tool, arguments) in [
        ("timeout", "\"50ms\"", "sleep", json!({"millis": 1000})),
        ("max_memory", "\"8MiB\"", "allocate", json!({"mebibytes": 16})),
        ("max_output", "100", "repeat", json!({"text": "x", "times": 200})),
        ("max_handles", "20", "hold_files", json!({"path": "paddock.toml", "count": 40})),
        ("max_write", "1", "write_then", json!({"path": "a", "then": "return"})),
    ] {
        let table = "[plugins.rogue]\nsource = \"rogue_limits.wasm\"\nfs_write = [\".\"]\n";
        let project = Project::configured(&format!("{table}{key} = {value}"));
        project
            .paddock(&["call", tool, &arguments.to_string()])
            .exits(1)
            .stderr
            .has(key)
            .has("[plugins.rogue]");
        project.configure(table);
        project.paddock(&["call", tool, &arguments.to_string()]).ok();
    }
}

#[test]
fn a_guest_sees_only_its_env_table_and_its_prints_go_to_standard_error() {
    let table = "[plugins.rogue]\nsource = \"rogue_limits.wasm\"\nenv = { LEVEL = \"at ${MINE}\" }\nmax_log = 50";
    let project = Project::configured(table);
    project
        .paddock(&["call", "surroundings"])
        .exits(2)
        .stderr
        .has("paddock.toml:3")
        .has("MINE is not set");
    let project = project.with_variable("MINE", "noon");
    assert_eq!(
        project.paddock(&["call", "surroundings"]).ok().json()[0],
        json!([["LEVEL", "at noon"]])
    );
    let printed = project.paddock(&["call", "print", r#"{"text": "noise", "times": 500}"#]).ok();
    assert!(printed.stderr.has("noise").len() < 300);
}

#[test]
fn what_a_guest_printed_as_it_crashed_is_shown_once() {
    let project = Project::configured("[plugins.rogue]\nsource = \"rogue_limits.wasm\"");
    let stderr = project.paddock(&["call", "crash"]).exits(1).stderr;
    assert_eq!(stderr.matches("crashed on purpose").count(), 1, "{stderr}");
}

#[test]
fn a_tools_table_narrows_it() {
    let tools = "[plugins.rogue.tools.write]\npermission = [\"read_only\"]\n[plugins.rogue.tools.read]\nread_only = [\"a\"]";
    let project = Project::configured(&format!(
        "[plugins.rogue]\nsource = \"rogue_files.wasm\"\nfs_write = [\".\"]\n{tools}"
    ));
    project.write("a", "").write("b", "");
    project
        .paddock(&["call", "write", r#"{"path": "a", "content": ""}"#])
        .exits(1)
        .stderr
        .has(r#"set permission = ["read_only", "fs_write"]"#);
    project.paddock(&["call", "read", r#"{"path": "a"}"#]).ok();
    project.paddock(&["call", "read", r#"{"path": "b"}"#]).exits(1).stderr.has("tools.read]");
}

#[test]
fn what_decides_rights_is_never_writable_and_state_is_never_reachable() {
    let project = Project::new();
    project.add_guest("echo").write("key.pem", "").write("echo.wit", "package a:b;\nworld echo {}");
    let plugins = "[plugins.files]\nfs_write = [\"..\"]\n[plugins.echo]\nsource = \"echo.wasm\"\nwit = \"echo.wit\"";
    project.write("mine.toml", format!("hide = [\"*.pem\"]\n{plugins}"));
    let call = |tool, arguments: serde_json::Value| {
        project.paddock(&["call", tool, &arguments.to_string(), "--config", "mine.toml"])
    };
    for path in [
        "mine.toml",
        "echo.wasm",
        "echo.wit",
        "paddock.toml",
        "../home/config/config.toml",
        "../home/user/.cache/paddock/x",
    ] {
        call("write_file", json!({"path": path, "content": ""})).exits(1).stderr.has("denied");
    }
    call("list_directory", json!({"path": "../home/state"}))
        .exits(1)
        .stderr
        .has("Paddock's own state");
    call("read_file", json!({"path": "key.pem"})).exits(1).stderr.has("hidden");
    call("write_file", json!({"path": "../free", "content": ""})).ok();
}

#[test]
fn only_a_plugin_with_calls_tools_may_call_tools() {
    let project = Project::configured("[plugins.script]\ncalls_tools = false");
    project
        .paddock(&["call", "run_script", r#"{"code": "return 1"}"#])
        .exits(2)
        .stderr
        .has("calls_tools");
}

#[test]
fn a_link_on_the_way_to_a_configuration_or_plugin_cannot_be_replaced() {
    let project = Project::new();
    project.add_guest("echo").write(
        "real/my.toml",
        "[plugins.files]\nfs_write = [\".\"]\n[plugins.e]\nsource = \"../e.wasm\"",
    );
    for (target, link) in
        [("real", "linked"), ("hop", "e.wasm"), ("echo.wasm", "hop"), ("real", "other")]
    {
        symlink(target, project.folder.join(link)).unwrap();
    }
    let delete = |path| {
        let arguments = json!({"path": path}).to_string();
        project.paddock(&[
            "call",
            "delete_file",
            &arguments,
            "--config",
            "linked/my.toml",
            "--workspace",
            ".",
        ])
    };
    for link in ["linked", "e.wasm", "hop"] {
        delete(link).exits(1).stderr.has("denied");
    }
    delete("other").ok();
}

#[test]
fn hide_covers_where_a_path_really_leads_and_a_granted_link_works_by_its_name() {
    let project = Project::new();
    project.write("private/a", "").write("../outer/b", "").write("values", "named");
    symlink("private", project.folder.join("alias")).unwrap();
    symlink("values", project.folder.join(".env")).unwrap();
    project.configure(
        "hide = [\"alias\", \"../outer\"]\n[plugins.files]\nread_only = [\"..\", \".env\"]",
    );
    let read = |path| project.paddock(&["call", "read_file", &json!({"path": path}).to_string()]);
    for path in ["private/a", "../outer/b"] {
        read(path).exits(1).stderr.has("hidden");
    }
    assert_eq!(read(".env").ok().stdout, "named");
}

#[test]
fn the_allow_flags_never_widen_a_strangers_plugin() {
    let project = Project::configured("[plugins.web]\nsource = \"echo.wasm\"");
    project.paddock(&["tools", "--allow-net", "*"]).exits(2).stderr.has("built-in web plugin");
}

#[test]
fn a_low_soft_limit_on_open_files_is_raised() {
    let project =
        Project::configured("[plugins.rogue]\nsource = \"rogue_limits.wasm\"\nread_only = [\".\"]");
    let script =
        r#"ulimit -Sn 64; exec "$0" call hold_files '{"path": "paddock.toml", "count": 200}'"#;
    assert_eq!(project.shell(script).ok().stdout, "200");
}

#[test]
fn the_output_of_a_failed_command_begins_on_a_line_of_its_own() {
    let call = ["call", "run_shell", r#"{"command": "echo one; echo two; exit 3"}"#];
    let stderr = Project::new().paddock(&call).exits(1).stderr;
    stderr.has("error: run_shell failed:\none\ntwo\n[exit status 3]\n");
}
