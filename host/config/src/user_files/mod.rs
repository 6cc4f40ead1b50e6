//! What users have written for other agents: AGENTS.md or CLAUDE.md, skills and agent files.
//!
//! They may have come with a stranger's repository, so they are read only where a tool may read,
//! never where a path is hidden, and they widen no right.

mod agents;
mod front_matter;
pub(crate) mod imports;
mod instructions;
mod skills;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use paddock_agent::ToolInfo;
use paddock_grants::{Access, CallGrant};

pub(crate) use self::instructions::is_instructions_name;
use crate::{Config, paths::resolve, safeguards::CurrentSafeguards};

/// Reads such files, and notes each one that cannot be used.
pub(crate) struct UserFiles<'a> {
    config: &'a Config,
    safeguards: &'a CurrentSafeguards,
    tools: &'a [Arc<ToolInfo>],
    /// One sentence for each, with its cause.
    pub problems: Vec<String>,
}

impl<'a> UserFiles<'a> {
    pub fn new(
        config: &'a Config,
        safeguards: &'a CurrentSafeguards,
        tools: &'a [Arc<ToolInfo>],
    ) -> Self {
        Self { config, safeguards, tools, problems: Vec::new() }
    }

    /// Where `path` leads, if that may be read.
    fn locate(&self, path: &Path) -> Result<PathBuf, String> {
        let (real, workspace) =
            (resolve(&self.config.workspace, path), self.safeguards.get(self.config));
        let may_read = |tool: &Arc<ToolInfo>| {
            CallGrant::new(String::new(), tool.grant.clone(), workspace.clone())
                .allows_path(&real, Access::Read)
        };
        if !self.tools.iter().any(may_read) {
            Err("no tool may read it".to_owned())
        } else if workspace.is_unlocked_by_naming(&real, false) {
            // Unhidden for one plugin, it would reach agents that lack that plugin.
            Err("it is hidden".to_owned())
        } else {
            Ok(real)
        }
    }

    /// Where `path` leads, and its text.
    fn read(&self, path: &Path) -> Result<(PathBuf, String), String> {
        let real = self.locate(path)?;
        let text = paddock_text::read(&real)?;
        Ok((real, text))
    }

    /// The entries of `folder` in order, but for those that begin with a dot.
    fn list(&mut self, folder: &Path) -> Vec<PathBuf> {
        if !folder.is_dir() {
            return Vec::new();
        }
        let listing =
            self.locate(folder).and_then(|it| fs::read_dir(it).map_err(|e| e.to_string()));
        let names = self.or_note(folder, listing).into_iter().flatten().flatten();
        let names = names.map(|entry| entry.file_name());
        let names = names.filter(|name| !name.as_encoded_bytes().starts_with(b"."));
        let mut paths = Vec::from_iter(names.map(|name| folder.join(name)));
        paths.sort();
        paths
    }

    fn or_note<T>(&mut self, path: &Path, result: Result<T, String>) -> Option<T> {
        let shown = self.display(path);
        result.map_err(|cause| self.problems.push(format!("{shown} is not used: {cause}"))).ok()
    }

    fn display(&self, path: &Path) -> String {
        self.safeguards.base().display(path)
    }
}
