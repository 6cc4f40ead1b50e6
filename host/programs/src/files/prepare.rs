//! Fills the overlays before a jail starts.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::{MetadataExt, symlink},
    path::{Path, PathBuf},
    sync::mpsc,
};

use paddock_workspace::{FileError, Handle, LastLink, LinkedSecrets, StagedEntry, Transaction};

use super::{
    JailFiles, Mount, MountArguments, MountKind,
    caches::Redating,
    holder,
    overlay::Overlay,
    walk::{Region, Survey},
};
use crate::{git::GitFolder, layers::LayerRecord, sys};

impl JailFiles {
    /// Makes what `mounts` need on the host, and returns bubblewrap's arguments for them.
    pub(super) fn add_mounts(&mut self, mounts: &[Mount]) -> io::Result<MountArguments> {
        let mut all = MountArguments::default();
        for (number, mount) in mounts.iter().enumerate() {
            let (path, own) = (mount.path.as_path(), self.layer.scratch().join(number.to_string()));
            let outer = mounts[..number].iter().rfind(|outer| path.starts_with(&outer.path));
            if outer.is_none()
                && let Some(content) = mount.as_copy()
            {
                all.copies.push((path.to_owned(), content));
                continue;
            }
            let is_in_overlay = self.overlays.iter().any(|it| path.starts_with(&it.path));
            let is_late = is_in_overlay || mount.kind.is_overlay();
            let arguments = if is_late { &mut all.late } else { &mut all.early };
            let outer =
                outer.and_then(|outer| self.overlays.iter_mut().find(|it| it.path == outer.path));
            // If bubblewrap made these in an overlay, they would count as the program's writes.
            match (outer, &mount.kind) {
                (Some(outer), MountKind::Link(target)) => {
                    outer.show(path, |place| symlink(target, place))?;
                    continue;
                }
                (Some(outer), kind) if matches!(kind, MountKind::Text(_)) || path.is_file() => {
                    outer.show(path, |place| File::create_new(place).map(drop))?;
                }
                (Some(outer), _) => outer.show_folder(path)?,
                (None, _) => {}
            }
            if mount.kind == MountKind::Empty && path == self.grant.workspace().root() {
                self.empty_workspace = Some(own.clone());
            }
            let (option, source) = match &mount.kind {
                MountKind::ReadOnly | MountKind::Setting => ("--ro-bind", path),
                MountKind::Writable => ("--bind", path),
                MountKind::Link(target) => ("--symlink", target.as_path()),
                MountKind::Text(text) => {
                    fs::write(&own, text).map(|()| ("--ro-bind", own.as_path()))?
                }
                MountKind::Empty => fs::create_dir(&own).map(|()| ("--bind", own.as_path()))?,
                _ => {
                    let overlay = Overlay::create(mount.clone(), &own)?;
                    arguments.extend(overlay.arguments());
                    self.overlays.push(overlay);
                    continue;
                }
            };
            arguments.extend([option.into(), source.into(), path.into()]);
        }
        Ok(all)
    }

    /// Masks what is hidden, and shows the `copied` files. Returns `last` if its products can be used.
    pub(super) fn show_grant(
        &mut self,
        copied: &[PathBuf],
        last: Option<LayerRecord>,
    ) -> io::Result<Option<LayerRecord>> {
        let redating = last.as_ref().map(|last| Redating::new(last, self.started));
        for overlay in self.overlays.iter().filter(|overlay| overlay.kind == MountKind::Granted) {
            self.survey.add(&overlay.path, &self.grant, &self.caches, &|path, entry, region| {
                if let (Some(redating), Region::Source) = (&redating, region) {
                    entry.metadata().iter().for_each(|found| redating.check(path, found));
                }
            })?;
        }
        let links = self.links_to_hidden(copied)?;
        self.survey.masks.extend_from_slice(&links);
        self.survey.hidden.extend_from_slice(&links);
        for path in copied {
            self.survey.add_file(path);
            if let Some(redating) = &redating {
                redating.check(path, &path.symlink_metadata()?);
            }
            show_in(&mut self.overlays, path, |overlay| overlay.show_copy(path, None))?;
        }
        for path in &self.survey.masks {
            show_in(&mut self.overlays, path, |overlay| overlay.hide(path))?;
        }
        self.show_git()?;

        let redated = redating.and_then(Redating::finish);
        let was_hidden = |last: &LayerRecord| self.hidden().is_subset(&last.hidden);
        let Some((last, mut redated)) = last.filter(was_hidden).zip(redated) else {
            return Ok(None);
        };
        // A copy would take the place of the mask.
        redated.retain(|file| !links.contains(&file.path));
        for file in &redated {
            show_in(&mut self.overlays, &file.path, |it| {
                it.show_copy(&file.path, Some(file.shown))
            })?;
        }
        self.redated = redated;
        Ok(Some(last))
    }

