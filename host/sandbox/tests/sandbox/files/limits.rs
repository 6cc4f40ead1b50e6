//! `max_write`.

use paddock_sandbox::CallError;

use super::Site;

/// Checks that `steps` pass `max_write` in the way that `how` names, and leave no trace.
async fn expect_breach(site: &Site, steps: &[&str], how: &str) {
    let before = site.tree();
    match site.run(steps).await.result {
        Err(CallError::Limit { breach, .. }) => {
            assert_eq!(breach.key, "max_write");
            assert!(breach.limit.ends_with(how), "{breach}");
        }
        other => panic!("{steps:?}: {other:?}"),
    }
    assert_eq!(site.tree(), before);
}

#[tokio::test]
async fn every_way_of_writing_counts_towards_max_write() {
    let site = Site::writable(&["a"]).with_max_write(1000);
    for step in
        ["raw write-at write a 0 500", "raw stream-at write a 0 500", "raw append write a 500"]
    {
        site.expect(&[(step, "ok"), (step, "ok"), ("raw set-size write a 1", "ok")]).await;
        expect_breach(&site, &[step, step, "write b b"], "1000 B").await;
    }
}

#[tokio::test]
async fn a_hole_counts_as_written() {
    let site = Site::writable(&["a"]).with_max_write(1000);
    expect_breach(&site, &["raw write-at write a 2000 1"], "1000 B").await;
    expect_breach(&site, &[&format!("raw stream-at write a {} 1", u64::MAX)], "1000 B").await;
}

#[tokio::test]
async fn growing_a_file_counts_as_written() {
    let site = Site::writable(&["a"]).with_max_write(1000);
    expect_breach(&site, &["raw set-size write a 2000"], "1000 B").await;
}

#[tokio::test]
async fn saved_copies_are_bounded() {
    let site = Site::writable(&[]).with_max_write(1000);
    site.harness.write("folder/large", [0; 1001]);
    for step in ["unlink folder/large", "write folder/large x", "rename folder moved"] {
        expect_breach(&site, &[step], "old content").await;
    }
}

#[tokio::test]
async fn empty_files_are_bounded() {
    let site = Site::writable(&[]).with_max_write(1000);
    let step = format!("create-many {}", "long".repeat(60));
    expect_breach(&site, &[&step], "too many files").await;
}

#[tokio::test]
async fn setting_times_is_bounded() {
    let site = Site::writable(&["a"]).with_max_write(1000);
    expect_breach(&site, &["raw set-times-at a"; 2100], "too many files").await;
}

#[tokio::test]
async fn no_move_makes_a_path_too_long_to_take_back() {
    let deep = vec!["n".repeat(100); if cfg!(target_os = "linux") { 25 } else { 6 }].join("/");
    let site = Site::writable(&[&format!("a/{deep}/"), &format!("b/{deep}/")]);
    site.expect(&[(&format!("rename a b/{deep}/a"), "!InvalidFilename")]).await;
}
