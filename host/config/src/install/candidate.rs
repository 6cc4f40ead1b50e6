//! A component that the user names by its file, its address or its plugin's name.

use std::{fs, path::Path, sync::Arc};

use paddock_grants::Workspace;
use paddock_registry::{PluginAddress, PluginDigest};
use paddock_sandbox::{Compiler, Inspection, Skipped, Source, Tool};
use serde::Serialize;

use super::{
    RightRequest, digest_of, failed, names, pin, progress, registry_error, requests::review,
};
use crate::{
    Config, Error, Home, Options, Result,
    config::PluginTable,
    paths::{resolve, resolve_parent},
    sources,
};

/// What a component offers and asks for.
#[derive(Debug, Serialize)]
pub struct PluginReport {
    pub name: String,
    /// `None` for a built-in plugin.
    pub source: Option<String>,
    pub digest: String,
    /// The digest in the lock, if the plugin is a local file that has changed since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pinned_digest: Option<PluginDigest>,
    pub tools: Vec<Tool>,
    pub skipped: Vec<Skipped>,
    pub requests: Vec<RightRequest>,
}

/// A component that has been found and inspected, and could become a plugin.
pub(super) struct Candidate {
    /// Its `source` in a configuration; `None` if it is built in.
    pub origin: Option<String>,
    /// A name for its plugin.
    pub name: String,
    pub source: Source,
    pub inspection: Arc<Inspection>,
}

impl Candidate {
    /// `target` is an address, a file seen from `start`, or a built-in plugin. A file's `origin`
    /// is relative to `project` if it lies there.
    pub async fn fetch(
        home: &Home,
        [start, project]: [&Path; 2],
        target: &str,
        expected: Option<&PluginDigest>,
    ) -> Result<Self> {
        let (origin, name, source) = if sources::is_remote(target) {
            let (address, cache) = (
                target.parse::<PluginAddress>().map_err(registry_error)?,
                sources::download_cache(home),
            );
            let digest = cache.fetch(&address, expected, progress(target)).await;
            let digest = digest.map_err(|cause| Error::Download {
                address: target.to_owned(),
                cause: format!("{cause:#}"),
            })?;
            (
                Some(target.to_owned()),
                names::suggest(address.last_part()),
                Source::File(cache.path(&digest)),
            )
        } else if let Ok(source) = sources::built_in(target) {
            (None, target.to_owned(), source)
        } else {
            // It may be a link that the user moves from build to build, so it is not followed.
            let file = resolve_parent(start, target);
            let origin = Path::new(".").join(file.strip_prefix(project).unwrap_or(&file));
            let origin =
                origin.to_str().ok_or_else(|| failed("use", target, "its path is not UTF-8"))?;
            // Without a folder or an extension, it could be read as `~` or a built-in's name.
            let origin = origin
                .strip_prefix("./")
                .filter(|bare| bare.contains('.') && !bare.starts_with('~'))
                .unwrap_or(origin);
            let name = names::suggest(&file.file_name().unwrap_or_default().to_string_lossy());
            (Some(origin.to_owned()), name, Source::File(resolve(start, &file)))
        };
        let inspection =
            Inspection::of_source(&source, None).map_err(|cause| failed("use", target, cause))?;
        digest_of(&inspection)?.check(expected).map_err(|cause| failed("use", target, cause))?;
        Ok(Self { origin, name, source, inspection: Arc::new(inspection) })
    }

    pub fn report(&self, workspace: &Workspace, table: &PluginTable) -> Result<PluginReport> {
        let Self { origin, name, inspection, .. } = self;
        // A built-in plugin may call tools unless its table says otherwise.
        let table = PluginTable {
            calls_tools: table.calls_tools.or(Some(origin.is_none())),
            ..table.clone()
        };
        Ok(PluginReport {
            name: name.clone(),
            source: origin.clone(),
            digest: inspection.digest.clone(),
            pinned_digest: None,
            tools: inspection.tools_of(name).to_vec(),
            skipped: inspection.skipped.clone(),
            requests: review(&pin(name, "", inspection)?.requests, workspace, &table),
        })
    }
}

/// Describes a file, an address, or a configured or built-in plugin. It runs and compiles nothing.
pub async fn inspect(options: &Options, target: &str) -> Result<PluginReport> {
    let (home, (start, absolute)) = (Home::locate()?, options.absolute()?);
    let is_built_in_or_file = sources::built_in(target).is_ok() || start.join(target).is_file();
    let config = match Config::load(options, home.clone()) {
        Ok(config) => Some(config),
        // A target that cannot be a configured plugin can be inspected beside a broken file.
        Err(_) if is_built_in_or_file || !names::is_valid(target) => None,
        Err(error) => return Err(error),
    };
    let configured = config.as_ref().and_then(|config| {
        config.plugins().find(|(name, _)| name == target).map(|(_, table)| (config, table))
    });
    let workspace = match &config {
        Some(config) => config.scan(config.workspace_with_hide()?),
        None => Workspace::new(absolute.workspace.unwrap_or_else(|| start.clone())),
    };
    if let Some((config, table)) = configured {
        let (source, inspection) =
            sources::inspect(config, &config.home.sandbox(Compiler::InProcess), target, &table)
                .await?;
        let component =
            Candidate { origin: table.source.clone(), name: target.to_owned(), source, inspection };
        let report = component.report(&workspace, &table)?;
        let pinned = config.lock.get().ok().and_then(|lock| Some(lock.plugins.get(target)?.digest));
        return Ok(PluginReport {
            pinned_digest: pinned.filter(|digest| digest.to_string() != report.digest),
            ..report
        });
    }
    if let (Some(config), false, true) = (&config, is_built_in_or_file, names::is_valid(target)) {
        return Err(config.unknown_plugin(target));
    }
    Candidate::fetch(&home, [&start; 2], target, None)
        .await?
        .report(&workspace, &PluginTable::default())
}

/// Publishes `file` if Paddock can load it. Returns the digests of the component and its manifest.
pub async fn push(file: &Path, address: &str) -> Result<(PluginDigest, PluginDigest)> {
    let parsed: PluginAddress = address.parse().map_err(registry_error)?;
    let shown = file.display().to_string();
    let inspection = Inspection::of_source(&Source::File(file.to_owned()), None);
    let inspected = digest_of(&inspection.map_err(|cause| failed("push", &shown, cause))?)?;
    let wasm = fs::read(file).map_err(|cause| failed("read", &shown, cause))?;
    PluginDigest::of(&wasm)
        .check(Some(&inspected))
        .map_err(|cause| failed("push", &shown, cause))?;
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let manifest = paddock_registry::push(&parsed, wasm, &name, progress(address)).await;
    Ok((
        inspected,
        manifest.map_err(|cause| Error::Upload {
            address: address.to_owned(),
            cause: format!("{cause:#}"),
        })?,
    ))
}
