//! Takes back one call that did not end well.

use std::{
    collections::{BTreeMap, HashSet},
    io,
    path::{Path, PathBuf},
};

use super::{
    Content, Entry, Restored,
    log::{self, Log, Records},
    restore::{Overwrite, Step, restore},
};
use crate::store::{self, about};

/// Puts back everything that the call with this `folder` changed, even if it was killed at any
/// instant or had finished. Doing so again, or for a missing folder, does nothing.
///
/// Time may have passed, and a half-written file cannot be told from one that somebody has edited
/// since. So each file that is replaced is first copied into `folder`: see [`Restored::copies`].
pub fn roll_back(folder: &Path) -> io::Result<Restored> {
    let Some(log) = Log::reopen(folder).map_err(|error| about(folder, error))? else {
        return Ok(Restored::default());
    };
    let records = Records::read(folder)?.unwrap_or_default();
    let recorded = records.before.values().chain(records.after.values());
    let known: HashSet<_> = recorded.filter_map(Entry::content).map(|c| c.digest).collect();
    let (steps, left_alone) = plan(&records.before)?;
    let mut copies = Vec::new();
    for step in &steps {
        if let Some(content) = step.now.content().filter(|now| !known.contains(&now.digest)) {
            copies.push(set_aside(&log, step.path, content)?);
        }
    }
    let mut restored = finish(log, &records.before, &steps, left_alone)?;
    restored.copies.append(&mut copies);
    Ok(restored)
}

/// The [`Restored::copies`] of every rollback of the call with this `folder`.
pub fn copies_in(folder: &Path) -> Vec<PathBuf> {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
    files.filter(|file| file.file_name() != log::NAME).map(|file| file.path()).collect()
}

/// Rolls back a call that has only just stopped.
pub(super) fn roll_back_live(log: Log, before: &BTreeMap<PathBuf, Entry>) -> io::Result<()> {
    let (steps, left_alone) = plan(before)?;
    finish(log, before, &steps, left_alone).map(drop)
}

/// What to restore, and what cannot be a tool's work.
fn plan(before: &BTreeMap<PathBuf, Entry>) -> io::Result<(Vec<Step<'_>>, Vec<PathBuf>)> {
    let (mut steps, mut left_alone) = (Vec::new(), Vec::new());
    for (path, wanted) in before {
        match Entry::at(path).map_err(|error| about(path, error))? {
            Some(now) if now == *wanted => {}
            None | Some(Entry::Link { .. }) => left_alone.push(path.clone()),
            Some(now) => steps.push(Step { path, now, wanted }),
        }
    }
    Ok((steps, left_alone))
}

fn finish(
    log: Log,
    before: &BTreeMap<PathBuf, Entry>,
    steps: &[Step<'_>],
    left_alone: Vec<PathBuf>,
) -> io::Result<Restored> {
    let mut restored = restore(steps, left_alone, Overwrite::InPlace)?;
    // The log is about to go, and with it any old content that could not be put back.
    for path in &restored.left_alone {
        if let Some(content) = before.get(path).and_then(Entry::content) {
            restored.copies.push(set_aside(&log, path, content)?);
        }
    }
    log.remove()?;
    Ok(restored)
}

/// Copies `content` beside the log. The digest in its name keeps a second attempt at rolling back
/// from overwriting what the first one rescued.
fn set_aside(log: &Log, path: &Path, content: &Content) -> io::Result<PathBuf> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let tail = &name[name.ceil_char_boundary(name.len().saturating_sub(200))..];
    let name = format!("{}-{tail}", hex::encode(&content.digest[..8]));
    let copy = || {
        let mut file = store::open_file(&log.folder, &name)?;
        io::copy(&mut content.open()?, &mut file)?;
        file.sync_data()?;
        store::sync(&log.folder)
    };
    copy().map_err(|error| about(path, error))?;
    Ok(log.beside(&name))
}
