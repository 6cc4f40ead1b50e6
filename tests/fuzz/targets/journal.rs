//! Any journal, of either format, is read or refused, with no panic and no hang.
//!
//! Checksums are worked out again, or the reader would refuse nearly every input at once.
#![no_main]

use std::fs;

use libfuzzer_sys::fuzz_target;
use paddock_agent::Restorer;
use paddock_journal::{Entry, Runs, SavedRun, Wanted};

const CHECKSUM_WIDTH: usize = "01234567 ".len();

fn with_checksums(input: &[u8]) -> Vec<u8> {
    let mut journal = Vec::new();
    for line in input.split_inclusive(|byte| *byte == b'\n') {
        match line.strip_suffix(b"\n").and_then(|it| it.split_at_checked(CHECKSUM_WIDTH)) {
            Some(([.., b' '], text)) => {
                journal.extend(format!("{:08x} ", crc32fast::hash(text)).bytes());
                journal.extend(&line[CHECKSUM_WIDTH..]);
            }
            _ => journal.extend(line),
        }
    }
    journal
}

/// As a resume reads it.
fn restore(run: &SavedRun) -> Option<()> {
    let (mut reader, mut restorer) = (run.reader().ok()?, Restorer::default());
    while let Some(step) = reader.next_step(Wanted::All).ok()? {
        restorer.step(step.time);
        for entry in step.entries {
            match entry {
                Entry::Event(event, _) => restorer.event(&event)?,
                Entry::Fact(agent, fact) => restorer.fact(agent, fact)?,
                _ => {}
            }
        }
    }
    restorer.finish();
    Some(())
}

fuzz_target!(|input: &[u8]| {
    let state = tempfile::tempdir().unwrap();
    let folder = state.path().join("runs/1");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("journal"), with_checksums(input)).unwrap();

    let run = Runs::new(state.path()).get("1").unwrap();
    let _ = run.summary();
    let Ok(tree) = run.tree() else { return };
    for agent in tree.agents().take(2) {
        let _ = (run.transcript(agent.id()), run.toolbox(agent.id()));
    }
    restore(&run);
});
