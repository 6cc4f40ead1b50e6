//! One change to a project's configuration and lock.

mod proposal;
mod save;
mod servers;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use paddock_registry::{ConfigEdit, FileSnapshot, LOCK_FILE, PluginDigest, PluginPin};
use paddock_sandbox::{PluginSpec, Sandbox};

pub use self::proposal::{Answers, Proposal};
use super::{RightKind, RightRequest, candidate::Candidate, failed, names, pin, registry_error};
use crate::{
    CONFIG_FILE, Config, Error, Home, Options, Result,
    catalog::{ToolCatalog, add_prefix},
    config::{INTERPRETERS, PluginTable, TomlFile},
    paths::{resolve, resolve_parent},
    plugin::ConfiguredPlugin,
    sources,
};

/// Makes one change to a project's configuration and lock.
pub struct Installer {
    /// As it is on disk.
    saved: Config,
    /// The same, with the default written out if there is no file.
    config: Config,
    file: PathBuf,
    start: PathBuf,
    snapshots: [FileSnapshot; 2],
    sandbox: Sandbox,
}

/// What to add.
#[derive(Debug, Default)]
pub struct NewPlugin {
    /// A file, an address, or the name of a built-in plugin.
    pub source: String,
    /// By default taken from the source.
    pub name: Option<String>,
    pub prefix: Option<String>,
    /// What the component must be.
    pub digest: Option<PluginDigest>,
}

impl Installer {
    /// [`init`](crate::init) must have been called.
    pub fn open(options: &Options) -> Result<Self> {
        let (start, absolute) = options.absolute()?;
        let file = resolve_parent(&start, absolute.config.unwrap_or(CONFIG_FILE.into()));
        let lock = file.with_file_name(LOCK_FILE);
        let real_folder = |file: &Path| resolve(&start, file).parent().map(Path::to_owned);
        if lock.is_symlink() && real_folder(&lock) != real_folder(&file) {
            let cause = "is a link into another folder, whose pins would be overwritten";
            return Err(Error::Install(format!("{} {cause}", lock.display())));
        }
        // Taken first, so that any change after the files were read is noticed.
        let [lock, text] =
            [&lock, &file].map(|file| FileSnapshot::take(file).map_err(registry_error));
        let snapshots = [lock?, text?];
        let saved = Config::load(options, Home::locate()?)?;
        saved.lock.get()?;
        let config = match &saved.document {
            Some(_) => saved.clone(),
            None => with_text(&saved, &file, saved.default_text().map_err(registry_error)?)?,
        };
        Ok(Self { sandbox: crate::sandbox(&saved.home)?, saved, config, file, start, snapshots })
    }

    /// The configuration's file, which may not exist yet.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The plugins that have a pin or need one.
    pub fn pinned(&self) -> Result<Vec<String>> {
        let pins = &self.config.lock.get()?.plugins;
        let plugins = self.config.tables.plugins.iter().filter(|(name, table)| {
            table.is_server()
                || table
                    .source
                    .as_deref()
                    .is_some_and(|source| sources::is_remote(source) || pins.contains_key(*name))
        });
        Ok(plugins.map(|(name, _)| name.clone()).collect())
    }

    /// Whether the lock holds invisible characters, which saving it would spell out.
    pub fn lock_hides_text(&self) -> bool {
        self.config.lock.hidden_text().is_some()
    }

    pub async fn propose_adding(&self, plugin: NewPlugin) -> Result<Proposal> {
        let mut component = self.fetch(&plugin.source, plugin.digest.as_ref()).await?;
        if component.origin.is_none() && plugin.name.is_some() {
            return Err(Error::Install("a built-in plugin keeps its name".into()));
        }
        component.name = plugin.name.unwrap_or(component.name);
        let name = &component.name;
        let mut edit = self.edit_for_new(name, component.origin.is_some())?;
        edit.add(name).map_err(registry_error)?;
        for (key, value) in [("source", &component.origin), ("prefix", &plugin.prefix)] {
            value
                .as_ref()
                .map_or(Ok(()), |value| edit.set(name, key, value))
                .map_err(registry_error)?;
        }
        let remedy = format!("add it with --prefix {name}");
        self.propose(component, edit, None, &remedy)
    }

    /// Looks at what the plugin's source holds now, or at `new_source`.
    pub async fn propose_updating(
        &self,
        name: &str,
        new_source: Option<&str>,
        digest: Option<&PluginDigest>,
    ) -> Result<Proposal> {
        match (self.table(name)?.is_server(), new_source) {
            (true, None) => return self.propose_listing_again(name, digest).await,
            (true, Some(_)) => {
                let cure = "edit its `url` or `command`, and update it without --source";
                return Err(Error::Install(format!("plugin {name} is an MCP server: {cure}")));
            }
            (false, _) => {}
        }
        let mut edit = self.edit()?;
        let component = match (new_source, self.table(name)?.source.as_deref()) {
            (_, None) => {
                return Err(Error::Install(format!(
                    "plugin {name} is built in, and changes only with Paddock"
                )));
            }
            (Some(source), _) => {
                let component = self.fetch(source, digest).await?;
                let origin = component.origin.as_ref();
                let origin = origin.ok_or_else(|| {
                    Error::Install(format!("{source} is built in, and is no source"))
                })?;
                edit.set(name, "source", origin).map_err(registry_error)?;
                component
            }
            (None, Some(source)) => {
                let target = if sources::is_remote(source) {
                    // Downloading from an address that only the file names needs trust in the file.
                    self.saved.require_trust()?;
                    source.into()
                } else {
                    resolve(&self.config.folder, source).to_string_lossy().into_owned()
                };
                Candidate { origin: Some(source.to_owned()), ..self.fetch(&target, digest).await? }
            }
        };
        let old = self.config.lock.get()?.plugins.get(name).cloned();
        let remedy = add_prefix(name);
        self.propose(Candidate { name: name.to_owned(), ..component }, edit, old, &remedy)
    }

