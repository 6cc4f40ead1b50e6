//! Moving a file, or a folder with all that is in it.

use std::path::{Path, PathBuf};

use paddock_grants::Access;
use rustix::{fs::FileType, io::Errno};

use super::{LastLink, Result, Transaction, read::NOT_REGULAR, write::check_length};
use crate::{Status, locked, stage::is_private};

const MOVES_LINK: &str = "a link that is moved may lead somewhere else";

impl Transaction {
    pub fn rename(&mut self, from: &Path, to: &Path) -> Result<()> {
        let (from, to) = (self.writing(from, LastLink::Keep)?, self.writing(to, LastLink::Keep)?);
        let (moved, replaced) = (self.stage.status(&from)?, self.find_in_folder(&to)?);
        if from == to {
            return Ok(());
        } else if to.starts_with(&from) && moved.is_folder() {
            return Err(Errno::INVAL.into());
        }
        self.check_movable(&from, &to, &moved)?;
        if let Some(replaced) = &replaced {
            self.check_replaceable(&to, replaced, moved.is_folder())?;
            self.check_removable(&to)?;
        }
        self.check_removable(&from)?;
        self.check_folder_permission(&to)?;
        let moves = self.list_moves(from, to, moved)?;
        // Everything that can fail comes first, so that no folder is left half moved.
        for (index, (old, new, status)) in moves.iter().enumerate() {
            let node = self.stage_existing(old, *status)?;
            if is_private(old) != is_private(new) {
                self.carry_over(&node)?;
            }
            self.stage_path(new, replaced.filter(|_| index == 0))?;
        }
        for (old, new, _) in &moves {
            let node = self.stage_path(old, None)?.node.take();
            node.iter().for_each(|node| locked(node).is_opaque = true);
            self.stage_path(new, None)?.node = node;
        }
        Ok(())
    }

    /// Moving a folder writes everything in it, under its old name and under its new one.
    fn list_moves(
        &self,
        from: PathBuf,
        to: PathBuf,
        status: Status,
    ) -> Result<Vec<(PathBuf, PathBuf, Status)>> {
        let (mut moves, mut next) = (vec![(from.clone(), to, status)], 0);
        while let Some((old_folder, new_folder, status)) = moves.get(next).cloned() {
            next += 1;
            if !status.is_folder() {
                continue;
            }
            for old in self.stage.children(&old_folder)? {
                let new = new_folder.join(old.file_name().unwrap_or_default());
                if !self.may_write(&old) {
                    let reason = "it holds something hidden or protected";
                    return Err(self.forbid(Access::Write, &from, reason));
                } else if !self.may_write(&new) {
                    return Err(self.refuse(&new, &new, Access::Write));
                }
                let status = self.stage.status(&old)?;
                self.check_movable(&old, &new, &status)?;
                moves.push((old, new, status));
            }
        }
        Ok(moves)
    }

    fn check_movable(&self, from: &Path, to: &Path, status: &Status) -> Result<()> {
        self.check_hard_link(from, status)?;
        self.check_content_to_move(from, status)?;
        match status.kind {
            FileType::RegularFile | FileType::Directory => check_length(to),
            FileType::Symlink => Err(self.forbid(Access::Write, from, MOVES_LINK)),
            _ => Err(self.forbid(Access::Write, from, NOT_REGULAR)),
        }
    }
}
