//! Runs that Paddock 0.1 made, compared with what it showed of them. tests/journals/make has them.

mod replacing;
mod resuming;
mod stored;

use std::fs;

use serde_json::{Value, json};

use self::stored::StoredRun;
use crate::support::{Has, ModelServer, Project, Reply, repository};

/// The runs in which the order of the records shows whose each was.
const ATTRIBUTED: [&str; 8] =
    ["scripted", "tree", "compacted", "near-limit", "killed", "cancelled", "undone", "chat"];

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn total(of: &Value) -> u64 {
    of["token_usage"]["total"].as_u64().unwrap()
}

/// The messages that a model read or wrote, but for the system prompt and the shortened prompt of a
/// last report, which are not on record.
fn messages(transcript: &Value) -> Vec<Value> {
    let is_message = |entry: &&Value| entry["role"] != "system" && entry["role"] != "host";
    let is_shortened = |entry: &&Value| text(&entry["text"]).contains("Notes on the work so far:");
    items(transcript).iter().filter(is_message).filter(|it| !is_shortened(it)).cloned().collect()
}

#[test]
fn each_agent_is_shown_as_it_was() {
    for name in ATTRIBUTED {
        let run = StoredRun::new(name);
        let (old, new) = (&run.expected["show"], run.json("show", &[]));
        for key in ["run_id", "started", "goal", "workspace", "status", "stop_reason"] {
            assert_eq!(new[key], old[key], "{key} of {name}");
        }
        assert_eq!(total(&new), total(old), "{name}");
        assert_eq!(items(&new["agents"]).iter().map(total).sum::<u64>(), total(old), "{name}");
        assert_eq!(items(&new["agents"]).len(), items(&old["agents"]).len(), "{name}");
        for (old, new) in items(&old["agents"]).iter().zip(items(&new["agents"])) {
            // No provider reported all of these, so each release has its own estimate.
            let is_estimated = name == "scripted" || name == "cancelled" && old["goal"] == "b";
            for (key, value) in old.as_object().unwrap() {
                if key != "last_seen" && !(key == "token_usage" && is_estimated) {
                    assert_eq!(&new[key], value, "{key} of {} in {name}", old["trace_id"]);
                }
            }
        }
    }
}

#[test]
fn each_transcript_has_the_messages_that_it_had() {
    for name in ["tree", "near-limit", "killed", "undone", "chat"] {
        let run = StoredRun::new(name);
        for (agent, old) in run.expected["transcripts"].as_object().unwrap() {
            let new = run.json("show", &["--agent", agent]);
            assert_eq!(messages(&new), messages(old), "{agent} in {name}");
        }
    }
}

#[test]
fn a_compacted_transcript_has_every_reply_and_each_result_whole() {
    let run = StoredRun::new("compacted");
    let (old, new) = (&run.expected["transcripts"]["root"], run.json("show", &["--agent", "root"]));
    let of_role = |transcript: &Value, role: &str| -> Vec<Value> {
        items(transcript).iter().filter(|entry| entry["role"] == role).cloned().collect()
    };
    assert_eq!(of_role(&new, "assistant"), of_role(old, "assistant"));
    for (n, result) in of_role(&new, "tool")[..4].iter().enumerate() {
        assert_eq!(result["text"], run.expected["before"][format!("long{n}.txt")]);
    }
}

#[test]
fn each_agents_diff_is_what_it_was() {
    for name in ATTRIBUTED {
        let run = StoredRun::new(name);
        for (agent, old) in run.expected["diffs"].as_object().unwrap() {
            assert_eq!(&run.json("diff", &["--agent", agent]), old, "{agent} in {name}");
        }
    }
}

#[test]
fn undo_takes_every_run_back() {
    for name in ATTRIBUTED.into_iter().chain(["out-of-budget"]) {
        let run = StoredRun::new(name);
        run.paddock("undo", &[]).ok();
        run.assert_undone();
    }
}

#[test]
fn undo_restores_every_file_whatever_the_rules_would_make_of_the_inputs() {
    let run = StoredRun::new("near-limit");
    let longer = format!("{}Read a text file", "More words. ".repeat(500));
    run.edit_journal(|journal| {
        journal.has("Read a text file").replace("Read a text file", &longer)
    });
    assert_eq!(items(&run.json("undo", &[])["restored"]).len(), 4);
    run.assert_undone();
}

#[test]
fn saved_copies_count_even_if_the_journal_has_lost_their_calls() {
    let run = StoredRun::new("tree");
    run.edit_journal(|journal| journal.split_inclusive('\n').take(4).collect());
    fs::remove_file(run.path("outcome.json")).unwrap();
    assert_eq!(run.json("diff", &[]), run.expected["diffs"]["root"]);
    run.paddock("diff", &["--agent", "sub_8aa1"]).exits(1).stderr.has("does not show whether");
    run.paddock("undo", &[]).ok();
    run.assert_undone();
}

