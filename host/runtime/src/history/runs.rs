use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use super::SavedRun;
use crate::{Error, Home, Result, error::Doing, state::create_private};

/// The runs of one [`Home`].
#[derive(Debug, Clone)]
pub struct Runs {
    state: Arc<Path>,
}

impl Runs {
    pub fn new(home: &Home) -> Self {
        Self { state: home.state.as_path().into() }
    }

    pub(super) fn state(&self) -> &Path {
        &self.state
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.state.join("runs")
    }

    /// Every run, newest first.
    pub fn list(&self) -> Result<Vec<SavedRun>> {
        let entries = match fs::read_dir(self.folder()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.doing(|| format!("list {}", self.folder().display()))?,
        };
        let mut ids: Vec<_> =
            entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
        ids.retain(|id| id.starts_with(|c: char| c.is_ascii_digit()));
        ids.sort_unstable_by(|a, b| b.cmp(a));
        Ok(ids.into_iter().map(|id| SavedRun::new(self, id)).collect())
    }

    /// The run with this id, or the only one whose id begins or ends so.
    pub fn find(&self, name: &str) -> Result<SavedRun> {
        if let Some(run) = self.get(name) {
            return Ok(run);
        }
        let mut matching = self.list()?;
        matching.retain(|run| {
            !name.is_empty() && (run.id().starts_with(name) || run.id().ends_with(name))
        });
        match (matching.pop(), matching.len()) {
            (Some(run), 0) => Ok(run),
            (None, _) => {
                Err(Error::Usage(format!("there is no run `{name}`; `paddock runs` lists them")))
            }
            (_, others) => {
                Err(Error::Usage(format!("`{name}` fits {} runs; give more of the id", others + 1)))
            }
        }
    }

    /// The newest run that was started from, or worked in, `folder`.
    pub fn last_in(&self, folder: &Path) -> Result<Option<SavedRun>> {
        // A journal that cannot be read is not passed over: `last` must not mean an older run.
        Ok(self.list()?.into_iter().find(|run| run.is_in(folder) || run.is_unreadable()))
    }

    /// The run with exactly this id, without listing the others.
    pub(crate) fn get(&self, id: &str) -> Option<SavedRun> {
        let is_id = !id.is_empty() && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        Some(SavedRun::new(self, id.to_owned())).filter(|run| is_id && run.folder().is_dir())
    }

    /// Makes the folder of a new run. Ids sort by the time of starting.
    pub(crate) fn create(&self, started: u64) -> Result<SavedRun> {
        let time = humantime::format_rfc3339_millis(
            SystemTime::UNIX_EPOCH + Duration::from_millis(started),
        );
        let digits = time.to_string().replace(['-', ':', 'Z'], "").replace(['T', '.'], "-");
        let unique = getrandom::u32().map_err(io::Error::other).doing(|| "make a run id".into())?;
        let run = SavedRun::new(self, format!("{digits}{:05x}", unique >> 12));
        create_private(run.folder()).doing(|| format!("create {}", run.folder().display()))?;
        Ok(run)
    }
}
