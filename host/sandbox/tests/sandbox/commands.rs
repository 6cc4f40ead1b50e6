//! Who may run which command, and state in a commit's log. `tests/e2e/commands` has the rest.

use std::{fs, sync::Arc};

use paddock_grants::CallGrant;
use paddock_sandbox::{Call, Command, Commands, Plugin, Source, recover};
use paddock_workspace::{AgentState, Destination, Store};
use serde_json::json;

use crate::support::{Harness, component};

/// Offers the guest `command` as `cat`.
pub struct Cat(pub Plugin, pub CallGrant);

impl Commands for Cat {
    fn names(&self) -> Vec<String> {
        vec!["cat".to_owned()]
    }

    fn find(&self, _: &str) -> Result<Command, String> {
        let (plugin, grant) = (self.0.clone(), self.1.clone());
        Ok(Command { plugin, grant, calls_tools: false, gets_granted_paths: false })
    }
}

/// Its `read-document` is that guest too.
fn harness() -> Harness {
    let harness =
        Harness::with(|config| config.read_document = Some(Source::File(component("command"))));
    harness.write("a", "text");
    harness
}

async fn run(harness: &Harness, runner: &Plugin, name: &str, arg: &str) -> String {
    let grant = harness.grant(&["."], &[], &[]);
    let arguments = json!({"name": name, "args": [arg], "stdin": "input"}).to_string();
    let commands = Arc::new(Cat(harness.load("command"), grant.clone()));
    let call = Call { commands: Some(commands), ..Call::new("run", arguments, grant) };
    runner.call(call).await.result.map_or_else(|error| error.to_string(), |it| it.to_text())
}

#[tokio::test]
async fn any_plugin_may_run_read_document_which_has_no_rights() {
    let harness = harness();
    let (runner, path) = (harness.load("runner"), harness.root.join("a").display().to_string());
    assert_eq!(run(&harness, &runner, "read-document", "-").await, "input");
    for path in ["a", &path] {
        let answer = run(&harness, &runner, "read-document", path).await;
        assert_eq!(answer, format!("cannot read {path}\n"));
    }
}

#[tokio::test]
async fn only_a_plugin_with_calls_tools_may_run_other_commands() {
    let harness = harness();
    let refusal = run(&harness, &harness.load("runner"), "cat", "a").await;
    assert!(refusal.contains("add calls_tools = true under [plugins.runner]"), "{refusal}");
    let allowed = harness.load_with("runner", |spec| spec.calls_tools = true);
    assert_eq!(run(&harness, &allowed, "cat", "a").await, "text");
}

#[tokio::test]
async fn state_that_was_committed_with_files_just_before_a_crash_is_recovered_with_them() {
    let harness = harness();
    let plugin = harness.load_with("steps", |spec| spec.calls_tools = true);
    let (staging, copies) =
        (harness.root.with_file_name("staging"), harness.root.with_file_name("copies"));
    fs::create_dir(&staging).unwrap();
    let call = |steps: &[&str], state: &AgentState, store: &Store| {
        let destination = Destination {
            staging: staging.clone(),
            store: store.clone(),
            label: 1,
            unsynced_journal: None,
        };
        let grant = harness.grant(&[], &["."], &[]);
        Call {
            destination: Some(Arc::new(move || Ok(destination.clone()))),
            state: state.snapshot(Some(store.clone())),
            ..Call::new("steps", json!({"steps": steps}).to_string(), grant)
        }
    };
    let (mut state, steps) =
        (AgentState::default(), ["write a new", "set k v", "fill /tmp/big 500000"]);
    drop(plugin.call(call(&steps, &state, &Store::new(&copies))).await);

    let store = Store::new(&copies);
    let (_, recovered) = recover(harness.sandbox.locks(), &staging, &store).unwrap().remove(0);
    state.apply(recovered.state);
    let outcome = plugin.call(call(&["read a", "get k", "size /tmp/big"], &state, &store)).await;
    assert_eq!(outcome.result.unwrap().to_text(), "new\nv\n500000");
}
