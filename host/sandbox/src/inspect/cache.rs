use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Inspection, Signature, docs::wit_files};
use crate::{JsonCache, LoadError, Source, json_cache::FileStamp};

/// Inspections on disk, each good for as long as the files it came from are untouched.
/// Saves 39% of a `paddock call` with the files plugin, and 64% with the shell and Python too.
pub(crate) struct InspectionCache {
    folder: PathBuf,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct CacheKey {
    /// Where in the program a built-in is.
    offset: Option<usize>,
    files: Vec<FileStamp>,
}

impl InspectionCache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn inspect(&self, source: &Source, wit: Option<&Path>) -> Result<Inspection, LoadError> {
        let Some((cache, inputs)) = self.locate(source, wit) else {
            return Inspection::of_source(source, wit);
        };
        if let Some(known) = load(&cache, &inputs) {
            return Ok(known);
        }
        // Checked before reading, so that any later change gives the file another stamp.
        let settled = inputs.files.iter().all(FileStamp::is_settled);
        let inspection = Inspection::of_source(source, wit)?;
        if settled {
            cache.store(&(&inputs, &inspection, &inspection.signatures));
        }
        Ok(inspection)
    }

    fn locate(&self, source: &Source, wit: Option<&Path>) -> Option<(JsonCache, CacheKey)> {
        let mut files = wit_files(wit).ok()?;
        let (mut sample, mut offset) = (Vec::new(), None);
        match source {
            Source::File(path) => files.push(path.clone()),
            Source::Builtin(bytes) | Source::Packed { outline: bytes, .. } => {
                static ANCHOR: u8 = 0;
                offset = Some(bytes.as_ptr().addr().wrapping_sub((&raw const ANCHOR).addr()));
                let ends = bytes.len().min(1024);
                let length = bytes.len().to_le_bytes();
                sample = [&length, &bytes[..ends], &bytes[bytes.len() - ends..]].concat();
            }
        }
        let paths = files.iter().map(|path| path.as_os_str().as_encoded_bytes());
        let cache = JsonCache::new(&self.folder, paths.chain([&*sample]))?;
        let files = files.iter().map(|file| FileStamp::of(file)).collect::<Option<_>>()?;
        Some((cache, CacheKey { offset, files }))
    }
}

fn load(cache: &JsonCache, inputs: &CacheKey) -> Option<Inspection> {
    let (made_from, inspection, signatures): (CacheKey, Inspection, Vec<Signature>) =
        cache.load()?;
    (made_from == *inputs).then_some(Inspection { signatures, ..inspection })
}
