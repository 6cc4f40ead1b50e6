//! File modes, links and what else the shell asks about a file.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use serde_json::json;

use super::{CONFIG, Shell};
use crate::support::{Has, Project};

fn mode(project: &Project, path: &str) -> u32 {
    project.folder.join(path).metadata().unwrap().permissions().mode() & 0o7777
}

fn add_files(project: &Project) {
    for (path, mode) in [("run.sh", 0o755), ("private", 0o600), ("d/plain", 0o644), ("d", 0o755)] {
        if path != "d" {
            project.write(path, "echo hi\n");
        }
        fs::set_permissions(project.folder.join(path), fs::Permissions::from_mode(mode)).unwrap();
    }
}

fn shell_with_files() -> Shell {
    let shell = Shell::new();
    add_files(&shell.project);
    shell
}

#[test]
fn copies_backups_and_archives_keep_their_modes() {
    let mut shell = shell_with_files();
    shell.ok("cp run.sh copy; cp private private2; cp run.sh d/plain; cp -p run.sh run.bak");
    shell.ok("mv run.bak run.sh; gzip private2; sed -i.old s/hi/ho/ private");
    shell.ok("tar cf a.tar run.sh private; mkdir t; tar xpf a.tar -C t");
    shell.ok("zip -q a.zip run.sh private; unzip -q a.zip -d z");
    assert_eq!(mode(&shell.project, "copy") & 0o700, 0o700);
    assert_eq!(mode(&shell.project, "d/plain"), 0o644);
    for path in ["run.sh", "t/run.sh", "z/run.sh"] {
        assert_eq!(mode(&shell.project, path), 0o755, "{path}");
    }
    for path in ["private", "private.old", "private2.gz", "t/private", "z/private"] {
        assert_eq!(mode(&shell.project, path), 0o600, "{path}");
    }
}

#[test]
fn a_read_only_file_is_replaced_where_gnu_unlinks_or_renames() {
    let mut shell = Shell::new();
    shell.ok("mkdir src; echo new > src/ro; chmod 444 src/ro; tar cf a.tar -C src ro");
    shell.ok("zip -qj a.zip src/ro");
    shell.project.write("p", "--- ro\n+++ ro\n@@ -1 +1 @@\n-old\n+new\n");
    for command in [
        "tar xf a.tar",
        "unzip -qo a.zip",
        "cp -rf src/. .",
        "gzip -kf src/ro && gzip -kf src/ro && mv src/ro.gz . && gunzip -f ro.gz",
        "sed -i s/old/new/ ro",
        "patch -s -p0 < p",
    ] {
        shell.ok("rm -f ro; echo old > ro; chmod 444 ro");
        shell.ok(command);
        assert_eq!(shell.project.read("ro"), "new\n", "{command}");
        assert_eq!(mode(&shell.project, "ro"), 0o444, "{command}");
    }
}

#[test]
fn cp_fills_the_writable_part_of_a_folder_whose_mode_it_may_not_set() {
    let mut shell =
        Shell::configured("[plugins.shell]\nread_only = ['.']\nfs_write = ['src']\ntimeout = '2m'");
    shell.project.write("src/a", "old");
    shell.project.write("stage/src/a", "one");
    let (stage, root_mode) = (shell.project.folder.join("stage"), mode(&shell.project, "."));
    fs::set_permissions(&stage, fs::Permissions::from_mode(root_mode)).unwrap();
    shell.ok("cp -a stage/. .");
    assert_eq!(shell.project.read("src/a"), "one");

    shell.project.write("stage/src/a", "two");
    fs::set_permissions(&stage, fs::Permissions::from_mode(root_mode ^ 0o001)).unwrap();
    shell.fails("cp -a stage/. .").has("may not write");
    assert_eq!(shell.project.read("src/a"), "two");
    assert_eq!(mode(&shell.project, "."), root_mode);
}

#[test]
fn find_asks_whether_the_target_of_a_link_is_executable() {
    let mut shell = shell_with_files();
    for (target, link) in [("run.sh", "runs"), ("private", "plain"), ("missing", "dangles")] {
        symlink(target, shell.project.folder.join(link)).unwrap();
    }
    shell.prints(&[("find . -type l -executable", "./runs\n")]);
}

#[test]
fn chmod_clears_setuid_even_if_the_other_bits_stay() {
    let mut shell = shell_with_files();
    let path = shell.project.folder.join("run.sh");
    fs::set_permissions(path, fs::Permissions::from_mode(0o4755)).unwrap();
    shell.ok("chmod 755 run.sh");
    assert_eq!(mode(&shell.project, "run.sh"), 0o755);
}

#[test]
fn a_mode_lasts_in_tmp_between_calls() {
    let mut shell = shell_with_files();
    shell.ok("mv run.sh private /tmp; echo a > /tmp/new");
    shell.ok("chmod 750 /tmp/new");
    shell.ok("mv /tmp/run.sh /tmp/private /tmp/new .");
    let modes = ["run.sh", "private", "new"].map(|path| mode(&shell.project, path));
    assert_eq!(modes, [0o755, 0o600, 0o750]);
}

#[test]
fn commands_show_and_test_real_modes() {
    shell_with_files().prints(&[
        ("stat -c '%a %A' run.sh private", "755 -rwxr-xr-x\n600 -rw-------\n"),
        ("ls -l run.sh | cut -c -10; ls -F", "-rwxr-xr-x\nd/\npaddock.toml\nprivate\nrun.sh*\n"),
        (
            "for f in run.sh private; do [ -x $f ]; echo $?; [[ -x $f ]]; echo $?; done",
            "0\n0\n1\n1\n",
        ),
        ("find . -type f -executable; find private -perm 600 -printf '%m'", "./run.sh\n600"),
        ("touch n; chmod 640 n; chmod u+x,g=u,o+X n; stat -c %a n", "771\n"),
        ("chmod 744 n; chmod -x n; stat -c %a n", "644\n"),
        ("chmod -R go= d; stat -c %a d d/plain", "700\n600\n"),
        ("mkdir -m 700 own; stat -c %a own", "700\n"),
        ("stat -c %a $(mktemp) $(mktemp -d) $(mktemp hereXXX)", "600\n700\n600\n"),
        ("chmod 444 n; chmod u+w n; echo more >> n; cat n", "more\n"),
    ]);
}

