//! The safeguards: rules that hold even inside a grant.

mod contents;
mod entries;
mod fold;
mod hidden_files;
mod links;
mod protected;
mod secrets;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use glob::{MatchOptions, Pattern};

pub(crate) use self::entries::EntryNames;
pub use self::{
    contents::Secrecy, hidden_files::LinkedFiles, links::LinkTargets,
    secrets::is_secret_if_data_file,
};
use self::{
    fold::{depth_of, fold, fold_path},
    hidden_files::HiddenFiles,
    links::Alias,
};
use crate::path::is_within;

const GLOB_OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};
const CONFIGURATION_NAMES: &[&str] = &["paddock.toml", "paddock.lock"];

/// The workspace, and the rules that hold even inside a grant. They apply in any letter case and
/// at any depth.
#[derive(Debug, Clone, PartialEq)]
pub struct Workspace {
    root: PathBuf,
    hidden_files: HiddenFiles,
    // Every pattern and path below is folded.
    hidden_patterns: Vec<HidePattern>,
    /// The folders that a pattern with a `/` goes through.
    hidden_parents: Vec<Pattern>,
    hidden_paths: BTreeSet<String>,
    /// Named like a secret, but known to be none.
    public_paths: BTreeSet<String>,
    frozen: Vec<PathBuf>,
    unreachable: Vec<PathBuf>,
    /// By the length of their target, then by target. A path is looked up only at those lengths.
    aliases: BTreeMap<usize, BTreeMap<String, Vec<Alias>>>,
    /// Links whose removal would take an alias from its target.
    fixed_links: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq)]
struct HidePattern {
    path: Pattern,
    /// Its last name, if that can be split off. Most paths fail this shorter match.
    name: Option<Pattern>,
}

/// A `hide` pattern that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("bad hide pattern {pattern:?}: {cause}")]
pub struct HideError {
    pattern: String,
    cause: &'static str,
}

/// Why a path inside a grant is refused anyway.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Safeguard<'a> {
    Unreachable,
    Frozen,
    /// The path is, or goes through, a link that another safeguard depends on.
    FixedLink,
    /// Hidden, or else protected. A plugin's table lifts it by naming the path's first `depth`
    /// components.
    Liftable {
        is_hidden: bool,
        depth: usize,
        /// The link that passed the safeguard on, if the path's own names do not explain it.
        link: Option<&'a Path>,
    },
}

/// The rules that the names in one path match, each with the depth of its deepest match.
#[derive(Default)]
struct NameMatches {
    hidden: Option<usize>,
    protected: Option<usize>,
    is_frozen: bool,
}

impl Workspace {
    /// The rules for a workspace at the absolute, resolved `root`.
    pub fn new(root: PathBuf) -> Self {
        Self {
            hidden_files: HiddenFiles::new([root.clone()].into()),
            root,
            hidden_patterns: Vec::new(),
            hidden_parents: Vec::new(),
            hidden_paths: BTreeSet::new(),
            public_paths: BTreeSet::new(),
            frozen: Vec::new(),
            unreachable: Vec::new(),
            aliases: BTreeMap::new(),
            fixed_links: Vec::new(),
        }
    }

    /// The folder that guests see as `/`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Hides each file or folder whose path ends in the glob `pattern`.
    pub fn hide(&mut self, pattern: &str) -> Result<(), HideError> {
        let names = pattern.split('/').filter(|name| !["", "."].contains(name));
        let tail = &names.collect::<Vec<_>>().join("/");
        let glob = if tail.is_empty() {
            Err("it is empty")
        } else if tail.contains('{') {
            Err("braces are not expanded; list each pattern by itself")
        } else if tail.starts_with("~/") || tail.split('/').any(|name| name == "..") {
            Err("a pattern matches the end of a path, so it cannot hold `~` or `..`")
        } else {
            ending_in(tail).map_err(|error| error.msg)
        };
        let glob = glob.map_err(|cause| HideError { pattern: pattern.to_owned(), cause })?;
        // A `/` may stand between brackets, where it ends no name.
        let name = tail.rsplit('/').next().filter(|_| !(tail.contains('[') && tail.contains('/')));
        let name = name.and_then(|name| Pattern::new(&fold(name)).ok());
        self.hidden_patterns.push(HidePattern { path: glob, name });
        // A parent of wildcards alone is left out: it would match every link, to no purpose.
        let parents = tail.match_indices('/').map(|(end, _)| &tail[..end]);
        let parents = parents.filter(|parent| parent.contains(|c| !"*/".contains(c)));
        self.hidden_parents.extend(parents.flat_map(ending_in));
        Ok(())
    }

    /// Hides the one absolute, resolved `path`.
    pub fn hide_path(&mut self, path: &Path) {
        self.hidden_paths.insert(fold_path(path));
    }

