//! Calls that do not end well leave nothing behind.

use std::{fs, time::Duration};

use paddock_sandbox::{CallError, changes};
use serde_json::json;

use super::{Site, request, tree};
use crate::support::{NO_TIMEOUT, call, until};

#[tokio::test]
async fn a_trap_restores_bytes_modes_folders_and_moves() {
    let site = Site::writable(&["edited", "script", "moved/deep/a", "gone/b", "swap", "empty/"]);
    site.harness.write("binary", [0, 159, 146, 150]);
    site.link("gone/link", "../edited");
    site.chmod("script", 0o755);
    site.chmod("moved/deep", 0o555);
    site.chmod("gone", 0o750);
    let before = site.tree();
    let steps = [
        "write edited new",
        "rename binary script",
        "rename moved empty",
        "remove-all gone",
        "unlink swap",
        "mkdir-all swap/now/folder",
        "write gone now-a-file",
    ];
    let trapped = site.record("call", &[&steps[..], &["trap"]].concat()).await;
    assert!(matches!(trapped.result, Err(CallError::Trap(_))));
    assert!(trapped.changed.is_empty());
    assert_eq!(site.tree(), before);
    assert!(!site.saved("call").exists());
    site.expect(&steps.map(|step| (step, "ok"))).await;
    site.chmod("empty/deep", 0o755);
}

#[tokio::test]
async fn a_timeout_is_rolled_back() {
    let site = Site::writable(&["a"]);
    let limit = Duration::from_millis(200);
    let plugin = site.harness.load_with("rogue_files", |spec| spec.limits.timeout = limit);
    let arguments = json!({"path": "a", "content": "new"});
    let outcome = call(&plugin, "write_then_loop", arguments, &site.grant).await;
    assert!(matches!(outcome.result, Err(CallError::Limit { .. })));
    assert_eq!(site.read("a"), "a");
}

#[tokio::test]
async fn a_cancelled_call_is_rolled_back() {
    let site = Site::writable(&["a"]);
    let call = request(&["write a new", "loop"], &site.grant);
    let token = call.cancel.clone();
    let cancel = async {
        until(|| site.read("a") == "new").await;
        token.cancel();
    };
    let (outcome, ()) = tokio::join!(site.plugin.call(call), cancel);
    assert!(matches!(outcome.result, Err(CallError::Cancelled)));
    assert_eq!(site.read("a"), "a");
}

#[tokio::test]
async fn an_abandoned_call_is_rolled_back_before_the_next_writer_runs() {
    let mut site = Site::writable(&["a"]);
    site.plugin = site.harness.load_with("rogue_files", |spec| spec.limits.timeout = NO_TIMEOUT);
    tokio::select! {
        _ = site.run(&["write a new", "loop"]) => unreachable!(),
        () = until(|| site.read("a") == "new") => {}
    }
    tokio::time::timeout(Duration::from_secs(60), site.expect(&[("read a", "a")])).await.unwrap();
}

#[tokio::test]
async fn a_rollback_writes_through_no_hard_link() {
    let site = Site::writable(&["a", "../outside"]);
    fs::hard_link(site.path("../outside"), site.path("twin")).unwrap();
    let before = site.tree();
    site.run(&["rename twin a", "trap"]).await;
    assert_eq!(site.tree(), before);
    assert_eq!(site.read("../outside"), "../outside");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_name_that_is_not_text_survives_a_move_and_its_undoing() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
    let site = Site::writable(&["folder/a"]);
    fs::write(site.path("folder").join(OsStr::from_bytes(b"caf\xe9")), "latin").unwrap();
    let before = site.tree();
    site.expect(&[("list folder", "a")]).await;
    site.record("call", &["rename folder moved"]).await;
    assert!(!site.path("folder").exists());
    changes::roll_back(&site.saved("call")).unwrap();
    assert_eq!(site.tree(), before);
}

#[tokio::test]
async fn nothing_changes_when_the_old_content_cannot_be_saved() {
    let site = Site::writable(&["a", "../saved"]);
    let before = site.tree();
    let done = site.record("call", &["write a new", "unlink a", "mkdir b"]).await;
    assert!(matches!(done.result, Err(CallError::Storage(_))), "{:?}", done.result);
    assert_eq!(site.tree(), before);
}

#[tokio::test]
async fn a_call_reports_only_what_really_changed() {
    let site = Site::writable(&["same", "a"]);
    let steps =
        ["write same same", "write temp t", "unlink temp", "mkdir-all x/y", "rename a x/y/a"];
    assert_eq!(site.run(&steps).await.changed, [site.path("a"), site.path("x/y/a")]);
    assert!(tree(&site.path("../state/calls")).is_empty());
}

#[tokio::test]
async fn a_call_that_only_reads_saves_nothing() {
    let site = Site::writable(&["a"]);
    assert_eq!(site.record("call", &["read a"]).await.result.unwrap(), "a");
    assert!(!site.path("../saved").exists());
}

#[tokio::test]
async fn saved_copies_are_for_their_owner_only() {
    let site = Site::writable(&["a"]);
    site.record("run/call", &["write a new"]).await;
    let modes: Vec<_> = tree(&site.path("../saved")).values().map(|(m, _)| m & 0o777).collect();
    assert_eq!(modes, [0o700, 0o700, 0o600]);
}
