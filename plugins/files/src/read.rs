//! `read_file`: streams up to the wanted lines, so memory does not grow with the file.

use std::io::{self, BufRead, BufReader};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Content;
use crate::content::{LARGEST_PIECE, piece};
use crate::fs::FilePath;
use crate::text::{Encoding, character_start, count_breaks, counted, not_text};

const DEFAULT_BYTES: u32 = 100_000;

pub struct Range {
    first_line: usize,
    /// How many lines are wanted.
    lines: usize,
    /// Bytes to leave out of the first line.
    skip: usize,
    max_bytes: usize,
}

impl Range {
    pub fn new(
        start_line: Option<u32>,
        end_line: Option<u32>,
        column: Option<u32>,
        max_bytes: Option<u32>,
    ) -> Result<Self, String> {
        let first = start_line.unwrap_or(1).max(1);
        let last = end_line.unwrap_or(u32::MAX);
        if last < first {
            return Err(format!("end_line {last} is before start_line {first}"));
        }
        Ok(Self {
            first_line: first as usize,
            lines: (last - first + 1) as usize,
            skip: column.unwrap_or(1).saturating_sub(1) as usize,
            // Room for any one character, so that going on always gets further.
            max_bytes: max_bytes.unwrap_or(DEFAULT_BYTES).clamp(4, LARGEST_PIECE) as usize,
        })
    }
}

pub fn read(path: &FilePath, range: &Range) -> io::Result<Content> {
    let mut file = path.open()?;
    match Encoding::of(file.fill_buf()?) {
        Encoding::Binary => Err(not_text(&file)),
        Encoding::Utf8 { mark } => {
            file.consume(mark);
            excerpt(&mut file, range)
        }
        Encoding::Utf16Le | Encoding::Utf16Be => {
            excerpt(&mut BufReader::new(DecodeReaderBytesBuilder::new().build(file)), range)
        }
    }
}

fn excerpt(text: &mut dyn BufRead, range: &Range) -> io::Result<Content> {
    go_to_line(text, range.first_line)?;
    if advance(text, 1, range.skip, |_| {})? > 0 {
        return Err(io::Error::other(format!("line {} ends before that column", range.first_line)));
    }

    // One byte more than fits shows whether anything is left.
    let mut bytes = Vec::new();
    advance(text, range.lines, range.max_bytes + 1, |part| bytes.extend_from_slice(part))?;
    let next = (bytes.len() > range.max_bytes).then(|| cut(&mut bytes, range));

    let mut notes = Vec::new();
    let text = String::from_utf8(bytes).unwrap_or_else(|error| {
        notes.push("bytes that are not UTF-8 are shown as \u{FFFD}".to_owned());
        String::from_utf8_lossy(error.as_bytes()).into_owned()
    });
    Ok(piece(text, notes, next))
}

fn go_to_line(text: &mut dyn BufRead, line: usize) -> io::Result<()> {
    let mut is_mid_line = false;
    let breaks = advance(text, line - 1, usize::MAX, |part| is_mid_line = !part.ends_with(b"\n"))?;
    if line > 1 && text.fill_buf()?.is_empty() {
        let length = counted(breaks + usize::from(is_mid_line), "line");
        return Err(io::Error::other(format!("it has {length}, so there is no line {line}")));
    }
    Ok(())
}

/// Passes over `lines` line breaks or `bytes` bytes, whichever come first. Returns the breaks passed.
fn advance(
    text: &mut dyn BufRead,
    lines: usize,
    mut bytes: usize,
    mut passed: impl FnMut(&[u8]),
) -> io::Result<usize> {
    let mut breaks = 0;
    while breaks < lines && bytes > 0 {
        let chunk = text.fill_buf()?;
        let mut part = &chunk[..chunk.len().min(bytes)];
        if part.is_empty() {
            break;
        }
        let (found, wanted) = (count_breaks(part), lines - breaks);
        if found >= wanted
            && let Some(end) = memchr::memchr_iter(b'\n', part).nth(wanted - 1)
        {
            part = &part[..=end];
        }
        breaks += found.min(wanted);
        passed(part);
        let length = part.len();
        bytes -= length;
        text.consume(length);
    }
    Ok(breaks)
}

/// Shortens `bytes` to whole lines if it can, and returns the arguments that fetch the rest.
fn cut(bytes: &mut Vec<u8>, range: &Range) -> String {
    if let Some(end) = memchr::memrchr(b'\n', &bytes[..range.max_bytes]) {
        bytes.truncate(end + 1);
        format!(r#"{{"start_line":{},"column":null}}"#, range.first_line + count_breaks(bytes))
    } else {
        bytes.truncate(character_start(bytes, range.max_bytes));
        let column = range.skip + bytes.len() + 1;
        format!(r#"{{"start_line":{},"column":{column}}}"#, range.first_line)
    }
}
