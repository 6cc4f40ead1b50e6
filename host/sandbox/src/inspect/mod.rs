//! What a component offers and asks for, found without compiling or running it.

mod cache;
mod docs;
mod exports;
mod features;
mod imports;
mod manifest;
mod parts;
mod scan;
mod sections;
mod shapes;
mod wit_source;

use std::{borrow::Cow, path::Path};

pub(crate) use cache::InspectionCache;
pub use docs::wit_digest;
pub(crate) use exports::run_signature;
pub(crate) use imports::KEY_VALUE;
pub use manifest::{Manifest, SecretManifest, ToolManifest};
pub use sections::embed;
use serde::{Deserialize, Serialize};

use self::{docs::Docs, scan::Scan};
use crate::{
    LoadError, MAX_COMPONENT_BYTES, Source, source,
    value::{Field, Shape, json_name},
};

/// What a component offers and asks for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inspection {
    /// `sha256:` and the hash of the file.
    pub digest: String,
    pub tools: Vec<Tool>,
    pub skipped: Vec<Skipped>,
    pub manifest: Manifest,
    /// Whether it is a WASI command. Its one tool is `run` until a plugin gives it a name.
    pub is_command: bool,
    /// Whether it is a preview 1 module.
    pub(crate) is_module: bool,
    /// Whether it imports `paddock:host/tools` or `paddock:host/content-tools`.
    pub imports_tools: bool,
    /// Whether it imports `paddock:host/commands`.
    pub imports_commands: bool,
    /// Whether other components can run it as a command.
    pub can_run: bool,
    /// Whether it depends on keys and values, or has a private `/tmp`.
    pub keeps_state: bool,
    /// The name under which it exports `wasi:cli/run`, if it [can run](Self::can_run).
    pub(crate) run_interface: Option<String>,
    /// How many of its parts can wait at once. Zero unless it is async.
    pub(crate) async_parts: u32,
    /// How to call each of `tools`.
    #[serde(skip)]
    pub(crate) signatures: Vec<Signature>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub input_schema: serde_json::Value,
}

/// An export that cannot be a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    pub export: String,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Signature {
    /// The exported interface that holds the function, if any.
    pub interface: Option<String>,
    pub function: String,
    pub parameters: Vec<Field>,
    pub result: Option<Shape>,
}

impl Inspection {
    /// Inspects a component or a preview 1 module. `wit` is a WIT file, or a folder of them,
    /// whose doc comments come before any that are embedded.
    pub fn of_bytes(bytes: &[u8], wit: Option<&Path>) -> Result<Self, LoadError> {
        let inspection = Self::without_checking_code(bytes, wit)?;
        features::check_code(bytes)?;
        Ok(inspection)
    }

    fn without_checking_code(bytes: &[u8], wit: Option<&Path>) -> Result<Self, LoadError> {
        source::check_size("the component", bytes.len() as u64, MAX_COMPONENT_BYTES)?;
        let scan = Scan::new(bytes)?;
        let imports = imports::check(&scan)?;
        let manifest = scan.sections.manifest.map(Manifest::parse).transpose()?.unwrap_or_default();
        let docs = Docs::gather(wit, &scan.sections)?;
        let exports = exports::find(&scan, &docs, !manifest.commands.is_empty())?;
        Ok(Self {
            digest: source::digest(bytes),
            tools: exports.tools,
            skipped: exports.skipped,
            is_command: exports.is_command,
            is_module: scan.is_module,
            imports_tools: imports.tools,
            imports_commands: imports.commands,
            can_run: exports.run_interface.is_some(),
            run_interface: exports.run_interface,
            async_parts: if scan.is_async || imports.wasi_3 { scan.parts.max(1) } else { 0 },
            keeps_state: imports.key_value && !manifest.state_is_cache || manifest.shell,
            manifest,
            signatures: exports.signatures,
        })
    }

    /// A component that is not at hand, as a record of it describes it. It cannot be called.
    pub fn recorded(digest: String, tools: Vec<Tool>, manifest: Manifest) -> Self {
        let (skipped, signatures) = (Vec::new(), Vec::new());
        Self {
            digest,
            tools,
            skipped,
            manifest,
            is_command: false,
            is_module: false,
            imports_tools: false,
            imports_commands: false,
            can_run: false,
            keeps_state: false,
            run_interface: None,
            async_parts: 0,
            signatures,
        }
    }

    /// Whether it uses WASI 0.3, or async functions, streams or futures of its own.
    pub fn is_async(&self) -> bool {
        self.async_parts > 0
    }

    /// The tools, with a command's one tool named after `plugin`.
    pub fn tools_of(&self, plugin: &str) -> Cow<'_, [Tool]> {
        if !self.is_command {
            return Cow::Borrowed(&self.tools);
        }
        self.tools.iter().map(|tool| Tool { name: json_name(plugin), ..tool.clone() }).collect()
    }

    /// Like [`Sandbox::inspect`](crate::Sandbox::inspect), but leaves the cache alone.
    pub fn of_source(source: &Source, wit: Option<&Path>) -> Result<Self, LoadError> {
        match source {
            Source::File(_) => Self::of_bytes(&source.read()?, wit),
            // These are known to run, and the first start should not wait to learn that.
            _ => Self::without_checking_code(&source.read()?, wit),
        }
    }
}

/// `wasi:cli/run@0.2.0` as `run`: the name that WIT source gives the interface.
fn short_name(interface: &str) -> &str {
    let unversioned = interface.split('@').next().unwrap_or(interface);
    unversioned.rsplit('/').next().unwrap_or(unversioned)
}
