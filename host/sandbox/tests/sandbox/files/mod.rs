//! The file guard, against real guests.

mod kills;
mod limits;
mod links;
mod paths;
mod properties;
mod safeguards;
mod seen;
mod transactions;
mod undo;
mod writers;

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    sync::Arc,
};

use paddock_grants::{CallGrant, Denial, Grant, Layer, Origin, Workspace};
use paddock_sandbox::{Call, CallError, Outcome, Plugin};
use paddock_workspace::{Change, Destination, History, Seen, Store, Undone};
use serde_json::json;

use super::ROGUE_FILES;
use crate::support::Harness;

/// How a refusal reaches a guest through libc, and without it.
const DENIED: &str = "!PermissionDenied";
const ACCESS: &str = "!access";

/// A workspace, the `rogue_files` guest, and the grant under which it is called.
struct Site {
    harness: Harness,
    plugin: Plugin,
    grant: CallGrant,
    store: Store,
}

/// What came of a call, once its commit is finished.
struct Done {
    result: Result<String, CallError>,
    /// Each as `Access target`.
    denials: Vec<String>,
    explained: Vec<Denial>,
    changed: Vec<PathBuf>,
    changes: Vec<Change>,
}

/// Each path below a folder, with its mode and its content or target.
type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

impl Site {
    /// Each of `files` holds its own path, except that one ending in `/` is a folder.
    fn new(read_only: &[&str], fs_write: &[&str], files: &[&str]) -> Self {
        let harness = Harness::new();
        let (plugin, grant) = (harness.load(ROGUE_FILES), harness.grant(read_only, fs_write, &[]));
        for file in files {
            if file.ends_with('/') {
                fs::create_dir_all(harness.root.join(file)).unwrap();
            } else {
                harness.write(file, file);
            }
        }
        let store = Store::new(harness.root.with_file_name("run").join("copies"));
        Self { harness, plugin, grant, store }
    }

    fn writable(files: &[&str]) -> Self {
        Self::new(&[], &["."], files)
    }

    fn with_max_write(mut self, bytes: u64) -> Self {
        self.plugin = self.harness.load_with(ROGUE_FILES, |spec| spec.limits.max_write = bytes);
        self
    }

    /// Calls as a sub-agent with these rights, of a plugin that may write everywhere.
    fn narrowed(mut self, read_only: &[&str], fs_write: &[&str]) -> Self {
        let origin = Origin::Delegation { trace_id: "root/sub".into() };
        let layer = Layer { origin, rights: self.harness.rights(read_only, fs_write, &[]) };
        let workspace = Arc::new(Workspace::new(self.harness.root.clone()));
        self.grant = CallGrant::new("test.tool".into(), self.open_grant().narrow(layer), workspace);
        self
    }

    /// Calls with the right to write everywhere, in a workspace with further rules.
    fn with_rules(mut self, adjust: impl FnOnce(&mut Workspace, &Path)) -> Self {
        let mut workspace = Workspace::new(self.harness.root.clone());
        adjust(&mut workspace, &self.harness.root);
        self.grant = CallGrant::new("test.tool".into(), self.open_grant(), Arc::new(workspace));
        self
    }

    fn open_grant(&self) -> Grant {
        let rights = self.harness.rights(&[], &["."], &[]);
        Grant::default().narrow(Layer { origin: Origin::Plugin("test".into()), rights })
    }

    fn path(&self, path: &str) -> PathBuf {
        paddock_grants::normalize(&self.harness.root, path.as_ref())
    }

    fn paths(&self, paths: &[&str]) -> Vec<PathBuf> {
        paths.iter().map(|path| self.path(path)).collect()
    }

    /// The run's folders, which this creates.
    fn destination(&self) -> Destination {
        let staging = self.path("../run/staging");
        fs::create_dir_all(&staging).unwrap();
        Destination { staging, store: self.store.clone(), label: 7, unsynced_journal: None }
    }

    /// A call of `steps` in the run.
    fn call(&self, steps: &[impl AsRef<str>]) -> Call {
        let destination = self.destination();
        let mut call = request(steps, &self.grant);
        call.destination = Some(Arc::new(move || Ok(destination.clone())));
        call
    }

