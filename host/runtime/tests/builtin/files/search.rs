//! `list_directory`, `find_files` and `search_files`.

use std::cell::RefCell;

use paddock_sandbox::Call;
use paddock_workspace::AgentState;
use serde_json::{Value, json};

use super::{FILES, pages, utf16};
use crate::harness::{self, Project, assert_fails};

fn tree(paths: &[&str]) -> Project {
    paths.iter().fold(Project::new(), |project, path| project.with(path, "needle\n"))
}

fn find(project: &Project, pattern: &str, path: &str) -> String {
    project
        .tool("find_files", json!({"pattern": pattern, "path": path}))
        .unwrap()
        .replace('\n', " ")
}

fn search(content: impl AsRef<[u8]>, mut arguments: Value) -> Result<String, String> {
    arguments["path"] = json!(".");
    Project::new().with("a", content).tool("search_files", arguments)
}

#[test]
fn a_listing_is_sorted_and_marks_folders() {
    let project = tree(&["b.txt", "a/x", ".hidden", "two\nlines"]);
    let listing = project.tool("list_directory", json!({"path": "."})).unwrap();
    assert_eq!(listing, ".hidden\na/\nb.txt\n\"two\\nlines\"");
    std::fs::create_dir(project.root.join("c")).unwrap();
    assert_eq!(project.tool("list_directory", json!({"path": "c/"})).unwrap(), "[empty folder]");
    assert_fails(project.tool("list_directory", json!({"path": "b.txt"})), "not a folder");
}

#[test]
fn a_glob_without_a_slash_matches_at_any_depth() {
    let project = tree(&["a.c", "src/b.h", "src/deep/c.c", "src/d.rs"]);
    assert_eq!(find(&project, "*.c", "."), "a.c src/deep/c.c");
    assert_eq!(find(&project, "src/*", "."), "src/b.h src/d.rs");
    assert_eq!(find(&project, "src/**/*.{c,h}", "src"), "src/b.h src/deep/c.c");
    assert_eq!(find(&project, "deep/*", "./src/"), "src/deep/c.c");
    assert_eq!(find(&project, "!*.c", "."), "src/b.h src/d.rs");
    assert_eq!(find(&project, "*.go", "."), "[no files match]");
    assert_fails(project.tool("find_files", json!({"pattern": "[a"})), "not a valid glob");
}

#[test]
fn gitignore_applies_with_or_without_a_repository() {
    let files = [".ci/run", "a.log", "out/a", "src/b.log", "src/keep.log", "src/out/b", "top"];
    let project = tree(&files)
        .with(".gitignore", "\u{FEFF}*.log\r\n/out/\r\n")
        .with("src/.gitignore", "!keep.log\ntop\n");
    let expected = ".ci/run .gitignore src/.gitignore src/keep.log src/out/b top";
    assert_eq!(find(&project, "*", "."), expected);
    assert_eq!(find(&project.with(".git/HEAD", "x"), "*", "."), expected);
}

#[test]
fn the_rules_of_outer_folders_apply_up_to_the_top_of_the_repository() {
    let project = tree(&["a/b/x.log", "a/b/y", "repo/.git/HEAD", "repo/b/x.log", "out/x"]);
    let project = project.with(".gitignore", "*.log\nout/**\nout\n");
    assert_eq!(find(&project, "*", "a/b"), "a/b/y");
    assert_eq!(find(&project, "*", "repo/b"), "repo/b/x.log");
    assert_eq!(find(&project, "*", "out"), "out/x");
}

#[test]
fn a_search_under_a_narrow_grant_is_denied_nothing() {
    let project = tree(&["a/b/x", "a/b/.env", "a/y", "z"]).with(".gitignore", "q");
    let project = project.granting_only("a/b");
    for path in [".", "a", "a/b"] {
        let found = project.tool("search_files", json!({"pattern": "needle", "path": path}));
        assert_eq!(found.unwrap(), "a/b/x:1:needle");
    }
}

