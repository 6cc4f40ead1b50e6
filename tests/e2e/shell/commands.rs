//! The commands that are Paddock's own. `benches/shell` compares many more with GNU's.

use super::Shell;
use crate::support::Has;

fn shell() -> Shell {
    let shell = Shell::new();
    shell
        .project
        .write("f", "one\ntwo\nthree\n")
        .write("d/a.py", "x = 1\n")
        .write("d/e/b.txt", "x\n");
    shell
}

#[test]
fn sed_edits_as_gnus_does() {
    shell().prints(&[
        (
            r"cp f g; sed -i '2a\    if x:\n        y()' g; cat g",
            "one\ntwo\n    if x:\n        y()\nthree\n",
        ),
        (r"sed '1,2c\a\tb' f", "a\tb\nthree\n"),
        ("sed '/two/i\\\n  new' f", "one\n  new\ntwo\nthree\n"),
        (r"sed -E 's/(t|tw)(.*)/\U\1\E-\2/' f", "one\nT-wo\nT-hree\n"),
        (r"sed 's/t\|tw/-/' f", "one\n-o\n-hree\n"),
        (r"sed ':a;N;$!ba;s/e.t/+/' f", "on+wo\nthree\n"),
        ("printf 'a\\r\\nb' | sed s/b/c/", "a\r\nc"),
        ("sed -n '0,/o/p;$=' f f", "one\n6\n"),
    ]);
}

#[test]
fn grep_and_rg_search_trees() {
    let mut shell = shell();
    shell.project.write("d/.gitignore", "e/\n");
    shell.prints(&[
        ("grep -rn x d/", "d/a.py:1:x = 1\nd/e/b.txt:1:x\n"),
        ("grep -rl --include='*.py' x", "d/a.py\n"),
        ("grep -n -B1 -w three f", "2-two\n3:three\n"),
        (r"grep -oP 't\K\w+' f; grep -c '\(e\)\1' f", "wo\nhree\n1\n"),
        ("grep none f; echo $?; grep -s x missing; echo $?", "1\n2\n"),
        ("rg -n x d", "d/a.py:1:x = 1\n"),
        ("rg -l --no-ignore -T py x d; cat f | rg -c t", "d/e/b.txt\n2\n"),
    ]);
}

