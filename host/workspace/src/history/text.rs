//! Decoding and comparing text. Only a line feed ends a line, as in git.

use std::time::{Duration, Instant};

use similar::{
    Algorithm, ChangeTag, DiffOp, DiffTag, capture_diff_slices_deadline, group_diff_ops,
    udiff::UnifiedHunkHeader,
};

use super::header;

/// After this the diff of one file is still right, but may not be the shortest.
const SEARCH_TIME: Duration = Duration::from_secs(1);
const CONTEXT_LINES: usize = 3;

/// UTF-8 as it is; else UTF-16 if a byte order mark says so, or Windows-1252. `None` if binary.
pub(super) fn decode(bytes: Vec<u8>) -> Option<String> {
    let is_binary = |letter: char| letter.is_control() && !"\t\n\r\x0c\x1a\x1b".contains(letter);
    match String::from_utf8(bytes) {
        Ok(text) => (!text.contains('\0')).then_some(text),
        Err(error) => {
            let (text, _, is_malformed) = encoding_rs::WINDOWS_1252.decode(error.as_bytes());
            (!is_malformed && !text.contains(is_binary)).then(|| text.into_owned())
        }
    }
}

fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn compare(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + SEARCH_TIME))
}

/// A unified diff, which is empty if the texts are equal. Each side has a path if it is a file.
pub(super) fn patch(old: (Option<&str>, &str), new: (Option<&str>, &str)) -> String {
    if old.1 == new.1 {
        return String::new();
    }
    let mut patch = header::names(old.0, new.0);
    let (old, new) = (lines(old.1), lines(new.1));
    for hunk in group_diff_ops(compare(&old, &new), CONTEXT_LINES) {
        patch += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|op| op.iter_changes(&old, &new)) {
            patch.push(match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            });
            patch += change.value();
            if !patch.ends_with('\n') {
                patch += "\n\\ No newline at end of file\n";
            }
        }
    }
    patch
}

/// What `theirs` would be without our change from `old` to `ours`, which they went on to edit.
pub(super) fn revert(old: &str, ours: &str, theirs: &str) -> String {
    let (old, ours, theirs) = (lines(old), lines(ours), lines(theirs));
    // For each of our lines and for the end: whether they kept it, and what they put before it.
    let mut is_kept = vec![false; ours.len() + 1];
    let mut inserted: Vec<&[&str]> = vec![&[]; ours.len() + 1];
    for (tag, in_ours, in_theirs) in compare(&ours, &theirs).iter().map(DiffOp::as_tag_tuple) {
        match tag {
            DiffTag::Equal => is_kept[in_ours].fill(true),
            DiffTag::Delete => {}
            _ => inserted[in_ours.start] = &theirs[in_theirs],
        }
    }
    let mut restored: Vec<&[&str]> = vec![&[]; ours.len() + 1];
    for (tag, in_old, in_ours) in compare(&old, &ours).iter().map(DiffOp::as_tag_tuple) {
        let is_overwritten = match tag {
            DiffTag::Equal => continue,
            DiffTag::Delete => inserted[in_ours.start] == &old[in_old.clone()],
            _ => !is_kept[in_ours.clone()].contains(&true),
        };
        if !is_overwritten && !in_old.is_empty() {
            restored[in_ours.start] = &old[in_old];
        }
        is_kept[in_ours].fill(false);
    }
    let mut text = String::new();
    for index in 0..=ours.len() {
        let kept = ours.get(index).filter(|_| is_kept[index]);
        for line in restored[index].iter().chain(inserted[index]).chain(kept) {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            text += line;
        }
    }
    text
}
