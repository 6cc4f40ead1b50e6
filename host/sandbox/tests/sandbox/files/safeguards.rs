//! What is refused even inside a grant.

use super::Site;

const SECRETS: &[&str] = &[
    ".env",
    ".env.local",
    ".envrc",
    ".ssh/key",
    ".aws/credentials",
    ".gnupg/key",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".git-credentials",
    "deep/down/.env",
];

#[tokio::test]
async fn secrets_are_hidden_at_any_depth() {
    let site = Site::writable(SECRETS);
    for secret in SECRETS {
        let steps = ["read _", "stat _", "write _ x", "unlink _", "rename _ shown"];
        let steps = steps.map(|step| step.replace('_', secret));
        site.expect_denied(&steps.each_ref().map(String::as_str)).await;
    }
}

/// A `Site` is never scanned.
#[tokio::test]
async fn a_secret_that_no_scan_has_found_is_known_by_its_content() {
    const KEY: &str = "-----BEGIN PRIVATE KEY-----";
    let open = ["named/cert.pem", "node_modules/a/cert.pem", "lib/site-packages/a/cert.pem"];
    let files = ["ca.pem", "run/db_password", ".git/refs/heads/fix-token"];
    let site = Site::new(&["named/cert.pem"], &["."], &files);
    for path in ["cert.pem", "target/tls/server.crt"].into_iter().chain(open) {
        site.harness.write(path, KEY);
    }
    site.expect_denied(&[
        "read cert.pem",
        "read target/tls/server.crt",
        "read run/db_password",
        "rename cert.pem shown",
        "rename target moved",
    ])
    .await;
    for path in open {
        site.expect(&[(&format!("read {path}"), KEY)]).await;
    }
    for path in ["ca.pem", ".git/refs/heads/fix-token"] {
        site.expect(&[(&format!("read {path}"), path)]).await;
    }
}

#[tokio::test]
async fn rules_hold_in_any_letter_case() {
    let site = Site::writable(&[".ENV", ".ſsh/key", ".Git/HEAD"]);
    site.expect_denied(&[
        "read .ENV",
        "read .ſsh/key",
        "write .Git/HEAD x",
        "write Paddock.TOML x",
    ])
    .await;
}

#[tokio::test]
async fn hidden_entries_are_left_out_of_listings() {
    let site = Site::writable(&[".env", ".env.example", ".ssh/key", "a"]);
    assert!(site.expect(&[("list .", ".env.example a")]).await.is_empty());
}

#[tokio::test]
async fn the_config_of_git_is_hidden_and_the_rest_can_be_read() {
    let site = Site::writable(&[".git/config", ".git/HEAD"]);
    site.expect(&[("read .git/HEAD", ".git/HEAD")]).await;
    site.expect_denied(&["read .git/config"]).await;
}

#[tokio::test]
async fn hide_adds_patterns() {
    let site = Site::writable(&["keys/a.pem", "keys/a.txt"])
        .with_rules(|workspace, _| workspace.hide("*.pem").unwrap());
    site.expect(&[("list keys", "a.txt")]).await;
    site.expect_denied(&["read keys/a.pem"]).await;
}

#[tokio::test]
async fn only_the_plugins_table_unhides_a_path_by_naming_it() {
    let files = [".env", "sub/.env", ".ssh/known_hosts", ".ssh/key"];
    let site = Site::new(&[".", ".env", ".ssh/known_hosts"], &[], &files);
    site.expect(&[("read .env", ".env"), ("list .ssh", "known_hosts")]).await;
    site.expect_denied(&["read sub/.env", "read .ssh/key"]).await;
    let child = site.narrowed(&[".env", ".ssh/key"], &[".git/hooks"]);
    child.expect_denied(&["read .env", "read .ssh/key", "stat .ssh", "mkdir .git"]).await;
}

#[tokio::test]
async fn what_other_programs_run_is_read_only_unless_named() {
    let files = [".git/a", ".github/workflows/a", ".husky/a", ".vscode/a", ".cargo/a", ".claude/a"];
    let site = Site::writable(&files);
    for file in files {
        site.expect(&[(&format!("read {file}"), file)]).await;
        site.expect_denied(&[&format!("write {file} x"), &format!("unlink {file}")]).await;
    }
    site.expect_denied(&["write .mcp.json x", "mkdir .github/.git"]).await;
    Site::new(&[], &[".vscode"], &files).expect(&[("write .vscode/a x", "ok")]).await;
}

#[tokio::test]
async fn paddocks_configuration_is_never_writable() {
    let site = Site::new(&[], &[".", "paddock.toml"], &["paddock.toml", "a"]);
    site.expect_denied(&["write paddock.toml x", "rename a paddock.lock", "unlink paddock.toml"])
        .await;
}

#[tokio::test]
async fn a_plugins_file_is_never_writable() {
    let site = Site::writable(&["plugins/a.wasm"])
        .with_rules(|workspace, root| workspace.freeze(&root.join("plugins/a.wasm")));
    site.expect(&[("read plugins/a.wasm", "plugins/a.wasm")]).await;
    site.expect_denied(&["write plugins/a.wasm x", "rename plugins moved"]).await;
}

#[tokio::test]
async fn paddocks_state_is_never_reachable() {
    let site = Site::writable(&["home/state/a"])
        .with_rules(|workspace, root| workspace.wall_off(&root.join("home/state")));
    site.expect(&[("list home", "")]).await;
    site.expect_denied(&["read home/state/a", "write home/state/b x", "rename home moved"]).await;
}

#[tokio::test]
async fn a_folder_that_holds_a_safeguarded_path_cannot_be_moved() {
    let site = Site::writable(&[".github/workflows/ci.yml", "a/deep/.env", "b/paddock.toml"]);
    site.expect_denied(&["rename .github plain", "rename a moved", "rename b moved"]).await;
    assert_eq!(site.run(&["rename a moved"]).await.denials, ["Write a"]);
}

#[tokio::test]
async fn nothing_can_be_moved_into_a_protected_place() {
    let site = Site::writable(&["staged/workflows/ci.yml", "plain/notes"]);
    site.expect_denied(&["rename staged .github", "rename plain .git"]).await;
    site.expect(&[("rename plain .github", "ok")]).await;
}
