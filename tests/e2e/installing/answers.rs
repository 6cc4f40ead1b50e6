//! No update undoes what the user has said to a request.

use super::{component, installed};
use crate::support::{Has, Project};

const FIRST: &str = "read_only = ['.']\nfs_write = ['out']\nnetwork = ['a.test']";

fn asking(manifest: &str) -> Vec<u8> {
    component(1, "Answers.", manifest)
}

fn update(project: &Project, flags: &[&str]) -> String {
    project.paddock(&[&["plugin", "update", "tool", "--yes"], flags].concat()).ok().stdout
}

/// The plugin's table, without its header and source.
fn granted(project: &Project) -> String {
    project.read("paddock.toml").split("tool.wasm\"\n").nth(1).unwrap().to_owned()
}

#[test]
fn an_update_grants_only_its_new_request_and_never_what_was_taken_away() {
    let (site, project) = installed(asking(FIRST));
    let table = "read_only = [\".\"]\nfs_write = [\"out\"]";
    project.configure(&project.read("paddock.toml").replace(table, "read_only = [\"docs\"]"));
    let narrowed = "read_only = [\"docs\"]\nnetwork = [\"a.test\", \"b.test\"]\n";

    site.file("/tool.wasm", asking(&FIRST.replace("'a.test'", "'a.test', 'b.test'")));
    let shown = project.paddock(&["plugin", "update", "--yes", "--grant"]).ok().stdout;
    shown.has("(refused earlier)").has("Granted: reach \"b.test\".");
    shown.has("answer  reads docs; reaches a.test, b.test");
    assert_eq!(granted(&project), narrowed);

    // Not when it is asked again, dropped and brought back, or spelled another way.
    update(&project, &["--grant-all"]).has("--allow");
    for manifest in ["", FIRST, "read_only = ['./']\nfs_write = ['x/../out', '.']"] {
        site.file("/tool.wasm", asking(manifest));
        update(&project, &["--grant-all"]);
        assert_eq!(granted(&project), narrowed, "{manifest}");
    }
}

#[test]
fn what_was_left_open_is_granted_by_name_and_not_by_a_new_version() {
    let project = Project::configured("");
    project.write("tool.wasm", asking("read_only = ['a']"));
    project.paddock(&["plugin", "add", "tool.wasm"]).ok();
    project.paddock(&["plugin", "update", "--grant"]).ok();
    project.write("tool.wasm", asking("read_only = ['a', 'b']"));
    update(&project, &["--grant"]);
    assert_eq!(granted(&project), "read_only = [\"b\"]\n");
    update(&project, &["--grant"]);
    assert_eq!(granted(&project), "read_only = [\"b\", \"a\"]\n");
}

#[test]
fn a_narrower_grant_written_by_hand_is_an_answer_with_or_without_a_lock() {
    let project = Project::configured("");
    project.write("tool.wasm", asking("read_only = ['.']\nfs_write = ['out']"));
    project.paddock(&["plugin", "add", "tool.wasm"]).ok();
    project.configure(&(project.read("paddock.toml") + "read_only = ['docs']\n"));
    update(&project, &["--grant"]);
    std::fs::remove_file(project.folder.join("paddock.lock")).unwrap();
    update(&project, &["--grant"]);
    assert_eq!(granted(&project), "read_only = ['docs']\n");
}

#[test]
fn a_no_is_remembered_until_that_very_request_is_allowed() {
    let project = Project::configured("");
    project.write("tool.wasm", asking(FIRST));
    let mut terminal = project.terminal(&["plugin", "add", "tool.wasm"]);
    terminal.wait_for("[y/N]", 1);
    terminal.type_in("n\n");
    terminal.exits(0);
    let remedy = update(&project, &["--grant-all"]);
    assert_eq!(granted(&project), "");

    update(&project, &["--allow", "network=a.test"]);
    assert_eq!(granted(&project), "network = [\"a.test\"]\n");
    let wrong =
        project.paddock(&["plugin", "update", "tool", "--allow", "network=b.test"]).exits(2);
    wrong.stderr.has("asks only for read_only=., fs_write=out, network=a.test");

    project.shell(&remedy.split('`').nth(1).unwrap().replacen("paddock", "\"$0\"", 1)).ok();
    granted(&project).has("read_only = [\".\"]").has("fs_write = [\"out\"]");
    project.read("paddock.lock").lacks("refused");
}
