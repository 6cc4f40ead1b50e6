use paddock_grants::Access::{Read, Write};

use super::*;

#[test]
fn a_grant_covers_whole_names_only() {
    let grant = call(plugin(&["src"], &[], &[]));
    assert!(grant.allows_path(&at("src"), Read) && grant.allows_path(&at("src/a/b"), Read));
    assert!(!grant.allows_path(&at("src2"), Read) && !grant.allows_path(&at("src/../x"), Read));
}

#[test]
fn writing_includes_reading_but_not_the_reverse() {
    let grant = call(plugin(&["src"], &["out"], &[]));
    assert!(grant.allows_path(&at("out/a"), Read) && grant.allows_path(&at("out/a"), Write));
    assert!(!grant.allows_path(&at("src/a"), Write));
}

#[test]
fn a_layer_that_names_read_only_writes_nowhere_else() {
    let narrowed = child(Rights { read_only: Some(vec![at("src")]), ..Rights::default() });
    let grant = plugin(&[], &["."], &[]).narrow(narrowed);
    assert!(!grant.can_write());
    assert!(!call(grant).allows_path(&at("notes"), Read));
}

#[test]
fn nothing_is_allowed_without_a_plugins_table() {
    let grant = call(Grant::default());
    assert!(grant.check_path(&at("a"), Read).is_err());
    assert!(grant.check_request("GET", &"https://example.com".parse().unwrap()).is_err());
}

#[test]
fn a_denial_says_who_refused_and_what_would_allow_it() {
    let grant = plugin(&[], &["."], &[])
        .narrow(child(Rights { fs_write: Some(vec![]), ..Rights::default() }));
    let denial = call(grant).check_path(&at("notes/a.md"), Write).unwrap_err();
    assert_eq!(
        denial.to_string(),
        "denied: p.tool may not write notes/a.md (sub-agent root/sub_1 has no fs_write)"
    );
    assert_eq!(
        denial.remedy.unwrap(),
        r#"in paddock.toml, under [agents.writer], set fs_write = ["notes"]"#
    );
}

#[test]
fn secrets_are_hidden_in_any_case_and_at_any_depth() {
    let grant = call(plugin(&[], &["."], &[]));
    for path in
        [".env", "a/b/.ENV.local", ".ſsh/id", "a/.aws", ".git/config", ".git/modules/refs/config"]
    {
        assert!(!grant.allows_path(&at(path), Read), "{path}");
    }
    for path in [".env.example", "env", "config", ".git/HEAD", ".git/refs/heads/config"] {
        assert!(grant.allows_path(&at(path), Read), "{path}");
    }
}

#[test]
fn rules_hold_for_every_spelling_that_a_file_system_takes_for_the_same_name() {
    let mut workspace = Workspace::new(at("."));
    workspace.hide("caf\u{e9}").unwrap();
    workspace.wall_off(&at("Jose\u{301}"));
    let grant = CallGrant::new("p.tool".into(), plugin(&["."], &[], &[]), Arc::new(workspace));
    let spellings = [".\u{1e9e}h/id", ".e\u{200c}nv", "CAFE\u{301}", "jos\u{e9}/state"];
    assert_eq!(spellings.map(|path| grant.allows_path(&at(path), Read)), [false; 4]);
    assert!(grant.allows_path(&at("cafe"), Read));
}

#[test]
fn only_the_plugins_table_unhides_and_only_for_the_access_it_names() {
    let named = call(plugin(&[".env", ".git"], &["."], &[]));
    assert!(named.allows_path(&at(".env"), Read));
    assert!(!named.allows_path(&at(".env"), Write) && !named.allows_path(&at(".git/config"), Read));

    let asked_for = child(Rights { read_only: Some(vec![at(".ssh/id")]), ..Rights::default() });
    let grant = call(plugin(&["."], &[], &[]).narrow(asked_for));
    assert!(!grant.allows_path(&at(".ssh/id"), Read) && !grant.leads_to_grant(&at(".ssh")));
}

#[test]
fn what_other_programs_run_is_read_only_unless_named() {
    let grant = call(plugin(&[], &[".", ".vscode"], &[]));
    for path in [".git/hooks/pre-commit", "a/.GitHub/Workflows/ci.yml", ".cargo/x", ".mcp.json"] {
        assert!(
            grant.allows_path(&at(path), Read) && !grant.allows_path(&at(path), Write),
            "{path}"
        );
    }
    assert!(grant.allows_path(&at(".vscode/tasks.json"), Write));
    assert!(grant.allows_path(&at(".github/CODEOWNERS"), Write));
}

#[test]
fn naming_does_not_open_configuration_or_state() {
    let mut workspace = Workspace::new(at("."));
    workspace.freeze(&at("Tool.wasm"));
    workspace.wall_off(&at("state"));
    let table = plugin(&[], &[".", "paddock.toml", "tool.wasm", "state/runs"], &[]);
    let grant = CallGrant::new("p.tool".into(), table, Arc::new(workspace));
    for path in ["paddock.toml", "sub/PADDOCK.lock", "tool.wasm"] {
        assert!(
            grant.allows_path(&at(path), Read) && !grant.allows_path(&at(path), Write),
            "{path}"
        );
    }
    assert!(!grant.allows_path(&at("state/runs/journal"), Read));
}

#[test]
fn hide_patterns_match_names_and_paths_at_any_depth() {
    let mut workspace = Workspace::new(at("."));
    for pattern in ["*.PEM", "./private/", "docs/*/draft.md", "секрет*"] {
        workspace.hide(pattern).unwrap();
    }
    assert!(workspace.hide("[a").is_err() && workspace.hide("/").is_err());
    let grant = CallGrant::new("p.tool".into(), plugin(&["."], &[], &[]), Arc::new(workspace));
    for path in ["a/key.pem", ".key.pem", "x/private/y", "docs/1/draft.md", "СЕКРЕТЫ.txt"] {
        assert!(!grant.allows_path(&at(path), Read), "{path}");
    }
    for path in ["pem", "privateer", "docs/1/2/draft.md"] {
        assert!(grant.allows_path(&at(path), Read), "{path}");
    }
}