    /// Exempts `path` from the built-in names of secrets, because its content is known to be
    /// public. What [`hide`](Self::hide) and [`hide_path`](Self::hide_path) hide stays hidden.
    pub fn mark_public(&mut self, path: &Path) {
        self.public_paths.insert(fold_path(path));
    }

    /// Makes `path` and all below it never writable.
    pub fn freeze(&mut self, path: &Path) {
        self.frozen.push(fold_path(path).into());
    }

    /// Makes `path` and all below it never reachable.
    pub fn wall_off(&mut self, path: &Path) {
        self.unreachable.push(fold_path(path).into());
    }

    /// `path` as people and models are shown it: relative to the workspace if inside it.
    pub fn display(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".to_owned(),
            relative => relative.unwrap_or(path).to_string_lossy().into_owned(),
        }
    }

    /// Whether a plugin's table that names `root` thereby unhides or unprotects something.
    pub fn is_unlocked_by_naming(&self, root: &Path, writing: bool) -> bool {
        let safeguard = self.safeguard(root, self.default_grant(root), writing);
        matches!(safeguard, Some(Safeguard::Liftable { .. }))
    }

    /// A grant that covers `path` and lifts nothing.
    pub(crate) fn default_grant(&self, path: &Path) -> &Path {
        if is_within(path, &self.root) { &self.root } else { Path::new("/") }
    }

    /// The rule that refuses `path`, given that the plugin's table names its ancestor `named`.
    pub(crate) fn safeguard(
        &self,
        path: &Path,
        named: &Path,
        writing: bool,
    ) -> Option<Safeguard<'_>> {
        let folded = fold_path(path);
        let within = |roots: &[PathBuf]| roots.iter().any(|root| is_within(folded.as_ref(), root));
        if within(&self.unreachable) {
            return Some(Safeguard::Unreachable);
        } else if writing && within(&self.frozen) {
            return Some(Safeguard::Frozen);
        }
        let lifted = depth_of(named.as_os_str().as_encoded_bytes());
        let mut all = self.match_names(&folded, lifted, writing);
        let mut link = None;
        for (matches, by) in self.match_aliases(&folded, lifted, writing) {
            let is_first_hidden = all.hidden.is_none() && matches.hidden.is_some();
            let is_first = all.hidden.or(all.protected).is_none() && matches.protected.is_some();
            if is_first_hidden || is_first {
                link = by;
            }
            all.hidden = all.hidden.max(matches.hidden);
            all.protected = all.protected.max(matches.protected);
            all.is_frozen |= matches.is_frozen;
        }
        if all.is_frozen {
            return Some(Safeguard::Frozen);
        } else if writing && within(&self.fixed_links) {
            return Some(Safeguard::FixedLink);
        }
        // Only naming the deepest match lifts them all.
        let depth = all.hidden.max(all.protected)?;
        Some(Safeguard::Liftable { is_hidden: all.hidden.is_some(), depth, link })
    }

    /// Matches each name in `folded` that is deeper than `lifted` components.
    fn match_names(&self, folded: &str, lifted: usize, writing: bool) -> NameMatches {
        let mut matches = NameMatches::default();
        let (mut parent, mut in_git, mut end) = ("", false, 0);
        for (name, depth) in folded.split('/').zip(1..) {
            end += name.len();
            if depth > lifted {
                if self.is_hidden_name(&folded[..end], parent, name, in_git) {
                    matches.hidden = Some(depth);
                } else if writing && protected::is_protected(parent, name) {
                    matches.protected = Some(depth);
                }
            }
            in_git = leads_into_git(in_git, parent, name);
            (parent, end) = (name, end + 1);
        }
        matches.is_frozen = writing && CONFIGURATION_NAMES.contains(&parent);
        matches
    }

    /// Whether the folded `path` is hidden for its last `name`, whatever the folders above it are.
    fn is_hidden_name(&self, path: &str, parent: &str, name: &str, in_git: bool) -> bool {
        let matches = |pattern: &HidePattern| {
            pattern.name.as_ref().is_none_or(|it| it.matches_with(name, GLOB_OPTIONS))
                && pattern.path.matches_with(path, GLOB_OPTIONS)
        };
        in_git && secrets::is_secret_in_git(name)
            // A folder named `NAME.git` may be a bare repository.
            || name == "objects" && parent.ends_with(".git")
            || secrets::is_secret(parent, name) && !self.public_paths.contains(path)
            || self.hidden_paths.contains(path)
            || self.hidden_patterns.iter().any(matches)
    }
}

/// Whether what `name` holds is Git's own, given whether its `parent` is `in_git`. Submodules and
/// worktrees have their own `config` and `objects` deep in `.git`, but a branch may have such a name too.
fn leads_into_git(in_git: bool, parent: &str, name: &str) -> bool {
    name == ".git" || in_git && (parent, name) != (".git", "refs")
}

fn ending_in(glob: &str) -> Result<Pattern, glob::PatternError> {
    Pattern::new(&format!("**/{}", fold(glob)))
}
