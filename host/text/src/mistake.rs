//! Says where in a file a mistake is.

use std::{fmt::Display, path::Path};

/// The number of the line, from 1, that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// Names the file and `line`, and any character there that looks like another. The line itself is
/// not repeated, since it may hold a key.
pub fn mistake(path: &Path, text: &str, line: usize, message: impl Display) -> String {
    let mut characters = text.lines().nth(line.saturating_sub(1)).unwrap_or_default().chars();
    let oddity = characters.find_map(|c| match c {
        '\0' => Some("\n  it has a zero byte, as UTF-16 does; save it as UTF-8".to_owned()),
        '\u{a0}' | '\u{200b}' | '\u{3000}' | '‘'..='”' => Some(format!(
            "\n  that line has U+{:04X}, which counts as neither a space nor a quote",
            u32::from(c)
        )),
        _ => None,
    });
    format!("{}:{line}: {message}{}", path.display(), oddity.unwrap_or_default())
}
