//! A call's writes are committed all together, or not at all.

use std::{fs, io, sync::Arc, time::Duration};

use paddock_sandbox::{Call, CallError, recover};
use paddock_workspace::{Root, Store};
use serde_json::json;

use super::{Done, ROGUE_FILES, Site, request, tree};
use crate::support::{NO_TIMEOUT, call};

#[tokio::test]
async fn a_trap_drops_every_write() {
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
    let trapped = site.run(&[&steps[..], &["trap"]].concat()).await;
    assert!(matches!(trapped.result, Err(CallError::Trap(_))));
    assert!(trapped.changed.is_empty());
    assert_eq!(site.tree(), before);
    assert!(!site.path("../state").exists());
    site.expect(&steps.map(|step| (step, "ok"))).await;
    site.chmod("empty/deep", 0o755);
}

#[tokio::test]
async fn a_timeout_drops_the_writes() {
    let site = Site::writable(&["a"]);
    let limit = Duration::from_millis(200);
    let plugin = site.harness.load_with(ROGUE_FILES, |spec| spec.limits.timeout = limit);
    let arguments = json!({"path": "a", "content": "new"});
    let outcome = call(&plugin, "write_then_loop", arguments, &site.grant).await;
    assert!(matches!(outcome.result, Err(CallError::Limit { .. })));
    assert_eq!(site.read("a"), "a");
}

#[tokio::test]
async fn what_the_user_saves_during_a_call_that_is_cancelled_stands() {
    let site = Site::writable(&["a"]);
    let plugin = site.harness.load_with(ROGUE_FILES, |spec| spec.limits.timeout = NO_TIMEOUT);
    plugin.compile().await.unwrap();
    let call = site.call(&["write a new", "loop"]);
    let token = call.cancel.clone();
    let user = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        assert_eq!(site.read("a"), "a");
        site.harness.write("a", "the user's");
        token.cancel();
    };
    let (outcome, ()) = tokio::join!(plugin.call(call), user);
    assert!(matches!(outcome.result, Err(CallError::Cancelled)));
    assert_eq!(site.read("a"), "the user's");
}

#[tokio::test]
async fn a_reader_gets_the_old_content_or_the_new() {
    let site = Site::writable(&[]);
    let versions = ["x", "y"].map(|letter| letter.repeat(200_000));
    let path = site.harness.write("a", &versions[0]);
    let writer = async {
        for version in versions.iter().cycle().take(10) {
            site.run(&[format!("write a {version}")]).await.result.unwrap();
        }
    };
    let reader = async {
        loop {
            assert!(versions.contains(&fs::read_to_string(&path).unwrap()));
            tokio::task::yield_now().await;
        }
    };
    tokio::select! { () = writer => {}, () = reader => {} }
}

#[tokio::test]
async fn a_call_sees_what_it_staged() {
    let site = Site::writable(&["folder/a", "folder/b", "c"]);
    site.link("link", "folder");
    site.expect(&[
        ("write link/new new", "ok"),
        ("unlink folder/a", "ok"),
        ("list link", "b new"),
        ("rename folder moved", "ok"),
        ("read link/b", "!NotFound"),
        ("read moved/b", "folder/b"),
        ("stat moved/new", "3 bytes"),
        ("unlink link", "ok"),
        ("mkdir link", "ok"),
        ("list link", ""),
        ("list .", "c link moved"),
    ])
    .await;
    assert_eq!([site.read("moved/b"), site.read("moved/new")], ["folder/b", "new"]);
}

#[tokio::test]
async fn content_that_outgrows_memory_arrives_whole() {
    let site = Site::writable(&[]);
    let old: Vec<u8> = (0..6_000_000u32).map(|n| (n % 251) as u8).collect();
    site.harness.write("a", &old);
    let steps = ["raw set-size write a 5000001", "raw write-at write a 5500000 2", "rename a b"];
    site.expect(&steps.map(|step| (step, "ok"))).await;
    let expected = [&old[..5_000_001], &[0; 499_999], b"xx"].concat();
    assert!(fs::read(site.path("b")).unwrap() == expected);
}

#[tokio::test]
async fn moving_a_hard_link_and_undoing_that_writes_through_nothing() {
    let site = Site::writable(&["a", "../outside"]);
    fs::hard_link(site.path("../outside"), site.path("twin")).unwrap();
    let before = site.tree();
    site.undo(&mut site.record(&[&["rename twin a"]]).await).await;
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
    let changes = site.run_as(&Default::default(), &["rename folder moved"]).await.changes;
    assert!(!site.path("folder").exists());
    let journaled = serde_json::to_string(&changes).unwrap();
    let mut history = paddock_workspace::History::default();
    history.add_call(&serde_json::from_str::<Vec<_>>(&journaled).unwrap(), true);
    site.undo(&mut history).await;
    assert_eq!(site.tree(), before);
}

