//! `rg`, from ripgrep's own crates.

mod files;

use std::io;

use grep_printer::{JSONBuilder, StandardBuilder, SummaryBuilder, SummaryKind};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};

use crate::call::{About, Call, Done, is_stream};
use crate::options::{Known, Options};
use files::Files;

pub const OPTIONS: Known = "e|regexp= f|file= F|fixed-strings i|ignore-case s|case-sensitive \
    S|smart-case v|invert-match w|word-regexp x|line-regexp U|multiline multiline-dotall \
    n|line-number N|no-line-number H|with-filename I|no-filename o|only-matching r|replace= \
    c|count count-matches l|files-with-matches files-without-match q|quiet m|max-count= \
    A|after-context= B|before-context= C|context= column vimgrep b|byte-offset heading \
    no-heading json trim M|max-columns= max-columns-preview passthru 0|null a|text files \
    g|glob= iglob= t|type= T|type-not= hidden|. no-ignore|no-ignore-vcs u|unrestricted \
    d|max-depth= L|follow sort= color= no-messages no-config j|threads= line-buffered";

pub async fn rg(call: &mut Call<'_>, mut options: Options) -> Done {
    options.refuse_colors()?;
    if options.value("sort").is_some_and(|order| !matches!(order, "path" | "none")) {
        return Err("files can be sorted only by path here".into());
    }
    let matcher =
        if options.has("files") { None } else { Some(matcher(call, &mut options).await?) };
    let reads_stdin =
        options.operands.is_empty() && matcher.is_some() && call.context.stdin.is_connected();
    let names = options.operands_or(if reads_stdin { "-" } else { "" });
    let mut search = Search::new(&options)?;
    for name in &names {
        let files = Files::new(call, &options, name);
        let Some(mut files) = call.check(files).await? else { continue };
        while let Some(found) = files.next() {
            let Some(file) = call.check(found).await? else { continue };
            let Some(matcher) = &matcher else {
                call.put_line(file.name.as_bytes(), if options.has("0") { 0 } else { b'\n' });
                search.has_matched = true;
                continue;
            };
            let is_named = file.depth == 0;
            let read = crate::fs::searching(!is_named || names.len() > 1, call.read(&file.name));
            let Some(bytes) = call.check(read.await).await? else { continue };
            let shows_name = match options.choice(&["H", "I"]) {
                "" => !is_named || names.len() > 1 || options.has("vimgrep"),
                choice => choice == "H",
            };
            let name = if is_stream(name) { "<stdin>" } else { &file.name };
            search.run(matcher, &bytes, name, shows_name, is_named, &mut call.out).about(name)?;
            call.flush_if_full().await?;
            if search.has_matched && options.has("q") {
                call.status = 0;
                return Ok(());
            }
        }
    }
    call.status = call.status.max((!search.has_matched).into());
    Ok(())
}

async fn matcher(call: &Call<'_>, options: &mut Options) -> Done<RegexMatcher> {
    let patterns = super::grep::patterns(call, options).await?;
    let case = options.choice(&["i", "s", "S"]);
    let mut builder = RegexMatcherBuilder::new();
    builder
        .multi_line(true)
        .fixed_strings(options.has("F"))
        .case_insensitive(case == "i")
        .case_smart(case == "S")
        .word(options.choice(&["w", "x"]) == "w")
        .whole_line(options.choice(&["w", "x"]) == "x")
        .dot_matches_new_line(options.has("U") && options.has("multiline-dotall"))
        .line_terminator((!options.has("U")).then_some(b'\n'));
    let built = builder.build_many(&patterns);
    Ok(built.map_err(|cause| {
        format!("{cause}\nA line break needs -U, and look-around needs `grep -P`.")
    })?)
}

struct Search<'a> {
    options: &'a Options,
    searcher: Searcher,
    lines: StandardBuilder,
    /// What stands between two files' results.
    gap: &'static str,
    has_matched: bool,
}

impl<'a> Search<'a> {
    fn new(options: &'a Options) -> Result<Self, String> {
        let around = options.number("C")?.unwrap_or(0);
        let (before, after) =
            (options.number("B")?.unwrap_or(around), options.number("A")?.unwrap_or(around));
        let has_columns = options.has("column") || options.has("vimgrep");
        let has_headings = options.choice(&["heading", "no-heading"]) == "heading";
        let searcher = SearcherBuilder::new()
            .line_number(match options.choice(&["n", "N"]) {
                "" => has_columns || options.has("json"),
                choice => choice == "n",
            })
            .invert_match(options.has("v"))
            .multi_line(options.has("U"))
            .passthru(options.has("passthru"))
            .max_matches(options.number("m")?)
            .before_context(before)
            .after_context(after)
            .build();
        let mut lines = StandardBuilder::new();
        lines
            .heading(has_headings)
            .only_matching(options.has("o"))
            .per_match(options.has("vimgrep"))
            .per_match_one_line(true)
            .replacement(options.value("r").map(Vec::from))
            .max_columns(options.number("M")?.filter(|most| *most > 0))
            .max_columns_preview(options.has("max-columns-preview"))
            .column(has_columns)
            .byte_offset(options.has("b"))
            .trim_ascii(options.has("trim"))
            .path_terminator(options.has("0").then_some(0));
        let gap = if has_headings {
            "\n"
        } else if before + after > 0 {
            "--\n"
        } else {
            ""
        };
        Ok(Self { options, searcher, lines, gap, has_matched: false })
    }

    fn run(
        &mut self,
        matcher: &RegexMatcher,
        bytes: &[u8],
        name: &str,
        shows_name: bool,
        is_named: bool,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let Self { options, searcher, .. } = self;
        searcher.set_binary_detection(match () {
            () if options.has("a") => BinaryDetection::none(),
            () if is_named || options.values("u").count() > 2 => BinaryDetection::convert(0),
            () => BinaryDetection::quit(0),
        });
        macro_rules! search {
            ($printer:expr) => {{
                let mut printer = $printer;
                let mut sink = printer.sink_with_path(matcher, name);
                searcher.search_slice(matcher, bytes, &mut sink)?;
                sink.has_match()
            }};
        }
        let kind = match options.choice(&["c", "count-matches", "l", "files-without-match"]) {
            _ if options.has("q") => Some(SummaryKind::QuietWithMatch),
            "" => None,
            "c" if !options.has("o") => Some(SummaryKind::Count),
            "l" => Some(SummaryKind::PathWithMatch),
            "files-without-match" => Some(SummaryKind::PathWithoutMatch),
            _ => Some(SummaryKind::CountMatches),
        };
        self.has_matched |= if let Some(kind) = kind {
            let is_count = matches!(kind, SummaryKind::Count | SummaryKind::CountMatches);
            let mut builder = SummaryBuilder::new();
            builder
                .kind(kind)
                .path(shows_name || !is_count)
                .path_terminator(options.has("0").then_some(0));
            search!(builder.build_no_color(out))
        } else if options.has("json") {
            search!(JSONBuilder::new().build(out))
        } else {
            let mut printed = Vec::new();
            let has_matched = search!(self.lines.path(shows_name).build_no_color(&mut printed));
            if self.has_matched && !printed.is_empty() {
                out.extend(self.gap.bytes());
            }
            out.extend(printed);
            has_matched
        };
        Ok(())
    }
}
