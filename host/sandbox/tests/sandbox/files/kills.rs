//! Calls in a second process, which is killed or runs out of room.

use std::{
    env, fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    pin::pin,
    process::{Child, Command, Stdio},
    time::Duration,
};

use paddock_sandbox::changes::{Restored, roll_back};

use super::{Site, properties::furnish, request, tree, turns::expect_waiting};
use crate::support::{Harness, until};

/// The second process, killed when this is dropped.
struct Other(Child);

impl Other {
    /// Runs `steps` as the call named `call`, after the shell command `setup`.
    async fn start(site: &Site, setup: &str, steps: &[&str]) -> Self {
        site.plugin.compile().await.unwrap();
        let child = Command::new("sh")
            .args(["-c", &format!("{setup}\nexec \"$@\""), "sh"])
            .arg(env::current_exe().unwrap())
            .args(["--ignored", "--exact", "files::kills::second_process"])
            .env("PADDOCK_TEST_WORKSPACE", &site.harness.root)
            .env("PADDOCK_TEST_STEPS", steps.join("\n"))
            // What a killed process cannot clear away then goes with this test's folder.
            .env("TMPDIR", site.path(".."))
            .stdout(Stdio::null())
            .spawn();
        Self(child.unwrap())
    }
}

impl Drop for Other {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[tokio::test]
#[ignore = "started by the other tests in this file"]
async fn second_process() {
    let Some(root) = env::var_os("PADDOCK_TEST_WORKSPACE").map(PathBuf::from) else { return };
    let mut harness = Harness::with(|config| config.state_dir = root.with_file_name("state"));
    harness.root = root.clone();
    let steps = env::var("PADDOCK_TEST_STEPS").unwrap();
    let mut call = request(&steps.lines().collect::<Vec<_>>(), &harness.grant(&[], &["."], &[]));
    call.changes = Some(root.with_file_name("saved").join("call"));
    let result = harness.load("rogue_files").call(call).await.result;
    fs::write(root.with_file_name("result"), format!("{result:?}")).unwrap();
}

fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}

#[tokio::test]
async fn a_call_killed_at_any_point_of_its_work_or_its_own_rollback_is_rolled_back() {
    let site = Site::writable(&[]);
    furnish(&site);
    (0..20).for_each(|n| drop(site.harness.write(&format!("many/{n}"), [n; 5000])));
    let (before, log) = (site.tree(), site.saved("call").join("log"));
    let steps = [
        "write a/b new",
        "rename a c",
        "remove-all b",
        "rename many c/many",
        "raw append write c/many/3 100000",
        "remove-all c/many",
        "mkdir-all b/a/a",
        "write many now-a-file",
        "trap",
    ];
    let mut interrupted = 0;
    for point in 0..24 {
        let _ = fs::remove_file(site.path("../result"));
        let other = Other::start(&site, "", &steps).await;
        // Half of the points fall while the log grows, and half after that.
        until(|| size(&log) > 8000 * point.min(12) || site.path("../result").exists()).await;
        std::thread::sleep(Duration::from_millis(2 * point.saturating_sub(12)));
        drop(other);
        interrupted += roll_back(&site.saved("call")).unwrap().restored.len().min(1);
        assert_eq!(site.tree(), before, "point {point}");
        assert_eq!(roll_back(&site.saved("call")).unwrap(), Restored::default());
    }
    assert!(interrupted > 0);
}

#[tokio::test]
async fn rolling_back_after_a_kill_keeps_a_copy_of_what_the_user_wrote_since() {
    let site = Site::writable(&["a"]);
    let other = Other::start(&site, "", &["write a new", "loop"]).await;
    until(|| site.read("a") == "new").await;
    assert_eq!(roll_back(&site.saved("call")).unwrap_err().kind(), ErrorKind::ResourceBusy);
    drop(other);
    site.harness.write("a", "the user's");
    let restored = roll_back(&site.saved("call")).unwrap();
    assert_eq!(site.read("a"), "a");
    assert_eq!(fs::read_to_string(&restored.copies[0]).unwrap(), "the user's");
    site.harness.write("a", "later");
    roll_back(&site.saved("call")).unwrap();
    assert_eq!(site.read("a"), "later");
}

#[tokio::test]
async fn a_turn_holds_across_processes_and_dies_with_its_process() {
    let site = Site::writable(&["a"]);
    let other = Other::start(&site, "", &["write a new", "loop"]).await;
    until(|| site.read("a") == "new").await;
    let mut waiting = pin!(site.run(&["write b b"]));
    expect_waiting(&mut waiting).await;
    drop(other);
    assert_eq!(waiting.await.result.unwrap(), "ok");
    site.run(&["write b b"]).await;
    assert_eq!(tree(&site.path("../state/turns")).len(), 1, "only the gate stays");
}

/// A limit on the size of files stands in for a full disk: 2 or 4 MiB, as the shell counts.
async fn expect_storage_error(site: &Site, step: &str) {
    let before = site.tree();
    let _other = Other::start(site, "trap '' XFSZ; ulimit -f 4096", &["write a new", step]).await;
    until(|| size(&site.path("../result")) > 0).await;
    assert!(site.read("../result").starts_with("Err(Storage"), "{}", site.read("../result"));
    assert!(site.tree() == before);
}

#[tokio::test]
async fn a_call_that_runs_out_of_room_for_a_saved_copy_changes_nothing() {
    let site = Site::writable(&["a"]);
    site.harness.write("large", vec![7; 5 << 20]);
    expect_storage_error(&site, "unlink large").await;
}

#[tokio::test]
async fn a_call_that_runs_out_of_room_for_its_own_write_leaves_no_half_file() {
    expect_storage_error(&Site::writable(&["a"]), "raw write-at write a 5000000 1").await;
}
