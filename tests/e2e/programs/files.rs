//! A program works in its call's transaction.

use std::os::unix::fs::MetadataExt;

use super::*;
use crate::support::{Has, wait_until};

#[test]
#[ignore = "needs bubblewrap"]
fn it_runs_in_a_pipeline_and_its_status_is_the_commands() {
    let project = project_with("read_only = ['.']\nprograms = ['dash', 'sort --version']");
    project.write("sub/file", "");
    let command = format!(
        "cd sub; seq 3 | {} | tail -n 2; echo ${{PIPESTATUS[1]}}",
        in_jail("tac; ls; exit 7")
    );
    assert_eq!(shell(&project, &command).ok().stdout.trim(), "1\nfile\n7");
    shell(&project, "sort --version").ok().stdout.has("coreutils");
}

#[test]
#[ignore = "needs bubblewrap"]
fn it_sees_what_the_line_has_written_and_the_rest_of_the_line_sees_its_writes() {
    let project = writable_project();
    project.write("gone", "").write("old/moved", "moved\n");
    write_script(&project.folder.join("tool"), "echo before");
    let script =
        in_jail("ls; ./tool; cat new/moved /tmp/note; echo back > /tmp/answer; echo made > made");
    let command = format!(
        "rm gone; mv old new; sed -i s/before/edited/ tool; echo note > /tmp/note; {script}; cat made /tmp/answer"
    );
    let printed = shell(&project, &command).ok().stdout;
    assert_eq!(printed.trim(), "new\npaddock.toml\ntool\nedited\nmoved\nnote\nmade\nback");
}

#[test]
#[ignore = "needs bubblewrap"]
fn every_kind_of_change_is_committed_and_undone() {
    let project = writable_project();
    for path in [
        "edited",
        "removed",
        "touched",
        "script",
        "to-folder",
        "to-file/a",
        "remade/old",
        "moved/a/b",
    ] {
        project.write(path, "old");
    }
    let before = project.snapshot();
    let script = "echo new >> edited; rm removed; touch touched; chmod +x script; rm -r to-* remade
        mkdir to-folder remade empty; : > to-file; : > remade/new; mv moved there; cp /bin/true built; chmod 0 empty";
    assert_eq!(jailed(&project, script).trim(), "");

    let names =
        Vec::from_iter(project.snapshot().into_keys().map(|path| path.display().to_string()));
    let expected = "built edited empty paddock.toml remade remade/new script there there/a there/a/b \
        to-file to-folder touched";
    assert_eq!(names.join(" "), expected);
    assert_eq!([project.read("edited"), project.read("there/a/b")], ["oldnew\n", "old"]);
    for path in ["script", "built"] {
        assert_ne!(project.folder.join(path).metadata().unwrap().mode() & 0o100, 0, "{path}");
    }
    project.paddock(&["diff", "last"]).ok().stdout.has("+oldnew").lacks("touched");
    project.paddock(&["undo", "last"]).ok();
    assert_eq!(project.snapshot(), before);
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_modes_that_a_program_sets_are_kept_without_setuid_and_undone() {
    let project = project_with(&format!("fs_write = ['.']\n{LISTED}"));
    project.write("old", "").write("folder/a", "").write("tool", "");
    let before = project.snapshot();
    let script =
        "umask 077; echo k > key; mkdir keys; chmod 600 old; chmod 710 folder; chmod 4750 tool";
    assert_eq!(jailed(&project, script).trim(), "");
    let mode = |path| project.folder.join(path).metadata().unwrap().mode() & 0o7777;
    let modes = ["key", "keys", "old", "folder", "tool"].map(mode);
    assert_eq!(modes, [0o600, 0o700, 0o600, 0o710, 0o750]);
    project.paddock(&["undo", "last"]).ok();
    assert_eq!(project.snapshot(), before);
}

#[test]
#[ignore = "needs bubblewrap"]
fn single_files_and_missing_folders_can_be_granted() {
    let project = project_with(&format!(
        "read_only = ['a/read']\nfs_write = ['a/write', 'out/new']\n{LISTED}"
    ));
    project.write("a/read", "1").write("a/write", "2").write("a/other", "3");
    let script =
        "cat a/*; sed -i s/2/4/ a/write; mkdir -p out/new; echo 5 > out/new/file; echo 6 > a/read";
    jailed(&project, script).has("12").lacks("3").has("may not write a/read");
    assert_eq!(
        [project.read("a/read"), project.read("a/write"), project.read("out/new/file")],
        ["1", "4", "5\n"]
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_file_that_the_user_changes_meanwhile_is_not_overwritten() {
    let project = writable_project();
    project.write("notes", "old\n");
    let marker = format!("waiting-{}", std::process::id());
    // The first attempt has made its change when it starts to wait, which the test ends.
    let wait = format!("dash -c 'sleep 100; : {marker}'");
    let script = format!("echo program >> notes; grep -q user notes || {wait}; true");
    let call = project.start(&["call", "run_shell", &arguments(&in_jail(&script))]);
    let mut waiting = None;
    wait_until("the program waits", || {
        waiting = fs::read_dir("/proc").unwrap().flatten().find(|process| {
            let line = fs::read_to_string(process.path().join("cmdline")).unwrap_or_default();
            line.starts_with("dash\0-c\0sleep") && line.contains(&marker)
        });
        waiting.is_some()
    });
    project.write("notes", "old\nuser\n");
    let pid = waiting.unwrap().file_name().to_str().unwrap().parse().unwrap();
    rustix::process::kill_process(
        rustix::process::Pid::from_raw(pid).unwrap(),
        rustix::process::Signal::KILL,
    )
    .unwrap();
    call.finish().ok();
    assert_eq!(project.read("notes"), "old\nuser\nprogram\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_program_that_fails_to_rename_a_folder_is_told_how_to() {
    let project = writable_project();
    project.write("old/file", "");
    let failed = shell(&project, &in_python("import os; os.rename('old', 'new')")).exits(1);
    failed.stderr.has("use the shell's `mv`");
}