#[cfg(unix)]
#[test]
fn a_walk_follows_no_link() {
    let project = tree(&["a/x"]);
    std::os::unix::fs::symlink("..", project.root.join("a/loop")).unwrap();
    assert_eq!(find(&project, "*", "."), "a/x");
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_told_of_and_does_not_hide_its_neighbours() {
    use std::os::unix::ffi::OsStrExt;
    let project = tree(&["a", "z"]);
    std::fs::create_dir(project.root.join("d")).unwrap();
    for name in [&b"d/caf\xE9"[..], b"d/\xE9.pem"] {
        std::fs::write(project.root.join(std::ffi::OsStr::from_bytes(name)), "").unwrap();
    }
    let note = "[left out, as a name that is not UTF-8 cannot be opened:";
    assert_eq!(find(&project, "*", "."), format!("a z {note} d/caf\u{FFFD}]"));
    for tool in ["list_directory", "read_file"] {
        let listing = project.tool(tool, json!({"path": "d"})).unwrap();
        assert_eq!(listing, format!("[no other names]\n{note} caf\u{FFFD}]"));
    }
}

#[cfg(unix)]
#[test]
fn a_search_that_finds_nothing_says_what_it_passed_over() {
    let project = tree(&["out/a"]).with(".gitignore", "out");
    std::os::unix::fs::symlink("out/a", project.root.join("link")).unwrap();
    assert_eq!(
        project.tool("search_files", json!({"pattern": "needle", "path": "."})).unwrap(),
        "[no matches]\n[links not followed: link]\n[left out by .gitignore, unless given as path: out]"
    );
}

#[test]
fn options_change_what_a_pattern_matches() {
    let text = "one\na.c(\nABC\nabc\nfive\n";
    assert_eq!(search(text, json!({"pattern": "a.c"})).unwrap(), "a:2:a.c(\na:4:abc");
    assert_eq!(search(text, json!({"pattern": "a.c(", "literal": true})).unwrap(), "a:2:a.c(");
    let either_case = search(text, json!({"pattern": "abc", "ignore_case": true}));
    assert_eq!(either_case.unwrap(), "a:3:ABC\na:4:abc");
    let with_context = search(text, json!({"pattern": "ABC", "context": 1}));
    assert_eq!(with_context.unwrap(), "a-2-a.c(\na:3:ABC\na-4-abc");
    assert_eq!(search(text, json!({"pattern": "a", "glob": "*.rs"})).unwrap(), "[no matches]");
    assert_fails(search(text, json!({"pattern": "a.c("})), "set literal to true");
}

#[test]
fn anchors_hold_in_files_with_a_mark_or_crlf() {
    let text = "één\r\n\r\ntwee één\r\n";
    let with_mark = format!("\u{FEFF}{text}").into_bytes();
    for bytes in [with_mark, utf16(text, u16::to_le_bytes), utf16(text, u16::to_be_bytes)] {
        assert_eq!(search(&bytes, json!({"pattern": "^één$"})).unwrap(), "a:1:één");
        assert_eq!(search(&bytes, json!({"pattern": "^$"})).unwrap(), "a:2:");
    }
}

#[test]
fn a_binary_file_is_named_as_not_searched() {
    let project = tree(&["text"]).with("binary", "needle\n\0");
    let search = |path| project.tool("search_files", json!({"pattern": "needle", "path": path}));
    assert_eq!(
        search(".").unwrap(),
        "text:1:needle\n[pictures and binary files not searched: binary]"
    );
    assert_eq!(search("text").unwrap(), "text:1:needle");
    assert_fails(search("binary"), "binary file");
}

#[test]
fn a_file_that_turns_binary_is_reported_as_not_fully_searched() {
    let found = search("text\n".repeat(20_000) + "\0needle\n", json!({"pattern": "needle"}));
    assert_eq!(found.unwrap(), "[no matches]\n[skipped the rest of a: binary data]");
    let found = search("text\n".repeat(4000) + "needle\n\0needle\n", json!({"pattern": "needle"}));
    assert_eq!(found.unwrap(), "a:4001:needle\n[skipped the rest of a: binary data]");
}

#[test]
fn a_long_line_is_shown_around_its_match() {
    let padding = "é".repeat(500_000);
    let found = search(format!("{padding}needle!{padding}"), json!({"pattern": "needle"})).unwrap();
    assert_eq!(found, format!("a:1:[…]{}needle!{}[…]", "é".repeat(50), "é".repeat(146)));
}

#[test]
fn going_on_after_each_cut_yields_every_line_once() {
    let names: Vec<_> = (0..300).map(|number| format!("{number:0>200}")).collect();
    let project = names.iter().fold(Project::new(), |project, name| project.with(name, "needle"));
    for (tool, arguments, suffix) in [
        ("list_directory", json!({"path": "."}), ""),
        ("find_files", json!({"pattern": "*"}), ""),
        ("search_files", json!({"pattern": "needle", "path": "."}), ":1:needle"),
    ] {
        let pages = pages(|arguments| project.tool(tool, arguments).unwrap(), arguments);
        let expected: Vec<_> = names.iter().map(|name| format!("{name}{suffix}")).collect();
        assert_eq!(pages.len(), 2, "{tool}");
        assert_eq!(pages.concat(), expected.join("\n"), "{tool}");
    }
}

#[test]
fn pages_of_any_size_make_the_whole_with_or_without_the_cursor() {
    let paths = ["a/b/c", "a/b/d.log", "a/b.x", "a/e", "a-f", "g/h:1", "g/i/j", "k"];
    let project = paths.iter().fold(Project::new(), |project, path| project.with(path, "x\nx\nx"));
    let project = project.with("a/.gitignore", "*.log");
    for (tool, pattern) in [("find_files", "*"), ("search_files", "x")] {
        let whole = project.tool(tool, json!({"pattern": pattern, "path": "."})).unwrap();
        for (limit, uses_cursor) in [(1, true), (12, true), (30, true), (12, false)] {
            let call = |mut arguments: Value| {
                if !uses_cursor {
                    arguments["cursor"] = json!("made up");
                }
                project.tool(tool, arguments).unwrap()
            };
            let pieces = pages(call, json!({"pattern": pattern, "path": ".", "max_bytes": limit}));
            assert_eq!(pieces.concat(), whole, "{tool} {limit}");
        }
    }
}

#[test]
fn a_later_page_does_not_walk_the_folders_before_it() {
    let project = tree(&["a/1", "b/2", "b/3"]);
    let first = project.tool("find_files", json!({"pattern": "*", "max_bytes": 8})).unwrap();
    assert!(first.contains(r#"cursor="2:b/2""#), "{first}");
    // A walk from the start would count this file, and so give b/2 again.
    let next = json!({"pattern": "*", "offset": 2, "cursor": "2:b/2"});
    assert_eq!(project.with("a/0", "").tool("find_files", next).unwrap(), "b/3");
}

#[test]
fn a_large_folder_is_listed_once_for_all_of_its_pages_unless_it_changes() {
    assert!(!FILES.inspection().keeps_state, "reads would wait for each other");
    let names: Vec<_> = (0..2600).map(|number| format!("{number:04}")).collect();
    let project = names.iter().fold(Project::new(), |project, name| project.with(name, ""));
    let project = project.with(".gitignore", "2599\n.gitignore");
    let state = RefCell::new(AgentState::default());
    let call = |tool, arguments: Value| {
        let call = Call { state: state.borrow().clone(), ..project.call(tool, &arguments) };
        let mut outcome = harness::run(&FILES, call);
        state.borrow_mut().apply(std::mem::take(&mut outcome.state));
        harness::text(outcome).unwrap()
    };
    let found = pages(|it| call("find_files", it), json!({"pattern": "*", "max_bytes": 3333}));
    assert_eq!(found.concat(), names[..2599].join("\n"));
    let listed = pages(|it| call("list_directory", it), json!({"path": ".", "max_bytes": 3333}));
    assert_eq!(listed.concat(), format!(".gitignore\n{}", names.join("\n")));

    // With its date set back, the folder seems unchanged, so only a new listing would show the file.
    let folder = std::fs::File::open(&project.root).unwrap();
    let modified = folder.metadata().unwrap().modified().unwrap();
    std::fs::write(project.root.join("new"), "").unwrap();
    let last_page = || call("find_files", json!({"pattern": "*", "cursor": "2598:2597"}));
    assert_eq!(last_page(), "2598\nnew");
    folder.set_modified(modified).unwrap();
    assert_eq!(last_page(), "2598");
}

#[test]
fn a_word_is_found_in_any_case_wherever_it_stands_in_a_file() {
    let add = |project: Project, spaces: usize| {
        let text = format!("{}KeyLog{}", " ".repeat(spaces), " ".repeat(spaces % 2 * 200));
        project.with(&spaces.to_string(), text)
    };
    let project = (115..140).fold(Project::new(), add);
    let arguments = json!({"pattern": "hmac|keylog", "path": ".", "ignore_case": true});
    assert_eq!(project.tool("search_files", arguments).unwrap().lines().count(), 25);
}

#[test]
fn a_match_needs_no_word_that_the_pattern_leaves_open() {
    for (pattern, line) in [
        ("(?i)kiss", "\u{212A}iſs"),
        ("(?i)école", "ÉCOLE"),
        ("(optional)?end", "end"),
        ("(optional){0,2}x", "x"),
        (r"needle|\d", "7"),
        ("gr[ae]y", "grey"),
        ("one(two)+six", "onetwotwosix"),
        ("(?x) a b c", "abc"),
    ] {
        assert_eq!(search(line, json!({"pattern": pattern})).unwrap(), format!("a:1:{line}"));
    }
}
