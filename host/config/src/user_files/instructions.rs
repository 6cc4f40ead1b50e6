//! A folder's AGENTS.md, else its CLAUDE.md.

use std::path::Path;

use paddock_agent::Instructions;

use super::{
    UserFiles,
    imports::{self, Import},
};
use crate::paths::resolve;

const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

/// In any letter case, since some file systems ignore that.
pub(crate) fn is_instructions_name(name: &str) -> bool {
    NAMES.iter().any(|known| known.eq_ignore_ascii_case(name))
}

impl UserFiles<'_> {
    /// The instructions of `folder`, with their imports.
    pub fn instructions(&mut self, folder: &Path) -> Option<Instructions> {
        let file = NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())?;
        let (path, text) = self.or_note(&file, self.read(&file))?;
        let mut imports = Vec::new();
        for Import { path, text } in imports::collect(&file, &text, |it| Ok(self.read(it)?.1)) {
            let path = resolve(folder, path);
            if let Some(text) = text.and_then(|text| self.or_note(&path, text)) {
                let name = self.display(&path);
                imports.push(Instructions { name, path, text, imports: Vec::new() });
            }
        }
        Some(Instructions { name: self.display(&file), path, text, imports })
    }
}
