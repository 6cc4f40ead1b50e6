//! What happens at each point of a commit.

use std::{cell::RefCell, fs, rc::Rc};

use super::{Site, finish, kill, with_hook};
use crate::Error;

const FILES: &[&str] = &["a", "b", "gone/c"];
const STEPS: &[&str] =
    &["write a new", "write b new", "write made new", "unlink gone/c", "rmdir gone"];

/// Runs `test` on fresh sites for each checkpoint, until it says that there was none.
fn at_each_point(test: impl Fn(Site, usize) -> bool) {
    let reached = |point: &usize| {
        Site::both_layouts(FILES).into_iter().filter(|site| test(site.clone(), *point)).count() > 0
    };
    assert!((0..).take_while(reached).count() > 10);
}

fn kill_at(site: &Site, point: usize) -> bool {
    let hook = move |count| (count == point).then(kill).unwrap_or(());
    with_hook(hook, || site.commit(site.stage(STEPS))).is_none()
}

#[test]
fn what_the_user_saves_at_any_point_of_a_commit_stands() {
    for path in ["b", "made", "gone/c", "gone/other"] {
        at_each_point(|site, point| {
            let (mut expected, saved) = (site.tree(), Rc::new(RefCell::new(None)));
            let (user, noted) = (site.clone(), saved.clone());
            let hook = move |count| {
                if count == point {
                    noted.replace(Some(fs::write(user.path(path), "the user's").is_ok()));
                }
            };
            let result = with_hook(hook, || site.commit(site.stage(STEPS))).unwrap();
            if saved
                .take()
                .inspect(|is_saved| assert!(!is_saved || site.read(path) == "the user's"))
                .is_none()
            {
                return false;
            }
            if let Err(error) = result {
                assert!(matches!(error, Error::Conflict(_)), "{error}");
                expected.insert(path.into(), Some("the user's".into()));
                assert_eq!(site.tree(), expected);
                assert!(site.recover().is_empty());
            }
            true
        });
    }
}

#[test]
fn what_the_user_saves_after_a_kill_is_left_alone_and_is_not_among_the_changes() {
    at_each_point(|site, point| {
        if !kill_at(&site, point) {
            return false;
        }
        site.write("b", "the user's");
        // Even the content from before the call is the user's choice now.
        site.write("a", "a");
        fs::File::open(site.path("a")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        for recovered in site.recover() {
            assert_eq!(recovered.committed.changed(), [site.path("gone/c"), site.path("made")]);
        }
        assert_eq!([site.read("a"), site.read("b")], ["a", "the user's"]);
        true
    });
}

#[test]
fn a_killed_move_whose_destination_was_taken_deletes_nothing() {
    let site = Site::new(&["a"]);
    // The last point before the first rename.
    with_hook(
        |count| (count == 4).then(kill).unwrap_or(()),
        || site.commit(site.stage(&["rename a b"])),
    );
    site.write("b", "the user's");
    assert_eq!(site.recover()[0].committed.changes(), []);
    assert_eq!([site.read("a"), site.read("b")], ["a", "the user's"]);
}

#[test]
fn unfinished_commits_to_one_file_are_recovered_oldest_first() {
    let site = Site::new(&["a"]);
    let commit = |n| site.commit(site.stage(&[&format!("write a {n}")])).unwrap().unwrap();
    let made: Vec<_> = (0..5).map(|n| commit(n).changes().to_vec()).collect();
    assert_eq!(
        site.recover().into_iter().map(|one| finish(one.committed)).collect::<Vec<_>>(),
        made
    );
}

#[test]
fn a_stale_handle_on_the_former_owners_folders_leads_nowhere() {
    for site in Site::both_layouts(FILES) {
        assert!(kill_at(&site, 6));
        let staging =
            site.destination.staging.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let hidden = site.tree().into_keys().filter(|path| path.to_str().unwrap().starts_with('.'));
        let folders =
            staging.chain(hidden.map(|path| site.root.join(path))).filter(|path| path.is_dir());
        let handles: Vec<_> = folders.map(|folder| fs::File::open(folder).unwrap()).collect();
        site.taken_over().recover();
        assert!(!handles.is_empty());
        for handle in handles {
            assert!(
                rustix::fs::renameat(rustix::fs::CWD, site.path("a"), handle, "taken").is_err()
            );
        }
    }
}

#[test]
fn a_lock_whose_staging_folder_is_gone_is_void_even_if_nobody_recovers() {
    let site = Site::new(&["a"]);
    let _held = site.commit(site.stage(&["write a former"])).unwrap();
    site.taken_over().run(&["write a next"]);
    assert_eq!(site.read("a"), "next");
}

#[test]
fn a_damaged_or_newer_log_is_named_and_left_untouched() {
    for (at, cause) in [(15, "newer format"), (40, "damaged")] {
        let site = Site::new(&["a"]);
        drop(site.commit(site.stage(&["write a new"])));
        let mut paths = site.destination.staging.read_dir().unwrap().map(|it| it.unwrap().path());
        let log = paths.find(|path| path.is_file()).unwrap();
        let mut bytes = fs::read(&log).unwrap();
        bytes[at] ^= 3;
        fs::write(&log, &bytes).unwrap();
        let crate::Destination { staging, store, .. } = &site.destination;
        let error = crate::recover(&site.locks(), staging, store).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains(log.to_str().unwrap()), "{error}");
        assert_eq!(fs::read(log).unwrap(), bytes);
    }
}

#[test]
fn a_commit_that_fails_half_way_is_taken_back() {
    for has_rename_flags in [true, false] {
        super::HAS_RENAME_FLAGS.set(has_rename_flags);
        fail_at_the_last_step();
    }
}

fn fail_at_the_last_step() {
    let site = Site::new(FILES);
    let (before, staging) = (site.tree(), site.destination.staging.clone());
    // A folder in the log's way makes the very last step fail.
    let hook = move |_| {
        let paths = staging.read_dir().unwrap().map(|entry| entry.unwrap().path());
        for log in paths.filter(|path| path.extension().is_some_and(|end| end == "log")) {
            fs::create_dir_all(log.with_extension("done")).unwrap();
        }
    };
    let result = with_hook(hook, || site.commit(site.stage(STEPS))).unwrap();
    assert!(matches!(result, Err(Error::Io(_))), "{result:?}");
    assert_eq!(site.tree(), before);
}
