//! `search_files`, on ripgrep's crates.

use std::io::{self, Read};
use std::ops::ControlFlow;

use documents_client::{Format, Pictures, Request};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::Hir;
use unicode_normalization::UnicodeNormalization;

use crate::content::Piece;
use crate::document;
use crate::encoding::{FileEncoding, Utf8Check, is_plain_ascii, is_plain_utf8};
use crate::file_type::{FileType, not_text};
use crate::filter::Filter;
use crate::fs::{File, FilePath, Kind};
use crate::omissions::Omission;
use crate::page::Page;
use crate::prefilter::Prefilter;
use crate::text::character_start;
use crate::walk;

/// Documents are slow to read. After this many bytes of them the page ends, so that a large folder
/// of them is searched in several calls rather than time out.
const DOCUMENT_BYTES_PER_PAGE: u64 = 16 << 20;
/// What even the smallest document counts as.
const SMALLEST_DOCUMENT: u64 = 32 << 10;
/// A line is searched whole. This keeps the buffer for it within a call's default memory.
const LONGEST_LINE: usize = 112 << 20;
const SHOWN_BYTES: usize = 400;
const SHOWN_BEFORE_MATCH: usize = 100;

pub struct Pattern {
    matcher: RegexMatcher,
    prefilter: Option<Prefilter>,
}

impl Pattern {
    pub fn new(pattern: &str, ignore_case: bool, literal: bool) -> Result<Self, String> {
        if pattern.contains('\n') {
            return Err(
                "the pattern has a line break, but a search matches one line at a time".into()
            );
        }
        let spellings = spellings(pattern, literal);
        let matcher = RegexMatcherBuilder::new()
            .case_insensitive(ignore_case)
            .fixed_strings(literal)
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build_many(&spellings)
            .map_err(|error| format!("{error}\nTo search for plain text, set literal to true."))?;
        // The matcher does not give out what it parsed.
        let parse = |spelling: &String| {
            let regex = if literal { &regex_syntax::escape(spelling) } else { spelling };
            ParserBuilder::new().case_insensitive(ignore_case).utf8(false).build().parse(regex).ok()
        };
        let parsed = spellings.iter().map(parse).collect::<Option<_>>().map(Hir::alternation);
        Ok(Self { matcher, prefilter: parsed.as_ref().and_then(Prefilter::new) })
    }
}

/// The pattern, and if it has accents, the same with them composed and decomposed.
fn spellings(pattern: &str, literal: bool) -> Vec<String> {
    let mut spellings = vec![pattern.to_owned()];
    // In a class, a letter and its accent would be two members.
    if literal || !pattern.contains('[') {
        let decomposed = |letter: char| match String::from_iter(letter.nfd()) {
            parts if literal || parts == letter.to_string() => parts,
            parts => format!("(?:{parts})"),
        };
        spellings.extend([pattern.nfc().collect(), pattern.nfc().map(decomposed).collect()]);
    }
    spellings.sort();
    spellings.dedup();
    spellings
}

pub struct Search {
    matcher: RegexMatcher,
    prefilter: Option<Prefilter>,
    searcher: Searcher,
    document_bytes: u64,
}

