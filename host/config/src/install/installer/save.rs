//! Writes the configuration and the lock, and carries the user's trust over to them.

use paddock_registry::{ConfigEdit, LOCK_FILE, PluginPin, replace_together};
use paddock_text::MAX_FILE_BYTES;

use super::{Installer, with_text};
use crate::{
    CONFIG_FILE, Result,
    install::{failed, registry_error},
};

impl Installer {
    /// Writes both files, with `pin` as all that the lock says of `name`.
    pub(super) fn save(self, edit: &ConfigEdit, name: &str, pin: Option<PluginPin>) -> Result<()> {
        let text = edit.to_text();
        let draft = with_text(&self.config, &self.file, text.clone())?;
        let mut lock = self.config.lock.get()?.clone();
        lock.plugins.retain(|other, _| other != name && draft.tables.plugins.contains_key(other));
        lock.plugins.extend(pin.map(|pin| (name.to_owned(), pin)));
        let lock = (lock != *self.config.lock.get()? || self.lock_hides_text())
            .then(|| lock.to_text())
            .transpose()
            .map_err(registry_error)?;
        // Counts CRLF line ends, as Git may check the file out with them.
        let is_too_long =
            |text: &String| (text.len() + text.lines().count()) as u64 > MAX_FILE_BYTES;
        if is_too_long(&text) || lock.as_ref().is_some_and(is_too_long) {
            let cause = format!(
                "{CONFIG_FILE} or {LOCK_FILE} would grow beyond {} MiB",
                MAX_FILE_BYTES >> 20
            );
            return Err(failed("install", name, cause));
        }

        let was_trusted = self.saved.trust_request().is_none_or(|request| request.is_accepted());
        let is_edited = self.saved.document.is_none() || text != self.edit()?.to_text();
        let [lock_file, config_file] = &self.snapshots;
        // The lock goes first: after a crash in between, a pin with no plugin does no harm.
        replace_together(&[
            (lock_file, lock.as_deref()),
            (config_file, is_edited.then_some(&text)),
        ])
        .map_err(registry_error)?;
        if was_trusted { self.saved.trust_again(&text, lock.as_deref()) } else { Ok(()) }
    }
}
