//! What the first bytes of a file say about it.

use std::io;

use crate::fs::File;

#[derive(Clone, Copy)]
pub enum Encoding {
    /// With a byte order mark of this many bytes.
    Utf8 {
        mark: usize,
    },
    Utf16Le,
    Utf16Be,
    Binary,
}

impl Encoding {
    pub fn of(start: &[u8]) -> Self {
        match start {
            // UTF-32, whose mark begins like that of UTF-16.
            [0xFF, 0xFE, 0, 0, ..] => Self::Binary,
            [0xFF, 0xFE, ..] => Self::Utf16Le,
            [0xFE, 0xFF, ..] => Self::Utf16Be,
            _ if memchr::memchr(0, start).is_some() => Self::Binary,
            [0xEF, 0xBB, 0xBF, ..] => Self::Utf8 { mark: 3 },
            _ => Self::Utf8 { mark: 0 },
        }
    }
}

pub fn not_text(file: &File) -> io::Error {
    match file.size() {
        Ok(size) => io::Error::other(format!("it is a binary file of {size} bytes, not text")),
        Err(error) => error,
    }
}

/// The nearest offset at or before `offset` that does not split a UTF-8 character.
pub fn character_start(bytes: &[u8], offset: usize) -> usize {
    let continues = |at: &usize| bytes.get(*at).is_some_and(|byte| byte & 0xC0 == 0x80);
    (offset.saturating_sub(3)..=offset).rev().find(|at| !continues(at)).unwrap_or(offset)
}

pub fn count_breaks(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// "1 line", "2 lines".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