    /// The files that the jail would see, but that are hard links to hidden ones.
    fn links_to_hidden(&self, copied: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
        let grant = &self.grant;
        if self.roots.is_empty() {
            return Ok(Vec::new());
        }
        let secrets = LinkedSecrets::find(grant, &self.survey.masks);
        if secrets.is_empty() {
            return Ok(Vec::new());
        }
        let (links, found_links) = mpsc::channel();
        let check = |path: &Path, found: io::Result<fs::Metadata>| {
            if found.is_ok_and(|found| secrets.has(path, (found.dev(), found.ino()))) {
                drop(links.send(path.to_owned()));
            }
        };
        copied.iter().for_each(|path| check(path, path.symlink_metadata()));
        for overlay in self.overlays.iter().filter(|overlay| overlay.kind == MountKind::Granted) {
            Survey::default().add(&overlay.path, grant, &self.caches, &|path, entry, _| {
                check(path, entry.metadata());
            })?;
        }
        Ok(found_links.try_iter().collect())
    }

    fn show_git(&mut self) -> io::Result<()> {
        let masks = HashSet::<&Path>::from_iter(self.survey.masks.iter().map(PathBuf::as_path));
        let hidden_names =
            HashSet::<_>::from_iter(masks.iter().filter_map(|path| path.file_name()));
        let is_hidden = |path: &Path| {
            // The names first, which is much quicker for the many entries that have none of them.
            path.iter().any(|name| hidden_names.contains(name))
                && path.ancestors().any(|it| masks.contains(it))
        };
        for config in &self.survey.git_configs {
            let Some(git) = config.parent().and_then(|folder| GitFolder::read(folder).ok()) else {
                continue;
            };
            let mut files = git.patched_indexes(is_hidden);
            files.push((config.clone(), git.cleaned_config.clone().into()));
            for (path, bytes) in files {
                // Git trusts the dates in its index only as far as they are before the index's own.
                let status = (0o644, sys::modified(&path.symlink_metadata()?));
                show_in(&mut self.overlays, &path, |it| {
                    it.show_file(&path, status, |file| file.write_all(&bytes))
                })?;
            }
            self.git_folders.push(git);
        }
        Ok(())
    }

    /// Shows what the call has written so far.
    pub(super) fn show_staged(&mut self, files: &mut Transaction) -> io::Result<()> {
        let previous = files.swap_view(self.view(drop));
        let shown = files.staged_entries().into_iter().try_for_each(|(path, entry)| {
            show_in(&mut self.overlays, &path, |overlay| match entry {
                StagedEntry::Removed => overlay.hide(&path),
                StagedEntry::Folder => overlay.show_folder(&path),
                StagedEntry::File { modified } => {
                    let staged = files.in_private_tmp(&path).unwrap_or_else(|| path.clone());
                    self.diverged.insert(path.clone(), modified);
                    let status = (files.mode(&staged).unwrap_or(0o644), modified);
                    overlay.show_file(&path, status, |copy| copy_staged(files, &staged, copy))
                }
            })
        });
        files.swap_view(previous);
        shown
    }

    /// Gives the jail what the `last` one kept, but not where one of `mounts` is to be made: that
    /// would follow any link among the products.
    pub(super) fn restore_kept(&mut self, last: &LayerRecord, mounts: &[Mount]) {
        for (number, kept) in last.kept.iter().enumerate() {
            if !mounts.iter().any(|mount| mount.path.starts_with(&kept.path))
                && let Some(overlay) = holder(&mut self.overlays, &kept.path)
            {
                let source = self.layer.kept().join(number.to_string());
                if let Err(error) = self.caches.restore(overlay, kept, &source, last.started) {
                    tracing::debug!(path = ?kept.path, %error, "build products are not restored");
                }
            }
        }
    }
}

/// Has `show` change the overlay that holds `path`, if the grant decides what that one shows.
fn show_in(
    overlays: &mut [Overlay],
    path: &Path,
    show: impl FnOnce(&mut Overlay) -> io::Result<()>,
) -> io::Result<()> {
    let overlay = holder(overlays, path).filter(|it| it.kind.is_staged() && it.path != path);
    overlay
        .map_or(Ok(()), show)
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}

fn copy_staged(files: &mut Transaction, path: &Path, copy: &mut File) -> io::Result<()> {
    let failed = |error: FileError| io::Error::other(error);
    let Handle::File(file) = files.open_to_read(path, LastLink::Keep).map_err(failed)? else {
        return Ok(());
    };
    let mut offset = 0;
    loop {
        let (bytes, is_end) = file.read(u64::MAX, offset).map_err(failed)?;
        copy.write_all(&bytes)?;
        offset += bytes.len() as u64;
        if is_end || bytes.is_empty() {
            return Ok(());
        }
    }
}
