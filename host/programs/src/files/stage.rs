//! Stages a program's writes. Each goes through the file guard, as a component's would.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::{Arc, atomic::Ordering::Relaxed, mpsc},
};

use paddock_grants::{Access, Denial};
use paddock_workspace::{
    FileError, Handle, LastLink, NewTimes, OpenFile, Status, ToolView, Transaction,
};
use rustix::{
    fs::{FileType, OFlags},
    io::Errno,
};

use super::{JailFiles, upper::Written};
use crate::{git, sys};

const CHUNK_BYTES: u64 = 256 << 10;
const HISTORY_CHANGED: &str = "git's branches, commits and stashes cannot be changed here, so nothing \
    that this command changed was kept";
const GIT_CHANGED: &str = "changes in .git are not kept";
const CHANGED_SINCE: &str =
    "someone else has changed it, so what was written there before this call is dropped";
/// Of the files whose staging was dropped.
const MAX_NAMED: usize = 10;

/// What was left out when a program's writes were staged.
#[derive(Debug, Default)]
pub struct Staged {
    /// Writes that the grant refuses.
    pub denials: Vec<Denial>,
    /// Sentences about the others.
    pub notes: Vec<String>,
    /// Nothing was staged, since the writes make no sense without some that cannot be kept.
    pub is_refused: bool,
}

/// What becomes of a write to a path that has changed on the host since the jail started.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IfChanged {
    Conflict,
    Skip,
}

enum Failure {
    /// The path is as it was, and the rest can be staged.
    Skipped(Errno),
    Fatal(FileError),
}

struct Stager<'a> {
    jail: &'a JailFiles,
    files: &'a mut Transaction,
    if_changed: IfChanged,
    /// The paths that were skipped for having changed.
    changed: Vec<Denial>,
}

impl JailFiles {
    /// An error leaves `files` with only a part of the writes.
    pub fn stage_writes(
        &self,
        files: &mut Transaction,
        has_ended: bool,
        if_changed: IfChanged,
    ) -> Result<Staged, FileError> {
        let so_far;
        let upper = if has_ended {
            self.final_upper.get_or_init(|| self.read_upper(true))
        } else {
            so_far = self.read_upper(false);
            self.has_staged.fetch_or(so_far.written.iter().any(|it| it.is_change), Relaxed);
            &so_far
        };
        let is_in_git = |written: &&Written| {
            self.git_folders.iter().any(|folder| written.path.starts_with(&folder.path))
        };
        let (mut in_git, others): (Vec<_>, Vec<_>) = upper.written.iter().partition(is_in_git);
        in_git.retain(|written| !written.found.is_dir());
        if in_git.iter().any(|written| git::is_reference(&written.path)) {
            // Else `git stash` would take changes out of the work tree, and put them nowhere.
            let notes = vec![HISTORY_CHANGED.to_owned()];
            return Ok(Staged { denials: Vec::new(), notes, is_refused: true });
        }
        let mut staged = Staged::default();
        staged.notes.extend(self.git_note(&in_git));
        let not_kept = |path: &Path, cause: &dyn std::fmt::Display| {
            format!("{} was not kept: {cause}", self.grant.workspace().display(path))
        };
        staged.notes.extend(upper.unreadable.iter().map(|(path, error)| not_kept(path, error)));

        let (sender, denials) = mpsc::channel();
        let previous = files.swap_view(self.view(move |denial| drop(sender.send(denial))));
        let mut stager = Stager { jail: self, files, if_changed, changed: Vec::new() };
        let (mut skipped, mut result) = (None, Ok(()));
        for written in others.into_iter().filter(|written| written.is_change) {
            if skipped.is_some_and(|folder| written.path.starts_with(folder)) {
                continue;
            }
            let outcome = stager.stage(written);
            // A refused read is this code's look at the old file, so it is not reported.
            let refused = denials.try_iter().filter(|it| it.access == Access::Write);
            let refused = Vec::from_iter(refused.chain(stager.changed.drain(..)));
            match outcome {
                Ok(()) => {}
                Err(Failure::Skipped(errno)) => {
                    skipped = Some(&written.path);
                    staged
                        .notes
                        .extend(refused.is_empty().then(|| not_kept(&written.path, &errno)));
                }
                Err(Failure::Fatal(error)) => {
                    result = Err(error);
                    break;
                }
            }
            staged.denials.extend(refused);
        }
        files.swap_view(previous);
        result.map(|()| staged)
    }

