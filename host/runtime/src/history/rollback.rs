//! Takes back the writes of calls that never reported.

use std::{collections::BTreeMap, fmt, fs, path::PathBuf};

use paddock_agent::CallId;
use paddock_grants::{Access, Grant, Layer, Origin, Rights};
use paddock_sandbox::{
    Turn,
    changes::{self, Changes},
};
use serde::{Deserialize, Serialize};

use super::SavedRun;
use crate::{Result, error::Doing};

/// A copy of a file that a rollback replaced. Half a write cannot be told from somebody's later
/// edit, so the user is told where it is.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SetAside(pub PathBuf);

impl fmt::Display for SetAside {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rolled back an unfinished write; what it replaced is in {}", self.0.display())
    }
}

impl SavedRun {
    /// What rollbacks of this run's calls have replaced, whoever made them.
    pub fn set_aside(&self) -> Vec<SetAside> {
        let copies = self.changes_folders().into_iter().flat_map(|call| changes::copies_in(&call));
        copies.map(SetAside).collect()
    }

    /// Whether it holds the only copy of a file that a kill left half written.
    pub fn has_unfinished_write(&self) -> bool {
        Changes::load(&self.changes_folders()).is_ok_and(|changes| changes.has_unfinished())
    }

    /// Rolls back the `unfinished` calls, in a turn that also covers the host's own writes to
    /// `paths`. Those must be done before the turn is dropped.
    pub(crate) async fn roll_back_in_turn(
        &self,
        unfinished: &BTreeMap<CallId, Grant>,
        mut paths: Vec<PathBuf>,
    ) -> Result<(Turn, Vec<SetAside>)> {
        paths.extend(unfinished.values().filter_map(|grant| grant.roots(Access::Write)).flatten());
        let turn = Turn::take(self.runs().state(), &paths).await;
        let turn = turn.doing(|| "wait for other writers".into())?;
        let rights = Rights { fs_write: Some(paths), ..Rights::default() };
        let grant = Grant::default().narrow(Layer { origin: Origin::Run, rights });
        let copies = self.runs().roll_back_lost_writes(&grant);
        let mut copies = copies.doing(|| "roll back the write of a lost worker".into())?;
        for call in unfinished.keys().rev() {
            copies.extend(self.roll_back(*call)?);
        }
        Ok((turn, copies))
    }

    pub(super) fn roll_back(&self, call: CallId) -> Result<Vec<SetAside>> {
        let folder = self.changes_of(call);
        let restored = changes::roll_back(&folder)
            .doing(|| format!("roll back the unfinished write saved in {}", folder.display()))?;
        Ok(restored.copies.into_iter().map(SetAside).collect())
    }

    fn changes_folders(&self) -> Vec<PathBuf> {
        let calls = fs::read_dir(self.folder().join("changes")).into_iter().flatten().flatten();
        calls.map(|call| call.path()).collect()
    }
}
