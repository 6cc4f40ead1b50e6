//! Rights that the user gives by answering a question. They add to a plugin's table, and to no
//! other layer.

use super::{CallGrant, CallRights};
use crate::{Right, path::is_within, workspace::Safeguard};

impl CallGrant {
    /// This grant with `rights` added to its plugin's table. Each is judged again, since a path
    /// may have become hidden after the user was asked.
    #[must_use]
    pub fn with_granted(self, rights: &[Right]) -> Self {
        let granted = Vec::from_iter(rights.iter().filter(|it| self.may_be_given(it)).cloned());
        if granted.is_empty() {
            return self;
        }
        let grant = self.grant().with_plugin_rights(&granted);
        Self::from_parts(CallRights { grant, granted, ..CallRights::clone(&self.0) })
    }

    /// Whether the call has all that `right` would give it.
    pub fn has(&self, right: &Right) -> bool {
        match right {
            Right::Read(path) | Right::Write(path) => self.allows_path(path, right.access()),
            Right::Network(rule) => {
                self.grant().network().iter().flatten().any(|own| own.covers(rule))
            }
        }
    }

    /// Never a path that is hidden or never writable, and never the whole workspace or more.
    pub(super) fn may_be_given(&self, right: &Right) -> bool {
        let Some(path) = right.path() else { return true };
        let is_at_most_protected = |layer| {
            let safeguard = self.safeguard_in(layer, path, right.access());
            matches!(safeguard, None | Some(Safeguard::Liftable { is_hidden: false, .. }))
        };
        // A path that is not text could not be shown or recorded exactly.
        path.to_str().is_some()
            && !is_within(self.workspace().root(), path)
            && self.plugin_layers().all(is_at_most_protected)
    }
}
