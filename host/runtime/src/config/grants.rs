//! Turns the paths in a configuration into grants, and into the rules that no grant lifts.

use std::{
    env,
    path::{Path, PathBuf},
};

use paddock_grants::{NetRule, Rights, Workspace};

use super::Config;
use crate::{
    Home, Result,
    paths::{in_place, links_to, resolve},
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
        // A granted link can be seen by its own name too. That name is never made writable: a
        // guest could put a real `.vscode` in the place of a harmless link of that name.
        let spelled = read_only.into_iter().chain(fs_write).flatten();
        let links =
            spelled.map(|path| in_place(&self.workspace, path)).filter(|path| path.is_symlink());
        Rights {
            read_only: read_only.map(|paths| roots(paths).into_iter().chain(links).collect()),
            fs_write: fs_write.map(roots),
            network: network.map(<[NetRule]>::to_vec),
        }
    }

    /// Refuses a granted path that cannot be what its writer meant.
    pub(super) fn check_paths(&self) -> Result<()> {
        let check = |table: &[&str], lists: [Option<&Vec<PathBuf>>; 2]| {
            for (key, paths) in ["read_only", "fs_write"].into_iter().zip(lists) {
                if let Some(cause) =
                    paths.into_iter().flatten().find_map(|path| self.fault_in(path))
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

    fn fault_in(&self, path: &Path) -> Option<String> {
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

    /// What is hidden, never writable and never reachable. `scripts` are scripted models' files.
    pub(crate) fn safeguards(&self, scripts: impl Iterator<Item = PathBuf>) -> Result<Workspace> {
        let mut workspace = self.hiding()?;
        self.frozen_files(scripts).iter().for_each(|file| workspace.freeze(file));
        // The usual home too: code cached there runs in the next Paddock that uses it.
        let usual = Home::usual().filter(|usual| *usual != self.home);
        for folder in usual.iter().chain([&self.home]).flat_map(Home::folders) {
            workspace.wall_off(&resolve(&self.folder, folder));
            links_to(&self.folder, folder).iter().for_each(|link| workspace.freeze(link));
        }
        Ok(workspace)
    }

    /// The files that decide what tools may do, and each link on the way to one: replacing that
    /// would replace the file just as well.
    pub(crate) fn frozen_files(&self, scripts: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
        let schemas = self.tables.agents.values().filter_map(|agent| agent.output_schema.clone());
        let plugins = self.tables.plugins.values().flat_map(|plugin| {
            let local =
                plugin.source.as_deref().filter(|source| !crate::sources::is_remote(source));
            local.map(PathBuf::from).into_iter().chain(plugin.wit.clone())
        });
        let own = self.options.config.clone().or(self.file().map(Into::into));
        let files =
            own.into_iter().chain(env::current_exe()).chain(plugins).chain(schemas).chain(scripts);
        files
            .flat_map(|file| {
                links_to(&self.folder, &file).into_iter().chain([resolve(&self.folder, &file)])
            })
            .collect()
    }
}
