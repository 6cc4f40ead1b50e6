//! What a program has left in an overlay's upper layer.

use std::{
    fs::Metadata,
    io,
    path::{Path, PathBuf},
};

use paddock_workspace::Time;

use super::{
    caches::{CacheRules, edited_packages},
    overlay::Overlay,
};
use crate::sys;

#[derive(Default)]
pub(super) struct UpperLayer {
    /// Each folder comes before what it holds.
    pub written: Vec<Written>,
    /// Build products, by the path that the jail has for them and their place in the layer.
    pub kept: Vec<(PathBuf, PathBuf)>,
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

pub(super) struct Written {
    pub path: PathBuf,
    pub in_upper: PathBuf,
    pub found: Metadata,
    /// Whether it is a folder that holds nothing but what the layer has in it.
    pub is_opaque: bool,
    /// False for a folder that is in the layer only because of what it holds.
    pub is_change: bool,
    /// Whether it lies among build products, and so must be taken out before those are kept.
    pub is_in_kept: bool,
}

impl UpperLayer {
    /// While the program runs it can swap any path for a link, so modes are changed only once it
    /// `has_ended`.
    pub fn add(&mut self, overlay: &Overlay, caches: &CacheRules, started: Time, has_ended: bool) {
        let (mut ahead, kept_before) = (vec![(overlay.path.clone(), false)], self.kept.len());
        while let Some((path, is_in_opaque)) = ahead.pop() {
            match self.add_entry(overlay, caches, &path, is_in_opaque, has_ended) {
                Ok(entries) => ahead.extend(entries.into_iter().rev()),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => self.unreadable.push((path, error)),
            }
        }
        let kept = self.kept[kept_before..].iter();
        for path in kept.flat_map(|(folder, _)| edited_packages(overlay, folder, started)) {
            let in_upper = overlay.in_upper(&path);
            if let Ok(found) = in_upper.symlink_metadata() {
                self.written.push(Written {
                    path,
                    in_upper,
                    found,
                    is_opaque: false,
                    is_change: true,
                    is_in_kept: true,
                });
            }
        }
    }

    /// Returns what is in it.
    fn add_entry(
        &mut self,
        overlay: &Overlay,
        caches: &CacheRules,
        path: &Path,
        is_in_opaque: bool,
        has_ended: bool,
    ) -> io::Result<Vec<(PathBuf, bool)>> {
        let (in_upper, is_root) = (overlay.in_upper(path), path == overlay.path);
        let found = in_upper.symlink_metadata()?;
        if has_ended {
            sys::unlock(&in_upper, &found)?;
        }
        if !is_root && caches.is_kept(overlay, path, &in_upper) {
            self.kept.push((path.to_owned(), in_upper));
            return Ok(Vec::new());
        } else if !is_root && !overlay.kind.is_staged() {
            return Ok(Vec::new());
        }
        let is_opaque = found.is_dir() && !is_root && (is_in_opaque || sys::is_opaque(&in_upper));
        let names = if found.is_dir() { sys::names(&in_upper)? } else { Vec::new() };
        if !is_root {
            let is_same_folder = |below: Metadata| {
                below.is_dir() && sys::kept_mode(&below) == sys::kept_mode(&found)
            };
            let is_change = !found.is_dir()
                || is_opaque
                || !overlay.below_upper(path).is_some_and(is_same_folder);
            self.written.push(Written {
                path: path.to_owned(),
                in_upper,
                found,
                is_opaque,
                is_change,
                is_in_kept: false,
            });
        }
        Ok(names.iter().map(|name| (path.join(name), is_opaque)).collect())
    }
}
