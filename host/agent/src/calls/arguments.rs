//! The arguments of the run's own tools, read with errors that name the field.

use paddock_text::hint;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::context::text::clip;

pub(crate) struct Arguments(Map<String, Value>);

impl Arguments {
    /// A misspelt key is refused, since it may have been meant to narrow a right.
    pub fn parse(arguments: &str, keys: &[&str]) -> Result<Self, String> {
        let fields: Map<_, _> =
            serde_json::from_str(arguments).map_err(|error| error.to_string())?;
        match fields.keys().find(|key| !keys.contains(&key.as_str())).map(|key| clip(key, 64)) {
            Some(key) => Err(format!("unknown argument `{key}`; {}", hint(&key, keys))),
            None => Ok(Self(fields)),
        }
    }

    pub fn take<T: DeserializeOwned>(
        &mut self,
        key: &str,
        expected: &str,
    ) -> Result<Option<T>, String> {
        let value = self.0.swap_remove(key).unwrap_or_default();
        serde_json::from_value(value).map_err(|_| format!("`{key}` must be {expected}"))
    }
}
