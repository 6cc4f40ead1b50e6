//! Walks a tree in name order, honouring `.gitignore`.
//!
//! It opens only what a listing has shown: probing for anything else costs a host call, and
//! outside the grant would be reported as a denial.

use std::io::{self, Read};
use std::ops::ControlFlow;

use globset::{GlobBuilder, GlobSet};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::fs::{FilePath, Kind, Listing};
use crate::page::Page;

/// A glob. Without a slash it matches a name at any depth; after `!` it says what to leave out.
pub struct Filter {
    glob: Option<GlobSet>,
    is_negated: bool,
}

impl Filter {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let is_negated = pattern.starts_with('!');
        let glob = match &pattern[usize::from(is_negated)..] {
            "" => return Ok(Self { glob: None, is_negated }),
            glob if glob.contains('/') => glob.trim_start_matches("./").to_owned(),
            name => format!("**/{name}"),
        };
        GlobBuilder::new(&glob)
            .literal_separator(true)
            .build()
            .and_then(|glob| GlobSet::new([glob]))
            .map(|glob| Self { glob: Some(glob), is_negated })
            .map_err(|error| format!("{pattern} is not a valid glob: {}", error.kind()))
    }

    /// Models write globs from the folder they search as often as from the workspace.
    fn admits(&self, file: &FilePath, top: &FilePath) -> bool {
        self.glob.as_ref().is_none_or(|glob| {
            (glob.is_match(file.below(top)) || glob.is_match(file.as_str())) != self.is_negated
        })
    }
}

pub type Visit<'a> = dyn FnMut(&FilePath, &mut Page) -> ControlFlow<()> + 'a;

/// Visits each regular file below `top` until `visit` breaks. Links are not followed.
pub fn walk(top: &FilePath, filter: &Filter, page: &mut Page, visit: &mut Visit) -> io::Result<()> {
    let listing = top.list()?;
    let mut walk = Walk { top, filter, page, visit, rules: Vec::new() };
    if !listing.has(".git") {
        walk.inherit_rules(top);
    }
    let _ = walk.folder(top, listing);
    Ok(())
}

struct Walk<'a, 'v> {
    top: &'a FilePath,
    filter: &'a Filter,
    page: &'a mut Page,
    visit: &'a mut Visit<'v>,
    /// Each `.gitignore` in force and its folder, outermost first.
    rules: Vec<(FilePath, Gitignore)>,
}

impl Walk<'_, '_> {
    fn folder(&mut self, folder: &FilePath, listing: Listing) -> ControlFlow<()> {
        let outer_rules = self.rules.len();
        self.add_rules(folder, &listing);
        for entry in listing.entries {
            let path = folder.join(&entry.name);
            if entry.name == ".git" || self.ignores(&path, entry.type_ == Kind::Directory) {
                continue;
            }
            match entry.type_ {
                Kind::RegularFile if self.filter.admits(&path, self.top) => {
                    (self.visit)(&path, self.page)?;
                }
                Kind::Directory => match path.list() {
                    Ok(listing) => self.folder(&path, listing)?,
                    Err(error) => self.page.skip(&path, error),
                },
                _ => {}
            }
        }
        self.rules.truncate(outer_rules);
        ControlFlow::Continue(())
    }

    /// Takes in the rules of the folders above, up to the workspace or the repository's top.
    fn inherit_rules(&mut self, folder: &FilePath) {
        let Some(parent) = folder.parent() else { return };
        let Ok(listing) = parent.list() else { return };
        if !listing.has(".git") {
            self.inherit_rules(&parent);
        }
        self.add_rules(&parent, &listing);
        // Asking for an ignored folder by name is asking for what is in it.
        if self.ignores(folder, true) {
            self.rules.clear();
        }
    }

    fn add_rules(&mut self, folder: &FilePath, listing: &Listing) {
        if listing.has(".gitignore") {
            let file = folder.join(".gitignore");
            match read_rules(&file) {
                Ok(rules) => self.rules.push((folder.clone(), rules)),
                Err(error) => self.page.skip(&file, error),
            }
        }
    }

    fn ignores(&self, path: &FilePath, is_folder: bool) -> bool {
        let verdicts =
            self.rules.iter().map(|(folder, rules)| rules.matched(path.below(folder), is_folder));
        verdicts.rev().find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

fn read_rules(file: &FilePath) -> io::Result<Gitignore> {
    let mut bytes = Vec::new();
    file.open()?.read_to_end(&mut bytes)?;
    let mut rules = GitignoreBuilder::new(".");
    for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').lines() {
        // As in Git, a line that is no valid glob matches nothing.
        let _ = rules.add_line(None, line);
    }
    rules.build().map_err(io::Error::other)
}
