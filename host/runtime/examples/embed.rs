//! Paddock inside another program: `cargo run --example embed`.
//!
//! The model is a script, so no key is needed. The tools and the sandbox are real.

use std::fs;

use paddock_runtime::{
    Approver, CallOptions, EventKind, Notice, Options, Paddock, Rights, RunOptions,
};

const CONFIG: &str = r#"
[model]
name = "scripted/replies.toml"

[plugins.files]
read_only = ["."]
fs_write = ["out"]
approve = ["write_file"]
"#;

const REPLIES: &str = r#"
[[agents]]
goal = "Copy the notes"
[[agents.replies]]
calls = [
  { name = "read_file", arguments = { path = "public/notes.txt" } },
  { name = "read_file", arguments = { path = "private.txt" } },
]
[[agents.replies]]
calls = [
  { name = "write_file", arguments = { path = "out/copy.txt", content = "{{result.1}}" } },
  { name = "write_file", arguments = { path = "out/extra.txt", content = "more" } },
]
[[agents.replies]]
text = "The notes are in out/copy.txt."

[[agents]]
goal = "Think it over"
[[agents.replies]]
delay = "10m"
text = "At last."
"#;

fn main() -> anyhow::Result<()> {
    paddock_runtime::init();
    let folder = tempfile::tempdir()?;
    fs::create_dir(folder.path().join("public"))?;
    for (name, text) in [
        ("paddock.toml", CONFIG),
        ("replies.toml", REPLIES),
        ("public/notes.txt", "Water the beans."),
        ("private.txt", "The key is under the pot."),
    ] {
        fs::write(folder.path().join(name), text)?;
    }
    let options =
        Options { config: Some(folder.path().join("paddock.toml")), ..Options::default() };
    tokio::runtime::Runtime::new()?.block_on(async {
        let paddock = Paddock::open(&options).await?;
        run_with_less(&paddock).await?;
        cancel_a_run(&paddock).await?;
        call_one_tool(&paddock).await
    })
}

/// A run that may read less than the configuration allows, and whose approvals this code answers.
async fn run_with_less(paddock: &Paddock) -> anyhow::Result<()> {
    let rights = Rights {
        read_only: Some(vec!["public".into()]),
        fs_write: Some(vec!["out".into()]),
        ..Rights::default()
    };
    let approver = Approver::new(|request| async move {
        let arguments = serde_json::from_str::<serde_json::Value>(&request.arguments);
        arguments.is_ok_and(|arguments| arguments["path"] == "out/copy.txt")
    });
    let options = RunOptions { rights, approver, ..RunOptions::default() };
    let run = paddock.start("Copy the notes", options).await?;

    let mut notices = run.listen();
    while let Some(notice) = notices.next().await {
        let Notice::Event(event) = &*notice else { continue };
        match &event.kind {
            EventKind::CapabilityDenied { message, .. } => println!("{message}"),
            EventKind::ApprovalAnswered { tool, approved, .. } => {
                println!("{tool} approved: {approved}");
            }
            _ => {}
        }
    }
    let result = run.wait().await?;
    println!("{:?}: {} Changed: {:?}", result.status, result.summary, result.artifacts.files);
    Ok(())
}

async fn cancel_a_run(paddock: &Paddock) -> anyhow::Result<()> {
    let run = paddock.start("Think it over", RunOptions::default()).await?;
    run.cancel();
    println!("{:?}", run.wait().await?.status);
    Ok(())
}

/// One sandboxed call, with no model.
async fn call_one_tool(paddock: &Paddock) -> anyhow::Result<()> {
    let (root, arguments) = (paddock.caller(None)?, r#"{"path": "out/copy.txt"}"#);
    let result = root.call("read_file", arguments, CallOptions::default()).await?;
    println!("out/copy.txt: {}", result.content);
    Ok(())
}
