//! Shows a run's file changes.

use std::{collections::HashMap, io, path::Path, time::Duration};

use paddock_grants::Workspace;
use paddock_sandbox::changes::{Change, Entry};
use serde::Serialize;
use similar::TextDiff;

use super::SavedRun;
use crate::{Result, error::Doing};

/// Larger files are named as changed, like binary ones.
const MAX_TEXT_BYTES: u64 = 16 << 20;
/// After this the diff of one file is still right, but may not be the shortest.
const SEARCH_TIME: Duration = Duration::from_secs(1);

/// The net change to one file or folder.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct FileChange {
    pub kind: ChangeKind,
    /// Relative to the workspace if inside it.
    pub path: String,
    /// Where a moved file was.
    pub from: Option<String>,
    pub is_folder: bool,
    /// Its content changed, but is not text, or too large to compare.
    pub is_binary: bool,
    /// A unified diff of text, with its `---` and `+++` lines.
    pub patch: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Created,
    Changed,
    Moved,
    Deleted,
}

impl SavedRun {
    /// What the run changed, or only `agent` and those below it, whatever has happened since.
    pub fn diff(&self, agent: Option<&str>) -> Result<Vec<FileChange>> {
        let changes = self.changes(&self.replayed()?, agent)?;
        let workspace = Workspace::new(self.setup()?.workspace);
        let moves = moves(changes.iter());
        let sources: std::collections::HashSet<_> = moves.values().collect();
        let shown = changes.iter().filter(|change| !sources.contains(&change.path.as_path()));
        shown
            .map(|change| describe(change, moves.get(change.path.as_path()).copied(), &workspace))
            .collect::<io::Result<_>>()
            .doing(|| format!("read the saved copies of run {}", self.id()))
    }
}

/// For each created file that has the content of a deleted one, where that one was.
fn moves<'a>(changes: impl Iterator<Item = &'a Change>) -> HashMap<&'a Path, &'a Path> {
    let mut by_content = HashMap::<_, (Vec<_>, Vec<_>)>::new();
    for Change { path, before, after } in changes {
        match (before, after) {
            (Entry::Absent, Entry::File { digest, .. }) => {
                by_content.entry(digest).or_default().0.push(&**path)
            }
            (Entry::File { digest, .. }, Entry::Absent) => {
                by_content.entry(digest).or_default().1.push(&**path)
            }
            _ => {}
        }
    }
    by_content
        .into_values()
        .flat_map(|(created, deleted)| created.into_iter().zip(deleted))
        .collect()
}

fn describe(change: &Change, from: Option<&Path>, workspace: &Workspace) -> io::Result<FileChange> {
    let Change { path, before, after } = change;
    let path = workspace.display(path);
    let kind = match (before, after) {
        _ if from.is_some() => ChangeKind::Moved,
        (Entry::Absent, _) => ChangeKind::Created,
        (_, Entry::Absent) => ChangeKind::Deleted,
        _ => ChangeKind::Changed,
    };
    let patch =
        if kind == ChangeKind::Moved { Some(String::new()) } else { patch(&path, before, after)? };
    Ok(FileChange {
        kind,
        from: from.map(|from| workspace.display(from)),
        is_folder: [before, after]
            .iter()
            .all(|entry| matches!(entry, Entry::Folder { .. } | Entry::Absent)),
        is_binary: patch.is_none(),
        patch: patch.unwrap_or_default(),
        path,
    })
}

/// `None` if either side is not text.
fn patch(path: &str, before: &Entry, after: &Entry) -> io::Result<Option<String>> {
    let side = |entry: &Entry, letter| -> io::Result<Option<(String, String)>> {
        let Entry::File { content, size, .. } = entry else {
            return Ok(Some(("/dev/null".into(), String::new())));
        };
        let bytes = (*size <= MAX_TEXT_BYTES).then(|| content.read()).transpose()?;
        let text = bytes
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .filter(|text| !text.contains('\0'));
        Ok(text.map(|text| (format!("{letter}/{path}"), text)))
    };
    Ok(side(before, 'a')?.zip(side(after, 'b')?).map(|((old_name, old), (new_name, new))| {
        let diff = TextDiff::configure().timeout(SEARCH_TIME).diff_lines(&old, &new);
        diff.unified_diff().header(&old_name, &new_name).to_string()
    }))
}
