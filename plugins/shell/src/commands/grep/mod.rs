//! `grep`, as GNU's. It searches many lines at once, where the library's goes line by line.

mod scan;

use globset::{Glob, GlobSet};

use super::compress::decompressed;
use crate::call::{About, Call, Done, is_stream};
use crate::fs::{self, FileType, Walk};
use crate::input::Input;
use crate::options::{Known, Options};
use crate::pattern::Pattern;
use crate::posix_regex::{Dialect, Translation, push_literal};
use scan::Scanner;

pub const OPTIONS: Known = "E|extended-regexp F|fixed-strings G|basic-regexp P|perl-regexp \
    e|regexp= f|file= i|y|ignore-case v|invert-match w|word-regexp x|line-regexp c|count \
    l|files-with-matches L|files-without-match m|max-count= o|only-matching q|quiet|silent \
    s|no-messages b|byte-offset H|with-filename h|no-filename n|line-number Z|null z|null-data \
    A|after-context= B|before-context= C|#|context= a|text I r|recursive R|dereference-recursive \
    d|directories= include= exclude= exclude-dir= binary-files= label= group-separator= \
    no-group-separator color|colour? line-buffered U|binary";

pub async fn grep(call: &mut Call<'_>, mut options: Options) -> Done {
    options.refuse_colors()?;
    let pattern = pattern(call, &mut options).await?;
    let mut scanner = Scanner::new(&pattern, &options)?;
    let filter = Filter::new(&options)?;
    let is_recursive =
        options.has("r") || options.has("R") || options.value("d") == Some("recurse");
    let names = options.operands_or(if is_recursive { "" } else { "-" });
    let naming = options.choice(&["H", "h"]);
    for name in &names {
        scanner.shows_names = naming == "H" || naming != "h" && names.len() > 1;
        let path = call.path(if options.operands.is_empty() { "." } else { name });
        let is_tree = is_recursive && !is_stream(name) && fs::is_dir(&path);
        if is_tree {
            scanner.shows_names = naming != "h";
            let walk = Walk::new(name, path, true)?;
            fs::searching(true, search_tree(call, &mut scanner, &options, &filter, walk)).await?;
        } else if *name == "-" {
            let input = call.try_open(name).await;
            let label = options.value("label").unwrap_or("(standard input)");
            search(call, &mut scanner, &options, label, input).await?;
        } else if filter.admits_file(name)
            && !(options.value("d") == Some("skip") && fs::is_dir(&path))
        {
            let input = fs::searching(names.len() > 1, call.try_open(name)).await;
            search(call, &mut scanner, &options, name, input).await?;
        }
        if scanner.is_finished() {
            call.status = 0;
            return Ok(());
        }
    }
    if call.status == 0 && !scanner.has_matched {
        call.status = 1;
    }
    Ok(())
}

async fn report(call: &mut Call<'_>, options: &Options, name: &str, cause: std::io::Error) -> Done {
    call.status = 2;
    if options.has("s") { Ok(()) } else { call.warn(format!("{name}: {cause}")).await }
}

async fn search(
    call: &mut Call<'_>,
    scanner: &mut Scanner<'_>,
    options: &Options,
    name: &str,
    input: std::io::Result<Input>,
) -> Done {
    match input {
        Ok(mut input) if call.context.name == "zgrep" => {
            scanner.scan(call, name, decompressed(input.all().await?).about(name)?).await
        }
        Ok(input) => scanner.scan(call, name, input).await,
        Err(cause) => report(call, options, name, cause).await,
    }
}

