//! Finds the files that an AGENTS.md imports with `@path`.

use std::{
    collections::{HashSet, VecDeque},
    path::{Path, PathBuf},
};

use pulldown_cmark::{Event, Parser, Tag};

use crate::paths::{absolute, resolve};

/// As in Claude Code, whose syntax this is.
const MAX_DEPTH: usize = 5;
const MAX_FILES: usize = 100;
/// For all imports of one file together.
const MAX_BYTES: usize = 1 << 20;

/// One `@path`.
pub(crate) struct Import {
    /// Absolute, with its links not yet followed. It need not exist.
    pub path: PathBuf,
    /// `None` if there is no such file, as when the word is someone's handle.
    pub text: Option<Result<String, String>>,
}

/// All that `file`, which holds `text`, imports: each file once, the nearest first.
pub(crate) fn collect(
    file: &Path,
    text: &str,
    read: impl Fn(&Path) -> Result<String, String>,
) -> Vec<Import> {
    let root = Path::new("/");
    let mut seen = HashSet::from([resolve(root, file)]);
    let mut queue = VecDeque::from_iter(paths_in(file, text).into_iter().map(|path| (path, 1)));
    let (mut imports, mut files, mut bytes) = (Vec::new(), 0, 0);
    while let Some((path, depth)) = queue.pop_front() {
        if path.is_dir() || !seen.insert(resolve(root, &path)) {
            continue;
        }
        let text = path.exists().then(|| {
            if depth > MAX_DEPTH {
                return Err(format!("imports go at most {MAX_DEPTH} deep"));
            } else if files == MAX_FILES {
                return Err(format!("one file imports at most {MAX_FILES} others"));
            }
            let text = read(&path)?;
            if bytes + text.len() > MAX_BYTES {
                return Err(format!("one file's imports hold at most {} MiB", MAX_BYTES >> 20));
            }
            (files, bytes) = (files + 1, bytes + text.len());
            queue.extend(paths_in(&path, &text).into_iter().map(|path| (path, depth + 1)));
            Ok(text)
        });
        imports.push(Import { path, text });
    }
    imports
}

/// Paths are relative to the real place of `file`.
fn paths_in(file: &Path, text: &str) -> Vec<PathBuf> {
    let real = resolve(Path::new("/"), file);
    let folder = real.parent().unwrap_or(&real);
    words(text).iter().map(|word| absolute(folder, word)).collect()
}

/// What follows each `@` that begins a word, outside code and HTML comments.
fn words(text: &str) -> Vec<String> {
    if !text.contains('@') {
        return Vec::new();
    }
    let literal = Parser::new(text).into_offset_iter().filter_map(|(event, range)| match event {
        Event::Code(_) | Event::InlineHtml(_) | Event::Start(Tag::CodeBlock(_)) => Some(range),
        Event::Start(Tag::HtmlBlock) if text[range.clone()].starts_with("<!--") => Some(range),
        _ => None,
    });
    let (mut prose, mut from) = (String::new(), 0);
    for range in literal {
        prose += text.get(from..range.start).unwrap_or_default();
        prose.push(' ');
        from = from.max(range.end);
    }
    // `\ ` is a space in a name.
    let prose = (prose + &text[from..]).replace("\\ ", "\0");
    let paths = prose.split_whitespace().filter_map(|word| {
        let path = word.trim_start_matches(['(', '[', '*', '_', '"', '\'']).strip_prefix('@')?;
        let path = path.split(['#', ']']).next()?;
        let path = path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*', '_', '"', '\'']);
        (!path.is_empty()).then(|| path.replace('\0', " "))
    });
    paths.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_import_is_a_word_that_begins_with_an_at_sign_outside_code() {
        let text = "See @README.md, (@docs/a_b_c.md) and **@my\\ notes.md#top**.\r\n\
            Not me@example.com, `@span` or <!-- @comment -->.\n\n```\n@fenced\n```\n\n- @~/x.md\n\n@";
        assert_eq!(super::words(text), ["README.md", "docs/a_b_c.md", "my notes.md", "~/x.md"]);
    }
}
