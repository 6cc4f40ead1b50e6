//! `edit_file`. It works on bytes, so that whatever lies outside a match stays as it was.

use std::borrow::Cow;
use std::io::{self, BufRead, BufWriter, Read, Write};
use std::ops::Range;

use memchr::memmem;

use crate::fs::FilePath;
use crate::text::{Encoding, count_breaks, counted, not_text};

/// The file and a copy without carriage returns must fit in a call's default memory.
const LARGEST_FILE: u64 = 100 << 20;
const LINES_NAMED: usize = 8;

pub fn edit(path: &FilePath, old: &str, new: &str, replace_all: bool) -> io::Result<String> {
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    if old.is_empty() {
        return Err(io::Error::other("old_text is empty; to make a whole file, use write_file"));
    }
    if old == new {
        return Err(io::Error::other("old_text and new_text are the same"));
    }
    let (encoding, text) = load(path)?;
    let plain = without_returns(&text);
    let first = locate(&plain, &old, replace_all).map_err(io::Error::other)?;

    // Whole lines that both texts share are left alone, and keep their own endings.
    let (before, after) = shared_lines(&old, &new);
    let with_lf = &new[before..new.len() - after];
    let with_crlf = with_lf.replace('\n', "\r\n");

    let mut output = BufWriter::with_capacity(1 << 16, path.create()?);
    let mut write = |bytes: &[u8]| encode(encoding, bytes, &mut output);
    let mut original = Original::new(&text);
    let (mut copied, mut count) = (0, 0);
    for start in memmem::find_iter(&plain, &old) {
        let (span, uses_crlf) = original.span(start + before..start + old.len() - after);
        write(&text[copied..span.start])?;
        write(if uses_crlf { &with_crlf } else { with_lf }.as_bytes())?;
        (copied, count) = (span.end, count + 1);
    }
    write(&text[copied..])?;
    output.flush()?;

    let line = count_breaks(&plain[..first]) + 1;
    Ok(format!("edited {path}: {} from line {line}", counted(count, "replacement")))
}

/// The file's text with its byte order mark. UTF-16 becomes UTF-8, which loses nothing.
fn load(path: &FilePath) -> io::Result<(Encoding, Vec<u8>)> {
    let mut file = path.open()?;
    let size = file.size()?;
    if size > LARGEST_FILE {
        return Err(io::Error::other(format!("it is larger than {} MiB", LARGEST_FILE >> 20)));
    }
    let encoding = Encoding::of(file.fill_buf()?);
    let unit: Option<fn([u8; 2]) -> u16> = match encoding {
        Encoding::Binary => return Err(not_text(&file)),
        Encoding::Utf8 { .. } => None,
        Encoding::Utf16Le => Some(u16::from_le_bytes),
        Encoding::Utf16Be => Some(u16::from_be_bytes),
    };
    let mut bytes = Vec::with_capacity(size as usize);
    file.read_to_end(&mut bytes)?;
    let Some(unit) = unit else { return Ok((encoding, bytes)) };
    let (pairs, odd_byte) = bytes.as_chunks();
    match char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>() {
        Ok(text) if odd_byte.is_empty() => Ok((encoding, text.into_bytes())),
        _ => Err(io::Error::other("it is not valid UTF-16")),
    }
}

fn encode(encoding: Encoding, text: &[u8], output: &mut impl Write) -> io::Result<()> {
    let bytes = match encoding {
        Encoding::Utf16Le => u16::to_le_bytes,
        Encoding::Utf16Be => u16::to_be_bytes,
        _ => return output.write_all(text),
    };
    String::from_utf8_lossy(text).encode_utf16().try_for_each(|unit| output.write_all(&bytes(unit)))
}

