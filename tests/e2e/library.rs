//! The library, through the example that its manual shows.

use std::process::Command;

use serde_json::Value;

use crate::support::{Has, Project, Running, repository};

#[test]
fn the_embedding_example_narrows_approves_cancels_and_calls() {
    // A plain `cargo test` has built it already, and this only finds it.
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--example", "embed", "--message-format", "json"]);
    // Some build scripts watch these, and would run again for this crate's values.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    let built = cargo.current_dir(repository()).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let mut messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>();
    let example =
        messages.find_map(|message| Some(message.ok()?["executable"].as_str()?.to_owned()));

    let project = Project::new();
    let mut example = Command::new(example.unwrap());
    let output =
        Running::start(example.env("PADDOCK_HOME", &project.home), "").finish().ok().stdout;
    output.has("denied: files.read_file may not read private.txt");
    output.has("write_file approved: true\nwrite_file approved: false\n");
    output.has("Succeeded: The notes are in out/copy.txt. Changed: [\"out/copy.txt\"]\n");
    output.has("Cancelled\nout/copy.txt: Water the beans.\n");
}
