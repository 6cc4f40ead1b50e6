//! One sandbox for all tests, and a workspace for each.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use paddock_grants::{CallGrant, Grant, Layer, Origin, Rights, Workspace};
use paddock_sandbox::{
    Call, Compiler, Outcome, Plugin, PluginSpec, Sandbox, SandboxConfig, Source,
};
use serde_json::Value;
use tempfile::TempDir;

pub static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("builtin");
    let cache = home.with_file_name("cache");
    let config = SandboxConfig::new(cache, home.join("state"), Compiler::InProcess);
    let read_document = Some(Source::Packed {
        xz: include_bytes!("../../../../components/documents/component.wasm.xz"),
        outline: include_bytes!("../../../../components/documents/outline.wasm"),
    });
    Sandbox::new(SandboxConfig { read_document, ..config })
});

pub fn spec(name: &str, component: &'static [u8]) -> PluginSpec {
    PluginSpec::new(name, Source::Builtin(component))
}

/// A temporary workspace, and what a plugin's table grants in it: at first, all of its files.
#[derive(Clone)]
pub struct Project {
    pub root: PathBuf,
    pub rights: Rights,
    _folder: Arc<TempDir>,
}

impl Project {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let all = || Some(vec![root.clone()]);
        let rights =
            Rights { read_only: all(), fs_write: all(), network: Some(Vec::new()), programs: None };
        Self { root, rights, _folder: Arc::new(folder) }
    }

    pub fn with(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.root.join(path)).unwrap()
    }

    pub fn call(&self, tool: &str, arguments: &Value) -> Call {
        let layer = Layer { origin: Origin::Plugin("test".into()), rights: self.rights.clone() };
        let workspace = Arc::new(Workspace::new(self.root.clone()));
        let grant =
            CallGrant::new(format!("test.{tool}"), Grant::default().narrow(layer), workspace);
        Call::new(tool, arguments.to_string(), grant)
    }
}

/// Makes a call from a test that is not itself asynchronous.
pub fn run(plugin: &Plugin, call: Call) -> Outcome {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> =
        LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
    RUNTIME.block_on(plugin.call(call))
}

/// What the model would read.
pub fn text(outcome: Outcome) -> Result<String, String> {
    outcome.result.map(|content| content.to_text()).map_err(|error| error.to_string())
}

#[track_caller]
pub fn assert_fails(result: Result<String, String>, expected: &str) {
    let error = result.unwrap_err();
    assert!(error.contains(expected), "{expected:?} is not in {error:?}");
}
