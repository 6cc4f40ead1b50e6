//! Turns the paths in a configuration into grants.

use std::path::{Path, PathBuf};

use paddock_grants::{NetRule, Rights};

use super::Config;
use crate::{
    Result,
    paths::{resolve, resolve_parent},
};

impl Config {
    /// The three lists of a table, with their paths resolved.
    pub(crate) fn rights(
        &self,
        read_only: Option<&[PathBuf]>,
        fs_write: Option<&[PathBuf]>,
        network: Option<&[NetRule]>,
    ) -> Rights {
        let roots = |paths: &[PathBuf]| -> Vec<_> {
            paths.iter().map(|path| resolve(&self.workspace, path)).collect()
        };
        // A granted link is readable under its own name too. That name is never writable, or a
        // guest could replace a harmless link named `.vscode` with a real folder.
        let written = read_only.into_iter().chain(fs_write).flatten();
        let links = written
            .map(|path| resolve_parent(&self.workspace, path))
            .filter(|path| path.is_symlink());
        Rights {
            read_only: read_only.map(|paths| roots(paths).into_iter().chain(links).collect()),
            fs_write: fs_write.map(roots),
            network: network.map(<[NetRule]>::to_vec),
        }
    }

    /// Refuses a granted path that is empty, or looks like a pattern or a variable.
    pub(super) fn check_paths(&self) -> Result<()> {
        let check = |table: &[&str], lists: [Option<&Vec<PathBuf>>; 2]| {
            for (key, paths) in ["read_only", "fs_write"].into_iter().zip(lists) {
                if let Some(cause) =
                    paths.into_iter().flatten().find_map(|path| self.path_mistake(path))
                {
                    return Err(self.error(&[table, &[key]].concat(), cause));
                }
            }
            Ok(())
        };
        for (name, plugin) in &self.tables.plugins {
            check(&["plugins", name], [Some(&plugin.read_only), Some(&plugin.fs_write)])?;
            for (tool, own) in &plugin.tools {
                check(
                    &["plugins", name, "tools", tool],
                    [own.read_only.as_ref(), own.fs_write.as_ref()],
                )?;
            }
        }
        self.tables.agents.iter().try_for_each(|(name, agent)| {
            check(&["agents", name], [agent.read_only.as_ref(), agent.fs_write.as_ref()])
        })
    }

    fn path_mistake(&self, path: &Path) -> Option<String> {
        let text = path.to_string_lossy();
        if text.is_empty() {
            return Some("a path is empty; the whole workspace is \".\"".into());
        }
        let is_pattern = text.contains('*') || text.starts_with('$');
        (is_pattern && !self.workspace.join(path).exists()).then(|| {
            format!(
                "{text:?} is not a path: a grant names a file or folder, with no `*` or variable"
            )
        })
    }
}
