//! The file `activity`: the ids of runs, one a line, in the order in which they worked. No clock
//! decides that order.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::FileExt,
    path::PathBuf,
};

use tempfile::NamedTempFile;

use crate::{Result, Runs, SavedRun, error::IoContext, private};

/// The file is trimmed whenever its size passes a multiple of this.
const TRIM_BYTES: u64 = 64 << 10;

impl SavedRun {
    /// Makes this the run that worked last.
    pub fn note_activity(&self) -> Result<()> {
        let runs = self.runs();
        runs.append_activity(self.id()).context("write", &runs.activity_file())
    }
}

impl Runs {
    /// Each id once, that of the run that worked last first.
    pub(crate) fn active_ids(&self) -> Vec<String> {
        let text = fs::read(self.activity_file()).unwrap_or_default();
        let (text, mut listed) = (String::from_utf8_lossy(&text), HashSet::new());
        text.lines()
            .rev()
            .filter(|id| !id.is_empty() && listed.insert(*id))
            .map(String::from)
            .collect()
    }

    fn activity_file(&self) -> PathBuf {
        self.state().join("activity")
    }

    fn append_activity(&self, id: &str) -> io::Result<()> {
        let (mut file, line) = (self.open_activity()?, format!("\n{id}"));
        let (size, added) = (file.metadata()?.len(), line.len() as u64);
        let mut last = vec![0; line.len()];
        file.read_at(&mut last, size.saturating_sub(added))?;
        if last == line.as_bytes() {
            return Ok(());
        }
        file.write_all(line.as_bytes())?;
        if size / TRIM_BYTES < (size + added) / TRIM_BYTES
            && let Err(error) = self.trim_activity(&file)
        {
            tracing::debug!("the list of active runs stays as long as it is: {error}");
        }
        Ok(())
    }

    /// Opens the file with a shared lock, so that no trim replaces it before a line is added.
    fn open_activity(&self) -> io::Result<File> {
        let path = self.activity_file();
        loop {
            let file = private::appending().create(true).open(&path)?;
            // Where there are no locks, nothing is trimmed either.
            if file.lock_shared().is_err() || private::is_named(&file, &path) {
                return Ok(file);
            }
        }
    }

    /// Keeps the last line of each run that still exists, which is all that decides the order.
    fn trim_activity(&self, file: &File) -> io::Result<()> {
        let path = self.activity_file();
        file.unlock()?;
        file.try_lock()?;
        if !private::is_named(file, &path) {
            return Ok(());
        }
        let kept = self.active_ids().into_iter().rev().filter(|id| self.get(id).is_some());
        let mut trimmed = NamedTempFile::new_in(self.state())?;
        trimmed
            .write_all(String::from_iter(kept.flat_map(|id| ["\n".to_owned(), id])).as_bytes())?;
        trimmed.as_file().sync_data()?;
        Ok(trimmed.persist(path).map(drop)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trimming_keeps_the_order_of_the_runs_that_still_exist() {
        let state = tempfile::tempdir().unwrap();
        let runs = Runs::new(state.path());
        let [old, first, second, deleted] = ["1", "2", "3", "4"].map(|digit| digit.repeat(24));
        for id in [&old, &first, &second] {
            fs::create_dir_all(runs.folder().join(id)).unwrap();
        }
        let turns = [&second, &first].into_iter().cycle().take(TRIM_BYTES as usize / 10 * 2);
        for id in [&old, &deleted].into_iter().chain(turns) {
            runs.append_activity(id).unwrap();
        }
        assert!(runs.activity_file().metadata().unwrap().len() < TRIM_BYTES);
        assert_eq!(runs.active_ids(), [first, second, old]);
    }
}
