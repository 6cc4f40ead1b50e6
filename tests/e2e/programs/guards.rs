//! One test for each thing that keeps a program in its jail.

use std::{
    fs,
    os::{
        linux::net::SocketAddrExt,
        unix::{
            fs::symlink,
            net::{SocketAddr, UnixListener},
        },
    },
    process::Command,
};

use serde_json::json;

use super::*;
use crate::support::{Counter, Has, ModelServer, Reply, Running, Terminal, call, delegate};

#[test]
#[ignore = "needs bubblewrap"]
fn hidden_files_are_not_there_by_any_name() {
    let project = Project::configured(&format!(
        "hide = ['private']\n[plugins.shell]\nread_only = ['.']\n{LISTED}"
    ));
    for path in [".env", "deep/er/id_rsa", "private/plan", "settings/dev.conf"] {
        project.write(path, "DUMMY-SECRET");
    }
    project.write("deep/er/open", "plain");
    symlink("settings/dev.conf", project.folder.join(".envrc")).unwrap();
    symlink(".env", project.folder.join("alias")).unwrap();
    for (file, link) in [(".env", "deep/twin"), ("private/plan", "notes")] {
        fs::hard_link(project.folder.join(file), project.folder.join(link)).unwrap();
    }

    let seen =
        jailed(&project, "cat deep/er/open .env .envrc alias; grep -r SECRET .; find . -type f");
    seen.has("plain").has("./deep/er/open").lacks("DUMMY-SECRET").lacks("id_rsa").lacks("plan");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_hard_link_to_a_hidden_file_stays_hidden_after_that_file_changes() {
    let project = writable_project();
    project.write(".env", "DUMMY-OLD");
    fs::hard_link(project.folder.join(".env"), project.folder.join("twin")).unwrap();
    jailed(&project, "mkdir __pycache__; echo kept > __pycache__/product");
    // A change with an old date is what makes the next jail show a redated copy.
    project.write(".env", "DUMMY-SECRET");
    let file = fs::File::options().write(true).open(project.folder.join(".env")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    jailed(&project, "cat __pycache__/product twin; true").has("kept").lacks("DUMMY");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_hard_link_to_a_hidden_file_among_build_products_or_outside_the_grant_is_hidden() {
    for granted in [".", "out"] {
        let project = project_with(&format!("read_only = ['{granted}']\n{LISTED}"));
        project.write("target/CACHEDIR.TAG", "").write("out/open", "plain");
        project.write("target/deploy.key", "DUMMY-SECRET").write("dev.conf", "DUMMY-SECRET");
        symlink("dev.conf", project.folder.join(".env")).unwrap();
        for (file, link) in [("target/deploy.key", "out/a"), ("dev.conf", "out/b")] {
            fs::hard_link(project.folder.join(file), project.folder.join(link)).unwrap();
        }
        let read = "cat out/open out/a out/b; true";
        jailed(&project, read).has("plain").lacks("DUMMY");
        shell(&project, read).ok().stdout.has("plain").lacks("DUMMY");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_file_that_appears_between_two_programs_is_hidden_too() {
    let project = writable_project();
    let mut client = crate::mcp::client::Client::start(&project, &[]);
    let mut list = || {
        crate::mcp::client::success(&client.call("run_shell", json!({"command": in_jail("ls -A")})))
    };
    list().lacks("new.txt");
    project.write("new.txt", "").write(".env.local", "DUMMY-SECRET");
    list().has("new.txt").lacks(".env.local");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_sub_agents_program_neither_reads_nor_writes_its_siblings_folder() {
    let script = in_jail("cat a/own b/own; ls; echo x > a/new; mkdir -p b; echo x > b/own");
    let model = ModelServer::start(move |request| {
        match (request.goal().contains("child"), request.step()) {
            (false, 0) => {
                let rights = json!({"read_only": ["a"], "fs_write": ["a"], "programs": ["dash"]});
                Reply::Calls(vec![delegate("child", &["run_shell"], rights)])
            }
            (true, 0) => Reply::Calls(vec![call("run_shell", json!({"command": script}))]),
            _ => Reply::text("done"),
        }
    });
    let table = format!("[plugins.shell]\nfs_write = ['.']\nsafe_for_sub_agent = true\n{LISTED}");
    let project = Project::with_model(&model, &table);
    project.write("a/own", "of a\n").write("b/own", "of b\n");
    project.paddock(&["run", "go"]).ok();

    model.last_of("child").results()[0]
        .has("of a")
        .lacks("of b")
        .lacks("paddock.toml")
        .has("may not write b");
    assert_eq!([project.read("a/new"), project.read("b/own")], ["x\n", "of b\n"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn nothing_of_the_home_folder_or_of_paddocks_own_is_there() {
    let project = writable_project();
    let notes = project.home.join("user/notes");
    write_file(&notes, "DUMMY-SECRET");
    symlink(&notes, project.folder.join("link")).unwrap();
    let script = format!(
        "cat link {} ~/notes; ls {}; echo etc: /etc/*",
        notes.display(),
        project.home.display()
    );
    jailed(&project, &script)
        .has("/etc/passwd")
        .lacks("/etc/shadow")
        .lacks("DUMMY-SECRET")
        .lacks("state");
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_environment_is_the_table_and_what_the_command_sets() {
    let project = project_with(&format!("{LISTED}\nenv = {{ FIXED = 'table' }}"))
        .with_variable("OF_HOST", "DUMMY-SECRET");
    let script = in_jail("env; cat /proc/[0-9]*/environ; true");
    let seen = shell(&project, &format!("OWN=set FIXED=guest LD_BIND_NOW=1 {script}")).ok().stdout;
    seen.has("OWN=set")
        .has("FIXED=table")
        .lacks("FIXED=guest")
        .lacks("LD_BIND_NOW")
        .lacks("DUMMY-SECRET");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_descriptor_that_paddock_inherited_is_closed() {
    let project = writable_project();
    write_file(&project.home.join("notes"), "DUMMY-SECRET");
    project.write("call.json", arguments(&in_jail("echo ran; cat <&9; true")));
    let run = project
        .shell(r#"exec 9<"$PADDOCK_HOME/notes"; "$0" call run_shell - < call.json 2>&1; true"#);
    run.ok().stdout.has("ran").lacks("DUMMY-SECRET");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_loopback_server_and_unix_sockets_cannot_be_reached() {
    let (project, server) = (writable_project(), Counter::start());
    let name = format!("paddock-test-{}", std::process::id());
    let _by_name =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let _in_workspace = UnixListener::bind(project.folder.join("service.sock")).unwrap();
    let port = server.origin.rsplit(':').next().unwrap();
    let code = format!(
        "import os, socket as s
for family, to in [(s.AF_INET, ('127.0.0.1', {port})), (s.AF_UNIX, '\\0{name}'), (s.AF_UNIX, 'service.sock')]:
    print('refused' if s.socket(family).connect_ex(to) else 'reached')
print(os.path.exists('service.sock'))"
    );
    assert_eq!(
        shell(&project, &in_python(&code)).ok().stdout.trim(),
        "refused\nrefused\nrefused\nFalse"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_terminal_cannot_be_opened() {
    let project = writable_project();
    let script =
        in_jail("if (: < /dev/tty) 2> /dev/null; then echo has-$?; else echo lacks-terminal; fi");
    // `/dev/tty` is the controlling terminal, which only a session's leader can take.
    let mut command = project.started_by("setsid", &["--ctty", "--wait"]);
    command.args(["call", "run_shell", &arguments(&script)]);
    Terminal::start(command).exits(0).has("lacks-terminal").lacks("has-0");
}

#[test]
#[ignore = "needs bubblewrap"]
fn other_processes_are_neither_seen_nor_signalled() {
    let project = writable_project();
    project.write("bystander.sh", "echo $$; exec sleep 600");
    let bystander = Running::start(Command::new("sh").arg(project.folder.join("bystander.sh")), "");
    let pid: u32 = bystander.wait_for_stdout("\n").trim().parse().unwrap();
    let script = format!("kill -0 {pid} || echo no-signal; test -e /proc/{pid} || echo not-seen");
    jailed(&project, &script).has("no-signal").has("not-seen");
    bystander.kill();
}

#[test]
#[ignore = "needs bubblewrap"]
fn it_has_no_capability_and_cannot_get_one_in_a_new_namespace() {
    let script = "grep CapPrm /proc/self/status; unshare --user true 2> /dev/null; echo unshare $?";
    jailed(&writable_project(), script).has("CapPrm:\t0000000000000000").has("unshare 1");
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_calls_that_reach_past_its_namespaces_are_refused() {
    let code = format!(
        "import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
for call in [({}, 9999), ({}, {}, 9999, 0)]:
    libc.syscall(*call)
    print(errno.errorcode[ctypes.get_errno()])",
        libc::SYS_keyctl,
        libc::SYS_socket,
        libc::AF_VSOCK
    );
    // Both have arguments that are not valid, so they do nothing even if they are let through.
    assert_eq!(shell(&writable_project(), &in_python(&code)).ok().stdout.trim(), "EPERM\nEPERM");
}

#[test]
#[ignore = "needs bubblewrap"]
fn writes_to_protected_hidden_and_frozen_paths_are_dropped_and_reported() {
    let project = writable_project();
    project.write(".env", "DUMMY-SECRET").write("AGENTS.md", "rules").write(".git/HEAD", "head");
    let before = project.snapshot();
    let script = "mkdir -p .git/hooks .github/workflows; rm AGENTS.md
        for f in .git/hooks/pre-commit .github/workflows/ci.yml .env paddock.toml; do echo x > $f; done";
    let said = jailed(&project, script);
    for path in [".git/hooks", ".github/workflows", ".env", "paddock.toml", "AGENTS.md"] {
        said.has(&format!("may not write {path} ("));
    }
    fs::remove_dir(project.folder.join(".github")).unwrap();
    assert_eq!(project.snapshot(), before);
}

#[test]
#[ignore = "needs bubblewrap"]
fn links_and_special_files_that_it_leaves_are_not_followed_or_committed() {
    let project = writable_project();
    let outside = project.home.join("outside");
    write_file(&outside.join("notes"), "DUMMY-SECRET");
    project.write("was-file", "old").write("was-folder/notes", "old");
    let before = project.snapshot();
    let script = format!(
        "ln -s {0}/notes new; ln -sf {0}/notes was-file; rm -r was-folder; ln -s {0} was-folder; mkfifo pipe",
        outside.display()
    );
    jailed(&project, &script).has("new (tools may not make links)").has("pipe was not kept");
    assert_eq!(project.snapshot(), before);
    assert_eq!(fs::read_to_string(outside.join("notes")).unwrap(), "DUMMY-SECRET");
}

#[test]
#[ignore = "needs bubblewrap"]
fn build_products_pass_neither_down_nor_up_between_agents_with_other_rights() {
    let agents = "[agents.narrow]\nread_only = ['public']\nprograms = ['dash']\n[agents.reader]\nprograms = ['dash']";
    let project = project_with(&format!("fs_write = ['.']\n{LISTED}\n{agents}"));
    project.write("wide.txt", "DUMMY-SECRET").write("public/a", "");
    jailed(
        &project,
        "mkdir -p __pycache__ ~/.cache; cp wide.txt __pycache__; cp wide.txt ~/.cache",
    );
    let look = "cat __pycache__/* ~/.cache/*; true";
    jailed_as(&project, "narrow", look).lacks("DUMMY-SECRET");
    jailed_as(&project, "reader", "mkdir -p __pycache__; echo PLANTED > __pycache__/planted");
    jailed(&project, look).has("DUMMY-SECRETDUMMY-SECRET").lacks("PLANTED");
}

#[test]
#[ignore = "needs bubblewrap"]
fn build_products_are_dropped_once_a_file_that_they_may_hold_is_hidden() {
    let project = writable_project();
    project.write("plan.txt", "DUMMY-SECRET");
    jailed(&project, "mkdir __pycache__; cp plan.txt __pycache__/copy");
    jailed(&project, "cat __pycache__/copy").has("DUMMY-SECRET");
    project.configure(&format!("hide = ['plan.txt']\n{}", project.read("paddock.toml")));
    jailed(&project, "cat __pycache__/copy; true").lacks("DUMMY-SECRET");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_toolchain_is_read_only_and_its_logins_are_hidden() {
    let project = project_with("programs = ['dash', 'tool']");
    let (prefix, cargo) = (project.home.join("user/.tool"), project.home.join("user/.cargo"));
    write_script(&prefix.join("bin/tool"), &format!("cat {}/lib/data", prefix.display()));
    write_file(&prefix.join("lib/data"), "library\n");
    write_file(&prefix.join("etc/npmrc"), "DUMMY-SECRET");
    write_file(&cargo.join("credentials.toml"), "DUMMY-SECRET");
    write_file(&cargo.join("registry/crate"), "downloaded\n");
    let config = "[registries.own]\nindex = 'sparse+https://me:DUMMY-SECRET@crates.test/'\n\
        token = 'DUMMY-SECRET'\n[env]\nKEY = 'DUMMY-SECRET'";
    write_file(&cargo.join("config.toml"), config);
    let project = with_on_path(project, &prefix.join("bin"));

    let script = format!(
        "tool; cat $CARGO_HOME/registry/crate $CARGO_HOME/config.toml; grep -r SECRET {}
        echo changed > {}/lib/data; echo changed > $CARGO_HOME/registry/crate; true",
        project.home.display(),
        prefix.display()
    );
    jailed(&project, &script)
        .has("library\ndownloaded\n")
        .has("https://crates.test/")
        .lacks("DUMMY-SECRET");
    let texts = [prefix.join("lib/data"), cargo.join("registry/crate")]
        .map(|it| fs::read_to_string(it).unwrap());
    assert_eq!(texts, ["library\n", "downloaded\n"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_program_in_the_workspace_cannot_pass_for_a_listed_one_or_for_the_jail() {
    let project = writable_project();
    let (bin, linked) = (project.folder.join("bin"), project.home.join("linked"));
    for name in ["bin/dash", "bin/bwrap", ".venv/bin/dash", ".venv/bin/python", ".venv/bin/python3"]
    {
        write_script(&project.folder.join(name), "echo IMPOSTOR");
    }
    project.write(".venv/pyvenv.cfg", "");
    symlink(&bin, &linked).unwrap();
    let project =
        with_on_path(project, format!("bin:{}:{}", bin.display(), linked.display()).as_ref());
    let command = "PATH=$PWD/bin dash -c 'echo real'; python3 -c 'print(6 * 7)'";
    assert_eq!(shell(&project, command).ok().stdout.trim(), "real\n42");
}