#[test]
fn a_change_of_mode_alone_is_shown_and_undone() {
    let project = Project::configured(CONFIG);
    add_files(&project);
    let before = project.snapshot();
    let arguments = json!({"command": "chmod 644 run.sh private; chmod 700 d"}).to_string();
    project.paddock(&["call", "run_shell", &arguments]).ok();
    assert_eq!(["run.sh", "private", "d"].map(|path| mode(&project, path)), [0o644, 0o644, 0o700]);
    let diff = project.paddock(&["diff", "last"]).ok().stdout;
    diff.has("old mode 100755\nnew mode 100644").lacks("100600");
    diff.has("mode 600 -> 644: private").has("mode 755 -> 700: d");
    let patch = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&patch, &diff).unwrap();
    let mut git = std::process::Command::new("git");
    git.args(["apply", "--reverse", "--check"]).arg(patch.path()).current_dir(&project.folder);
    assert!(git.status().unwrap().success(), "{diff}");
    project.paddock(&["undo", "last"]).ok();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_mode_is_guarded_like_content_and_never_gives_privileges() {
    let mut shell =
        Shell::configured("[plugins.shell]\nread_only = ['.']\nfs_write = ['d']\ntimeout = '2m'");
    add_files(&shell.project);
    shell.project.write("d/.env", "KEY=dummy");
    symlink("../private", shell.project.folder.join("d/link")).unwrap();
    let before = shell.project.snapshot();
    for (command, why) in [
        ("chmod 644 private", "may not write private"),
        ("chmod 644 d/link", "may not write"),
        ("chmod 666 d/.env", "denied"),
        ("stat -c %a d/.env", "denied"),
        ("chmod u+s d/plain", "setuid"),
        ("chmod 1777 d", "sticky"),
        ("chmod 0 d/plain", "u+r"),
        ("chmod 555 d", "u+rwx"),
    ] {
        shell.fails(command).has(why);
    }
    assert_eq!(shell.project.snapshot(), before);
}

#[test]
fn a_link_is_resolved_and_is_the_same_file_as_its_target() {
    let mut shell = shell_with_files();
    symlink("run.sh", shell.project.folder.join("link")).unwrap();
    shell.prints(&[
        ("realpath --relative-to=. link; realpath -s --relative-to=. link", "run.sh\nlink\n"),
        ("[ link -ef run.sh ] && [[ link -ef run.sh ]] && echo same", "same\n"),
        ("[ link -ef private ] || [ missing -ef missing ] || echo other", "other\n"),
        ("[[ -L link ]]; echo $?; [[ -L run.sh ]]; echo $?", "0\n1\n"),
        ("[ -L link ]; echo $?; find . -type l; find . -type f -name link", "0\n./link\n"),
        ("touch -d 2020-01-01 private; [[ run.sh -nt private ]]; echo $?", "0\n"),
    ]);
}

#[test]
fn find_enters_a_link_to_a_folder_only_where_gnu_does() {
    let mut shell = Shell::new();
    shell.project.write("real/a", "");
    symlink("real", shell.project.folder.join("link")).unwrap();
    shell.prints(&[
        ("find . -name a", "./real/a\n"),
        ("find link; find link/ -name a; find -L link -name a", "link\nlink/a\nlink/a\n"),
        ("(cd link; find . -name a)", "./a\n"),
    ]);
}

#[test]
fn a_script_runs_on_the_interpreter_that_it_names_or_not_at_all() {
    let mut shell = Shell::new();
    shell.project.write("s", "#!/usr/bin/env ruby\necho as bash\n");
    shell.project.write("a", "#!/usr/bin/awk -f\nBEGIN { print 6 * 7 }\n");
    shell.project.write("e", "#!/usr/bin/env -S LC_ALL=C WORD=set bash\necho $WORD $1\n");
    shell.project.write("b", "#!/bin/busybox sh\necho busy\n");
    shell.prints(&[("./a", "42\n"), ("./e 1; echo \"[$WORD]\"", "set 1\n[]\n"), ("./b", "busy\n")]);
    shell.fails("./s").has("ruby").has("exit status 127").lacks("as bash");
}

#[test]
fn a_new_file_obeys_the_umask_of_the_command_that_makes_it() {
    let mut shell = Shell::configured(&format!("{CONFIG}[plugins.python]\nlike = 'files'\n"));
    shell.prints(&[
        (
            "umask 022; (umask 077; echo > a; touch b; mkdir c); echo > d; stat -c %a a b c d",
            "600\n600\n700\n644\n",
        ),
        ("umask 022; seq 3 | (umask 077; tee e) | tee f > /dev/null; stat -c %a e f", "600\n644\n"),
        ("umask 077; echo >> d; bash -c 'echo > g'; stat -c %a d g; umask", "644\n600\n0077\n"),
    ]);
    shell.fails("(umask 071; python3 -c pass)").has("umask").has("exit status 126");
}

#[test]
fn a_compiled_program_is_said_to_need_the_programs_grant() {
    let mut shell = Shell::new();
    shell.project.write("build/h", b"\x7FELF\x02\x01\x01\0(");
    shell.fails("./build/h").has("native program").has("`programs`").has("exit status 126");
}
