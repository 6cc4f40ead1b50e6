//! Showing and taking back what finished calls changed.

use std::{fs, io::ErrorKind, path::PathBuf};

use paddock_sandbox::changes::{Changes, Entry, Restored, roll_back};
use sha2::{Digest, Sha256};

use super::Site;

impl Site {
    fn changes(&self, calls: &[&str]) -> std::io::Result<Changes> {
        Changes::load(&calls.iter().map(|call| self.saved(call)).collect::<Vec<_>>())
    }

    fn undo(&self, calls: &[&str]) -> Restored {
        self.changes(calls).unwrap().undo().unwrap()
    }

    fn paths(&self, paths: &[&str]) -> Vec<PathBuf> {
        paths.iter().map(|path| self.path(path)).collect()
    }

    fn alter_log(&self, call: &str, alter: impl FnOnce(&mut Vec<u8>)) {
        let log = self.saved(call).join("log");
        let mut bytes = fs::read(&log).unwrap();
        alter(&mut bytes);
        fs::write(log, bytes).unwrap();
    }
}

fn show(entry: &Entry) -> String {
    match entry {
        Entry::Absent => "-".to_owned(),
        Entry::Folder { .. } => "folder".to_owned(),
        Entry::File { content, .. } => String::from_utf8(content.read().unwrap()).unwrap(),
        Entry::Link { target } => format!("link to {}", target.display()),
    }
}

#[tokio::test]
async fn changes_show_the_net_effect_even_after_the_files_move_on() {
    let site = Site::writable(&["a", "b", "c"]);
    site.record("1", &["write a one", "write temp t", "write c other", "mkdir d"]).await;
    site.record("2", &["write a two", "unlink temp", "write c c", "rename b d/b"]).await;
    site.harness.write("a", "the user's");
    let changes = site.changes(&["1", "never-made", "2"]).unwrap();
    let shown = changes.iter().map(|change| {
        let path = change.path.strip_prefix(&site.harness.root).unwrap().display();
        format!("{path}: {} > {}", show(&change.before), show(&change.after))
    });
    assert_eq!(
        shown.collect::<Vec<_>>(),
        ["a: a > two", "b: b > -", "d: - > folder", "d/b: - > b"]
    );
}

#[tokio::test]
async fn undo_restores_everything_and_can_be_run_twice() {
    let site = Site::writable(&["a", "folder/deep/b", "gone/c"]);
    site.harness.write("binary", [255, 0, 254]);
    site.link("gone/link", "c");
    site.chmod("a", 0o750);
    let before = site.tree();
    site.record("1", &["write a new", "rename folder moved", "write binary text"]).await;
    site.record("2", &["remove-all gone", "write moved/deep/b new", "mkdir-all x/y"]).await;
    let first = site.undo(&["1", "2"]);
    assert_eq!((first.restored.len(), first.left_alone.len()), (13, 0));
    assert_eq!(site.tree(), before);
    assert_eq!(site.undo(&["1", "2"]), Restored::default());
}

#[tokio::test]
async fn undo_leaves_alone_and_names_what_changed_since() {
    let site = Site::writable(&["edited", "deleted", "untouched"]);
    let steps = ["write edited x", "unlink deleted", "write untouched x", "mkdir new"];
    site.record("1", &steps).await;
    let theirs = ["deleted", "edited", "new/theirs"];
    theirs.iter().for_each(|path| drop(site.harness.write(path, "theirs")));
    let undone = site.undo(&["1"]);
    assert_eq!(undone.restored, site.paths(&["untouched"]));
    assert_eq!(undone.left_alone, site.paths(&["deleted", "edited", "new"]));
    assert_eq!(theirs.map(|path| site.read(path)), ["theirs"; 3]);
}

#[tokio::test]
async fn undoing_one_agent_keeps_what_another_did_between_its_calls() {
    let site = Site::writable(&["shared", "own"]);
    site.record("first", &["write shared 1", "write own 1"]).await;
    site.record("other", &["write shared 1+other"]).await;
    site.record("second", &["write shared 1+other+2", "write own 2"]).await;
    assert_eq!(site.undo(&["first", "second"]).left_alone, site.paths(&["shared"]));
    assert_eq!([site.read("shared"), site.read("own")], ["1+other+2", "own"]);
    assert_eq!(site.undo(&["first", "other", "second"]).restored, site.paths(&["shared"]));
}

#[tokio::test]
async fn a_moved_file_that_cannot_go_back_stays_where_it_is() {
    let site = Site::writable(&["taken", "folder/a"]);
    site.record("1", &["rename taken x", "rename folder/a y"]).await;
    site.harness.write("taken", "theirs");
    fs::remove_dir(site.path("folder")).unwrap();
    let before = site.tree();
    assert_eq!(site.undo(&["1"]).left_alone, site.paths(&["folder/a", "taken", "x", "y"]));
    assert_eq!(site.tree(), before);
}

