//! What `hide` hides.

use std::path::PathBuf;

use paddock_grants::{HideError, Workspace};
use serde::{Deserialize, Serialize};

use super::Config;
use crate::{Result, paths::resolve};

/// `hide`, with its plain paths resolved, so that it means the same in another process.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Hidden {
    patterns: Vec<String>,
    places: Vec<PathBuf>,
}

impl Hidden {
    pub fn add_to(&self, workspace: &mut Workspace) -> Result<(), HideError> {
        self.places.iter().for_each(|place| workspace.hide_path(place));
        self.patterns.iter().try_for_each(|pattern| workspace.hide(pattern))
    }
}

impl Config {
    pub(crate) fn hidden(&self) -> Hidden {
        let mut hidden = Hidden::default();
        for pattern in &self.tables.hide {
            // A plain path may go through `~`, `..` or a link; what it leads to is hidden too.
            let place = (!pattern.is_empty() && !pattern.contains(['*', '?', '[', '{']))
                .then(|| resolve(&self.workspace, pattern));
            if let Some(place) = place.filter(|place| *place != self.workspace.join(pattern)) {
                hidden.places.push(place);
                if pattern.starts_with('~') || pattern.split('/').any(|name| name == "..") {
                    continue;
                }
            }
            hidden.patterns.push(pattern.clone());
        }
        hidden
    }

    /// The workspace, with what `hide` hides in it.
    pub(crate) fn hiding(&self) -> Result<Workspace> {
        let mut workspace = Workspace::new(self.workspace.clone());
        self.hidden().add_to(&mut workspace).map_err(|error| self.error(&["hide"], error))?;
        Ok(workspace)
    }
}
