//! A component that the user names by its file, its address or its plugin's name.

use std::{fs, path::Path, sync::Arc};

use paddock_grants::Workspace;
use paddock_registry::{Address, Digest};
use paddock_sandbox::{Compiler, Inspection, Skipped, Source, Tool};
use serde::Serialize;

use super::{Request, explained, failed, names, pin, progress, requests::review};
use crate::{
    Config, Error, Home, Options, Result,
    config::{PluginTable, unknown},
    paths::{in_place, resolve},
    sources,
};

/// What a component offers and asks for.
#[derive(Debug, Serialize)]
pub struct Report {
    pub name: String,
    /// `None` for a built-in plugin.
    pub source: Option<String>,
    pub digest: String,
    /// The digest in the lock, if the plugin is a local file that has changed since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pinned_digest: Option<Digest>,
    pub tools: Vec<Tool>,
    pub skipped: Vec<Skipped>,
    pub requests: Vec<Request>,
}

pub(super) struct Component {
    /// As a configuration would have it; `None` if it is built in.
    pub origin: Option<String>,
    /// A name for its plugin.
    pub name: String,
    pub source: Source,
    pub inspection: Arc<Inspection>,
}

impl Component {
    /// `target` is an address, a file seen from `start`, or a built-in plugin. A file's `origin`
    /// is relative to `project` if it lies there.
    pub async fn obtain(
        home: &Home,
        [start, project]: [&Path; 2],
        target: &str,
        expected: Option<&Digest>,
    ) -> Result<Self> {
        let (origin, name, source) = if sources::is_remote(target) {
            let (address, store) =
                (target.parse::<Address>().map_err(explained)?, sources::store(home));
            let digest = store.fetch(&address, expected, progress(target)).await;
            let digest = digest.map_err(|cause| failed("download", target, cause))?;
            (
                Some(target.to_owned()),
                names::suggest(address.last_part()),
                Source::File(store.path(&digest)),
            )
        } else if let Ok(source) = sources::built_in(target) {
            (None, target.to_owned(), source)
        } else {
            // It may be a link that the user moves from build to build, so it is not followed.
            let file = in_place(start, target);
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
        let digest: Digest = inspection.digest.parse().map_err(explained)?;
        digest.check(expected).map_err(|cause| failed("use", target, cause))?;
        Ok(Self { origin, name, source, inspection: Arc::new(inspection) })
    }

    pub fn report(&self, workspace: &Workspace, table: &PluginTable) -> Result<Report> {
        let Self { origin, name, inspection, .. } = self;
        // A built-in plugin may call tools unless its table says otherwise.
        let table = PluginTable {
            calls_tools: table.calls_tools.or(Some(origin.is_none())),
            ..table.clone()
        };
        Ok(Report {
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
pub async fn inspect(options: &Options, target: &str) -> Result<Report> {
    let (home, (start, anchored)) = (Home::locate()?, options.anchored()?);
    let config = Config::load(options, home.clone());
    let is_known = sources::built_in(target).is_ok() || start.join(target).is_file();
    let configured = match &config {
        Ok(config) => {
            config.plugins().find(|(name, _)| name == target).map(|(_, table)| (config, table))
        }
        Err(_) if is_known || !names::is_valid(target) => None,
        Err(error) => return Err(Error::usage(error)),
    };
    let workspace = match &config {
        Ok(config) => config.hiding()?,
        Err(_) => Workspace::new(anchored.workspace.unwrap_or_else(|| start.clone())),
    };
    if let Some((config, table)) = configured {
        let (source, inspection) =
            sources::inspect(config, &config.home.sandbox(Compiler::InProcess), target, &table)
                .await?;
        let component =
            Component { origin: table.source.clone(), name: target.to_owned(), source, inspection };
        let report = component.report(&workspace, &table)?;
        let pinned = config.lock.get().ok().and_then(|lock| Some(lock.plugins.get(target)?.digest));
        return Ok(Report {
            pinned_digest: pinned.filter(|digest| digest.to_string() != report.digest),
            ..report
        });
    }
    if let (Ok(config), false, true) = (&config, is_known, names::is_valid(target)) {
        return Err(Error::Usage(unknown(
            "plugin",
            target,
            config.tables.plugins.keys().map(String::as_str),
        )));
    }
    Component::obtain(&home, [&start; 2], target, None)
        .await?
        .report(&workspace, &PluginTable::default())
}

/// Publishes `file` if Paddock can load it. Returns the digests of the component and its manifest.
pub async fn push(file: &Path, address: &str) -> Result<(Digest, Digest)> {
    let parsed: Address = address.parse().map_err(explained)?;
    let shown = file.display().to_string();
    let inspection = Inspection::of_source(&Source::File(file.to_owned()), None);
    let inspected: Digest = inspection
        .map_err(|cause| failed("push", &shown, cause))?
        .digest
        .parse()
        .map_err(explained)?;
    let wasm = fs::read(file).map_err(|cause| failed("read", &shown, cause))?;
    Digest::of(&wasm).check(Some(&inspected)).map_err(|cause| failed("push", &shown, cause))?;
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let manifest = paddock_registry::push(&parsed, wasm, &name, progress(address)).await;
    Ok((inspected, manifest.map_err(|cause| failed("push to", address, cause))?))
}
