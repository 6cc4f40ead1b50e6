//! Finds the safeguards that depend on what is on disk: the targets of safeguarded links, Git's
//! folders under other names, and keys that only their content gives away.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::PoisonError,
    time::SystemTime,
};

use paddock_grants::{LinkTargets, Workspace};
use paddock_sandbox::JsonCache;

use super::{contents, git::GitPointers, listings::WalkRoot};
use crate::{
    Config,
    paths::{FollowedLink, follow_links, resolve},
    user_files::imports,
};

/// For a read-only grant outside the workspace, which may be all of `/`. Where tools can write
/// there is no limit, or a guest could make enough folders to push a link out of the scan.
const MAX_FOLDERS_OUTSIDE: usize = 5000;

impl Config {
    /// `workspace` with the safeguards that its files, and those of other grants, call for now.
    pub(crate) fn scan(&self, mut workspace: Workspace) -> Workspace {
        let mut listings = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
        let (roots, hide_list) = (self.walk_roots(), workspace.hide_list_key());
        let key = [self.workspace.as_os_str().as_encoded_bytes(), hide_list.as_bytes()];
        let cache = JsonCache::new(&self.home.cache.join("listings"), key);
        listings.update_with(cache, &roots, &self.home.folders(), &workspace, SystemTime::now());
        let roots = roots.into_iter().map(|root| root.path);
        let mut hidden = BTreeSet::from_iter(roots.filter(|root| workspace.is_hidden(root)));
        let (mut links, mut git) = (Vec::new(), GitPointers::default());
        let mut imports = BTreeMap::new();
        for (folder, listing) in listings.iter() {
            let own = listing.instructions.iter().filter(|file| file.starts_with(&self.workspace));
            imports.extend(own.map(|file| (file.clone(), imported_paths(file))));
            listing.to_examine.iter().for_each(|path| contents::examine(path, &mut workspace));
            let examined = listing.to_examine.iter().filter(|path| workspace.is_hidden(path));
            hidden.extend(listing.hidden.iter().chain(examined).cloned());
            links.extend_from_slice(&listing.links);
            if listing.is_git_folder {
                git.add_git_folder(folder);
            }
            if listing.has_git_file {
                git.add_git_file(folder);
            }
        }
        // An import is protected as if the file that names it were a link to it.
        imports.retain(|_, paths| !paths.is_empty());
        links.extend(git.targets.keys().chain(imports.keys()).cloned());
        // The order decides which of several links a denial names.
        links.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        let hidden = RefCell::new(hidden);
        workspace.add_links(&links, |link| {
            let pointed_at = git.targets.get(link).into_iter().flatten();
            let pointed_at =
                pointed_at.chain(imports.get(link).into_iter().flatten()).map(PathBuf::as_path);
            let targets = self.targets(link, pointed_at);
            // A link to a folder that it lies in would make a place of the whole workspace.
            let elsewhere = targets.paths.iter().filter(|target| !link.starts_with(target));
            hidden.borrow_mut().extend(elsewhere.cloned());
            targets
        });
        workspace.set_hidden_places(hidden.into_inner());
        workspace
    }

    /// Where `link` leads, and each path that it points at as one of Git's pointers or by an import.
    fn targets<'a>(
        &self,
        link: &'a Path,
        pointed_at: impl Iterator<Item = &'a Path>,
    ) -> LinkTargets {
        let mut targets = LinkTargets::default();
        for start in pointed_at.chain(link.is_symlink().then_some(link)) {
            let (followed, end) = follow_links(&self.workspace, start);
            for FollowedLink { link: other, rest } in followed {
                if !rest.as_os_str().is_empty() {
                    targets.folder_links.push(other);
                } else if other != link {
                    targets.paths.push(other);
                }
            }
            targets.paths.push(end);
        }
        targets
    }

    fn walk_roots(&self) -> Vec<WalkRoot> {
        let mut roots = vec![WalkRoot { path: self.workspace.clone(), max_folders: usize::MAX }];
        for (_, table) in self.plugins() {
            let writable = table.fs_write.iter().map(|path| (path, usize::MAX));
            let readable = table.read_only.iter().map(|path| (path, MAX_FOLDERS_OUTSIDE));
            for (path, max_folders) in writable.chain(readable) {
                // Even a root in the workspace is added, since it may lie in a skipped folder.
                roots.push(WalkRoot { path: resolve(&self.workspace, path), max_folders });
            }
        }
        // Unlimited walks go first: a later walk does not enter the folders of an earlier one.
        roots.sort_by_key(|root| root.max_folders != usize::MAX);
        roots
    }
}

/// Those that do not exist yet are included, or a tool could plant one.
fn imported_paths(file: &Path) -> Vec<PathBuf> {
    let text = paddock_text::read(file).unwrap_or_default();
    imports::collect(file, &text, paddock_text::read).into_iter().map(|it| it.path).collect()
}
