//! A history as people read it.

use std::{
    collections::{HashMap, HashSet},
    io,
    path::Path,
};

use paddock_grants::Workspace;
use paddock_protocol::{ChangeKind, FileChange};

use super::{History, Span, text};
use crate::{Entry, Store};

/// Larger files are named as changed, like binary ones.
const MAX_TEXT_BYTES: u64 = 16 << 20;

impl History {
    /// The selected changes that stand, without what others did to a file between them.
    pub fn diff(&self, store: &Store, workspace: &Workspace) -> io::Result<Vec<FileChange>> {
        let paths: Vec<_> = self.spans().map(|(path, spans)| (path, own_spans(spans))).collect();
        let moves = moves(&paths);
        let sources: HashSet<_> = moves.values().collect();
        let mut shown = Vec::new();
        for (path, spans) in paths.iter().filter(|(path, _)| !sources.contains(path)) {
            let from = moves.get(path).map(|from| workspace.display(from));
            shown.extend(describe(workspace.display(path), from, spans, store)?);
        }
        Ok(shown)
    }
}

/// Drops the spans of which nothing is left, because someone else then made or deleted the file.
fn own_spans(mut spans: Vec<Span<'_>>) -> Vec<Span<'_>> {
    let is_edit = |pair: &[Span<'_>]| pair[0].after.digest().and(pair[1].before.digest()).is_some();
    let last_break = spans.windows(2).rposition(|pair| !is_edit(pair));
    spans.split_off(last_break.map_or(0, |index| index + 1))
}

/// For each created file that has the content of a deleted one, where that one was.
fn moves<'a>(paths: &[(&'a Path, Vec<Span<'_>>)]) -> HashMap<&'a Path, &'a Path> {
    let mut by_content = HashMap::<_, (Vec<_>, Vec<_>)>::new();
    for (path, spans) in paths {
        match spans[..] {
            [Span { before: Entry::Absent, after: Entry::File { digest, .. } }] => {
                by_content.entry(digest).or_default().0.push(*path);
            }
            [Span { before: Entry::File { digest, .. }, after: Entry::Absent }] => {
                by_content.entry(digest).or_default().1.push(*path);
            }
            _ => {}
        }
    }
    by_content
        .into_values()
        .flat_map(|(created, deleted)| created.into_iter().zip(deleted))
        .collect()
}

/// `None` if others have overwritten all that the spans did.
fn describe(
    path: String,
    from: Option<String>,
    spans: &[Span<'_>],
    store: &Store,
) -> io::Result<Option<FileChange>> {
    let (Some(first), Some(last)) = (spans.first(), spans.last()) else { return Ok(None) };
    let texts = if from.is_some() { Some(Default::default()) } else { texts(spans, store)? };
    let has_others_lines = texts.as_ref().is_some_and(|(old, _)| !old.is_empty());
    let kind = match (first.before, last.after) {
        _ if from.is_some() => ChangeKind::Moved,
        (_, Entry::Absent) => ChangeKind::Deleted,
        (Entry::Absent, _) if !has_others_lines => ChangeKind::Created,
        _ => ChangeKind::Changed,
    };
    let was_file = first.before.digest().is_some() || has_others_lines;
    let old_name = was_file.then_some(path.as_str());
    let new_name = last.after.digest().map(|_| path.as_str());
    let patch = texts.map(|(old, new)| text::patch((old_name, &old), (new_name, &new)));
    if spans.len() > 1 && kind == ChangeKind::Changed && patch.as_deref() == Some("") {
        return Ok(None);
    }
    // Text that reads the same but has other bytes has changed its encoding.
    let digests = first.before.digest().zip(last.after.digest());
    let patch = patch.filter(|patch| !patch.is_empty() || digests.is_none_or(|(a, b)| a == b));
    Ok(Some(FileChange {
        kind,
        from,
        is_folder: [first.before, last.after].iter().all(|e| e.is_folder() || e.is_absent()),
        is_binary: patch.is_none(),
        patch: patch.unwrap_or_default(),
        path,
    }))
}

/// The file without and with the changes of `spans`, or `None` if it is not text.
fn texts(spans: &[Span<'_>], store: &Store) -> io::Result<Option<(String, String)>> {
    let read = |entry: &Entry| match entry {
        Entry::File { size, .. } if *size > MAX_TEXT_BYTES => Ok(None),
        Entry::File { digest, .. } => store.read(digest).map(text::decode),
        _ => Ok(Some(String::new())),
    };
    let mut texts: Option<(String, String)> = None;
    for span in spans {
        let Some((before, after)) = read(span.before)?.zip(read(span.after)?) else {
            return Ok(None);
        };
        texts = Some(match texts {
            Some((without, with)) => (text::revert(&without, &with, &before), after),
            None => (before, after),
        });
    }
    Ok(texts)
}
