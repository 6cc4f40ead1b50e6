//! A plugin's keys and values, which are committed with its files.

use std::{io, sync::Arc};

use super::Transaction;
use crate::{
    Space, StateError,
    state::{Item, Value},
};

impl Transaction {
    pub fn has_key(&self, space: &Space, key: &str) -> bool {
        self.value(space, key).is_some()
    }

    pub fn get_key(&self, space: &Space, key: &str) -> io::Result<Option<Vec<u8>>> {
        let bytes = self.value(space, key).map(|value| self.state.load(value)).transpose()?;
        Ok(bytes.map(Arc::unwrap_or_clone))
    }

    pub fn keys(&self, space: &Space) -> Vec<String> {
        self.state.items(space).into_keys().map(str::to_owned).collect()
    }

    /// Deletes the key if there are no `bytes`.
    pub fn set_key(
        &mut self,
        space: &Space,
        key: String,
        bytes: Option<Vec<u8>>,
        max_state: u64,
    ) -> Result<(), StateError> {
        match (self.value(space, &key), &bytes) {
            (None, None) => return Ok(()),
            (Some(old), Some(new)) if old.is(new) => return Ok(()),
            _ => self.meter.note_change(),
        }
        let item = bytes.map(|bytes| Item {
            value: Some(Value::Bytes(bytes.into())),
            modified: None,
            mode: None,
        });
        let size = self.state.bytes_with(space, &key, item.as_ref());
        self.state.check_size(space, size, max_state)?;
        self.state.put(space, key, item);
        Ok(())
    }

    fn value(&self, space: &Space, key: &str) -> Option<&Value> {
        self.state.get(space, key)?.value.as_ref()
    }
}