#[tokio::test]
async fn nothing_changes_when_the_old_content_cannot_be_saved() {
    let site = Site::writable(&["a", "../run/copies"]);
    let before = site.tree();
    let done = site.run_as(&Default::default(), &["write a new", "unlink a", "mkdir b"]).await;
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
async fn a_call_that_changes_nothing_asks_for_no_destination_and_leaves_nothing() {
    let site = Site::writable(&["a", "folder/b"]);
    let steps =
        ["read a", "write a a", "write t t", "unlink t", "rename folder f", "rename f folder"];
    let mut call = request(&steps, &site.grant);
    call.destination = Some(Arc::new(|| Err(io::Error::other("it was asked"))));
    site.plugin.call(call).await.result.unwrap();
    assert_eq!(fs::read_dir(site.path("..")).unwrap().count(), 1);
}

#[tokio::test]
async fn saved_copies_and_logs_are_for_their_owner_only() {
    let site = Site::writable(&["a"]);
    let outcome = site.plugin.call(site.call(&["write a new"])).await;
    let modes =
        |folder| tree(&site.path(folder)).values().map(|(m, _)| m & 0o777).collect::<Vec<_>>();
    assert_eq!(modes("../run")[..2], [0o700, 0o600]);
    // The log and the work folder. The old file in that keeps its own mode.
    let mut staging = tree(&site.path("../run/staging"));
    staging.retain(|path, _| path.iter().count() == 1);
    let mut found = Vec::from_iter(staging.values().map(|(mode, _)| mode & 0o777));
    found.sort_unstable();
    assert_eq!(found, [0o600, 0o700]);
    assert_eq!(modes("../state"), [0o700, 0o600]);
    outcome.committed.unwrap().finish();
    assert_eq!((modes("../run/staging"), modes("../state")), (vec![], vec![0o700]));
}

#[tokio::test]
async fn a_commit_that_was_not_finished_is_recovered_with_its_outcome() {
    let site = Site::writable(&["a"]);
    let first = site.plugin.call(site.call(&["write a new", "read .env"])).await;
    drop(first.committed);
    let (locks, staging) = (site.harness.sandbox.locks(), site.path("../run/staging"));
    let recover = || recover(locks, &staging, &Store::new(site.path("../run/copies"))).unwrap();
    let (label, again) = recover().pop().unwrap();
    assert_eq!((label, again.result.unwrap(), again.denials.len()), (7, first.result.unwrap(), 1));
    assert_eq!((again.changed, again.seen), (site.paths(&["a"]), first.seen));
    again.committed.unwrap().finish();
    assert!(recover().is_empty());
}

#[tokio::test]
async fn a_call_whose_staging_folder_was_taken_away_commits_nothing() {
    let site = Site::writable(&["a"]);
    let call = site.call_disturbed(&["write a new"], |root| {
        fs::rename(root.with_file_name("run"), root.with_file_name("taken")).unwrap();
    });
    assert!(matches!(site.plugin.call(call).await.result, Err(CallError::Fenced)));
    assert_eq!((site.read("a"), site.path("../run").exists()), ("a".to_owned(), false));
}

#[tokio::test]
async fn a_workspace_that_was_moved_or_replaced_stops_calls_and_is_not_made_again() {
    let site = Site::writable(&["a"]);
    let root = Some(Root::open(&site.harness.root).unwrap());
    let moved = site.call_disturbed(&["mkdir-all x/y"], |root| {
        fs::rename(root, root.with_file_name("elsewhere")).unwrap();
    });
    let expect_stop = async |call| {
        let result = Done::from(site.plugin.call(call).await).result;
        assert!(matches!(result, Err(CallError::WorkspaceMoved(_))), "{result:?}");
    };
    expect_stop(moved).await;
    expect_stop(site.call(&["mkdir-all x/y"])).await;
    assert!(!site.harness.root.exists());
    fs::create_dir(&site.harness.root).unwrap();
    expect_stop(Call { root, ..site.call(&["read a"]) }).await;
}

#[tokio::test]
async fn a_hidden_staging_folder_cannot_be_seen_or_reached() {
    let site = Site::writable(&["a", ".paddock-staging-1/1"]);
    site.link("link", ".paddock-staging-1/1");
    site.expect(&[("list .", "a link"), ("read link", super::DENIED)]).await;
    let steps = [
        "read .paddock-staging-1/1",
        "write .PADDOCK-staging-1/2 x",
        "rename a .paddock-staging-2",
    ];
    site.expect_denied(&steps).await;
}
