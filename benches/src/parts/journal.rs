//! What the journal costs, and resuming from it.

use std::{
    fs,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use paddock_runtime::{
    Content,
    history::{Attachments, ClaimedRun, Entry, Runs, SavedRun, Step, Wanted},
};
use serde_json::Value;

use super::agents::{FAN, LONG, Scenario};
use crate::{
    measure::{printing, repeat, typical},
    model::{AGAIN, ANSWER, Workload},
    project::TestProject,
    table::{RatioTarget, Table},
};

/// All that one step wrote to the journal.
struct RecordedStep {
    input: Value,
    results: Vec<Content>,
    step: Step,
}

pub fn measure(table: &mut Table) -> Result<()> {
    for (name, script) in [("fan", FAN), ("long", LONG)] {
        let scenario = Scenario::new(script)?;
        let (journal, run) = (rewrite(&scenario.project)?, scenario.paddock(15)?.cpu);
        table.compare(
            &format!("{name}, the journal's work"),
            journal,
            ("the run", run),
            RatioTarget::Less(10.0),
        );
    }
    let scenario = Scenario::new(Workload { reads: 100, ..FAN })?;
    let resume = scenario.project.paddock(&["resume", "last", AGAIN]);
    let resume = typical(5, || printing(ANSWER, &resume))?.wall;
    table.within("Resuming 10,000 steps", resume, Duration::from_secs(1));
    Ok(())
}

/// Writes a run's journal again with the journal's own writer, and with one write for each step,
/// as a run does.
fn rewrite(project: &TestProject) -> Result<Duration> {
    let saved = Runs::new(&project.home().join("state")).list()?.pop().context("no run")?;
    let (steps, setup) = (read_steps(&saved)?, saved.setup()?);
    let (copies, events) = (Runs::new(&project.home().join("copies")), count_events(&saved)?);
    repeat(15, || {
        let start = Instant::now();
        let mut copy = copies.create(setup.clone())?;
        steps.iter().try_for_each(|step| step.write(&mut copy))?;
        let time = start.elapsed();
        ensure!(count_events(&copy.saved)? == events, "the copy lacks events");
        fs::remove_dir_all(copy.saved.folder())?;
        Ok(time)
    })
}

fn read_steps(saved: &SavedRun) -> Result<Vec<RecordedStep>> {
    // The reader passes over inputs, so they are taken from the lines `CRC step TIME ENTRIES`.
    let text = fs::read_to_string(saved.folder().join("journal"))?;
    let lines = text.lines().map(|line| Vec::from_iter(line.splitn(4, ' ')));
    let (mut reader, mut steps) = (saved.reader()?, Vec::new());
    for words in lines.filter(|words| words[1] == "step") {
        let mut entries = words[3].split('\t').filter_map(|entry| entry.split_once(' '));
        let input = entries.find(|(word, _)| word.starts_with("input"));
        let input = serde_json::from_str(input.context("a step has no input")?.1)?;
        let step = reader.next_step(Wanted::All)?.context("a step is missing")?;
        let results = step.entries.iter().filter_map(|entry| match entry {
            Entry::Event(_, Attachments { result: Some(body), .. }) => Some(reader.body(*body)),
            _ => None,
        });
        steps.push(RecordedStep { input, results: results.collect::<Result<_, _>>()?, step });
    }
    Ok(steps)
}

fn count_events(saved: &SavedRun) -> Result<usize> {
    let mut count = 0;
    saved.replay(|_, _| count += 1)?;
    Ok(count)
}

impl RecordedStep {
    fn write(&self, run: &mut ClaimedRun) -> Result<()> {
        let journal = &mut run.journal;
        self.results.iter().try_for_each(|result| journal.result(result).map(drop))?;
        journal.input(&self.input)?;
        for entry in &self.step.entries {
            match entry {
                Entry::Event(event, attachments) => journal.event(event, *attachments)?,
                Entry::Fact(agent, fact) => journal.fact(*agent, fact)?,
                Entry::Seen(agent, seen) => journal.seen(*agent, seen)?,
                _ => bail!("the run changed files"),
            }
        }
        journal.end_step(self.step.time)?;
        Ok(run.flush()?)
    }
}
