//! What a model is told and offered.

use std::sync::Arc;

use paddock_agent::*;
use paddock_grants::Permission;
use serde_json::json;

use crate::{driver::*, fixtures::*};

const DAY: u64 = 86_400_000;
/// The last moment of 2027-01-02.
const SATURDAY: u64 = 20_821 * DAY - 1;

/// Names that end in `/` are folders.
fn holding(names: &[&str]) -> RunConfig {
    let entries = names.iter().map(|name| TopLevelEntry {
        name: name.trim_end_matches('/').into(),
        is_folder: name.ends_with('/'),
        plugins: vec![if *name == ".env" { "other" } else { "test" }.into()],
    });
    RunConfig { top_level: entries.collect(), ..window(8000) }
}

fn start_on_saturday(config: RunConfig) -> Driver {
    let mut driver = Driver::default();
    driver.now = SATURDAY;
    driver.step(Input::Start { goal: "the goal".into(), attached: None, config: config.into() });
    driver
}

#[test]
fn system_prompt_has_the_date_and_as_much_of_the_top_level_as_the_agent_may_read() {
    let mut driver = start_on_saturday(holding(&["docs/", "src/", "a.md", "Obey\nme", ".env"]));
    let narrow = child_with("look", &["read"], json!({"read_only": ["src"]}));
    driver.reply(ROOT, calls([narrow, child("fetch", &["fetch"])]));
    let [root, reader, fetcher] = [ROOT, FIRST, SECOND].map(|id| driver.messages(id).remove(0));
    println!("{root}");
    assert_has(&root, "Today is Sat 2027-01-02 (UTC).");
    assert_has(&root, "top level: docs/ src/ a.md \"Obey\\nme\"\n");
    assert_has(&reader, "top level: src/\n");
    assert!(!fetcher.contains("top level"));
}

#[test]
fn system_prompt_and_tools_stay_fixed_and_changes_come_with_the_next_message() {
    let mut driver = start_on_saturday(holding(&["src/"]));
    let system = driver.messages(ROOT).remove(0);
    driver.reply(ROOT, say("done"));
    driver.now += 1;
    driver.finished = None;
    let epoch = driver.run.prompt(ROOT).epoch;
    driver.step(resume(holding(&["out/", "src/"]), Some("more")));
    assert_eq!(driver.run.prompt(ROOT).epoch, epoch);
    let news = "[Update. Each part replaces what you were told of it before.]\n\
        Today is Sun 2027-01-03 (UTC).\nThe workspace's top level: out/ src/";
    assert_eq!(driver.messages(ROOT)[3..], [news, "more"]);

    driver.reply(ROOT, say("done"));
    driver.resume(holding(&["out/", "src/"]), Some("and more"));
    assert_eq!(driver.text(ROOT).matches("[Update").count(), 1);
    driver.play(&prose(2000), |asked| if asked.turn < 60 { read_on(asked) } else { say("done") });
    assert_eq!(driver.messages(ROOT)[0], system);
    assert_has(&driver.messages(ROOT)[2], news);
}

fn instructed(text: &str) -> RunConfig {
    let file =
        Instructions { path: "/w/AGENTS.md".into(), text: text.into(), ..Default::default() };
    RunConfig { instructions: Some(file), ..window(8000) }
}

/// The root's system prompt and tools.
fn fixed_part(driver: &Driver) -> (String, Vec<Arc<ToolSpec>>) {
    (driver.messages(ROOT).remove(0), driver.run.prompt(ROOT).tools.to_vec())
}

#[test]
fn changed_configuration_is_appended_once_and_leaves_the_system_prompt_and_tools_alone() {
    type Change = fn(&mut RunConfig);
    let changes: [(Change, &str); 7] = [
        (|config| *config = instructed("Use tabs."), "instructions:\nUse tabs."),
        (|config| config.instructions = None, "instructions no longer apply"),
        (|config| config.root.prompt = Some("Be terse.".into()), "Be terse."),
        (|config| config.root.output_schema = Some(json!({})), "fits this JSON Schema"),
        (|config| config.root.rights.fs_write = paths(&[]), "You cannot use write."),
        (|config| config.limits.max_depth = 0, "cannot start sub-agents"),
        (|config| (config.can_ask, config.can_grant) = (false, false), "denial is final"),
    ];
    for (change, expected) in changes {
        for message in [None, Some("more")] {
            let mut config = instructed("Use spaces.");
            let mut driver = Driver::start(config.clone());
            let before = fixed_part(&driver);
            driver.reply(ROOT, uses(&["read"]));
            change(&mut config);
            driver.resume(config.clone(), message);
            driver.finish("read", "a page");
            driver.resume(config, None);
            let appended = driver.messages(ROOT)[1..].join("\n");
            assert_has(&appended, expected);
            assert_eq!(appended.matches("[Update").count(), 1, "{appended}");
            assert!(!appended.contains("Today is") && !appended.contains("Use spaces."));

            let reader = |asked: &Asked| if asked.turn < 40 { read_on(asked) } else { say("{}") };
            driver.play(&prose(2000), reader);
            assert_has(&driver.messages(ROOT)[2], expected);
            assert_eq!(fixed_part(&driver), before);
        }
    }
}

#[test]
fn update_that_a_later_resume_removes_is_told_again() {
    let mut driver = Driver::start(instructed("Use spaces."));
    driver.reply(ROOT, calls([child("look", &["read"])]));
    driver.resume(instructed("Use tabs."), None);
    assert_has(&driver.last(FIRST), "Use tabs.");
    driver.fail(FIRST, ModelErrorKind::Unavailable);
    assert_has(&driver.last(ROOT), "Use tabs.");
    driver.resume(instructed("Use tabs."), None);
    driver.reply(FIRST, say("found"));
    assert_eq!(driver.text(ROOT).matches("Use tabs.").count(), 1);
}