#[tokio::test]
async fn neither_undo_nor_rollback_follows_a_link() {
    let site = Site::writable(&["folder/a", "b"]);
    site.record("1", &["write folder/a new", "write folder/made made", "write b new"]).await;
    fs::rename(site.path("folder"), site.path("../outside")).unwrap();
    site.link("folder", "../outside");
    fs::remove_file(site.path("b")).unwrap();
    site.link("b", "../outside/a");
    assert_eq!(site.undo(&["1"]).left_alone, site.paths(&["b", "folder/a"]));
    let rolled_back = roll_back(&site.saved("1")).unwrap();
    assert_eq!(rolled_back.left_alone, site.paths(&["b", "folder/a"]));
    assert_eq!([site.read("../outside/a"), site.read("../outside/made")], ["new", "made"]);
    let copies = rolled_back.copies.iter().map(|copy| fs::read_to_string(copy).unwrap());
    assert_eq!(copies.collect::<Vec<_>>(), ["b", "folder/a"]);
}

#[tokio::test]
async fn a_large_folder_that_is_moved_is_saved_once_and_comes_back() {
    let site = Site::writable(&[]);
    (0..125).for_each(|n| drop(site.harness.write(&format!("a/{n}"), [n; 4000])));
    let before = site.tree();
    site.record("1", &["rename a b", "rename b c"]).await;
    let size = site.saved("1").join("log").metadata().unwrap().len();
    assert!((500_000..600_000).contains(&size), "{size}");
    site.undo(&["1"]);
    assert!(site.tree() == before);
}

#[tokio::test]
async fn a_damaged_copy_is_named_and_never_restored() {
    let site = Site::writable(&[]);
    site.harness.write("a", "precious");
    site.record("1", &["write a new"]).await;
    site.alter_log("1", |log| {
        let at = memchr::memmem::find(log, b"precious").unwrap();
        log[at] ^= 1;
    });
    let error = site.changes(&["1"]).unwrap().undo().unwrap_err();
    assert!(error.to_string().contains("damaged"), "{error}");
    assert_eq!(site.read("a"), "new");
}

#[tokio::test]
async fn a_moved_file_whose_copy_is_damaged_stays_where_it_is() {
    let site = Site::writable(&["other"]);
    site.harness.write("a", "precious");
    site.record("1", &["rename a b", "write other new"]).await;
    site.alter_log("1", |log| {
        let at = memchr::memmem::find(log, b"precious").unwrap();
        log[at] ^= 1;
    });
    for error in [site.changes(&["1"]).unwrap().undo().err(), roll_back(&site.saved("1")).err()] {
        assert!(error.unwrap().to_string().contains("damaged"));
    }
    assert_eq!([site.read("b"), site.read("other")], ["precious", "other"]);
}

#[tokio::test]
async fn a_damaged_or_newer_log_is_named_and_left_untouched() {
    let site = Site::writable(&["a"]);
    for (call, at, cause) in [("1", 16, "newer format"), ("2", 30, "damaged at byte 18")] {
        site.record(call, &[format!("write a {call}")]).await;
        site.alter_log(call, |log| log[at] ^= 3);
        for error in [site.changes(&[call]).err(), roll_back(&site.saved(call)).err()] {
            let error = error.unwrap();
            assert_eq!(error.kind(), ErrorKind::InvalidData);
            assert!(error.to_string().contains(cause), "{error}");
        }
        assert_eq!(site.read("a"), call);
    }
}

/// Written from the description in docs/files.md, not by the code that it tests.
#[test]
fn a_log_of_format_1_is_read_however_its_end_is_torn() {
    let site = Site::writable(&[]);
    let path = site.path("a").into_os_string().into_encoded_bytes();
    let offset = 18 + 8 + 54 + path.len() as u64;
    let numbers = [&0o640u32.to_le_bytes()[..], &3u64.to_le_bytes(), &offset.to_le_bytes()];
    let body = [b"Bf", &numbers.concat()[..], &Sha256::digest("old"), &path].concat();
    let frame = [body.len() as u32, crc32fast::hash(&body)].map(u32::to_le_bytes).concat();
    let record = [&frame, &body, &b"old"[..]].concat();
    for torn in 0..frame.len() + body.len() {
        site.harness.write("a", "half");
        let log = [b"paddock changes 1\n", &record[..], &record[..torn]].concat();
        site.harness.write("../saved/1/log", log);
        assert_eq!(site.undo(&["1"]).restored, site.paths(&["a"]));
        assert_eq!(site.tree().into_values().next().unwrap(), (0o100640, b"old".to_vec()));
    }
}
