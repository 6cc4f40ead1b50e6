//! Writes a run of format 1 as a journal and saved copies of format 2.

use std::{collections::HashMap, fs::File, io, path::Path};

use paddock_protocol::{CallId, Content};
use paddock_workspace::Store;

use super::{
    convert::{Converted, NewEntry, convert},
    copies::CallChanges,
    records::{OldOutcome, OldReader},
};
use crate::{
    Attachments, JournalWriter, Result, SavedRun, error::IoContext, private, saved::COPIES,
};

impl SavedRun {
    /// Converts the journal `old` to the new file `target`, with the saved copies beside it, and
    /// syncs both. If the copies cannot be read, it leaves the changes out and returns the cause.
    pub(super) fn write_converted(&self, old: &File, target: &Path) -> Result<Option<io::Error>> {
        // Read first, since a live run writes it last.
        let (path, outcome) = (self.journal_path(), OldOutcome::read(self.folder()));
        let (reader, setup) = OldReader::new(&path, old)?;
        let file = private::appending().create_new(true).open(target).context("create", target)?;
        let mut writer = JournalWriter::create(target, file, &setup)?;
        let inputs = reader.inputs(|text| {
            let id = writer.body(&Content::from(text))?;
            writer.flush().map(|()| id)
        })?;

        let imported = self.import_changes(&Store::new(target.with_file_name(COPIES)));
        let (changes, copies_error) = match imported {
            Ok(changes) => (changes, None),
            Err(error) => (CallChanges::new(), Some(error)),
        };
        let converted = convert(&inputs, outcome, &changes.keys().copied().collect());
        write_steps(&mut writer, &converted, &changes)?;
        let undone = self.undone_paths(&setup.workspace, &converted.changes_order(), &changes)?;
        if !undone.is_empty() {
            writer.undo(&undone)?;
            writer.end_step(inputs.last().map_or(setup.started, |(time, _)| *time))?;
        }
        if let Some(result) = &converted.result {
            writer.end_run(result)?;
        }
        writer.flush()?;
        writer.sync().map(|()| copies_error)
    }
}

fn write_steps(writer: &mut JournalWriter, run: &Converted, changes: &CallChanges) -> Result<()> {
    let mut stored = HashMap::new();
    for (time, entries) in &run.steps {
        for entry in entries {
            match entry {
                NewEntry::Event(event) => writer.event(event, Attachments::default())?,
                NewEntry::CallEnd(event, result) => {
                    let changes = event.kind.call_id().and_then(|call| stored.remove(&call));
                    writer.event(event, Attachments { result: *result, changes })?;
                }
                NewEntry::Fact(agent, fact) => writer.fact(*agent, fact)?,
                NewEntry::Changes(call) => {
                    stored.insert(CallId(*call), writer.changes(CallId(*call), &changes[call])?);
                }
            }
        }
        writer.end_step(*time)?;
        writer.flush()?;
    }
    Ok(())
}
