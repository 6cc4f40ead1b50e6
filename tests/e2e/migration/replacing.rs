//! When the old journal is replaced, and when it is left as it is.

use std::{
    fs::{self, File},
    thread,
    time::{Duration, SystemTime},
};

use super::{stored::StoredRun, total};
use crate::support::Has;

#[test]
fn listing_migrates_nothing_and_showing_keeps_the_original() {
    let run = StoredRun::new("tree");
    let (state, original) = (run.project.state(), run.journal());
    let listed = run.project.paddock(&["runs", "--json"]).ok().json();
    assert_eq!(total(&listed[0]), total(&run.expected["show"]));
    run.project.paddock(&["prune", "--older-than", "0s", "--dry-run"]).ok().stdout.has(&run.id);
    assert_eq!(run.project.state(), state);

    run.project.paddock(&["show", "last"]).ok();
    assert!(run.is_migrated());
    assert_eq!(fs::read_to_string(run.path("journal.1")).unwrap(), original);
    assert_eq!(run.project.paddock(&["runs", "--json"]).ok().json(), listed);
}

#[test]
fn migrating_changes_neither_last_nor_when_the_run_was_last_active() {
    let run = StoredRun::new("chat");
    let newer = run.path("../99990101-000000-00000000/journal");
    fs::create_dir(run.project.home.join("state/runs/99990101-000000-00000000")).unwrap();
    fs::write(newer, run.journal()).unwrap();
    let long_ago = SystemTime::now() - Duration::from_secs(40 * 24 * 3600);
    File::options().write(true).open(run.path("journal")).unwrap().set_modified(long_ago).unwrap();

    run.paddock("diff", &[]).ok();
    assert!(run.is_migrated());
    run.project.paddock(&["show", "last"]).ok().stdout.has("99990101");
    run.project.paddock(&["prune"]).ok().stdout.has(&run.id).lacks("99990101");
}

#[test]
fn a_run_that_is_still_live_is_viewed_and_not_changed() {
    for is_on_cluster in [false, true] {
        let run = StoredRun::new("killed");
        let journal = File::open(run.path("journal")).unwrap();
        match is_on_cluster {
            true => fs::write(run.path("cluster"), "a cluster").unwrap(),
            false => journal.lock().unwrap(),
        }
        let (state, files) = (run.project.state(), run.project.snapshot());
        assert_eq!(run.json("show", &[])["status"], "running");
        run.paddock("show", &["--agent", "sub_8aa1"]).ok().stdout.has("out/old.txt");
        assert_eq!(run.json("diff", &[]), run.expected["diffs"]["root"]);
        run.paddock("undo", &[]).exits(1).stderr.has("still live");
        assert_eq!((run.project.state(), run.project.snapshot()), (state, files));
    }
}

#[test]
fn a_run_whose_folder_cannot_be_written_is_viewed_and_not_changed() {
    let run = StoredRun::new("tree");
    // Unlike a mode, this stops root too.
    fs::create_dir(run.path("journal.draft")).unwrap();
    let state = run.project.state();
    assert_eq!(run.json("diff", &[]), run.expected["diffs"]["root"]);
    run.paddock("undo", &[]).exits(1).stderr.has("cannot create");
    assert_eq!(run.project.state(), state);
}

#[test]
fn a_migration_that_runs_out_of_room_changes_nothing() {
    let run = StoredRun::new("tree");
    let state = run.project.state();
    run.project
        .shell("trap '' XFSZ; ulimit -f 8; \"$0\" undo last")
        .exits(1)
        .stderr
        .has("too large");
    assert_eq!(run.project.state(), state);
}

#[test]
fn a_damaged_line_is_named_and_left_but_a_torn_last_line_is_dropped() {
    let run = StoredRun::new("chat");
    let whole = run.journal();
    fs::write(run.path("journal"), whole.replace("\"hi\"", "\"ho\"")).unwrap();
    let state = run.project.state();
    for command in ["show", "diff", "undo"] {
        run.paddock(command, &[]).exits(1).stderr.has("line 4 of the journal is damaged");
    }
    assert_eq!(run.project.state(), state);

    fs::write(run.path("journal"), &whole[..whole.len() - 9]).unwrap();
    fs::remove_file(run.path("outcome.json")).unwrap();
    assert_eq!(run.json("show", &[])["status"], "interrupted");
}

#[test]
fn a_damaged_log_of_saved_copies_stops_diff_and_undo_but_not_show() {
    let run = StoredRun::new("chat");
    fs::write(run.path("changes/1/log"), "something else").unwrap();
    let state = run.project.state();
    assert_eq!(run.json("show", &[])["status"], "succeeded");
    for command in ["diff", "undo"] {
        run.paddock(command, &[]).exits(1).stderr.has("changes/1/log");
    }
    assert_eq!(run.project.state(), state);
}

#[test]
fn several_processes_may_migrate_at_once() {
    let run = StoredRun::new("tree");
    let started: Vec<_> = (0..6).map(|_| run.project.start(&["diff", &run.id, "--json"])).collect();
    for process in started {
        assert_eq!(process.finish().ok().json(), run.expected["diffs"]["root"]);
    }
    assert!(run.is_migrated());
    run.paddock("undo", &[]).ok();
    run.assert_undone();
}

#[test]
fn a_migration_that_is_killed_is_done_again() {
    // Each is there from some point of the migration on.
    for sign in ["migration.lock", "journal.draft", "copies", "journal.1"] {
        let run = StoredRun::new("out-of-budget");
        let original = run.journal();
        let mut process = run.project.start(&["show", &run.id]);
        while !run.path(sign).exists() && !process.has_ended() {
            thread::yield_now();
        }
        if !process.has_ended() {
            process.kill();
        }
        run.paddock("undo", &[]).ok();
        run.assert_undone();
        assert_eq!(fs::read_to_string(run.path("journal.1")).unwrap(), original);
    }
}
