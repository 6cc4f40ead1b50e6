use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};

use crate::path::is_within;

const SECRET_NAMES: &[&str] = &[
    ".env",
    ".envrc",
    ".ssh",
    ".aws",
    ".gnupg",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".git-credentials",
];
const PROTECTED_NAMES: &[&str] = &[".git", ".husky", ".vscode", ".cargo", ".claude", ".mcp.json"];
const CONFIGURATION_NAMES: &[&str] = &["paddock.toml", "paddock.lock"];

/// The workspace, and the rules that hold even inside a grant. They apply in any letter case and
/// at any depth.
#[derive(Debug, Clone)]
pub struct Workspace {
    root: PathBuf,
    hide: Vec<Pattern>,
    frozen: Vec<PathBuf>,
    unreachable: Vec<PathBuf>,
}

/// A `hide` pattern that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("bad hide pattern {pattern:?}: {cause}")]
pub struct HideError {
    pattern: String,
    cause: &'static str,
}

/// Why a path inside a grant is refused all the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Safeguard {
    Unreachable,
    Frozen,
    /// Each holds the number of components in the path that a plugin's table would have to name.
    Hidden(usize),
    Protected(usize),
}

impl Workspace {
    /// The rules for a workspace at the absolute, resolved `root`.
    pub fn new(root: PathBuf) -> Self {
        Self { root, hide: Vec::new(), frozen: Vec::new(), unreachable: Vec::new() }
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
            Pattern::new(&format!("**/{}", fold(tail))).map_err(|error| error.msg)
        };
        self.hide.push(glob.map_err(|cause| HideError { pattern: pattern.to_owned(), cause })?);
        Ok(())
    }

    /// Hides the one absolute, resolved `path`.
    pub fn hide_path(&mut self, path: &Path) {
        self.hide.extend(Pattern::new(&Pattern::escape(&fold(&path.to_string_lossy()))));
    }

    /// Makes `path` and all below it never writable.
    pub fn freeze(&mut self, path: &Path) {
        self.frozen.push(fold(&path.to_string_lossy()).into());
    }

    /// Makes `path` and all below it never reachable.
    pub fn wall_off(&mut self, path: &Path) {
        self.unreachable.push(fold(&path.to_string_lossy()).into());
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
        let named = if is_within(root, &self.root) { &self.root } else { Path::new("/") };
        matches!(
            self.safeguard(root, named, writing),
            Some(Safeguard::Hidden(_) | Safeguard::Protected(_))
        )
    }

    /// The rule that refuses `path`, given that the plugin's table names its ancestor `named`.
    pub(crate) fn safeguard(&self, path: &Path, named: &Path, writing: bool) -> Option<Safeguard> {
        let folded = fold(&path.to_string_lossy());
        let within = |roots: &[PathBuf]| roots.iter().any(|root| is_within(folded.as_ref(), root));
        if within(&self.unreachable) {
            return Some(Safeguard::Unreachable);
        } else if writing && within(&self.frozen) {
            return Some(Safeguard::Frozen);
        }
        let named_depth = named.components().count();
        let (mut parent, mut in_git, mut end) = ("", false, 0);
        for (name, depth) in folded.split('/').zip(1..) {
            end += name.len();
            if writing && end == folded.len() && CONFIGURATION_NAMES.contains(&name) {
                return Some(Safeguard::Frozen);
            }
            if depth > named_depth {
                let git_config = in_git && name == "config";
                if is_secret(name) || git_config || self.is_hidden_by_user(&folded[..end]) {
                    return Some(Safeguard::Hidden(depth));
                } else if writing && is_protected(parent, name) {
                    return Some(Safeguard::Protected(depth));
                }
            }
            // Submodules keep their own `config` deep in `.git`, but a branch may be called that too.
            in_git = name == ".git" || in_git && (parent, name) != (".git", "refs");
            (parent, end) = (name, end + 1);
        }
        None
    }

    fn is_hidden_by_user(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        self.hide.iter().any(|pattern| pattern.matches_with(path, options))
    }
}

fn is_secret(name: &str) -> bool {
    SECRET_NAMES.contains(&name) || name.starts_with(".env.") && name != ".env.example"
}

fn is_protected(parent: &str, name: &str) -> bool {
    PROTECTED_NAMES.contains(&name) || (parent, name) == (".github", "workflows")
}

/// One spelling for all that a file system which ignores case may take for the same name.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let letters = text.chars().filter(|letter| !is_ignored_by_hfs(*letter));
    let letters = DecomposingNormalizerBorrowed::new_nfd().normalize_iter(letters);
    // `ſ` needs the last two steps to become `s`, and `ẞ` all three to become `ss`.
    let letters = letters.flat_map(char::to_lowercase).flat_map(char::to_uppercase);
    let letters = letters.flat_map(char::to_lowercase);
    ComposingNormalizerBorrowed::new_nfc().normalize_iter(letters).collect()
}

/// Invisible marks that HFS+ skips when it compares names.
fn is_ignored_by_hfs(letter: char) -> bool {
    matches!(u32::from(letter), 0x200c..=0x200f | 0x202a..=0x202e | 0x206a..=0x206f | 0xfeff)
}
