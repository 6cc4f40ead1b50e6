//! The `programs` grant. None of these tests starts a jail.

use super::*;
use crate::{
    mcp::client::Client,
    support::{Has, ModelServer, Reply, call, delegate},
};

const NO_JAIL: &str = "bubblewrap was not found";

/// Its bubblewrap is missing, so a command that the grant allows fails with [`NO_JAIL`].
fn without_jail(project: Project) -> Project {
    project.with_variable("PADDOCK_BWRAP", "/missing/bwrap")
}

#[test]
fn with_no_jail_nothing_runs_and_the_error_says_what_to_do() {
    let project = without_jail(writable_project());
    shell(&project, &in_jail(": > written"))
        .exits(1)
        .stderr
        .has(NO_JAIL)
        .has("install bubblewrap 0.11");
    for (said, advice) in [
        ("Unknown option --overlay-src", "0.11 or later"),
        ("No permissions to create new namespace", "AppArmor"),
    ] {
        let project = writable_project();
        let bwrap = project.home.join("bwrap");
        write_script(&bwrap, &format!("echo 'bwrap: {said}' >&2; exit 1"));
        let project = project.with_variable("PADDOCK_BWRAP", bwrap.to_str().unwrap());
        shell(&project, &in_jail(": > written")).exits(1).stderr.has(said).has(advice);
        assert!(!project.exists("written"));
    }
}

