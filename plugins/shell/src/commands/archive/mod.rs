//! `tar`, `zip` and `unzip`. The library's `zip` writes a format of its own.

mod tarball;
mod zip_file;

use std::io;

use globset::GlobSet;
pub use tarball::{TAR, tar, with_dashes};
pub use zip_file::{UNZIP, ZIP, unzip, zip};

use super::grep::globs;
use crate::call::{About, Call, Done};
use crate::fs::{self, Entry, Walk};

/// Whether a glob matches the name or one of its folders, by its whole path or its last part.
fn is_excluded(excluded: &GlobSet, name: &str) -> bool {
    let name = name.trim_start_matches("./");
    let parents = name.match_indices('/').map(|(at, _)| &name[..at]);
    parents
        .chain([name])
        .any(|path| excluded.is_match(path) || excluded.is_match(fs::base_name(path)))
}

fn exclusions<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<GlobSet, String> {
    globs(patterns.map(|pattern| pattern.trim_start_matches("./")))
}

/// What an operand brings into an archive, each under its name there.
fn members(
    name: &str,
    path: String,
    is_recursive: bool,
    excluded: &GlobSet,
) -> Result<Vec<Entry>, String> {
    let stored = name.rsplit("../").next().unwrap_or(name).trim_start_matches('/');
    let (mut walk, mut found) = (Walk::new(stored, path, false).about(name)?, Vec::new());
    while let Some(mut entry) = walk.next() {
        if is_excluded(excluded, &entry.name) {
            continue;
        }
        if entry.kind.is_dir() {
            if is_recursive {
                walk.enter(&entry).about(&entry.name)?;
            }
            entry.name = fs::join(&entry.name, "");
        }
        found.push(entry);
    }
    Ok(found)
}

/// Where a member is unpacked. Its folders are made.
fn destination(folder: &str, name: &str) -> io::Result<String> {
    if name.split('/').any(|part| part == "..") {
        return Err(io::Error::other("a member's name may not hold '..'"));
    }
    let path = fs::join(folder, name.trim_start_matches('/'));
    fs::create_parents(&path).map(|()| path)
}

/// A folder that exists keeps its mode: `./` in an archive must not open up the workspace.
fn unpack_folder(path: &str, mode: Option<u32>) -> io::Result<()> {
    if fs::is_dir(path) {
        return Ok(());
    }
    fs::create_dir_all(path)?;
    mode.map_or(Ok(()), |mode| fs::carry_mode(path, mode, true))
}

const NO_LINKS: &str = "links and devices cannot be made here, so it was left out";

/// The members that the operands ask for: all, if there are none.
struct Selection<'a>(Vec<(&'a str, GlobSet, bool)>);

impl<'a> Selection<'a> {
    fn new(operands: &'a [String]) -> Result<Self, String> {
        let each = operands
            .iter()
            .map(|name| Ok((name.trim_end_matches('/'), globs([name.as_str()])?, false)));
        each.collect::<Result<_, _>>().map(Self)
    }

    fn takes(&mut self, member: &str) -> bool {
        let mut is_taken = self.0.is_empty();
        for (name, glob, is_found) in &mut self.0 {
            let is_below = member
                .strip_prefix(*name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
            if is_below || glob.is_match(member) {
                (is_taken, *is_found) = (true, true);
            }
        }
        is_taken
    }

    async fn report_missing(self, call: &mut Call<'_>) -> Done {
        for (name, ..) in self.0.into_iter().filter(|(.., is_found)| !is_found) {
            call.fail(format!("{name}: Not found in archive")).await?;
        }
        Ok(())
    }
}
