use serde::{Deserialize, Serialize};

/// The net change to one file or folder, as people read it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    pub kind: ChangeKind,
    /// Relative to the workspace if inside it.
    pub path: String,
    /// Where a moved file was.
    pub from: Option<String>,
    pub is_folder: bool,
    /// Its content changed, but is not text, or too large to compare.
    pub is_binary: bool,
    /// A unified diff of text, with its `---` and `+++` lines. Git's extended header comes first
    /// where it is needed, as for a move, and may be all there is.
    pub patch: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Created,
    Changed,
    Moved,
    Deleted,
}