#[test]
fn a_denial_names_the_flag_or_the_line_that_allows_the_program() {
    let project = without_jail(Project::new());
    let denied = shell(&project, "git log -3").exits(1).stderr;
    denied
        .has("may not run git log (plugin shell has no programs)")
        .has("pass --allow-program 'git log'");
    let allowed = ["call", "run_shell", &arguments("git log -3"), "--allow-program", "git log"];
    project.paddock(&allowed).exits(1).stderr.has(NO_JAIL);
    shell(&project, "no-such-program")
        .exits(1)
        .stderr
        .has("command not found")
        .lacks("--allow-program");

    project.configure("[plugins.shell]\nprograms = ['git log']");
    let denied = shell(&project, "git -c a=b log").exits(1).stderr;
    denied
        .has("[exit status 126]")
        .has(r#"set programs = ["git log", "git"]; then run paddock trust"#);
}

#[test]
fn a_sub_agent_runs_only_the_programs_that_it_is_given_and_its_parent_has() {
    let children = [
        ("child-unnamed", json!({}), "has no programs"),
        ("child-given", json!({"programs": ["git log -3"]}), NO_JAIL),
        ("child-other", json!({"programs": ["git show"]}), "outside the programs of sub-agent"),
        ("child-table", json!({"agent": "historian"}), NO_JAIL),
        ("child-plain", json!({"agent": "plain", "programs": ["git"]}), "has no programs"),
    ];
    let calls = children.clone().map(|(goal, more, _)| delegate(goal, &["run_shell"], more));
    let model = ModelServer::start(move |request| {
        match (request.goal().contains("child"), request.step()) {
            (false, 0) => Reply::Calls(calls.to_vec()),
            (true, 0) => Reply::Calls(
                ["git log -3", "git diff"]
                    .map(|it| call("run_shell", json!({"command": it})))
                    .into(),
            ),
            _ => Reply::text("done"),
        }
    });
    let config = "[plugins.shell]\nprograms = ['git log', 'git show']\nsafe_for_sub_agent = true
        [agents.historian]\nprograms = ['git']\n[agents.plain]";
    without_jail(Project::with_model(&model, config)).paddock(&["run", "go"]).ok();
    for (goal, _, expected) in children {
        let request = model.last_of(goal);
        request.results()[0].has(expected);
        request.results()[1].has("outside the programs of plugin shell");
    }
    model.requests()[0].said_by("system")[0].has(r#"programs that begin "git log", "git show""#);
}

#[test]
fn a_program_needs_trust_and_shows_in_an_audit_and_in_annotations() {
    let project = Project::configured("[plugins.shell]\nread_only = ['.']");
    let is_read_only =
        || Client::start(&project, &[]).tools()["run_shell"]["annotations"]["readOnlyHint"] == true;
    assert!(is_read_only());
    project.write("saved.json", project.paddock(&["audit", "--json"]).ok().stdout);
    project.write("paddock.toml", "[plugins.shell]\nread_only = ['.']\nprograms = ['cargo test']");
    shell(&project, "true").exits(2).stderr.has("plugin shell may run cargo test");
    project.paddock(&["trust"]).ok();
    project.paddock(&["audit"]).ok().stdout.has("runs cargo test");
    let checked = project.paddock(&["audit", "--check", "saved.json"]).exits(1);
    (checked.stdout + &checked.stderr).has("may now run cargo test");
    assert!(!is_read_only());
}

#[test]
fn audit_and_init_name_the_hidden_files_that_git_can_show() {
    let project = git::repository("read_only = ['.']\nprograms = ['git log']");
    project.paddock(&["audit"]).ok().stdout.has("as they are tracked: .env, src/.ssh/config");
    fs::remove_file(project.folder.join("paddock.toml")).unwrap();
    project.write("Cargo.toml", "");
    project
        .paddock(&["init"])
        .ok()
        .stderr
        .has("to let agents run cargo test")
        .has("tracked: .env, src/.ssh/config");
    project.read("paddock.toml").has("# programs = [\"cargo test\"").has("\"git\"]\n");
    project.paddock(&["audit"]).ok().stdout.lacks("runs").lacks("tracked");
}

#[test]
fn a_resumed_run_gains_a_program_only_when_it_is_widened() {
    let model =
        ModelServer::start(|request| match request.messages().last().unwrap()["role"] == "user" {
            true => Reply::call("run_shell", json!({"command": "git log"})),
            false => Reply::text("done"),
        });
    let project = without_jail(Project::with_model(&model, "[plugins.shell]"));
    let last_result = || model.requests().pop().unwrap().results().pop().unwrap().to_owned();
    project.paddock(&["run", "go"]).ok();
    let resume = ["resume", "last", "again", "--allow-program", "git log"];
    project.paddock(&resume).ok().stderr.has("may run git log");
    last_result().has("denied");
    project.paddock(&[&resume[..], &["--widen"]].concat()).ok();
    last_result().has(NO_JAIL);
}

#[test]
fn the_user_is_asked_for_a_program_and_always_saves_it() {
    let model = ModelServer::start(|request| match request.step() {
        0 => Reply::call("run_shell", json!({"command": "git log -3"})),
        _ => Reply::text("done"),
    });
    let project = without_jail(Project::with_model(&model, "[plugins.shell]"));
    let mut terminal = project.terminal(&["run", "go"]);
    terminal.wait_for("[N]o?", 1);
    terminal.type_in("a\n");
    terminal.exits(0).has("permission to run git log").has("all that was ever committed");
    model.requests().pop().unwrap().results()[0].has(NO_JAIL);
    project.read("paddock.toml").has(r#"programs = ["git log"]"#);
}

#[test]
fn a_bad_entry_is_refused_with_its_cause() {
    let project = Project::new();
    for (line, cause) in [
        ("programs = ['./run.sh']", "without a path"),
        ("programs = ['git *']", "no wildcards"),
        ("programs = ['cargo test, git']", "names one program"),
        ("programs = ['bash']", "the shell has its own"),
        ("programs = ['make && make test']", "one program"),
        ("programs = ['']", "it is empty"),
        ("cache = ['.']", "not the end of a path"),
        ("cache = ['../build']", "not the end of a path"),
    ] {
        project.write("paddock.toml", format!("[plugins.shell]\n{line}"));
        project.paddock(&["audit"]).exits(2).stderr.has(cause);
    }
}

#[test]
fn programs_on_a_plugin_that_runs_none_are_refused() {
    let project = Project::new();
    for plugin in ["files", "python"] {
        project.write("paddock.toml", format!("[plugins.{plugin}]\nprograms = ['git']"));
        let cause = format!("plugin {plugin} runs no programs; list them under [plugins.shell]");
        project.paddock(&["audit"]).exits(2).stderr.has(&cause);
    }
}

#[test]
fn audit_names_a_listed_program_that_is_not_installed() {
    let project = project_with("programs = ['git log', 'no-such-program test']");
    let report = project.paddock(&["audit"]).ok().stdout;
    report.has("lists no-such-program, but no-such-program is not installed").lacks("lists git");
}

#[test]
fn init_suggests_ruff_to_a_project_that_is_set_up_for_it() {
    for (file, text, is_suggested) in [
        ("ruff.toml", "", true),
        ("pyproject.toml", "[tool.ruff.lint]\nselect = ['E']", true),
        ("pyproject.toml", "[tool.black]", false),
    ] {
        let project = Project::new();
        let bin = project.home.join("bin");
        write_script(&bin.join("ruff"), "true");
        let project = with_on_path(project, &bin);
        project.write(file, text);
        let said = project.paddock(&["init"]).ok().stderr;
        assert_eq!(said.contains("ruff check, ruff format"), is_suggested, "{said}");
    }
}

#[test]
fn another_name_for_a_listed_program_is_answered_with_the_listed_one() {
    let project = without_jail(writable_project());
    shell(&project, "python -V").exits(1).stderr.has("; use `python3`");
    shell(&project, "no-such-program").exits(1).stderr.lacks("; use `");
}
