//! Text files that people write.

use std::{fs, path::Path};

use crate::{Error, Result};

/// Configuration, schemas and instructions are written by hand; more than this is a mistake.
pub(crate) const MAX_TEXT_BYTES: u64 = 4 << 20;

/// Reads a file that a user wrote, in UTF-8 or in the encoding that its byte order mark names.
pub fn read_text(path: &Path) -> Result<String> {
    let refuse = |cause: String| Error::Usage(format!("cannot read {}: {cause}", path.display()));
    let metadata = fs::metadata(path).map_err(|error| refuse(error.to_string()))?;
    if !metadata.is_file() {
        return Err(refuse("it is not a regular file".into()));
    } else if metadata.len() > MAX_TEXT_BYTES {
        return Err(refuse(format!("it is over {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    let bytes = fs::read(path).map_err(|error| refuse(error.to_string()))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => {
            Err(refuse(format!("it is not valid {}; save it as UTF-8", encoding.name())))
        }
    }
}
