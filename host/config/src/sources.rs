//! Where a plugin's component comes from: the program itself, a file, or the lock.

use std::sync::Arc;

use paddock_registry::{DownloadCache, LOCK_FILE, PluginAddress, PluginPin};
use paddock_sandbox::{Inspection, MAX_COMPONENT_BYTES, Sandbox, Source};

use crate::{
    Config, Error, Home, Result,
    config::{PluginTable, unknown},
    install,
    paths::resolve,
};

/// A large component, from its crate.
macro_rules! packed {
    ($component:ident) => {
        Source::Packed { xz: $component::XZ, outline: $component::OUTLINE }
    };
}

static BUILT_IN: &[(&str, Source)] = &[
    ("files", Source::Builtin(include_bytes!("../components/files.wasm"))),
    ("python", packed!(paddock_component_python)),
    ("script", Source::Builtin(include_bytes!("../components/script.wasm"))),
    ("shell", packed!(paddock_component_shell)),
    ("web", Source::Builtin(include_bytes!("../components/web.wasm"))),
];

/// The command `read-document`.
pub(crate) static DOCUMENTS: Source = packed!(paddock_component_documents);

pub(crate) fn is_remote(source: &str) -> bool {
    source.contains("://")
}

pub(crate) fn download_cache(home: &Home) -> DownloadCache {
    DownloadCache::new(home.cache.join("plugins"), MAX_COMPONENT_BYTES)
}

pub(crate) fn built_in(name: &str) -> Result<Source, String> {
    let found = BUILT_IN.iter().find(|(known, _)| *known == name);
    found.map(|(_, source)| source.clone()).ok_or_else(|| {
        let unknown = unknown("built-in plugin", name, BUILT_IN.iter().map(|(known, _)| *known));
        format!("{unknown}. Any other plugin needs source = \"FILE.wasm\"")
    })
}

/// What to do about a remote plugin that is not in the cache.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IfAbsent {
    /// This needs trust.
    Download,
    /// Takes the lock's word, for showing it. It runs only if the lock turns out to be true.
    ReadLock,
}

/// What the plugin `name` offers, and its component unless it is an MCP server.
pub(crate) async fn inspect(
    config: &Config,
    sandbox: &Sandbox,
    name: &str,
    table: &PluginTable,
    if_absent: IfAbsent,
) -> Result<(Option<Source>, Arc<Inspection>)> {
    if table.is_server() {
        return Ok((None, crate::server::pinned(config, name, table)?));
    }
    let (source, inspection) = component(config, sandbox, name, table, if_absent).await?;
    Ok((Some(source), inspection))
}

/// The component of the plugin `name` on this machine, and what it offers. A local file is taken
/// as it is now, since its author may be working on it, unless the lock has its digest and misstates it.
async fn component(
    config: &Config,
    sandbox: &Sandbox,
    name: &str,
    table: &PluginTable,
    if_absent: IfAbsent,
) -> Result<(Source, Arc<Inspection>)> {
    let source_error = |cause: String| config.error(&["plugins", name, "source"], cause);
    let wit = table.wit.as_ref().map(|file| resolve(&config.folder, file));
    let read = |source: Source| match sandbox.inspect(&source, wit.as_deref()) {
        Ok(inspection) => Ok((source, inspection)),
        Err(error) => Err(source_error(format!(
            "cannot use {}: {error}",
            table.source.as_deref().unwrap_or(name)
        ))),
    };
    let update = format!("paddock plugin update {name}");
    // Else an edit of the lock could show a reviewer a new digest, and not the new text and requests
    // that come with it. The component's own text is checked even where `wit` covers it up.
    let check = |pin: &PluginPin, (source, inspection): (Source, Arc<Inspection>)| -> Result<_> {
        let own = match wit {
            Some(_) => {
                sandbox.inspect(&source, None).map_err(|error| source_error(error.to_string()))?
            }
            None => inspection.clone(),
        };
        let own = install::pin(name, &pin.source, &own)?;
        if !pin.describes_same(&PluginPin { wit_tools: pin.wit_tools.clone(), ..own }) {
            return Err(source_error(format!(
                "the component is not as {LOCK_FILE} describes it; `{update}` shows how"
            )));
        }
        // A pin that is older than the `wit` key has nothing to compare, and the audit says so.
        if wit.is_some() && !pin.wit_tools.is_empty() && !install::pins_wit(name, pin, &inspection)
        {
            let cause =
                format!("its descriptions are not those in {LOCK_FILE}; `{update}` shows how");
            return Err(config.error(&["plugins", name, "wit"], cause));
        }
        Ok((source, inspection))
    };
    let address = match table.source.as_deref() {
        None => return read(built_in(name).map_err(source_error)?),
        Some(address) if is_remote(address) => address,
        Some(file) => {
            let (source, inspection) = read(Source::File(resolve(&config.folder, file)))?;
            return match config.lock.pin(name) {
                Some(pin) if pin.digest.to_string() == inspection.digest => {
                    check(pin, (source, inspection))
                }
                _ => Ok((source, inspection)),
            };
        }
    };

    let pin = config.lock.get()?.plugins.get(name).filter(|pin| pin.source == address);
    let pin = pin.ok_or_else(|| {
        source_error(format!("{LOCK_FILE} has no pin for this source; run `{update}`"))
    })?;
    let cache = download_cache(&config.home);
    let cached = || {
        let (source, inspection) = read(Source::File(cache.path(&pin.digest)))?;
        let digest = install::digest_of(&inspection)?;
        pin.digest.check(Some(&digest)).map_err(install::registry_error)?;
        Ok::<_, Error>((source, inspection))
    };
    let (source, inspection) = match cached() {
        Ok(found) => found,
        // Absent or damaged.
        Err(_) if if_absent == IfAbsent::ReadLock => {
            let described = install::described_by(pin).map_err(|cause| {
                source_error(format!("its pin in {LOCK_FILE} is damaged: {cause}; run `{update}`"))
            })?;
            return Ok((Source::File(cache.path(&pin.digest)), Arc::new(described)));
        }
        Err(_) => {
            tracing::debug!(plugin = name, "not in the cache; downloading the pinned version");
            config.require_trust()?;
            let parsed: PluginAddress =
                address.parse().map_err(|cause| source_error(format!("{cause:#}")))?;
            cache.restore(&parsed, &pin.digest, install::progress(address)).await.map_err(
                |cause| {
                    let hint = format!("if it has been replaced, `{update}` shows how");
                    let cause = format!("{cause:#}\n  {hint}");
                    Error::Download { address: address.to_owned(), cause }
                },
            )?;
            cached()?
        }
    };
    check(pin, (source, inspection))
}