    /// Compiles the plugin, then saves it with the granted rights and no others.
    pub async fn apply(self, proposal: &Proposal, answers: &Answers<'_>) -> Result<()> {
        let granted = &answers.granted;
        let Candidate { name, source, inspection, origin } = &proposal.component;
        let mut edit = proposal.edit.clone();
        for request in granted.iter().filter(|request| request.is_grantable()) {
            request.grant(&mut edit, name).map_err(registry_error)?;
        }
        let lacks = |request: &RightRequest| {
            request.right == RightKind::CallsTools
                && request.is_grantable()
                && !granted.contains(&request)
        };
        if inspection.imports_tools && proposal.report.requests.iter().any(lacks) {
            let cause = "it cannot be loaded without the right to call other tools, which --allow calls_tools gives, as does --grant-all unless you refused it";
            return Err(failed("install", name, cause));
        }
        if let Some(source) = source {
            let spec = PluginSpec { calls_tools: true, ..PluginSpec::new(name, source.clone()) };
            let plugin = self.sandbox.load(spec).map_err(|cause| failed("install", name, cause))?;
            if plugin.inspection().digest != inspection.digest {
                return Err(failed("install", name, "its file changed meanwhile; try again"));
            }
            plugin.compile().await.map_err(|cause| failed("install", name, cause))?;
        }
        self.save(&edit, name, origin.is_some().then(|| proposal.answered(answers)))
    }

    /// Takes the plugin out of the configuration and the lock. Its file stays where it is.
    pub fn remove(self, name: &str) -> Result<()> {
        self.table(name)?;
        let mut tables = self.config.tables.plugins.iter();
        if let Some((heir, _)) = tables.find(|(_, table)| table.like.as_deref() == Some(name)) {
            let cause = format!(
                "plugin {heir} has its paths from {name}; remove {heir} first, or give it paths of its own"
            );
            return Err(self.config.error(&["plugins", heir, "like"], cause));
        }
        names::check_unused(&self.config, &self.tools_of(name))?;
        let mut edit = self.edit()?;
        edit.remove(name);
        self.save(&edit, name, None)
    }

    async fn fetch(&self, target: &str, digest: Option<&PluginDigest>) -> Result<Candidate> {
        Candidate::fetch(&self.config.home, [&self.start, &self.config.folder], target, digest)
            .await
    }

    fn propose(
        &self,
        component: Candidate,
        edit: ConfigEdit,
        old: Option<PluginPin>,
        remedy: &str,
    ) -> Result<Proposal> {
        let Candidate { name, origin, source, inspection } = &component;
        let draft = with_text(&self.config, &self.file, edit.to_text())?;
        let table = &draft.tables.plugins[name];
        let mut new = pin(name, origin.as_deref().unwrap_or_default(), inspection)?;
        if let (Some(source), Some(wit)) = (source, &table.wit) {
            let described = self.sandbox.inspect(source, Some(&resolve(&draft.folder, wit)));
            let described = described.map_err(|cause| failed("install", name, cause))?;
            new.wit_tools = pin(name, "", &described)?.tools;
        }
        if new.tools.is_empty() {
            return Err(failed(
                "install",
                name,
                "it has no tools; `paddock plugin inspect` shows what it exports",
            ));
        }
        let tools = names::offered(&new, table);
        if let Some(clash) = names::clash(&self.config, &self.sandbox, name, &tools) {
            return Err(failed("install", name, format!("{clash}; {remedy}")));
        }
        let plugin = ConfiguredPlugin::draft(
            name.clone(),
            table.clone(),
            source.clone(),
            inspection.clone(),
        );
        ToolCatalog::new(&draft, vec![plugin])?;
        names::check_unused(&self.config, &(&self.tools_of(name) - &tools))?;
        Ok(Proposal {
            report: component.report(&draft, table, old.as_ref())?,
            old,
            new,
            component,
            edit,
        })
    }

    /// The configuration, with `name` free for a new plugin.
    fn edit_for_new(&self, name: &str, is_third_party: bool) -> Result<ConfigEdit> {
        names::check_name(name)
            .map_err(|error| Error::Install(format!("{error}; choose one with --name")))?;
        let replaces_default =
            self.saved.document.is_none() && is_third_party && INTERPRETERS.contains(&name);
        if self.config.tables.plugins.contains_key(name) && !replaces_default {
            return Err(Error::Install(format!(
                "there is a plugin {name} already; `paddock plugin update {name}` replaces it, and --name adds another"
            )));
        }
        let mut edit = self.edit()?;
        if replaces_default {
            edit.remove(name);
        }
        Ok(edit)
    }

    fn edit(&self) -> Result<ConfigEdit> {
        ConfigEdit::parse(self.config.document.as_ref().map_or("", |document| &document.text))
            .map_err(registry_error)
    }

    fn table(&self, name: &str) -> Result<&PluginTable> {
        self.config.tables.plugins.get(name).ok_or_else(|| self.config.unknown_plugin(name))
    }

    fn tools_of(&self, name: &str) -> BTreeSet<String> {
        names::of_plugin(&self.config, &self.sandbox, name).unwrap_or_default()
    }
}

/// `config` as it would be if `file` held `text`.
fn with_text(config: &Config, file: &Path, text: String) -> Result<Config> {
    let document = TomlFile { path: file.to_owned(), text };
    Ok(Config { tables: document.parse()?, document: Some(document), ..config.clone() })
}