    /// Says what is lost with the files written `in_git`. An index that git has only refreshed is
    /// no loss.
    fn git_note(&self, in_git: &[&Written]) -> Option<String> {
        let mut has_other_changes = in_git.iter().any(|it| !git::is_index_file(&it.path));
        let mut restaged = Vec::new();
        for folder in &self.git_folders {
            let index = folder.index_file();
            let Some(written) = in_git.iter().find(|it| it.path == index) else { continue };
            match folder.restaged_files(&written.in_upper) {
                Some(paths) => restaged.extend(paths),
                None => has_other_changes = true,
            }
        }
        if restaged.is_empty() {
            return has_other_changes.then(|| GIT_CHANGED.to_owned());
        }
        let named = restaged.iter().take(MAX_NAMED);
        let mut names = Vec::from_iter(named.map(|path| self.grant.workspace().display(path)));
        if restaged.len() > MAX_NAMED {
            names.push(format!("and {} more", restaged.len() - MAX_NAMED));
        }
        let names = names.join(", ");
        Some(format!(
            "{GIT_CHANGED}, so nothing was staged or unstaged: git's index is as before for {names}"
        ))
    }

    /// Files that are opened through this view do not count as read by the agent.
    pub(super) fn view(&self, on_denial: impl Fn(Denial) + Send + Sync + 'static) -> ToolView {
        let view = ToolView::new(self.grant.clone(), on_denial);
        ToolView { root: Some("/".into()), sees_tmp: self.sees_tmp, is_search: true, ..view }
    }
}

