//! Paths in the form in which safeguards compare them.

use std::path::Path;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};

pub(super) fn fold_path(path: &Path) -> String {
    fold(&path.to_string_lossy())
}

/// How many components an absolute, normalised path has, counting `/` as one.
pub(super) fn depth_of(path: &[u8]) -> usize {
    if path == b"/" { 1 } else { 1 + path.iter().filter(|byte| **byte == b'/').count() }
}

/// Maps all spellings that a case-insensitive file system treats as one name to the same string.
pub(super) fn fold(text: &str) -> String {
    // Saves 21% of a search of small files.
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
