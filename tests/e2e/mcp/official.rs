//! The protocol's own client and conformance suite, which .ci/mcp-clients installs.

use std::process::Command;

use super::client::{Http, STATELESS, TOKEN};
use crate::support::{Project, Running, repository};

const FIXTURES: &str = r#"
[plugins.fixtures]
source = "conformance.wasm"
approve = [
  "test_streaming_elicitation",
  "test_input_required_result_elicitation",
  "test_input_required_result_tampered_state",
]
"#;

fn run(program: &str, script: &str, arguments: &[&str], project: &Project) {
    let mut command = Command::new(program);
    command.arg(repository().join("tests/mcp-clients").join(script)).args(arguments);
    command.current_dir(&project.folder).env("PADDOCK_HOME", &project.home);
    print!("{}", Running::start(command.env("PADDOCK_TOKEN", TOKEN), "").finish().ok().stdout);
}

#[test]
#[ignore = "needs the Python package mcp"]
fn the_python_client_lists_calls_and_approves_over_both_transports() {
    let project = Project::configured(FIXTURES);
    let server = Http::start(&project, &[]);
    let url = format!("http://{}/mcp", server.address);
    run("python3", "client.py", &[env!("CARGO_BIN_EXE_paddock"), &url], &project);
}

#[test]
#[ignore = "needs Node 22 and the npm package @modelcontextprotocol/conformance"]
fn the_conformance_suite_passes_all_but_its_listed_scenarios() {
    let project = Project::configured(FIXTURES);
    // The suite gives some calls half a second, which is no time to compile in.
    project.paddock(&["call", "test_simple_text"]).ok();
    let server = Http::start(&project, &[]);
    for revision in ["2025-11-25", STATELESS] {
        run("node", "conformance.mjs", &[&server.address, revision], &project);
    }
}