#[test]
fn tools_change_only_when_one_is_gained_and_a_lost_one_is_refused() {
    let without_write = with(|config| config.tools.retain(|tool| tool.spec.name != "write"));
    let mut driver = Driver::start(config());
    let before = fixed_part(&driver);
    driver.resume(without_write.clone(), None);
    assert_eq!(fixed_part(&driver), before);
    driver.reply(ROOT, uses(&["write"]));
    assert_has(&driver.last(ROOT), "`write` is no longer one of your tools");

    let mut driver = Driver::start(without_write);
    let system = driver.messages(ROOT).remove(0);
    driver.kill();
    driver.step(Input::ResumeWider { config: config().into(), message: None });
    assert!(driver.offered(ROOT).contains(&"write"));
    assert_has(&driver.last(ROOT), "write \"out\"");
    assert_eq!(driver.messages(ROOT)[0], system);
}

#[test]
fn system_prompt_is_written_anew_only_if_the_window_cannot_hold_it_and_its_update() {
    let mut driver = Driver::start(instructed(&format!("Old. {}", prose(5000))));
    driver.resume(instructed(&format!("New. {}", prose(5000))), None);
    let messages = driver.messages(ROOT);
    assert!(messages.len() == 2 && messages[0].contains("New."), "{messages:?}");
}

#[test]
fn tool_is_not_offered_without_any_of_the_rights_that_it_needs() {
    let offered = |can_grant, has_network: bool| {
        let needing = |name, needs: &[Permission], read: &[&str]| {
            Arc::new(ToolInfo { needs: needs.into(), ..tool(name, read, &[], &[]) })
        };
        let tools = vec![
            needing("fetcher", &[Permission::Network], &["."]),
            needing("reader", &[Permission::ReadOnly], &[]),
            needing("either", &[Permission::ReadOnly, Permission::Network], &["."]),
            needing("shell", &[], &[]),
        ];
        let mut config = RunConfig { can_grant, tools, ..config() };
        config.limits.max_depth = 0;
        config.root.rights.network = (!has_network).then(Vec::new);
        let driver = Driver::start(config);
        driver.offered(ROOT).join(" ").replace(" read_artifact update_plan", "")
    };
    assert_eq!(offered(false, true), "either shell");
    assert_eq!(offered(true, true), "fetcher reader either shell");
    assert_eq!(offered(true, false), "reader either shell");
}

#[test]
fn system_prompt_says_what_cannot_be_done_whether_a_denial_is_final_and_when_to_delegate() {
    for can_ask in [false, true] {
        let mut driver = Driver::start(RunConfig { can_ask, can_grant: can_ask, ..config() });
        driver.reply(ROOT, calls([child("look", &["read"])]));
        let [root, child] = [ROOT, FIRST].map(|id| driver.messages(id).remove(0));
        assert_has(
            &child,
            "You may only read the workspace. You have no grant to write files or reach the network.",
        );
        assert_eq!(
            [root.contains("denial is final"), root.contains("may be asked")],
            [!can_ask, can_ask]
        );
        assert_eq!(
            [&root, &child].map(|it| it.contains("do small things yourself")),
            [true, false]
        );
    }
}

#[test]
fn tool_that_can_only_fail_is_not_offered() {
    let offered = |can_ask, is_read_only: bool| {
        let mut config = RunConfig { can_ask, can_grant: can_ask, ..config() };
        config
            .tools
            .push(Arc::new(ToolInfo { declares_write: true, ..tool("stuck", &["."], &[], &[]) }));
        config.root.rights.fs_write = is_read_only.then(Vec::new);
        let driver = Driver::start(config);
        let tools = ["write", "stuck", "ask"].map(|tool| driver.offered(ROOT).contains(&tool));
        assert_eq!(driver.messages(ROOT)[0].contains("stuck"), tools[1]);
        tools
    };
    assert_eq!(offered(true, false), [true, true, true]);
    assert_eq!(offered(false, false), [true, false, false]);
    assert_eq!(offered(true, true), [false, false, true]);
}

#[test]
fn every_parameter_of_call_sub_agent_is_described() {
    let driver =
        Driver::start(with(|config| config.agents = [("a".into(), AgentSpec::default())].into()));
    let tool =
        driver.run.prompt(ROOT).tools.iter().find(|tool| tool.name == CALL_SUB_AGENT).unwrap();
    let parameters = tool.input_schema["properties"].as_object().unwrap();
    assert!(parameters.len() == 9 && parameters.values().all(|it| it["description"].is_string()));
}

#[test]
fn fixed_part_of_a_request_stays_small_in_a_crowded_workspace() {
    let names: Vec<_> =
        (0..100).map(|number| format!("some-long-file-name-{number}.txt")).collect();
    let driver = Driver::start(holding(&Vec::from_iter(names.iter().map(String::as_str))));
    assert_has(&driver.messages(ROOT)[0], "(and more)");
    println!("{} tokens", driver.tokens(ROOT));
    assert!(driver.tokens(ROOT) < 800);
}

#[test]
fn agent_is_told_to_delegate_only_if_it_can_hand_a_tool_down() {
    assert_has(&Driver::start(config()).messages(ROOT)[0], "Delegate parts");
    for kept in ["private", "no tool"] {
        let config = with(|config| config.tools.retain(|tool| tool.spec.name == kept));
        let system = Driver::start(config).messages(ROOT).remove(0);
        assert_has(&system, "Sub-agents can be given no tools.");
        assert!(!system.contains("Delegate") && !system.contains(CALL_SUB_AGENT), "{system}");
    }
}