    /// A call of `steps` whose first attempt is followed by `interfere`, just before its commit.
    fn call_disturbed(
        &self,
        steps: &[&str],
        interfere: impl Fn(&Path) + Send + Sync + 'static,
    ) -> Call {
        let (destination, root) = (self.destination(), self.harness.root.clone());
        let get = move || {
            interfere(&root);
            Ok(destination.clone())
        };
        Call { destination: Some(Arc::new(get)), ..request(steps, &self.grant) }
    }

    async fn undo(&self, history: &mut History) -> Undone {
        let (locks, destination) = (self.harness.sandbox.locks(), self.destination());
        let mut undone = history.undo(locks, &destination, &|_| ()).await.unwrap();
        if let Some(committed) = undone.committed.take() {
            history.add_undo(committed.changes());
            committed.finish();
        }
        undone
    }

    fn link(&self, path: &str, target: impl AsRef<Path>) {
        symlink(target, self.path(path)).unwrap();
    }

    fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn tree(&self) -> Tree {
        tree(&self.harness.root)
    }

    async fn run(&self, steps: &[impl AsRef<str>]) -> Done {
        self.plugin.call(request(steps, &self.grant)).await.into()
    }

    /// Runs each list of steps as a call in the run.
    async fn record(&self, calls: &[&[&str]]) -> History {
        let mut history = History::default();
        for steps in calls {
            let done = Done::from(self.plugin.call(self.call(steps)).await);
            done.result.unwrap();
            history.add_call(&done.changes, true);
        }
        history
    }

    /// Runs `steps` for the agent that has `seen`.
    async fn run_as(&self, seen: &Seen, steps: &[&str]) -> Done {
        self.plugin.call(Call { seen: seen.clone(), ..self.call(steps) }).await.into()
    }

    /// Checks the guest's answer to each step, and returns the denials.
    async fn expect(&self, steps: &[(&str, &str)]) -> Vec<String> {
        let done = self.run(&steps.iter().map(|(step, _)| step).collect::<Vec<_>>()).await;
        let result = done.result.unwrap();
        let answers: Vec<_> = steps.iter().map(|(step, _)| *step).zip(result.split('\n')).collect();
        assert_eq!(answers, steps);
        done.denials
    }

    /// Checks that each step, in a call of its own, is refused, is reported and changes nothing.
    async fn expect_denied(&self, steps: &[&str]) {
        let before = self.tree();
        for step in steps {
            let refusal = if step.starts_with("raw") { ACCESS } else { DENIED };
            assert_eq!(self.expect(&[(step, refusal)]).await.len(), 1, "{step}");
        }
        assert_eq!(self.tree(), before);
    }
}

impl From<Outcome> for Done {
    fn from(outcome: Outcome) -> Self {
        let Outcome { result, denials: explained, changed, committed, .. } = outcome;
        let changes = committed.as_ref().map(|committed| committed.changes().to_vec());
        committed.into_iter().for_each(|committed| committed.finish());
        let denials = explained.iter().map(|d| format!("{:?} {}", d.access, d.target));
        let result = result.map(|content| content.to_text());
        Self {
            result,
            denials: denials.collect(),
            explained,
            changed,
            changes: changes.unwrap_or_default(),
        }
    }
}

/// A call of the guest's `steps`, each written as words with spaces between.
fn request(steps: &[impl AsRef<str>], grant: &CallGrant) -> Call {
    let steps: Vec<Vec<_>> = steps.iter().map(|step| step.as_ref().split(' ').collect()).collect();
    Call::new("steps", json!({ "steps": steps }).to_string(), grant.clone())
}

fn tree(root: &Path) -> Tree {
    let (mut tree, mut folders) = (Tree::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let metadata = path.symlink_metadata().unwrap();
            let content = match path.read_link() {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) if metadata.is_file() => fs::read(&path).unwrap(),
                Err(_) => Vec::new(),
            };
            let relative = path.strip_prefix(root).unwrap().to_owned();
            tree.insert(relative, (metadata.permissions().mode(), content));
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    tree
}