fn without_returns(text: &[u8]) -> Cow<'_, [u8]> {
    let mut returns = memmem::find_iter(text, "\r\n").peekable();
    if returns.peek().is_none() {
        return Cow::Borrowed(text);
    }
    let (mut plain, mut copied) = (Vec::with_capacity(text.len()), 0);
    for at in returns.chain([text.len()]) {
        plain.extend_from_slice(&text[copied..at]);
        copied = at + 1;
    }
    Cow::Owned(plain)
}

/// Where the first match is, or why the edit cannot be made.
fn locate(plain: &[u8], old: &str, replace_all: bool) -> Result<usize, String> {
    let first = memmem::find(plain, old.as_bytes()).ok_or_else(|| missing(plain, old))?;
    // From the next byte on, since overlapping matches are ambiguous too.
    let next = |at: &usize| memmem::find(&plain[at + 1..], old.as_bytes()).map(|n| at + 1 + n);
    if replace_all || next(&first).is_none() {
        return Ok(first);
    }
    let starts = std::iter::successors(Some(first), next).take(LINES_NAMED);
    let mut lines: Vec<_> = starts.map(|at| (count_breaks(&plain[..at]) + 1).to_string()).collect();
    let more = if lines.len() == LINES_NAMED { ", …" } else { "" };
    lines.dedup();
    Err(format!(
        "old_text is ambiguous: it occurs {} times (line {}{more}). \
         Include more of the text around it, or set replace_all.",
        memmem::find_iter(plain, old).count().max(2),
        lines.join(", "),
    ))
}

/// Points at the likely place: a miss is mostly wrong indentation or one stale line.
fn missing(plain: &[u8], old: &str) -> String {
    let mut lines: Vec<&str> = old.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
    let near = lines.iter().take(LINES_NAMED).find_map(|line| memmem::find(plain, line.as_bytes()));
    let hint = match near.map(|at| count_breaks(&plain[..at]) + 1) {
        Some(line) => format!("Part of it is at line {line}: read the file there"),
        None => "Read the file again".to_owned(),
    };
    format!("old_text was not found. {hint} and copy the text exactly, with its indentation.")
}

/// How many bytes of whole lines both texts start with, and end with.
fn shared_lines(old: &str, new: &str) -> (usize, usize) {
    fn shared<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> usize {
        pairs.take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum()
    }
    let before = shared(old.split_inclusive('\n').zip(new.split_inclusive('\n')));
    let backwards = |text| str::split_inclusive(text, '\n').rev();
    (before, shared(backwards(&old[before..]).zip(backwards(&new[before..]))))
}

/// Maps offsets in the text without carriage returns back to the file, in one pass.
struct Original<'a> {
    text: &'a [u8],
    breaks: std::iter::Peekable<memchr::Memchr<'a>>,
    /// Carriage returns passed so far.
    returns: usize,
    last_was_crlf: bool,
}

impl<'a> Original<'a> {
    fn new(text: &'a [u8]) -> Self {
        let breaks = memchr::memchr_iter(b'\n', text).peekable();
        Self { text, breaks, returns: 0, last_was_crlf: false }
    }

    /// The span in the file, and whether the line that it starts on ends in CRLF.
    fn span(&mut self, plain: Range<usize>) -> (Range<usize>, bool) {
        let start = self.offset(plain.start);
        let uses_crlf = self.next_break().map_or(self.last_was_crlf, |(_, is_crlf)| is_crlf);
        (start..self.offset(plain.end), uses_crlf)
    }

    fn offset(&mut self, plain: usize) -> usize {
        while let Some((start, is_crlf)) = self.next_break()
            && start < plain + self.returns
        {
            self.breaks.next();
            self.returns += usize::from(is_crlf);
            self.last_was_crlf = is_crlf;
        }
        plain + self.returns
    }

    fn next_break(&mut self) -> Option<(usize, bool)> {
        let at = *self.breaks.peek()?;
        let is_crlf = self.text[..at].ends_with(b"\r");
        Some((at - usize::from(is_crlf), is_crlf))
    }
}