#[test]
fn the_text_commands_print_what_gnus_print() {
    shell().prints(&[
        ("printf 'b,10\\na,9\\nc,10\\n' | sort -t, -k2,2nr -k1", "b,10\nc,10\na,9\n"),
        ("printf 'v1.10\\nv1.9\\n' | sort -V", "v1.9\nv1.10\n"),
        ("cut -c1 f | uniq -c", "      1 o\n      2 t\n"),
        ("nl -ba f | tail -n +3; head -n -2 f", "     3\tthree\none\n"),
        ("wc f d/a.py", " 3  3 14 f\n 1  3  6 d/a.py\n 4  6 20 total\n"),
        ("seq -w 9 10; seq 1 -0.5 0", "09\n10\n1.0\n0.5\n0.0\n"),
        (r"printf '\xff\x00\x01' | xxd -p; realpath --relative-to=d/e f", "ff0001\n../../f\n"),
        (r#"jq -nc '{a: 1, b: 2, c: 3} | del(.a)'"#, "{\"b\":2,\"c\":3}\n"),
        ("printf a | sed G; sed -n '2p;4,5p' f f", "a\n\ntwo\none\ntwo\n"),
        ("split -l2 f part; tail -qn1 part*", "two\nthree\n"),
        ("ls -S d/e/b.txt d/a.py f; ls -R d", "f\nd/a.py\nd/e/b.txt\nd:\na.py\ne\n\nd/e:\nb.txt\n"),
        ("mkdir -p n/m; cp -r d n; mv -t n/m n/d; rm -r n/m/d/e; find n -type f", "n/m/d/a.py\n"),
        ("printf '#!/usr/bin/env bash\\necho $1\\n' > s; ./s ran", "ran\n"),
    ]);
}

#[test]
fn patch_applies_what_diff_prints_and_never_half_of_it() {
    let mut shell = shell();
    shell.prints(&[
        ("sed s/two/2/ f | diff -U0 -L a -L b f -; echo $?", "--- a\n+++ b\n@@ -2 +2 @@\n-two\n+2\n1\n"),
        ("cp -r d n; printf y >> n/a.py; rm n/e/b.txt; echo z > n/new; diff -ruN d n > p; echo $?", "1\n"),
        ("diff -rq d n | wc -l; patch -s -d d -p1 < p; diff -r d n", "3\n"),
    ]);
    shell.fails("patch -d d -p1 < p").has("already");
    let hunks = "--- f\n+++ f\n@@ -1 +1 @@\n-one\n+1\n@@ -3 +3 @@\n-other\n+3\n";
    shell.fails(&format!("patch <<'E'\n{hunks}E")).has("hunk #2").has("f is unchanged");
    shell.fails("patch <<'E'\n--- f\n+++ f\n@@ -1 +1 @@\n-one\n+1\n+2\nE").has("counts");
    assert_eq!(shell.project.read("f"), "one\ntwo\nthree\n");
}

#[test]
fn archives_come_back_whole_and_a_damaged_one_is_an_error() {
    let mut shell = shell();
    shell.prints(&[
        ("tar czf a.tgz d; tar tf a.tgz", "d/\nd/a.py\nd/e/\nd/e/b.txt\n"),
        ("mkdir t; tar -xf a.tgz -C t --strip-components=1; diff -r d t", ""),
        ("zip -qr a.zip d; head -c2 a.zip; unzip -q a.zip -d z; diff -r d z/d", "PK"),
        ("gzip -k f; cat f.gz f.gz | zcat | wc -l; zgrep tw f.gz", "6\ntwo\n"),
        ("head -c 5M /dev/zero | bzip2 | bzcat | wc -c", "5242880\n"),
    ]);
    shell.fails("head -c -4 f.gz | zcat");
    shell.fails("head -c -4 a.tgz | tar t");
}

#[test]
fn expr_evaluates_the_whole_expression() {
    let mut shell = shell();
    shell.prints(&[
        (r"expr 1 + 2 \* 3; expr \( 1 + 2 \) \* 3; expr 9 - 3 - 2", "7\n9\n4\n"),
        (r"expr 07 = 7 \& 10 \> 9; expr '' \| b; expr 1 - 1; echo $?", "1\nb\n0\n1\n"),
        (r"expr v1.20 : 'v[0-9]*\.\([0-9]*\)' + 1; expr length abc + 1", "21\n4\n"),
    ]);
    shell.fails("expr a b").has("unexpected argument 'b'").has("[exit status 2]");
    shell.fails("expr 1 + 1 / 0").has("division by zero");
}

#[test]
fn join_reads_either_file_from_a_pipe_and_fails_if_one_is_not_sorted() {
    let mut shell = shell();
    shell.prints(&[
        ("echo a 2 | join <(echo a 1) -; echo a 1 | join - <(echo a 2)", "a 1 2\na 1 2\n"),
        (r"join -t, <(echo a,1) <(printf 'a,2\r\n')", "a,1,2\r\n"),
        (r"join <(printf 'id\n1\n2\n') <(printf 'id\n1\n3\n')", "id\n1\n"),
    ]);
    shell.fails(r"join <(printf 'b\na\n') <(printf 'a\nb\n')").has("not in sorted order");
}

#[test]
fn date_counts_months_and_years_by_the_calendar() {
    shell().prints(&[
        ("date -d '2024-03-01 -1 day' +%F", "2024-02-29\n"),
        ("date -d '2024-03-15 - 1 month' +%F", "2024-02-15\n"),
        ("date -d '2024-01-31 +1 month' +%F", "2024-03-02\n"),
        ("date -d '2024-01-15 + 1 year' +%F", "2025-01-15\n"),
    ]);
}

#[test]
fn a_date_in_words_is_right_or_refused() {
    let mut shell = shell();
    shell.prints(&[
        ("date -d '2024-01-15 + 3 days' +%F", "2024-01-18\n"),
        ("date -d '2024-02-01 +1 month -1day' +%F", "2024-02-29\n"),
        ("date -d 'next monday' '+%a %T'", "Mon 00:00:00\n"),
        ("a=$(date -d '2 days ago' +%s); echo $((($(date +%s) - a) / 3600))", "48\n"),
        ("a=$(date -d yesterday +%s); echo $((($(date +%s) - a) / 3600))", "24\n"),
        (
            "a=$(date -d 'yesterday - 1 month' +%s); b=$(date -d 'now - 1 month' +%s)
            echo $(((b - a) / 3600))",
            "24\n",
        ),
        (
            "a=$(date -d 'now + 1 year' +%s); b=$(date -d 'tomorrow + 1 year' +%s)
            echo $(((b - a) / 3600))",
            "24\n",
        ),
        ("TZ=:/etc/localtime date +%z; TZ=: date +%z", "+0000\n+0000\n"),
        (r#"date -d 2024-01-15 "+'%F' ""#, "'2024-01-15' \n"),
        ("date -d 2024-01-15 -Ins", "2024-01-15T00:00:00,000000000+00:00\n"),
    ]);
    for date in ["24-01-15", "2024-03-01 -1 day +1 month", "now + 99999999999999999999 days"] {
        shell.fails(&format!("date -d '{date}'")).has("These forms work");
    }
    shell.fails("TZ=:Asia/Tokyo date").has("timezones are unavailable");
}

#[test]
fn cp_merges_folders_of_one_name_and_the_last_wins_as_with_gnu() {
    let mut shell = Shell::new();
    shell.ok("mkdir -p a/d b/d out; echo 1 | tee a/d/x > a/d/y; echo 2 > b/d/x");
    assert_eq!(shell.ok("cp -r a/d b/d out; cat out/d/x out/d/y"), "2\n1\n");
}

#[test]
fn a_new_field_separator_holds_from_awks_next_record() {
    shell().prints(&[(r#"printf 'a,b c\nd,e f\n' | awk '{FS=","; print $1}'"#, "a,b\nd\n")]);
}

#[test]
fn options_that_would_give_a_wrong_result_are_refused() {
    let mut shell = shell();
    shell.fails("numfmt --to=iec --format=%.1f 2048").has("--format is not available");
    shell.fails("echo 'a: 1 # why' > c.yml; yq -i .a=2 c.yml").has("comments");
    assert_eq!(shell.project.read("c.yml"), "a: 1 # why\n");
}

#[test]
fn comm_fails_if_its_input_is_not_sorted() {
    let mut shell = shell();
    shell.prints(&[
        ("comm <(seq 2) <(seq 2 3)", "1\n\t\t2\n\t3\n"),
        ("sort f | comm -23 - <(printf three)", "one\ntwo\n"),
    ]);
    shell.fails("comm -12 f <(sort f)").has("file 1 is not in sorted order");
}

#[test]
fn every_kind_of_expansion_works_inside_another() {
    let mut shell = Shell::new();
    shell.ok("x=banana list=(an na) and='<&>'");
    shell.prints(&[
        ("echo ${x#$(echo ban)} ${x%`echo na`} \"${x/$(echo an)/$(echo _)}\"", "ana bana b_ana\n"),
        ("echo ${none:-${list[1]}} ${none:-${x:1:2}} ${none:-${#list[@]}}", "na an 2\n"),
        ("echo ${x//${list[0]}/-} ${none:-${other:-$(echo deep)}}", "b--a deep\n"),
        (
            r#"echo "${x//a/[&]}" ${x/a/\&} ${x/a/"&"} ${x/a/'&'}"#,
            "b[a]n[a]n[a] b&nana b&nana b&nana\n",
        ),
        (r#"echo "${x/a/$and}" "${x/a/"$and"}""#, "b<a>nana b<&>nana\n"),
        (
            r#"echo "${list[@]/a/$(echo o)}" ${none:-"$(echo a/b)"} ${x/b/${x:0:2}}"#,
            "on no a/b baanana\n",
        ),
        ("echo '{\"a\": 1}' | jq .a -", "1\n"),
    ]);
}

#[test]
fn no_command_loses_or_repeats_data_in_silence() {
    let mut shell = Shell::new();
    shell.ok("mkdir a b out; echo 1 > a/x; echo 2 > b/x");
    for command in ["cp", "mv"] {
        shell.fails(&format!("{command} a/x b/x out/")).has("will not overwrite");
        assert_eq!(shell.ok("cat out/x b/x"), "1\n2\n");
    }

    for longer in ["seq 1 6", "seq 0 5"] {
        shell.ok(&format!("seq 1 5 > f; {longer} > g; diff -u f g > p; patch f p"));
        shell.fails("patch f p").has("already applied");
        shell.ok("cmp f g");
    }
    shell.ok("patch -p1 <<'E'\n--- /dev/null\n+++ \"b/caf\\303\\251\"\n@@ -0,0 +1 @@\n+new\nE");
    assert_eq!(shell.project.read("café"), "new\n");

    let latin_1 = std::os::unix::ffi::OsStrExt::from_bytes(b"b/caf\xe9");
    std::fs::write(shell.project.folder.join::<&std::ffi::OsStr>(latin_1), "").unwrap();
    for command in ["cp -r b copy", "tar cf b.tar b", "zip -r b.zip b", "find b -type f"] {
        shell.fails(command).has("not UTF-8");
    }
    assert_eq!(shell.ok("ls b | wc -l"), "2\n");
    shell.fails("ls -l b").has("? caf").has(" x\n").has("not UTF-8").has("exit status 1");
}
