use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use crate::{ClaimedRun, Error, Result, SavedRun, Setup, error::IoContext, private};

/// The runs in one state folder.
#[derive(Debug, Clone)]
pub struct Runs {
    state: Arc<Path>,
}

/// Milliseconds since the Unix epoch.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as u64)
}

impl Runs {
    pub fn new(state_folder: &Path) -> Self {
        Self { state: state_folder.into() }
    }

    /// Every run, the one that was started last first.
    pub fn list(&self) -> Result<Vec<SavedRun>> {
        let entries = match fs::read_dir(self.folder()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.context("list", &self.folder())?,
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
            (None, _) => Err(Error::UnknownRun(name.to_owned())),
            (_, others) => Err(Error::AmbiguousRun { name: name.to_owned(), count: others + 1 }),
        }
    }

    /// The run with exactly this id, without listing the others.
    pub fn get(&self, id: &str) -> Option<SavedRun> {
        let is_id = !id.is_empty() && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        Some(SavedRun::new(self, id.to_owned())).filter(|run| is_id && run.folder().is_dir())
    }

    /// The run that worked last, of those whose setup `fits`.
    pub fn last(&self, fits: impl Fn(&Setup) -> bool) -> Result<Option<SavedRun>> {
        let is_it = |run: &SavedRun| match run.setup() {
            Ok(setup) => fits(&setup),
            // One that cannot be read is not passed over: `last` must not mean an older run.
            Err(_) => run.journal_path().metadata().is_ok_and(|file| file.len() > 0),
        };
        let active = self.active_ids();
        if let Some(run) = active.iter().filter_map(|id| self.get(id)).find(is_it) {
            return Ok(Some(run));
        }
        let tried: HashSet<_> = active.iter().map(String::as_str).collect();
        Ok(self.list()?.into_iter().filter(|run| !tried.contains(run.id())).find(is_it))
    }

    /// An id for a run that is `started` then. Ids sort by that time.
    pub fn new_id(&self, started: u64) -> Result<String> {
        let time = SystemTime::UNIX_EPOCH + Duration::from_millis(started);
        let time = humantime::format_rfc3339_millis(time);
        let digits = time.to_string().replace(['-', ':', 'Z'], "").replace(['T', '.'], "-");
        let unique =
            getrandom::u32().map_err(io::Error::other).context("name a run in", &self.folder())?;
        Ok(format!("{digits}{:05x}", unique >> 12))
    }

    /// Makes the folder and the journal of a new run.
    pub fn create(&self, setup: Setup) -> Result<ClaimedRun> {
        self.create_as(self.new_id(setup.started)?, setup)
    }

    /// Like [`create`](Self::create), with an `id` that [`new_id`](Self::new_id) gave.
    pub fn create_as(&self, id: String, setup: Setup) -> Result<ClaimedRun> {
        let run = SavedRun::new(self, id);
        private::create_folder(run.folder()).context("create", run.folder())?;
        run.begin(setup)
    }

    pub(crate) fn state(&self) -> &Path {
        &self.state
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.state.join("runs")
    }
}
