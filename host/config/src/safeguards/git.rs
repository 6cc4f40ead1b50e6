//! Finds what belongs to a Git repository but lies outside a folder called `.git`.
//!
//! Git points at such places from text files. Each pointer is treated as a link, so the place that
//! it names is safeguarded as if it were in `.git`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use crate::paths::{absolute, resolve};

#[derive(Default)]
pub(super) struct GitPointers {
    /// The places that each pointer names, with their links not yet followed.
    pub targets: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
}

impl GitPointers {
    /// For a `folder` with `HEAD`, `objects` and `refs` in it.
    pub fn add_git_folder(&mut self, folder: &Path) {
        let is_in_dot_git = folder.iter().any(|name| name == ".git");
        if !is_in_dot_git {
            // A bare repository.
            self.add(folder.join(".git"), folder.to_owned());
        }
        let work_tree = folder.parent().filter(|_| folder.ends_with(".git"));
        self.add_repository(folder, work_tree.unwrap_or(folder));
    }

    /// For a worktree or submodule, whose `.git` is a file or a link.
    pub fn add_git_file(&mut self, work_tree: &Path) {
        let pointer = work_tree.join(".git");
        let mut folder = resolve(work_tree, &pointer);
        if let Some(target) = read(&pointer).strip_prefix("gitdir:") {
            self.add(pointer, work_tree.join(target.trim()));
            folder = resolve(work_tree, work_tree.join(target.trim()));
        }
        // A worktree shares the objects and configuration of the main repository.
        let pointer = folder.join("commondir");
        if let Some(target) = read(&pointer).lines().next() {
            self.add(pointer, folder.join(target));
            folder = resolve(work_tree, folder.join(target));
        }
        self.add_repository(&folder, work_tree);
    }

    fn add_repository(&mut self, folder: &Path, work_tree: &Path) {
        for line in read(&folder.join("config")).lines() {
            let Some((key, value)) = line.split_once('=') else { continue };
            let value = value.trim().trim_matches('"');
            if key.trim().eq_ignore_ascii_case("hookspath") && !value.is_empty() {
                self.add(folder.join("hooks"), absolute(work_tree, value));
            }
        }
        // Alternates are other object stores, which may have alternates in turn.
        let pointer = folder.join("objects/info/alternates");
        let (mut stores, mut seen) = (vec![folder.join("objects")], BTreeSet::new());
        while let Some(store) = stores.pop() {
            let list = read(&store.join("info/alternates"));
            for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
                let other = store.join(line.trim_matches('"'));
                let real = resolve(work_tree, &other);
                if seen.insert(real.clone()) {
                    self.add(pointer.clone(), other);
                    stores.push(real);
                }
            }
        }
    }

    fn add(&mut self, pointer: PathBuf, target: PathBuf) {
        self.targets.entry(pointer).or_default().insert(target);
    }
}

/// Empty unless it is a regular file of a sensible size.
fn read(path: &Path) -> String {
    let is_small = |status: fs::Metadata| status.is_file() && status.len() < 1 << 20;
    let bytes = path.metadata().is_ok_and(is_small).then(|| fs::read(path).ok()).flatten();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}
