//! What a configuration hides, makes read-only and makes unreachable, even inside a grant.

mod contents;
mod current;
mod git;
mod listings;
mod scan;

use std::{collections::BTreeMap, path::PathBuf};

use paddock_grants::{HideError, Workspace};
use serde::{Deserialize, Serialize};

pub(crate) use self::{current::CurrentSafeguards, listings::FolderListings};
use crate::{
    Config, Home, ModelChoice, Result,
    paths::{links_to, resolve},
    sources,
};

/// A configuration's own safeguards, with paths resolved so that they mean the same in another
/// process.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExportedSafeguards {
    hidden_patterns: Vec<String>,
    hidden_paths: Vec<PathBuf>,
    frozen: Vec<PathBuf>,
}

impl ExportedSafeguards {
    pub(crate) fn add_to(&self, workspace: &mut Workspace) -> Result<(), HideError> {
        self.frozen.iter().for_each(|file| workspace.freeze(file));
        self.hidden_paths.iter().for_each(|path| workspace.hide_path(path));
        self.hidden_patterns.iter().try_for_each(|pattern| workspace.hide(pattern))
    }
}

impl Config {
    /// The workspace with the safeguards of this configuration and of Paddock's own folders, but
    /// not those that a [`scan`](Self::scan) adds.
    pub(crate) fn safeguards(&self, models: &BTreeMap<String, ModelChoice>) -> Result<Workspace> {
        let mut workspace = self.workspace_with(&self.export_safeguards(models))?;
        // The default home is guarded even when it is not in use: native code cached there would
        // run in the next Paddock that does use it.
        let default = Home::platform_default().filter(|default| *default != self.home);
        for folder in default.iter().chain([&self.home]).flat_map(Home::folders) {
            workspace.wall_off(&resolve(&self.folder, folder));
            links_to(&self.folder, folder).iter().for_each(|link| workspace.freeze(link));
        }
        Ok(workspace)
    }

    /// The workspace with the `hide` list alone.
    pub(crate) fn workspace_with_hide(&self) -> Result<Workspace> {
        self.workspace_with(&self.hide_list())
    }

    pub(crate) fn export_safeguards(
        &self,
        models: &BTreeMap<String, ModelChoice>,
    ) -> ExportedSafeguards {
        ExportedSafeguards { frozen: self.frozen_files(models), ..self.hide_list() }
    }

    fn workspace_with(&self, safeguards: &ExportedSafeguards) -> Result<Workspace> {
        let mut workspace = Workspace::new(self.workspace.clone());
        safeguards.add_to(&mut workspace).map_err(|error| self.error(&["hide"], error))?;
        Ok(workspace)
    }

    fn hide_list(&self) -> ExportedSafeguards {
        let mut list = ExportedSafeguards::default();
        for pattern in &self.tables.hide {
            // An entry without wildcards may go through `~`, `..` or a link. Hide where it leads too.
            let target = (!pattern.is_empty() && !pattern.contains(['*', '?', '[', '{']))
                .then(|| resolve(&self.workspace, pattern));
            if let Some(target) = target.filter(|target| *target != self.workspace.join(pattern)) {
                list.hidden_paths.push(target);
                if pattern.starts_with('~') || pattern.split('/').any(|name| name == "..") {
                    continue;
                }
            }
            list.hidden_patterns.push(pattern.clone());
        }
        list
    }

    /// The files that decide what tools may do. Each link on the way to one is included, since
    /// replacing the link would replace the file.
    fn frozen_files(&self, models: &BTreeMap<String, ModelChoice>) -> Vec<PathBuf> {
        let scripts = models.values().filter_map(ModelChoice::script_file);
        let schemas = self.tables.agents.values().filter_map(|agent| agent.output_schema.clone());
        let plugins = self.tables.plugins.values().flat_map(|plugin| {
            let local = plugin.source.as_deref().filter(|source| !sources::is_remote(source));
            let code = plugin.code.iter().map(|path| crate::paths::absolute(&self.workspace, path));
            local.map(PathBuf::from).into_iter().chain(plugin.wit.clone()).chain(code)
        });
        let own = self.options.config.clone().or(self.file().map(Into::into));
        let program = crate::process::program_file().map(PathBuf::from);
        let files = own.into_iter().chain(program).chain(plugins).chain(schemas).chain(scripts);
        files
            .flat_map(|file| {
                links_to(&self.folder, &file).into_iter().chain([resolve(&self.folder, &file)])
            })
            .collect()
    }
}
