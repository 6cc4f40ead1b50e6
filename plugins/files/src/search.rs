//! `search_files`, on ripgrep's crates.

use std::io::{self, BufRead};
use std::ops::ControlFlow;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};

use crate::Content;
use crate::fs::{FIRST_READ, FilePath, Kind};
use crate::page::Page;
use crate::text::{Encoding, character_start, not_text};
use crate::walk::{self, Filter};

/// A line is searched whole. This keeps the buffer for it within a call's default memory.
const LONGEST_LINE: usize = 112 << 20;
const SHOWN_BYTES: usize = 400;
const SHOWN_BEFORE_MATCH: usize = 100;

pub fn matcher(pattern: &str, ignore_case: bool, literal: bool) -> Result<RegexMatcher, String> {
    if pattern.contains('\n') {
        return Err("the pattern has a line break, but a search matches one line at a time".into());
    }
    RegexMatcherBuilder::new()
        .case_insensitive(ignore_case)
        .fixed_strings(literal)
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(pattern)
        .map_err(|error| format!("{error}\nTo search for plain text, set literal to true."))
}

pub struct Search {
    matcher: RegexMatcher,
    searcher: Searcher,
}

impl Search {
    pub fn new(matcher: RegexMatcher, context: u8) -> Self {
        let searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::convert(0))
            .before_context(context.into())
            .after_context(context.into())
            .heap_limit(Some(LONGEST_LINE))
            .build();
        Self { matcher, searcher }
    }

    pub fn run(mut self, top: &FilePath, filter: &Filter, mut page: Page) -> io::Result<Content> {
        if top.kind()? == Kind::Directory {
            walk::walk(top, filter, &mut page, &mut |file, page| {
                self.file(file, page).unwrap_or_else(|error| {
                    page.skip(file, error);
                    ControlFlow::Continue(())
                })
            })?;
        } else {
            let mut file = top.open()?;
            if let Encoding::Binary = Encoding::of(file.fill_buf()?) {
                return Err(not_text(&file));
            }
            let _ = self.file(top, &mut page)?;
        }
        Ok(page.finish("no matches"))
    }

    fn file(&mut self, path: &FilePath, page: &mut Page) -> io::Result<ControlFlow<()>> {
        let flow = ControlFlow::Continue(());
        let mut printer = Printer { matcher: &self.matcher, path, page, flow, text_end: u64::MAX };
        self.searcher.search_reader(&self.matcher, path.open()?, &mut printer)?;
        Ok(printer.flow)
    }
}

struct Printer<'a> {
    matcher: &'a RegexMatcher,
    path: &'a FilePath,
    page: &'a mut Page,
    flow: ControlFlow<()>,
    /// Where the first zero byte is, once that is known.
    text_end: u64,
}

impl Printer<'_> {
    fn show(&mut self, separator: char, number: Option<u64>, line: &[u8]) -> bool {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let mut start = 0;
        if line.len() > SHOWN_BYTES
            && let Ok(Some(found)) = self.matcher.find(line)
        {
            start = character_start(line, found.start().saturating_sub(SHOWN_BEFORE_MATCH));
        }
        let end = character_start(line, line.len().min(start + SHOWN_BYTES)).max(start);
        let mark = |is_cut: bool| if is_cut { "[…]" } else { "" };
        self.flow = self.page.push(format_args!(
            "{}{separator}{}{separator}{}{}{}",
            self.path,
            number.unwrap_or(0),
            mark(start > 0),
            String::from_utf8_lossy(&line[start..end]),
            mark(end < line.len()),
        ));
        self.flow.is_continue()
    }
}

impl Sink for Printer<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        Ok(line.absolute_byte_offset() < self.text_end
            && self.show(':', line.line_number(), line.bytes()))
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        Ok(line.absolute_byte_offset() < self.text_end
            && self.show('-', line.line_number(), line.bytes()))
    }

    fn binary_data(&mut self, _: &Searcher, offset: u64) -> io::Result<bool> {
        // A file that begins as text is searched up to here. Quitting would drop the whole buffer.
        let began_as_text = offset >= FIRST_READ;
        if began_as_text {
            self.page.skip(format_args!("the rest of {}", self.path), "binary data");
        }
        self.text_end = offset;
        Ok(began_as_text)
    }
}
