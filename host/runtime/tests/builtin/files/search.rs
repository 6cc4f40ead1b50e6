//! `list_directory`, `find_files` and `search_files`.

use serde_json::{Value, json};

use super::{pages, utf16};
use crate::harness::{Project, assert_fails};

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
fn a_name_that_is_not_utf8_does_not_hide_its_neighbours() {
    use std::os::unix::ffi::OsStrExt;
    let project = tree(&["a", "z"]);
    std::fs::write(project.root.join(std::ffi::OsStr::from_bytes(b"caf\xE9")), "").unwrap();
    assert_eq!(find(&project, "*", "."), "a z");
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
fn a_binary_file_is_passed_over_unless_it_is_named() {
    let project = tree(&["text"]).with("binary", "needle\n\0");
    let search = |path| project.tool("search_files", json!({"pattern": "needle", "path": path}));
    assert_eq!(search(".").unwrap(), "text:1:needle");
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
