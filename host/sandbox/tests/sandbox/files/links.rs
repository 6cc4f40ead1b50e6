//! Symbolic and hard links.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering},
};

use super::{DENIED, Site};

#[tokio::test]
async fn a_link_is_followed_to_what_the_grant_allows() {
    let site = Site::new(&["../shared"], &["."], &["real/a", "../shared/b"]);
    site.link("file", "real/a");
    site.link("folder", "real");
    site.link("absolute", site.path("../shared"));
    site.link("real/winding", "../absolute/../workspace/file");
    site.link("dangling", "real/new");
    let steps = [
        ("read file", "real/a"),
        ("read folder/a", "real/a"),
        ("read absolute/b", "../shared/b"),
        ("read folder/winding", "real/a"),
        ("stat folder", "folder"),
        ("lstat folder", "link"),
        ("readlink folder", "real"),
        ("read dangling", "!NotFound"),
        ("write dangling new", "ok"),
        ("list folder", "a new winding"),
    ];
    assert!(site.expect(&steps).await.is_empty());
}

#[tokio::test]
async fn a_link_leads_nowhere_that_the_grant_refuses() {
    let site = Site::new(&["docs"], &["out"], &["docs/a", "out/.env", "private/a", "../outside"]);
    site.link("out/file", "../private/a");
    site.link("out/folder", "../private");
    site.link("out/absolute", site.path("../outside"));
    site.link("out/dangling", "../private/new");
    site.link("out/secret", ".env");
    site.link("out/read-only", "../docs/a");
    site.expect_denied(&[
        "read out/file",
        "stat out/file",
        "read out/folder/a",
        "lstat out/folder/a",
        "list out/folder",
        "read out/absolute",
        "read out/dangling",
        "read out/secret",
        "write out/dangling x",
        "write out/read-only x",
        "mkdir out/folder/new",
        "unlink out/folder/a",
        "raw set-times-at out/file",
    ])
    .await;
}

#[tokio::test]
async fn a_link_in_the_workspace_that_leads_into_a_grant_is_seen_as_its_target() {
    let site = Site::new(&[], &["../data"], &["../data/a"]);
    site.link("data", "../data");
    let steps = [("lstat data", "folder"), ("mkdir-all data", "ok"), ("write data/b b", "ok")];
    assert!(site.expect(&steps).await.is_empty());
    site.expect_denied(&["unlink data"]).await;
}

#[tokio::test]
async fn a_link_outside_the_workspace_and_the_grant_is_not_looked_at() {
    let site = Site::writable(&["a"]);
    site.link("../back", "workspace");
    site.expect_denied(&["read ../back/a"]).await;
}

#[tokio::test]
async fn a_link_whose_own_name_is_safeguarded_is_not_followed() {
    let site = Site::writable(&["plain", "folder/workflows/"]);
    site.link(".env", "plain");
    site.link("indirect", ".env");
    site.link("paddock.toml", "plain");
    site.link(".github", "folder");
    site.expect_denied(&["read .env", "write paddock.toml x", "write .github/workflows/a x"]).await;
    site.expect(&[("read indirect", "!FilesystemLoop")]).await;
    site.narrowed(&["plain"], &[]).expect_denied(&["read .env"]).await;
}

#[tokio::test]
async fn a_loop_of_links_is_an_error() {
    let site = Site::writable(&[]);
    site.link("a", "b");
    site.link("b", "a");
    site.expect(&[("read a", "!FilesystemLoop"), ("write a/x x", "!FilesystemLoop")]).await;
}

#[tokio::test]
async fn a_guest_makes_no_links() {
    Site::writable(&["a"]).expect_denied(&["raw symlink a soft", "raw link a hard"]).await;
}

#[tokio::test]
async fn a_guest_moves_no_link_and_no_folder_that_holds_one() {
    let site = Site::writable(&["a", "folder/deep/"]);
    site.link("link", "a");
    site.link("folder/deep/link", "../../a");
    site.expect_denied(&["rename link moved", "rename folder moved"]).await;
}

#[tokio::test]
async fn deleting_a_link_leaves_its_target() {
    let site = Site::writable(&["folder/", "../outside/a"]);
    site.link("folder/link", site.path("../outside"));
    assert!(site.expect(&[("remove-all folder", "ok")]).await.is_empty());
    assert_eq!(site.read("../outside/a"), "../outside/a");
}

#[tokio::test]
async fn a_hard_link_can_be_replaced_but_not_written_through() {
    let site = Site::writable(&["../outside"]);
    fs::hard_link(site.path("../outside"), site.path("twin")).unwrap();
    site.expect_denied(&["write twin x", "raw set-times-at twin"]).await;
    site.expect(&[("unlink twin", "ok"), ("write twin x", "ok")]).await;
    assert_eq!(site.read("../outside"), "../outside");
}

#[tokio::test]
async fn a_hard_link_to_a_hidden_file_is_read_only_by_those_who_may_read_that_file() {
    let linked = |fs_write: &[&str]| {
        let site = Site::new(&[], fs_write, &[".env", ".ssh/deep/key", "plain", "out/"]);
        for (file, link) in [(".env", "out/a"), (".ssh/deep/key", "out/b"), ("plain", "out/c")] {
            fs::hard_link(site.path(file), site.path(link)).unwrap();
        }
        site
    };
    for granted in [".", "out"] {
        let site = linked(&[granted]);
        site.expect_denied(&["read out/a", "read out/b", "rename out/a out/moved"]).await;
        site.expect(&[("read out/c", "plain")]).await;
    }
    linked(&[".", ".env"]).expect(&[("read out/a", ".env")]).await;
}

#[tokio::test]
async fn swapping_a_folder_for_a_link_while_it_is_used_leaks_nothing() {
    let site = Site::new(&["open"], &[], &["open/folder/a", "private/a"]);
    site.link("open/link", "../private");
    let [folder, link, used] = ["open/folder", "open/link", "open/used"].map(|p| site.path(p));
    static STOP: AtomicBool = AtomicBool::new(false);
    let swapper = std::thread::spawn(move || {
        for path in [folder, link].iter().cycle().take_while(|_| !STOP.load(Ordering::Relaxed)) {
            fs::rename(path, &used).unwrap();
            std::thread::yield_now();
            fs::rename(&used, path).unwrap();
        }
    });
    let mut answers = String::new();
    while !(answers.contains("open/folder/a") && answers.contains(DENIED)) {
        answers += &site.run(&["read open/used/a"; 500]).await.result.unwrap();
        if answers.contains("private") {
            break;
        }
    }
    STOP.store(true, Ordering::Relaxed);
    swapper.join().unwrap();
    assert!(!answers.contains("private"));
}