async fn search_tree(
    call: &mut Call<'_>,
    scanner: &mut Scanner<'_>,
    options: &Options,
    filter: &Filter,
    mut walk: Walk,
) -> Done {
    let follows_links = options.has("R");
    while let Some(mut entry) = walk.next().filter(|_| !scanner.is_finished()) {
        if follows_links {
            entry.follow_link();
        }
        match entry.kind {
            FileType::Directory
                if !filter.folders.is_match(fs::base_name(&entry.name))
                    || entry.name.is_empty() =>
            {
                if let Err(cause) = walk.enter(&entry) {
                    report(call, options, &entry.name, cause).await?;
                }
            }
            FileType::File if filter.admits_file(fs::base_name(&entry.name)) => {
                search(call, scanner, options, &entry.name, Input::from_file(&entry.path, 0))
                    .await?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Those of `-e` and `-f`, or else the first operand.
pub async fn patterns(call: &Call<'_>, options: &mut Options) -> Done<Vec<String>> {
    let mut patterns: Vec<String> = options.values("e").map(str::to_owned).collect();
    for name in options.values("f") {
        let bytes = call.read(name).await?;
        patterns.extend(bashkit::bytes_to_text(&bytes).split_terminator('\n').map(str::to_owned));
    }
    if options.choice(&["e", "f"]).is_empty() {
        if options.operands.is_empty() {
            return Err("no pattern given".into());
        }
        patterns.push(options.operands.remove(0));
    }
    Ok(patterns)
}

async fn pattern(call: &Call<'_>, options: &mut Options) -> Done<Pattern> {
    let patterns = patterns(call, options).await?;
    let syntax = match (options.choice(&["E", "F", "G", "P"]), call.context.name) {
        ("", "egrep") => "E",
        ("", "fgrep") => "F",
        (syntax, _) => syntax,
    };
    let stays_in_line = !options.has("z");
    let dialect = Dialect { is_extended: syntax == "E", is_sed: false, stays_in_line };
    let mut all = Translation::default();
    for (index, pattern) in patterns.iter().flat_map(|text| text.split('\n')).enumerate() {
        if index > 0 {
            all.regex.push('|');
            all.is_ambiguous = syntax != "P";
        }
        match syntax {
            "F" => pattern.chars().for_each(|character| push_literal(&mut all.regex, character)),
            "P" => all.regex.push_str(pattern),
            _ => all = all.add(pattern, dialect)?,
        }
    }
    // That engine hands the parts that need no backtracking to the faster one.
    all.needs_backtracking |= syntax == "P";
    all.regex = match () {
        () if patterns.is_empty() => r"[^\s\S]".into(),
        () if options.has("x") => format!("^(?:{})$", all.regex),
        () if !options.has("w") => all.regex,
        () if all.needs_backtracking => format!(r"(?<!\w)(?:{})(?!\w)", all.regex),
        () => format!(r"\b{{start-half}}(?:{})\b{{end-half}}", all.regex),
    };
    let lines = match (stays_in_line, syntax) {
        (true, _) => "m",
        (false, "P") => "",
        (false, _) => "s",
    };
    Ok(Pattern::new(all, &[if options.has("i") { "i" } else { "" }, lines].concat())?)
}

/// `--include`, `--exclude` and `--exclude-dir`.
struct Filter {
    /// Each glob, and whether it includes.
    files: Vec<(GlobSet, bool)>,
    folders: GlobSet,
}

/// Matches names as a shell's `case` does.
pub fn globs<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Result<GlobSet, String> {
    let globs: Result<Vec<_>, _> = patterns.into_iter().map(Glob::new).collect();
    globs.and_then(GlobSet::new).map_err(|cause| cause.to_string())
}

impl Filter {
    fn new(options: &Options) -> Result<Self, String> {
        let given = options.given.iter().filter(|(name, _)| matches!(*name, "include" | "exclude"));
        let files = given.map(|(name, glob)| Ok((globs([glob.as_str()])?, *name == "include")));
        let folders = globs(options.values("exclude-dir").map(|glob| glob.trim_end_matches('/')))?;
        Ok(Self { files: files.collect::<Result<_, String>>()?, folders })
    }

    /// The last glob that matches decides. If none does, the opposite of the first.
    fn admits_file(&self, name: &str) -> bool {
        let matches = |globs: &GlobSet| globs.is_match(name) || globs.is_match(fs::base_name(name));
        match self.files.iter().rfind(|(globs, _)| matches(globs)) {
            Some((_, includes)) => *includes,
            None => self.files.first().is_none_or(|(_, includes)| !includes),
        }
    }
}
