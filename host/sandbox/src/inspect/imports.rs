use std::collections::BTreeSet;

use wasmparser::{component_types::ComponentEntityType, types::Types};

use super::scan::Scan;
use crate::{LoadError, call::preview1};

const TOOLS: [&str; 2] = ["paddock:host/tools@0.1.", "paddock:host/content-tools@0.1."];
const COMMANDS: &str = "paddock:host/commands@0.1.";
const MODES: &str = "paddock:host/modes@0.1.";
const READS: &str = "paddock:host/reads@0.1.";
pub(crate) const KEY_VALUE: &str = "wasi:keyvalue/store@0.2.0-draft";
const CONFIG: &str = "wasi:config/store@0.2.0-";
/// The interfaces that `call::linker` provides, in every patch release of these versions.
const WASI: &[(&[&str], &str, &[&str])] = &[
    (BOTH, "wasi:cli", &["environment", "exit", "stdin", "stdout", "stderr"]),
    (BOTH, "wasi:cli", &["terminal-input", "terminal-output"]),
    (BOTH, "wasi:cli", &["terminal-stdin", "terminal-stdout", "terminal-stderr"]),
    (BOTH, "wasi:clocks", &["monotonic-clock"]),
    (BOTH, "wasi:filesystem", &["types", "preopens"]),
    (BOTH, "wasi:http", &["types"]),
    (BOTH, "wasi:random", &["random", "insecure", "insecure-seed"]),
    (BOTH, "wasi:sockets", &["ip-name-lookup"]),
    (&[WASI_2], "wasi:clocks", &["wall-clock"]),
    (&[WASI_2], "wasi:http", &["outgoing-handler"]),
    (&[WASI_2], "wasi:io", &["error", "poll", "streams"]),
    (&[WASI_2], "wasi:sockets", &["network", "instance-network"]),
    (&[WASI_2], "wasi:sockets", &["tcp", "tcp-create-socket", "udp", "udp-create-socket"]),
    (&[WASI_3], "wasi:clocks", &["system-clock"]),
    (&[WASI_3], "wasi:http", &["client"]),
    (&[WASI_3], "wasi:sockets", &["types"]),
];
pub(super) const WASI_2: &str = "0.2";
pub(super) const WASI_3: &str = "0.3";
const BOTH: &[&str] = &[WASI_2, WASI_3];
const MAX_NAMED: usize = 10;

/// Which of the imports that need preparing a component has.
pub(super) struct Imports {
    pub tools: bool,
    pub commands: bool,
    pub key_value: bool,
    pub wasi_3: bool,
}

/// Refuses imports that nothing provides.
pub(super) fn check(scan: &Scan<'_>) -> Result<Imports, LoadError> {
    let mut unknown = BTreeSet::new();
    for (module, name, _) in scan.types.as_ref().core_imports().into_iter().flatten() {
        if module != preview1::MODULE {
            unknown.insert(format!("{module}.{name}").escape_debug().to_string());
        }
    }
    for (name, item) in scan.imports() {
        if name.starts_with("wasi:") && name.contains("@0.3.0-") {
            return Err(LoadError::Unsupported(format!("a draft of WASI 0.3 ({name})")));
        } else if !is_provided(name) && needs_providing(&scan.types, item) {
            unknown.insert(name.to_owned());
        }
    }
    if !unknown.is_empty() {
        return Err(LoadError::UnknownImports(unknown.into_iter().take(MAX_NAMED).collect()));
    }
    let has = |wanted: fn(&str) -> bool| scan.imports().any(|(name, _)| wanted(name));
    Ok(Imports {
        tools: has(calls_tools),
        commands: has(|name| name.starts_with(COMMANDS)),
        key_value: has(|name| name == KEY_VALUE),
        wasi_3: has(|name| {
            name.starts_with("wasi:") && split_version(name).is_some_and(|(_, of)| of == WASI_3)
        }),
    })
}

fn calls_tools(name: &str) -> bool {
    TOOLS.iter().any(|interface| name.starts_with(interface))
}

fn is_provided(name: &str) -> bool {
    if let Some(release) = name.strip_prefix(CONFIG) {
        return ["draft", "rc.1"].contains(&release);
    }
    calls_tools(name)
        || name.starts_with(COMMANDS)
        || name.starts_with(MODES)
        || name.starts_with(READS)
        || name == KEY_VALUE
        || is_provided_wasi(name)
}

fn is_provided_wasi(name: &str) -> bool {
    let Some((path, version)) = split_version(name) else { return false };
    let Some((package, interface)) = path.split_once('/') else { return false };
    WASI.iter().any(|(versions, known, names)| {
        versions.contains(&version) && *known == package && names.contains(&interface)
    })
}

/// `wasi:cli/run@0.2.6` as `wasi:cli/run` and `0.2`. A draft has no such version.
pub(super) fn split_version(name: &str) -> Option<(&str, &str)> {
    let (path, release) = name.split_once('@')?;
    let (version, patch) = release.rsplit_once('.')?;
    patch.parse::<u32>().is_ok().then_some((path, version))
}

/// An interface of nothing but types, as `use` leaves behind, asks nothing of the host.
fn needs_providing(types: &Types, item: ComponentEntityType) -> bool {
    match item {
        ComponentEntityType::Type { .. } => false,
        ComponentEntityType::Instance(id) => {
            types[id].exports.values().any(|export| needs_providing(types, export.ty))
        }
        _ => true,
    }
}
