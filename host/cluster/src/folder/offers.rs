//! The calls that a run's owner offers to other workers.
//!
//! An offer is the file `OWNER-CALL.open`. A helper takes it by renaming it, and the owner takes it
//! back by deleting it, so exactly one of them succeeds.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use paddock_agent::ToolRequest;
use paddock_runtime::remote::OffloadedResult;

use super::{pulse::Pulse, read_json, write_json};

const OPEN: &str = "open";
const TAKEN: &str = "taken";
const PULSE: &str = "pulse";
const ANSWER: &str = "answer";

/// The offers of one owner.
#[derive(Clone)]
pub struct Offers {
    folder: PathBuf,
    prefix: String,
}

/// The owner's side of an offer. Dropping it withdraws the call.
pub struct PostedOffer(PathBuf);

/// The helper's side.
pub struct TakenOffer(PathBuf);

impl Offers {
    pub fn new(folder: PathBuf, owner: u64) -> Self {
        Self { folder, prefix: format!("{owner}-") }
    }

    pub fn post(&self, request: &ToolRequest) -> io::Result<PostedOffer> {
        let path = self.folder.join(format!("{}{}", self.prefix, request.id.0));
        write_json(&path.with_extension(OPEN), request).map(|()| PostedOffer(path))
    }

    pub fn take(&self) -> Option<(TakenOffer, ToolRequest)> {
        self.open().find_map(|path| {
            let taken = path.with_extension(TAKEN);
            fs::rename(&path, &taken).ok()?;
            Some((TakenOffer(path), read_json(&taken).ok()?))
        })
    }

    pub fn has_open(&self) -> bool {
        self.open().next().is_some()
    }

    fn open(&self) -> impl Iterator<Item = PathBuf> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let own = files.filter(|file| file.file_name().to_string_lossy().starts_with(&self.prefix));
        own.map(|file| file.path()).filter(|path| path.extension().is_some_and(|it| it == OPEN))
    }
}

impl PostedOffer {
    /// False if a helper has taken it.
    pub fn take_back(&self) -> bool {
        fs::remove_file(self.0.with_extension(OPEN)).is_ok()
    }

    pub fn is_taken(&self) -> bool {
        is_taken(&self.0)
    }

    pub fn helper_pulse(&self) -> Pulse {
        Pulse::new(self.0.with_extension(PULSE))
    }

    pub fn answer(&self) -> Option<OffloadedResult> {
        read_json(&self.0.with_extension(ANSWER)).ok()
    }
}

impl Drop for PostedOffer {
    fn drop(&mut self) {
        for extension in [OPEN, TAKEN, PULSE, ANSWER] {
            let _ = fs::remove_file(self.0.with_extension(extension));
        }
    }
}

impl TakenOffer {
    pub fn is_withdrawn(&self) -> bool {
        !is_taken(&self.0)
    }

    /// Ending it with no answer leaves the call to the owner.
    pub fn pulse(&self) -> Pulse {
        Pulse::new(self.0.with_extension(PULSE))
    }

    pub fn answer(&self, result: &OffloadedResult) -> io::Result<()> {
        write_json(&self.0.with_extension(ANSWER), result)
    }
}

fn is_taken(offer: &Path) -> bool {
    offer.with_extension(TAKEN).exists()
}
