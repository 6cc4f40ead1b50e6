//! Random operations on a few names, so that they often meet.

use paddock_sandbox::CallError;
use paddock_workspace::History;
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};

use super::{Done, Site};

fn step() -> impl Strategy<Value = String> {
    let path = || "[abc](/[abc]){0,2}";
    let on_path = |words: &'static str| path().prop_map(move |path| words.replace('_', &path));
    prop_oneof![
        3 => (path(), "[xyz]{0,3}").prop_map(|(path, text)| format!("write {path} {text}")),
        5 => (path(), path()).prop_map(|(from, to)| format!("rename {from} {to}")),
        2 => on_path("mkdir-all _"),
        2 => on_path("unlink _"),
        1 => on_path("rmdir _"),
        2 => on_path("remove-all _"),
        1 => on_path("raw append write _ 3"),
        1 => on_path("raw set-size write _ 2"),
        1 => on_path("raw write-at write _ 9 1"),
    ]
}

fn furnish(site: &Site) {
    for (path, mode) in [("a/a/a", 0o755), ("a/a/b", 0o600), ("a/b", 0o644), ("b/a", 0o640)] {
        site.harness.write(path, [path.as_bytes(), &[0, 255]].concat());
        site.chmod(path, mode);
    }
    site.chmod("a/a", 0o750);
    site.link("b/c", "../a/a");
}

/// Checks `property` of up to four calls at a time, each time on the same tree.
fn check(seed: u64, property: impl AsyncFn(&Site, Vec<Vec<String>>) -> bool) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let site = Site::writable(&[]);
    furnish(&site);
    let before = site.tree();
    let rng_seed = RngSeed::Fixed(seed);
    let config = Config { cases: 48, rng_seed, max_shrink_iters: 0, ..Config::default() };
    let changed = std::cell::Cell::new(0);
    TestRunner::new(Config { failure_persistence: None, ..config })
        .run(&vec(vec(step(), 1..16), 1..5), |calls| {
            changed.update(|n| n + u32::from(runtime.block_on(property(&site, calls))));
            prop_assert_eq!(&site.tree(), &before);
            Ok(())
        })
        .unwrap();
    assert!(changed.get() > 24, "too few cases changed anything");
}

#[test]
fn any_calls_and_then_a_trap_or_an_undo_leave_the_tree_as_it_was() {
    check(2, async |site, calls| {
        let (before, mut history) = (site.tree(), History::default());
        let trapping = [calls.concat(), vec!["trap".to_owned()]].concat();
        assert!(matches!(site.run(&trapping).await.result, Err(CallError::Trap(_))));
        assert_eq!(site.tree(), before);
        for steps in calls {
            let done = Done::from(site.plugin.call(site.call(&steps)).await);
            done.result.unwrap();
            history.add_call(&done.changes, true);
        }
        let undone = site.undo(&mut history).await;
        assert_eq!(undone.left_alone.len(), 0, "{undone:?}");
        !undone.restored.is_empty()
    });
}