#[test]
fn a_journal_whose_inputs_do_not_fit_together_is_still_shown_resumed_and_undone() {
    let (mut random, model) =
        (fastrand::Rng::with_seed(7), ModelServer::start(|_| Reply::text("done")));
    for name in ["tree", "cancelled", "out-of-budget"].repeat(8) {
        let run = StoredRun::new(name);
        run.edit_journal(|journal| {
            let mut lines: Vec<_> = journal.split_inclusive('\n').collect();
            let inputs: Vec<_> =
                (3..lines.len()).filter(|at| lines[*at].contains(" input ")).collect();
            let at = random.choice(inputs).unwrap();
            if random.bool() {
                _ = lines.remove(at)
            } else {
                lines.insert(at, lines[at])
            }
            lines.concat()
        });
        let shown = run.json("show", &[]);
        assert_eq!(items(&shown["agents"]).iter().map(total).sum::<u64>(), total(&shown));
        run.configure(&model, |_| "[plugins.files]".to_owned());
        run.paddock("resume", &["again"]).ok();
        run.paddock("undo", &[]).ok();
        run.assert_undone();
    }
}

#[test]
fn a_sub_agent_that_read_many_pages_is_known_to_have_finished() {
    assert_eq!(StoredRun::new("paged").json("show", &[])["agents"][1]["status"], "succeeded");
}

#[test]
fn what_a_budget_may_have_reordered_is_shown_and_counted_as_unattributed() {
    let run = StoredRun::new("out-of-budget");
    let (old, new) = (&run.expected["show"], run.json("show", &[]));
    assert_eq!((&new["stop_reason"], total(&new)), (&json!("max_total_tokens"), total(old)));
    assert_eq!(items(&new["agents"]).iter().map(total).sum::<u64>(), total(old));
    run.paddock("show", &[]).ok().stdout.has("unattributed").has("cannot be attributed");

    let replies = |transcript: &Value| -> Vec<Value> {
        items(transcript).iter().filter(|entry| entry["role"] == "assistant").cloned().collect()
    };
    let mut shown = Vec::new();
    for agent in items(&new["agents"]).iter().map(|agent| text(&agent["trace_id"])) {
        let own = replies(&run.json("show", &["--agent", agent]));
        if agent != "root/unattributed" {
            let all = replies(&run.expected["transcripts"][agent]);
            assert!(own.iter().all(|reply| all.contains(reply)), "{agent} has another's reply");
        }
        shown.extend(own);
    }
    let transcripts = run.expected["transcripts"].as_object().unwrap().values();
    assert!(transcripts.flat_map(replies).all(|reply| shown.contains(&reply)));
}

#[test]
fn one_agents_changes_are_refused_only_if_unattributed_ones_may_be_its_own() {
    let run = StoredRun::new("out-of-budget");
    let name_of = |goal: &str| {
        let mut agents = items(&run.expected["show"]["agents"]).iter();
        text(&agents.find(|agent| agent["goal"] == goal).unwrap()["trace_id"])
    };
    let before = run.project.snapshot();
    for command in ["diff", "undo"] {
        run.paddock(command, &["--agent", name_of("a")])
            .exits(1)
            .stderr
            .has("--agent unattributed");
    }
    assert_eq!(run.project.snapshot(), before);
    // One had ended by then, and the other could not write.
    for agent in [name_of("early"), name_of("reader"), "root"] {
        assert_eq!(run.json("diff", &["--agent", agent]), run.expected["diffs"][agent]);
    }
    run.paddock("diff", &["--agent", "unattributed"]).ok().stdout.has("out/c1.txt").lacks("early");
}

#[test]
fn without_its_outcome_a_run_keeps_the_status_that_its_journal_shows() {
    let cases = [("tree", "succeeded"), ("cancelled", "cancelled"), ("near-limit", "unknown")];
    for (name, status) in cases {
        let run = StoredRun::new(name);
        fs::remove_file(run.path("outcome.json")).unwrap();
        let listed = run.project.paddock(&["runs", "--json"]).ok().json();
        assert!(!run.is_migrated());
        let shown = run.json("show", &[]);
        assert_eq!([&listed[0]["status"], &shown["status"]], [status; 2], "{name}");
        assert_eq!(total(&listed[0]), total(&shown));
    }
}

#[test]
fn a_replay_gives_the_result_and_each_calls_diff() {
    let run = StoredRun::new("tree");
    assert_eq!(run.json("replay", &["--events", "events"])["summary"], "second answer");
    run.project.read("events").has("+d was written").has("approval.answered").has("run.resumed");
}

/// Never regenerate this journal: it stands for those that users have on disk.
#[test]
fn a_journal_of_format_1_still_opens_whole() {
    let project = Project::new();
    let stored = repository().join("tests/journals/format-1");
    project.write("../home/state/runs/1/journal", fs::read(stored.join("journal")).unwrap());
    project.write(
        "../home/state/runs/1/changes/8/log",
        fs::read(stored.join("changes/8/log")).unwrap(),
    );
    let result = project.paddock(&["replay", "1", "--json"]).ok().json();
    result["summary"].as_str().unwrap().has("The report is in out/report.md");
    assert_eq!(result["denials"][0]["target"], "out/report.md");
    assert_eq!(
        project.paddock(&["show", "1", "--json"]).ok().json()["agents"].as_array().unwrap().len(),
        4
    );
    project.paddock(&["show", "1", "--agent", "root"]).ok().stdout.has("The clip broke");
    project.paddock(&["diff", "1"]).ok().stdout.has("+# The market for reading lamps");
}
