//! Reads unified diffs, git's among them.

use std::iter::Peekable;

use bashkit::bytes_to_text;

use crate::input::lines_with_ends;

#[derive(Default)]
pub struct FilePatch<'a> {
    /// The old name and the new. `None` is a file that does not exist.
    pub names: [Option<String>; 2],
    pub is_rename: bool,
    /// The old and the new mode, where git's header gives them.
    pub modes: [Option<u32>; 2],
    pub hunks: Vec<Hunk<'a>>,
}

pub struct Hunk<'a> {
    /// Where the old lines and the new ones start, from 0.
    pub starts: [usize; 2],
    /// Each line with its mark: a space, `-` or `+`.
    pub lines: Vec<(u8, &'a [u8])>,
}

impl FilePatch<'_> {
    pub fn reverse(&mut self) {
        self.names.reverse();
        self.modes.reverse();
        for hunk in &mut self.hunks {
            hunk.starts.reverse();
            for (mark, _) in &mut hunk.lines {
                *mark = match *mark {
                    b'+' => b'-',
                    b'-' => b'+',
                    same => same,
                };
            }
        }
    }
}

fn name(header: &str) -> Option<String> {
    let (name, time) = header.split_once('\t').unwrap_or((header, ""));
    let name = name.trim();
    let quoted = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    (name != "/dev/null" && !time.starts_with("1970-01-01 00:00:00"))
        .then(|| quoted.map_or_else(|| name.into(), unescape))
}

fn mode(header: &str) -> Option<u32> {
    u32::from_str_radix(header.split_whitespace().last()?, 8).ok()
}

/// Git quotes a name that is not plain ASCII, with C's escapes.
fn unescape(quoted: &str) -> String {
    let (mut name, mut rest) = (Vec::new(), quoted.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), 4)
            }
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', other, ..] => (other, 2),
            [plain, ..] => (plain, 1),
            [] => return bytes_to_text(&name).into_owned(),
        };
        name.push(byte);
        rest = &rest[length..];
    }
}

pub fn parse(text: &[u8]) -> Result<Vec<FilePatch<'_>>, String> {
    let mut lines = lines_with_ends(text, b'\n').zip(1..).peekable();
    let (mut patches, mut has_git_header) = (Vec::<FilePatch>::new(), false);
    while let Some((line, number)) = lines.next() {
        let line = bytes_to_text(line);
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| line.starts_with(prefix));
        if let Some(both) = line.strip_prefix("diff --git ") {
            let at = both.rfind(" b/").or(both.rfind(" \"b/")).or(both.find(' ')).unwrap_or(0);
            patches.push(FilePatch {
                names: [name(&both[..at]), name(&both[at..])],
                ..FilePatch::default()
            });
            has_git_header = true;
        } else if let Some(old) = line.strip_prefix("--- ")
            && let Some((new, _)) = lines.next_if(|(next, _)| next.starts_with(b"+++ "))
        {
            let earlier = patches.pop_if(|_| std::mem::take(&mut has_git_header));
            let names = [name(old), name(&bytes_to_text(&new[4..]))];
            patches.push(FilePatch { names, ..earlier.unwrap_or_default() });
        } else if let Some(patch) = patches.last_mut() {
            if starts(&["@@"]) {
                let hunk = hunk(&line, &mut lines);
                patch.hunks.push(hunk.ok_or_else(|| {
                    format!("malformed patch: the hunk at line {number} needs a header such as `@@ -3,4 +3,5 @@`, whose counts fit its lines")
                })?);
            } else if !has_git_header {
            } else if starts(&["rename from "]) {
                patch.is_rename = true;
            } else if starts(&["new file mode 100", "deleted file mode "]) {
                patch.names[usize::from(starts(&["deleted"]))] = None;
                patch.modes[usize::from(starts(&["new"]))] = mode(&line);
            } else if starts(&["old mode 100", "new mode 100"]) {
                patch.modes[usize::from(starts(&["new"]))] = mode(&line);
            } else if starts(&[
                "new file mode",
                "new mode",
                "copy from",
                "GIT binary",
                "Binary files",
            ]) {
                return Err(format!(
                    "line {number}: links, copies and binary files cannot be patched here"
                ));
            }
        }
    }
    match patches.is_empty() {
        true => {
            Err("no unified diff was found: it needs `--- old`, `+++ new` and `@@` lines".into())
        }
        false => Ok(patches),
    }
}

fn hunk<'a>(
    header: &str,
    rest: &mut Peekable<impl Iterator<Item = (&'a [u8], usize)>>,
) -> Option<Hunk<'a>> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    let span = |text: &str| {
        let (first, count) = text.split_once(',').unwrap_or((text, "1"));
        let (first, count) = (first.parse::<usize>().ok()?, count.parse::<usize>().ok()?);
        Some((first.saturating_sub(count.min(1)), count))
    };
    let ((old_start, mut old_left), (new_start, mut new_left)) = (span(old)?, span(new)?);
    let mut lines = Vec::new();
    while old_left > 0 || new_left > 0 {
        let (mark, mut text) = match rest.next()?.0 {
            // Editors strip the space of an empty line of context.
            blank @ (b"\n" | b"\r\n") => (b' ', blank),
            [mark @ (b' ' | b'-' | b'+'), text @ ..] => (*mark, text),
            _ => return None,
        };
        old_left = old_left.checked_sub((mark != b'+').into())?;
        new_left = new_left.checked_sub((mark != b'-').into())?;
        if rest.next_if(|(next, _)| next.starts_with(b"\\")).is_some() {
            text = text.strip_suffix(b"\n")?;
        } else if !text.ends_with(b"\n") {
            return None;
        }
        lines.push((mark, text));
    }
    // GNU's patch drops the changes that the counts leave out, and succeeds.
    let is_change = |line: &[u8]| {
        matches!(line, [b'+' | b'-', ..]) && !line.starts_with(b"--- ") && line != b"-- \n"
    };
    while rest.next_if(|(next, _)| next.starts_with(b" ")).is_some() {}
    rest.peek()
        .is_none_or(|(next, _)| !is_change(next))
        .then_some(Hunk { starts: [old_start, new_start], lines })
}
