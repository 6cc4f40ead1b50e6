//! Finds the doc comments in WIT source.
//!
//! `wit-parser` drops the comments on parameters, and refuses one file of a package without the
//! others. Only names and nesting matter here, as the types come from the component itself.

use super::docs::Docs;

const DECLARATIONS: &[&str] = &["export", "record", "variant", "enum", "flags", "resource", "type"];
/// The scope of what holds nothing that a tool could be described by.
const IGNORED: &str = "!";

/// The declaration being read.
#[derive(Default)]
struct Declaration<'a> {
    comment: Vec<&'a str>,
    name: Option<&'a str>,
    is_package: bool,
    is_interface: bool,
    /// A comma inside `<>` does not end the item.
    open_angles: usize,
}

/// An open brace or parenthesis.
struct Bracket<'a> {
    name: &'a str,
    /// Where the paths of its items start: an interface inside a world goes by its own name.
    path_start: usize,
}

pub(super) fn read(source: &str, docs: &mut Docs) {
    let mut scopes: Vec<Bracket<'_>> = Vec::new();
    let mut item = Declaration::default();
    let mut tokens = Tokens(source);
    while let Some(token) = tokens.next() {
        let path_start = scopes.last().map_or(0, |scope| scope.path_start);
        match token {
            "@" if item.name.is_none() => _ = tokens.find(|token| *token == ")"),
            "<" => item.open_angles += 1,
            ">" => item.open_angles = item.open_angles.saturating_sub(1),
            "," if item.open_angles > 0 => {}
            "," | ";" => item = Declaration::default(),
            "{" if item.is_package => item = Declaration::default(),
            "{" | "(" => {
                let Declaration { name, is_interface, .. } = std::mem::take(&mut item);
                let path_start = if is_interface { scopes.len() } else { path_start };
                scopes.push(Bracket { name: name.unwrap_or(IGNORED), path_start });
            }
            "}" | ")" => {
                scopes.pop();
                item = Declaration::default();
            }
            "interface" => item.is_interface = true,
            _ if item.name.is_some() => {}
            _ if token.starts_with('/') => item.comment.extend(comment_lines(token)),
            _ if DECLARATIONS.contains(&token) || !token.starts_with(is_name_char) => {}
            _ => {
                let name = match token {
                    "world" => "",
                    "package" | "import" | "use" | "include" => IGNORED,
                    _ => token.trim_start_matches('%'),
                };
                (item.name, item.is_package) = (Some(name), token == "package");
                if let outer @ ([] | [_] | [_, _]) = &scopes[path_start..] {
                    let path: Vec<_> = outer.iter().map(|scope| scope.name).chain([name]).collect();
                    docs.insert(&path, &item.comment.join("\n"));
                }
            }
        }
    }
}

/// The text of a `///` or `/** */` comment. Any other comment has none.
fn comment_lines(comment: &str) -> impl Iterator<Item = &str> {
    let line = comment.strip_prefix("///");
    let block = comment.strip_prefix("/**").and_then(|rest| rest.strip_suffix("*/"));
    let in_block = block.into_iter().flat_map(str::lines).map(|line| {
        let line = line.trim_start();
        line.strip_prefix('*').unwrap_or(line)
    });
    line.into_iter().chain(in_block).map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end())
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '%' || c == '_'
}

/// Splits source into comments, names and single characters.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let rest = self.0.trim_start();
        let first = rest.chars().next()?;
        let end = if rest.starts_with("//") {
            rest.find('\n')
        } else if rest.starts_with("/*") {
            block_comment_end(rest.as_bytes())
        } else if is_name_char(first) {
            rest.find(|c| !is_name_char(c) && c != '-')
        } else {
            Some(first.len_utf8())
        };
        let token;
        (token, self.0) = rest.split_at(end.unwrap_or(rest.len()));
        Some(token)
    }
}

/// Block comments nest.
fn block_comment_end(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (0, 0);
    loop {
        match text.get(at..at + 2)? {
            b"*/" if depth == 1 => return Some(at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            b"/*" => (depth, at) = (depth + 1, at + 2),
            _ => at += 1,
        }
    }
}
