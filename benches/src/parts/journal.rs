//! What the journal costs, and resuming from it.

#[path = "../../../host/journal/src/line.rs"]
mod record;

use std::{
    fs::{self, File},
    io::Write,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde_json::Value;

use self::record::Kind;
use super::agents::{FAN, LONG, Stage};
use crate::{
    measure::{printing, repeat, typical},
    model::{AGAIN, ANSWER, Script},
    project::Project,
    table::{Table, Target},
};

pub fn measure(table: &mut Table) -> Result<()> {
    for (name, script) in [("fan", FAN), ("long", LONG)] {
        let stage = Stage::new(script)?;
        let (journal, run) = (rewrite(&stage.project)?, stage.paddock(15)?.cpu);
        table.compare(
            &format!("{name}, the journal's work"),
            journal,
            ("the run", run),
            Target::Less(10.0),
        );
    }
    let stage = Stage::new(Script { reads: 100, ..FAN })?;
    let resume = stage.project.paddock(&["resume", "last", AGAIN]);
    let resume = typical(5, || printing(ANSWER, &resume))?.wall;
    table.within("Resuming 10,000 steps", resume, Duration::from_secs(1));
    Ok(())
}

/// Writes a run's journal again with the runtime's encoder, and with one write for each input,
/// which is the most that a run makes.
fn rewrite(project: &Project) -> Result<Duration> {
    let run = fs::read_dir(project.home().join("state/runs"))?.next().context("no run")??;
    let journal = fs::read(run.path().join("journal"))?;
    let mut records = Vec::new();
    for line in journal.split_inclusive(|byte| *byte == b'\n').skip(1) {
        let record = record::decode(line).context("a damaged record")?;
        records.push((record.kind, record.number, serde_json::from_str::<Value>(record.json)?));
    }
    let copy = project.home().join("copy");
    repeat(15, || {
        let start = Instant::now();
        let mut file = File::options().append(true).create_new(true).open(&copy)?;
        let mut pending = format!("{} {}\n", record::MAGIC, record::FORMAT).into_bytes();
        for (kind, number, value) in &records {
            record::encode(&mut pending, *kind, *number, value)?;
            if *kind == Kind::Input {
                file.write_all(&pending)?;
                pending.clear();
            }
        }
        let time = start.elapsed();
        fs::remove_file(&copy)?;
        Ok(time)
    })
}
