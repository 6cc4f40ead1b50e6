//! The lines that start a patch, as git writes them.

use crate::{PathState, metadata::PERMISSIONS};

const PLAIN_FILE: &str = "100644";

/// The `---` and `+++` lines. Each side has a path if it is a file.
pub(super) fn names(old: Option<&str>, new: Option<&str>) -> String {
    let name = |side, path: Option<&str>| path.map_or("/dev/null".into(), |it| quote(side, it));
    format!("--- {}\n+++ {}\n", name("a/", old), name("b/", new))
}

/// Git's extended header, for what hunks cannot say: a move, a mode, a link or an empty file.
/// It is empty for any other change.
pub(super) fn extended(
    old: (&str, &PathState),
    new: (&str, &PathState),
    has_hunks: bool,
) -> String {
    let changed = permissions(old.1).zip(permissions(new.1));
    let changed = changed.filter(|(from, to)| from != to && old.1.kind() == new.1.kind());
    // Git knows only whether a file may be run. It passes over this line, which is for the reader.
    let note = changed
        .filter(|modes| old.1.is_folder() || ![(0o644, 0o755), (0o755, 0o644)].contains(modes))
        .map(|(from, to)| format!("mode {from:03o} -> {to:03o}: {}\n", quote("", new.0)))
        .unwrap_or_default();
    let is_plain = |mode| has_hunks && mode == PLAIN_FILE;
    let mut lines = match (git_mode(old.1), git_mode(new.1)) {
        (None, Some(mode)) if !is_plain(mode) => format!("new file mode {mode}\n"),
        (Some(mode), None) if !is_plain(mode) => format!("deleted file mode {mode}\n"),
        (Some(old), Some(new)) if old != new => {
            format!("old mode {old}\nnew mode {new}\n")
        }
        _ => String::new(),
    };
    if old.0 != new.0 {
        lines += &format!("rename from {}\nrename to {}\n", quote("", old.0), quote("", new.0));
    }
    if lines.is_empty() {
        return note;
    }
    format!("{note}diff --git {} {}\n{lines}", quote("a/", old.0), quote("b/", new.0))
}

fn permissions(entry: &PathState) -> Option<u32> {
    Some(entry.metadata()?.mode? & PERMISSIONS)
}

fn git_mode(entry: &PathState) -> Option<&'static str> {
    match entry {
        PathState::File { metadata, .. } if metadata.mode.is_some_and(|mode| mode & 0o100 != 0) => {
            Some("100755")
        }
        PathState::File { .. } => Some(PLAIN_FILE),
        PathState::Link { .. } => Some("120000"),
        PathState::Absent | PathState::Folder { .. } => None,
    }
}

/// Quoted as git does it, so that a name cannot pass for a further line of the patch.
fn quote(prefix: &str, path: &str) -> String {
    let is_special = |letter: char| letter.is_ascii_control() || "\"\\".contains(letter);
    if !path.contains(is_special) {
        return format!("{prefix}{path}");
    }
    let escape = |letter: char| match is_special(letter) {
        true => format!("\\{:03o}", u32::from(letter)),
        false => letter.to_string(),
    };
    format!("\"{prefix}{}\"", path.chars().map(escape).collect::<String>())
}
