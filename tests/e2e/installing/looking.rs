//! What `inspect`, `list` and `audit` show, with no trust.

use super::{built_in, clone_of, component, installed, site::Site, with_manifest};
use crate::support::{Has, Project};

#[test]
fn a_fresh_clone_is_looked_at_with_no_trust_and_no_download() {
    let manifest = "read_only = ['a']\nnetwork = ['a.test']\ntools.answer.permission = ['network']";
    let (site, project) = installed(component(1, "Answers.", manifest));
    let clone = clone_of(&project);
    for command in [&["audit"][..], &["plugin", "inspect", "tool"], &["plugin", "list"]] {
        let command = [command, &["--json"]].concat();
        assert_eq!(clone.paddock(&command).ok().json(), project.paddock(&command).ok().json());
    }
    clone.paddock(&["plugin", "inspect", "tool"]).ok().stdout.has("answer  reaches a.test\n");
    assert_eq!(site.requests().len(), 1);
    clone.paddock(&["call", "answer"]).exits(2).stderr.has("needs your trust");
}

#[test]
fn each_tools_rights_are_shown_at_inspect_add_and_update() {
    let asks = "read_only = ['.']\nnetwork = ['a.test']\n";
    let (site, project) = (Site::start(), Project::configured(""));
    let first = component(1, "Answers.", &format!("{asks}tools.answer.permission = ['read_only']"));
    let address = site.file("/tool.wasm", first);
    for command in [&["plugin", "inspect", &address][..], &["plugin", "add", &address, "--grant"]] {
        project.paddock(command).ok().stdout.has("  answer  reads .\n").lacks("both files");
    }
    let echo = std::fs::read(project.add_guest("echo").folder.join("echo.wasm")).unwrap();
    site.file("/tool.wasm", with_manifest(echo, asks));
    let shown = project.paddock(&["plugin", "update"]).exits(2).stdout;
    shown.has("tool echo (new)").has("+ permission: all that the plugin has");
    let line = shown.lines().find(|line| line.starts_with("! echo ")).unwrap();
    line.has("reads .; reaches a.test").has("both files and network");
}

#[test]
fn list_shows_each_plugin_what_it_lacks_and_which_is_broken() {
    let project = Project::new();
    project.paddock(&["plugin", "list"]).ok().stdout.has("files").has("built in");
    project.write("net.wasm", built_in("web"));
    project.write(
        "paddock.toml",
        "plugins.lost.source = 'lost.wasm'\nplugins.net.source = 'net.wasm'",
    );
    let listed = project.paddock(&["plugin", "list"]).exits(2);
    listed.stdout.has("cannot be used").has("net.wasm  not granted: network=*");
    listed.stderr.has("cannot use lost.wasm");
}
