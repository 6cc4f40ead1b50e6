//! An audit is held against what runs really allow, for random configurations and edits of them.
#![allow(clippy::unwrap_used)]

mod calls;
mod random;

use std::{collections::BTreeSet, fs, path::Path};

use paddock_config::{
    Config, Home, Options, Project,
    audit::{Audit, ToolReach},
};
use paddock_grants::{Workspace, normalize};
use paddock_sandbox::Compiler;

use self::{
    calls::{Act, Possible},
    random::Settings,
};

const CONFIGURATIONS: u64 = 40;
const EDITS: usize = 8;

/// The audit as it would be saved and read back, and all that is possible.
async fn examine(base: &Path, settings: &Settings) -> (Audit, BTreeSet<Possible>) {
    let file = base.join("project/paddock.toml");
    fs::write(&file, settings.to_toml()).unwrap();
    let options = Options { config: Some(file), ..Options::default() };
    let config = Config::load(&options, Home::under(&base.join("home"))).unwrap();
    let project = Project::new(config, Compiler::InProcess).await.unwrap();
    let printed = serde_json::to_string(&project.audit().unwrap()).unwrap();
    let (audit, possible) = (serde_json::from_str(&printed).unwrap(), calls::possible(&project));

    let workspace = project.safeguards();
    for call in &possible {
        assert!(shows(&audit, call, &workspace), "{call:?} is not shown:\n{}", settings.to_toml());
    }
    (audit, possible)
}

fn shows(audit: &Audit, call: &Possible, workspace: &Workspace) -> bool {
    let agent = audit.agents.iter().find(|agent| agent.name == call.agent).unwrap();
    let real = |path: &str| normalize(workspace.root(), path.as_ref());
    let has_path = |ToolReach { reach, .. }: &ToolReach, path, verb: &str| {
        let roots = match (workspace.is_unlocked_by_naming(&real(path), verb == "write "), verb) {
            (true, _) => {
                Vec::from_iter(reach.unlocked.iter().filter_map(|it| it.strip_prefix(verb)))
            }
            (_, "read ") => reach.read.iter().map(String::as_str).collect(),
            _ => reach.write.iter().map(String::as_str).collect(),
        };
        roots.iter().any(|root| real(path).starts_with(real(root)))
    };
    let mut tools = agent.tools.iter().chain(&agent.hands_down);
    tools.any(|tool| {
        let is_listed = match call.act {
            Act::Read(path) => has_path(tool, path, "read "),
            Act::Write(path) => has_path(tool, path, "write "),
            Act::Send { method, url, to_private_address } => {
                let reach = &tool.reach;
                let rules =
                    if to_private_address { &reach.private_network } else { &reach.network };
                rules.iter().any(|rule| rule.allows(method, &url.parse().unwrap()))
            }
        };
        tool.name == call.tool && is_listed && !(call.unasked && tool.needs_approval)
    })
}

#[tokio::test]
async fn no_call_is_outside_the_audit_and_each_newly_possible_one_fails_the_check() {
    let scratch = tempfile::tempdir().unwrap();
    let base = scratch.path().canonicalize().unwrap();
    fs::create_dir(base.join("project")).unwrap();
    let (mut widening, mut passing) = (0, 0);
    for seed in 0..CONFIGURATIONS {
        let mut random = fastrand::Rng::with_seed(seed);
        let settings = Settings::random(&mut random);
        let (saved, before) = examine(&base, &settings).await;
        assert_eq!(saved.growth_since(&saved), [""; 0]);
        for _ in 0..EDITS {
            let edited = settings.edited(&mut random);
            let (audit, after) = examine(&base, &edited).await;
            // The edit, and its undoing.
            for (growth, new) in [
                (audit.growth_since(&saved), after.difference(&before).next()),
                (saved.growth_since(&audit), before.difference(&after).next()),
            ] {
                assert!(
                    new.is_none() || !growth.is_empty(),
                    "the check passes, though {new:?} differs between\n{}and\n{}",
                    settings.to_toml(),
                    edited.to_toml()
                );
                widening += usize::from(new.is_some());
                passing += usize::from(growth.is_empty());
            }
        }
    }
    assert!(widening > 50 && passing > 50, "{widening} edits widened, and {passing} passed");
}
