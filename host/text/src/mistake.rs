//! Says where in a file a mistake is.

use std::{
    fmt,
    path::{Path, PathBuf},
};

/// A mistake in a file that a user wrote. It displays as `PATH:LINE: MESSAGE`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mistake {
    pub path: PathBuf,
    /// Counted from 1; `None` if no one line is at fault.
    pub line: Option<usize>,
    pub message: String,
}

impl Mistake {
    pub fn in_file(path: &Path, message: impl fmt::Display) -> Self {
        Self { path: path.to_owned(), line: None, message: message.to_string() }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path.display(), self.message),
            None => write!(f, "{}: {}", self.path.display(), self.message),
        }
    }
}

/// The number of the line, from 1, that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// A mistake in `line` of `text`, with a note on any character there that looks like another. The
/// line itself is not quoted, since it may hold a key.
pub fn mistake(path: &Path, text: &str, line: usize, message: impl fmt::Display) -> Mistake {
    let mut characters = text.lines().nth(line.saturating_sub(1)).unwrap_or_default().chars();
    let note = characters.find_map(|c| match c {
        '\0' => Some("\n  it has a zero byte, as UTF-16 does; save it as UTF-8".to_owned()),
        '\u{a0}' | '\u{200b}' | '\u{3000}' | '‘'..='”' => Some(format!(
            "\n  that line has U+{:04X}, which counts as neither a space nor a quote",
            u32::from(c)
        )),
        _ => None,
    });
    let message = format!("{message}{}", note.unwrap_or_default());
    Mistake { path: path.to_owned(), line: Some(line), message }
}
