//! Data passes through pipes, redirections and variables whole.

use super::Shell;
use crate::support::Has;

#[test]
fn nothing_is_cut_at_a_limit_of_the_library() {
    Shell::new().prints(&[
        ("seq 2000000 | tail -1", "2000000\n"),
        ("seq 200000 | awk '{ printf \"%60s\\n\", $1 }' | wc -c", "12200000\n"),
        ("yes | head -c 20M | { wc -c; }", "20971520\n"),
        ("x=$(head -c 12M /dev/zero | tr '\\0' a); echo ${#x}", "12582912\n"),
        ("printf '%s\\n' {1..20000} | tail -1", "20000\n"),
        ("set -- $(seq 120000); echo $#", "120000\n"),
        ("f() { if (($1)); then f $(($1 - 1)); else echo deep; fi; }; f 90", "deep\n"),
    ]);
}

#[test]
fn each_command_reads_its_own_input_and_only_once() {
    let mut shell = Shell::new();
    shell.project.write("f", "a\nb\n");
    shell.prints(&[
        ("{ head -1; echo -; cat; cat; } < f", "a\n-\nb\n"),
        ("next() { read x; }; while next; do echo $x; done < f", "a\nb\n"),
        ("seq 2 | while read n; do grep a f; done", "a\na\n"),
        ("seq 2 | while read n; do while read x; do echo $n$x; done < f; done", "1a\n1b\n2a\n2b\n"),
        ("g() { basename $1; }; seq 3 | while read n; do g $n | cat; done", "1\n2\n3\n"),
        ("g() { cat; }; seq 2 | while read n; do echo x$n | g; done", "x1\nx2\n"),
        ("yes | head -1; echo ${PIPESTATUS[@]}", "y\n141 0\n"),
        ("(exec > o; echo a; seq 1; echo b); cat o", "a\n1\nb\n"),
        ("printf '1\\n0\\n' | xargs -n1 sh -c 'exit $0'; echo $?", "123\n"),
    ]);
}

#[test]
fn exec_redirects_what_follows_it_in_its_own_shell() {
    let mut shell = Shell::new();
    shell.prints(&[
        ("{ exec 2>&1; echo e >&2; echo a; } | sed s/^/:/", ":e\n:a\n"),
        ("{ exec 2>&1; while :; do echo e >&2; done; } | head -1", "e\n"),
        ("{ exec 2>&1; TIMEFORMAT=T; time { echo a; }; } | sed s/^/:/", ":a\n:T\n"),
        ("{ echo a; exec >f; echo b; } | sed s/^/:/; cat f", ":a\nb\n"),
        ("echo a | { exec >f; cat; }; echo -; cat f", "-\na\n"),
        ("x=$(exec 2>&1; echo e >&2); echo [$x]", "[e]\n"),
        ("bash -c 'echo a; exec >f; echo b'; echo c; cat f", "a\nc\nb\n"),
        ("(exec &>f; echo a; echo e >&2); echo -; cat f", "-\na\ne\n"),
        ("(exec 2>&1 >/dev/null; { echo a; echo e >&2; }) | sed s/^/:/", ":e\n"),
        ("(exec >f; x=$( (echo a) ); echo [$x] | cat); echo -; cat f", "-\n[a]\n"),
        ("(exec >f; awk 'BEGIN { print 1; system(\"echo 2\") }'); echo -; cat f", "-\n1\n2\n"),
        ("exec 3>&1 >f; echo a; echo b >&3 2>/dev/null; exec >&3; cat f", "b\na\n"),
        ("exec 3>&1 >f; { echo a >&3; echo b; } | sed s/^/:/; exec >&3; cat f", "a\n:b\n"),
        ("exec 3>&1; x=$({ echo a; echo e >&2; } 2>&1 >&3); echo [$x]", "a\n[e]\n"),
        ("exec 3>&1; { echo a >&3; } | sed s/^/:/; { echo b >&3; } >f", "a\nb\n"),
        ("exec 3>f; echo a >&3 2>/dev/null; echo b 2>&1 >&3; cat f", "a\nb\n"),
    ]);
    shell.fails("exec > >(tee log); echo a").has("| command");
    shell.fails("exec >&log; echo a").has("exec >log 2>&1");
}

#[test]
fn bytes_that_are_not_utf_8_stay_as_they_are() {
    let mut shell = Shell::new();
    // The last four are a character that the shell itself uses to stand for a byte.
    shell.project.write("f", b"caf\xe9-\xff\xf4\x8f\xbf\xa9\n");
    for command in [
        "cat f",
        "sed s/x/y/ f",
        "cp f g; sed -i 's/c/X/; s/X/c/' g; cat g",
        "awk '{ print $1 }' f",
        "grep caf f | sort | uniq | cut -f1 | tac | tr x y | head | tail",
        "paste f | expand | fold",
        "xargs echo < f",
        "x=$(cat f); printf '%s\\n' \"$x\"",
        "read -r x < f; echo \"$x\"",
        "cat <<< \"$(< f)\"",
        "gzip < f | base64 | base64 -d | zcat",
        "iconv -f latin1 -t utf-16 f | iconv -f utf-16 -t latin1",
    ] {
        assert_eq!(shell.ok(&format!("{{ {command}; }} | cmp - f")), "", "{command}");
    }
}
