//! A sandbox with a workspace of its own, and ways to make grants and calls.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use paddock_grants::{CallGrant, Grant, Layer, Origin, Rights, Workspace, normalize};
use paddock_sandbox::{
    Call, CallError, Compiler, Outcome, Plugin, PluginSpec, Sandbox, SandboxConfig, Source,
};
use serde_json::Value;
use tempfile::TempDir;

/// For a call that something else must end: the default timeout would pass the test in its place.
pub const NO_TIMEOUT: Duration = Duration::MAX;

pub struct Harness {
    pub sandbox: Sandbox,
    /// An empty workspace, with links resolved. Its parent is private to the test too.
    pub root: PathBuf,
    _folder: TempDir,
}

impl Harness {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    /// All tests share one compile cache, unless `adjust` moves it.
    pub fn with(adjust: impl FnOnce(&mut SandboxConfig)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        let root = base.join("workspace");
        fs::create_dir(&root).unwrap();
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        let mut config = SandboxConfig::new(cache, base.join("state"), Compiler::InProcess);
        adjust(&mut config);
        Self { sandbox: Sandbox::new(config), root, _folder: folder }
    }

    /// Loads `tests/components/NAME.wasm` with default limits.
    pub fn load(&self, name: &str) -> Plugin {
        self.load_with(name, |_| {})
    }

    pub fn load_with(&self, name: &str, adjust: impl FnOnce(&mut PluginSpec)) -> Plugin {
        let mut spec = PluginSpec::new(name, Source::File(component(name)));
        adjust(&mut spec);
        self.sandbox.load(spec).unwrap()
    }

    /// Writes a file in the workspace, and the folders above it.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// The three lists of a plugin's table, with paths relative to the workspace.
    pub fn rights(&self, read_only: &[&str], fs_write: &[&str], network: &[&str]) -> Rights {
        let paths =
            |list: &[&str]| list.iter().map(|p| normalize(&self.root, p.as_ref())).collect();
        Rights {
            read_only: Some(paths(read_only)),
            fs_write: Some(paths(fs_write)),
            network: Some(network.iter().map(|rule| rule.parse().unwrap()).collect()),
            programs: None,
        }
    }

    /// A grant with only a plugin's layer.
    pub fn grant(&self, read_only: &[&str], fs_write: &[&str], network: &[&str]) -> CallGrant {
        let rights = self.rights(read_only, fs_write, network);
        let grant =
            Grant::default().narrow(Layer { origin: Origin::Plugin("test".into()), rights });
        CallGrant::new("test.tool".into(), grant, Arc::new(Workspace::new(self.root.clone())))
    }

    /// A call that is granted nothing.
    pub fn request(&self, tool: &str, arguments: Value) -> Call {
        Call::new(tool, arguments.to_string(), self.grant(&[], &[], &[]))
    }

    /// The result of a call that is granted nothing.
    pub async fn run(
        &self,
        plugin: &Plugin,
        tool: &str,
        arguments: Value,
    ) -> Result<String, CallError> {
        plugin.call(self.request(tool, arguments)).await.result.map(|content| content.to_text())
    }
}

pub fn component(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/components/{name}.wasm"))
}

pub async fn call(plugin: &Plugin, tool: &str, arguments: Value, grant: &CallGrant) -> Outcome {
    plugin.call(Call::new(tool, arguments.to_string(), grant.clone())).await
}

/// Waits for something that is sure to happen.
pub async fn until(happened: impl Fn() -> bool) {
    let wait = async {
        while !happened() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap();
}