impl Stager<'_> {
    fn stage(&mut self, written: &Written) -> Result<(), Failure> {
        let in_tmp = self.files.in_private_tmp(&written.path);
        let path = in_tmp.as_deref().unwrap_or(&written.path);
        let present = self.files.stat(path, LastLink::Keep).ok();
        if sys::is_whiteout(&written.found) {
            present.map_or(Ok(()), |status| self.remove(path, &status))
        } else if written.found.is_dir() {
            self.stage_folder(path, written, present)
        } else if written.found.is_file() {
            self.stage_file(path, written, present)
        } else {
            let target = written.in_upper.read_link().ok();
            if target.is_some() && target == self.files.read_link(path).ok().map(PathBuf::from) {
                return Ok(());
            }
            // Links, pipes, sockets and devices alike.
            Err(if target.is_some() { self.files.refuse_link(path) } else { Errno::NOTSUP.into() }
                .into())
        }
    }

    fn stage_folder(
        &mut self,
        path: &Path,
        written: &Written,
        present: Option<Status>,
    ) -> Result<(), Failure> {
        match present {
            Some(status) if status.kind != FileType::Directory => {
                self.remove(path, &status)?;
                self.files.create_folder(path)?;
            }
            Some(_) if written.is_opaque => {
                let is_gone = |name: &str| written.in_upper.join(name).symlink_metadata().is_err();
                ignore_skipped(self.empty(path, is_gone))?;
            }
            Some(_) if !written.is_change => return Ok(()),
            Some(_) => {}
            None => self.files.create_folder(path)?,
        }
        let mode = sys::kept_mode(&written.found);
        // A folder that only leads to the grant may not be given even the mode that it has.
        if self.files.mode_at(path, LastLink::Keep).is_ok_and(|present| present != mode) {
            self.files.set_mode_at(path, mode)?;
        }
        Ok(())
    }

    fn stage_file(
        &mut self,
        path: &Path,
        written: &Written,
        present: Option<Status>,
    ) -> Result<(), Failure> {
        let open =
            || sys::open(&written.in_upper).map_err(|error| Failure::from(FileError::from(error)));
        let source = open()?;
        let found = source
            .metadata()
            .ok()
            .filter(|found| found.is_file())
            .ok_or(Failure::Skipped(Errno::NOTSUP))?;
        let present_file = present.filter(|status| status.kind == FileType::RegularFile);
        let mode = sys::kept_mode(&written.found);
        let has_same_mode = present_file.is_some() && self.files.mode(path) == Some(mode);
        if has_same_mode
            && present_file.is_some_and(|it| it.size == found.len())
            && self.has_content(path, open()?)
        {
            return Ok(());
        } else if let (Some(status), None) = (present, present_file) {
            self.remove(path, &status)?;
        }
        self.note_use(path)?;
        let handle =
            self.files.open_to_write(path, LastLink::Keep, OFlags::CREATE | OFlags::TRUNC)?;
        let Handle::File(file) = &handle else { return Err(Failure::Skipped(Errno::ISDIR)) };
        // The date too, since `make` compares those of the files that it wrote.
        let times = NewTimes { accessed: None, modified: Some(sys::modified(&found)) };
        let copied = copy(source.take(found.len()), file)
            .and_then(|()| if has_same_mode { Ok(()) } else { file.set_mode(mode) });
        copied.and_then(|()| self.files.set_times(&handle, times)).map_err(Failure::Fatal)
    }

    fn has_content(&mut self, path: &Path, mut source: File) -> bool {
        let Ok(Handle::File(file)) = self.files.open_to_read(path, LastLink::Keep) else {
            return false;
        };
        let mut offset = 0;
        while let Ok((present, is_end)) = file.read(CHUNK_BYTES, offset) {
            let mut written = vec![0; present.len()];
            if source.read_exact(&mut written).is_err() || written != present {
                break;
            } else if is_end {
                return true;
            }
            offset += present.len() as u64;
        }
        false
    }

    fn remove(&mut self, path: &Path, status: &Status) -> Result<(), Failure> {
        if status.kind == FileType::Directory {
            self.empty(path, |_| true)?;
            return Ok(self.files.remove_folder(path)?);
        }
        self.note_use(path)?;
        Ok(self.files.remove_file(path)?)
    }

    /// Removes all that it can of the entries in `folder` that are `chosen`.
    fn empty(&mut self, folder: &Path, is_chosen: impl Fn(&str) -> bool) -> Result<(), Failure> {
        let (mut listing, mut paths) = (self.files.list(folder)?, Vec::new());
        while let Some((name, _)) = self.files.next_entry(&mut listing)? {
            paths.extend(is_chosen(&name).then(|| folder.join(name)));
        }
        for path in paths {
            let status = self.files.stat(&path, LastLink::Keep).map_err(Failure::from);
            ignore_skipped(status.and_then(|status| self.remove(&path, &status)))?;
        }
        Ok(())
    }

    fn note_use(&mut self, path: &Path) -> Result<(), Failure> {
        let (grant, start) = (&self.jail.grant, self.jail.started);
        let existed = self.jail.survey.had_file(path);
        if self.if_changed == IfChanged::Skip
            && self.files.has_changed_since(path, start, existed)?
        {
            let shown = grant.workspace().display(path);
            self.changed.push(grant.forbid(Access::Write, shown, CHANGED_SINCE));
            return Err(Failure::Skipped(Errno::STALE));
        }
        Ok(self.files.note_used_since(path, start, existed)?)
    }
}

fn copy(mut source: impl Read, file: &Arc<OpenFile>) -> Result<(), FileError> {
    let mut buffer = Vec::new();
    while source.by_ref().take(CHUNK_BYTES).read_to_end(&mut buffer)? > 0 {
        file.write(&buffer, None)?;
        buffer.clear();
    }
    Ok(())
}

fn ignore_skipped(result: Result<(), Failure>) -> Result<(), Failure> {
    if matches!(result, Err(Failure::Skipped(_))) { Ok(()) } else { result }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        match error {
            FileError::Error(errno) if errno != Errno::IO => Self::Skipped(errno),
            fatal => Self::Fatal(fatal),
        }
    }
}