impl Search {
    pub fn new(Pattern { matcher, prefilter }: Pattern, context: u8) -> Self {
        let searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::convert(0))
            .before_context(context.into())
            .after_context(context.into())
            .heap_limit(Some(LONGEST_LINE))
            .build();
        Self { matcher, prefilter, searcher, document_bytes: 0 }
    }

    pub fn run(mut self, top: &FilePath, filter: &Filter, mut page: Page) -> io::Result<Piece> {
        if top.kind()? == Kind::Directory {
            walk::walk("search", top, filter, &mut page, &mut |file, page| {
                self.file(file, page).unwrap_or_else(|error| {
                    page.omissions.skip(file, error);
                    ControlFlow::Continue(())
                })
            })?;
        } else {
            let mut file = top.open()?;
            if FileType::of(top, &mut file)? == FileType::Binary {
                return Err(not_text(&file));
            }
            let _ = self.file(top, &mut page)?;
        }
        Ok(page.finish("no matches"))
    }

    fn file(&mut self, path: &FilePath, page: &mut Page) -> io::Result<ControlFlow<()>> {
        let mut file = path.open()?;
        file.read_ahead()?;
        let omission = match FileType::of(path, &mut file)? {
            FileType::Text => return self.text_file(path, file, page),
            FileType::Binary | FileType::Document(Format::Picture) => Omission::NotText,
            FileType::Document(Format::Tar) => Omission::Archive,
            FileType::Document(_) => return self.document(path, file, page),
        };
        page.omissions.add(omission, path);
        Ok(ControlFlow::Continue(()))
    }

    /// Nearly all text is UTF-8, so it is searched as that first, and again only if it was not.
    fn text_file(
        &mut self,
        path: &FilePath,
        mut file: File,
        page: &mut Page,
    ) -> io::Result<ControlFlow<()>> {
        // This spares a copy and a count of lines: 8% of a search of a source tree.
        if let Some(bytes) = file.whole()
            && let is_ascii = is_plain_ascii(bytes)
            && (is_ascii || is_plain_utf8(bytes))
        {
            if self.prefilter.as_ref().is_some_and(|words| !words.may_match(bytes, is_ascii)) {
                return Ok(ControlFlow::Continue(()));
            }
            let mut printer = Printer::new(&self.matcher, path, page);
            self.searcher.search_slice(&self.matcher, bytes, &mut printer)?;
            return Ok(printer.searched.flow);
        }
        let (checkpoint, mut bytes) = (page.checkpoint(), Utf8Check::new(&mut file));
        let mut searched = self.text(path, &mut bytes, page)?;
        if bytes.has_failed {
            let encoding = FileEncoding::of(&mut file)?;
            // The searcher itself obeys a byte order mark.
            if let Some(name) = encoding.guessed_name() {
                page.restore(checkpoint);
                page.omissions.add(Omission::GuessedEncoding, format_args!("{path} as {name}"));
                searched = self.text(path, &mut encoding.reader(file), page)?;
            }
        }
        Ok(searched.report(path, page))
    }

    fn document(
        &mut self,
        path: &FilePath,
        file: File,
        page: &mut Page,
    ) -> io::Result<ControlFlow<()>> {
        if self.document_bytes >= DOCUMENT_BYTES_PER_PAGE {
            return Ok(page.cut());
        }
        self.document_bytes += file.size()?.max(SMALLEST_DOCUMENT);
        let request =
            Request { name: path.as_str(), pictures: Pictures::None, ..Request::default() };
        let document = document::read(file, &request)?;
        if document.is_listing {
            page.omissions.add(Omission::Archive, path);
            return Ok(ControlFlow::Continue(()));
        }
        for note in document.notes {
            page.omissions.add(Omission::DocumentNote, format_args!("{path}: {note}"));
        }
        Ok(self.text(path, &mut document.text.as_bytes(), page)?.report(path, page))
    }

    fn text(
        &mut self,
        path: &FilePath,
        text: &mut dyn Read,
        page: &mut Page,
    ) -> io::Result<Searched> {
        let mut printer = Printer::new(&self.matcher, path, page);
        self.searcher.search_reader(&self.matcher, text, &mut printer)?;
        Ok(printer.searched)
    }
}

/// How the search of one text ended.
struct Searched {
    flow: ControlFlow<()>,
    /// Where the first zero byte is, once that is known.
    text_end: u64,
}

impl Searched {
    fn report(self, path: &FilePath, page: &mut Page) -> ControlFlow<()> {
        if self.text_end < u64::MAX {
            page.omissions.skip(format_args!("the rest of {path}"), "binary data");
        }
        self.flow
    }
}

struct Printer<'a> {
    matcher: &'a RegexMatcher,
    path: &'a FilePath,
    page: &'a mut Page,
    searched: Searched,
}

impl<'a> Printer<'a> {
    fn new(matcher: &'a RegexMatcher, path: &'a FilePath, page: &'a mut Page) -> Self {
        let searched = Searched { flow: ControlFlow::Continue(()), text_end: u64::MAX };
        Self { matcher, path, page, searched }
    }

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
        self.searched.flow = self.page.push(format_args!(
            "{}{separator}{}{separator}{}{}{}",
            self.path,
            number.unwrap_or(0),
            mark(start > 0),
            String::from_utf8_lossy(&line[start..end]),
            mark(end < line.len()),
        ));
        self.searched.flow.is_continue()
    }
}

impl Sink for Printer<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        Ok(line.absolute_byte_offset() < self.searched.text_end
            && self.show(':', line.line_number(), line.bytes()))
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        Ok(line.absolute_byte_offset() < self.searched.text_end
            && self.show('-', line.line_number(), line.bytes()))
    }

    fn binary_data(&mut self, _: &Searcher, offset: u64) -> io::Result<bool> {
        // The text is searched up to here. Quitting would drop the whole buffer.
        self.searched.text_end = offset;
        Ok(true)
    }
}
