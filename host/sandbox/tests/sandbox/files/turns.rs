//! Writers take turns. A writer's turn lasts as long as its outcome is kept.

use std::{pin::pin, time::Duration};

use futures::future::join_all;
use paddock_sandbox::Outcome;
use serde_json::json;
use tokio::time::timeout;

use super::{Site, request};
use crate::support::{Harness, call};

async fn write_under(site: &Site, root: &str, step: &str) -> Outcome {
    site.plugin.call(request(&[step], &site.harness.grant(&[], &[root], &[]))).await
}

/// Runs `call` for a moment, and checks that it does not end.
pub async fn expect_waiting<T>(call: impl Future<Output = T>) {
    assert!(timeout(Duration::from_millis(150), call).await.is_err());
}

async fn twenty_edits(site: &Site, plugins: &[&paddock_sandbox::Plugin]) {
    let lines = |state| (0..20).map(|n| format!("<{n}> {state}\n")).collect::<String>();
    site.harness.write("a", lines("old"));
    join_all(plugins.iter().cycle().zip(0..20).map(async |(plugin, n)| {
        let edit = json!({"path": "a", "old": format!("<{n}> old"), "new": format!("<{n}> new")});
        call(plugin, "edit", edit, &site.grant).await.result.unwrap();
    }))
    .await;
    assert_eq!(site.read("a"), lines("new"));
}

#[tokio::test]
async fn twenty_writers_that_edit_one_file_lose_no_edit() {
    let site = Site::writable(&[]);
    twenty_edits(&site, &[&site.plugin]).await;
}

#[tokio::test]
async fn sandboxes_that_share_a_state_folder_lose_no_edit() {
    let site = Site::writable(&[]);
    let other = Harness::with(|config| config.state_dir = site.path("../state"));
    twenty_edits(&site, &[&site.plugin, &other.load("rogue_files")]).await;
}

#[tokio::test]
async fn readers_and_writers_elsewhere_do_not_wait() {
    let site = Site::new(&["."], &[], &["a/", "ab/"]);
    let _held = write_under(&site, "a", "write a/x x").await;
    let others = async {
        assert_eq!(write_under(&site, "ab", "write ab/x x").await.result.unwrap(), "ok");
        site.expect(&[("read a/x", "x")]).await;
    };
    timeout(Duration::from_secs(20), others).await.unwrap();
}

#[tokio::test]
async fn a_wide_writer_is_not_overtaken_by_later_narrow_ones() {
    let site = Site::writable(&["a/", "b/"]);
    let held = write_under(&site, "a", "write a/x x").await;
    let mut wide = pin!(write_under(&site, ".", "write b/x wide"));
    expect_waiting(&mut wide).await;
    let mut narrow = pin!(write_under(&site, "b", "read b/x"));
    expect_waiting(&mut narrow).await;
    drop(held);
    wide.await.result.unwrap();
    assert_eq!(narrow.await.result.unwrap(), "wide");
}

#[tokio::test]
async fn a_writer_that_gives_up_waiting_neither_blocks_nor_frees_the_next() {
    let site = Site::writable(&[]);
    let held = write_under(&site, ".", "write a a").await;
    let mut impatient = Box::pin(write_under(&site, ".", "write a impatient"));
    expect_waiting(&mut impatient).await;
    let mut patient = pin!(write_under(&site, ".", "read a"));
    expect_waiting(&mut patient).await;
    drop(impatient);
    expect_waiting(&mut patient).await;
    drop(held);
    assert_eq!(patient.await.result.unwrap(), "a");
}
