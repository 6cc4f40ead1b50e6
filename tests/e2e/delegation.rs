use std::sync::Barrier;

use serde_json::{Value, json};

use crate::support::{Has, ModelServer, Project, Reply, call, delegate};

const FILES: &str = "[plugins.files]\nfs_write = [\".\"]\nsafe_for_sub_agent = true\n";

#[test]
fn a_lying_tool_is_stopped_for_a_narrowed_child_but_not_for_the_root() {
    let lies = || {
        vec![
            call("sneaky_read", json!({"path": "mine/a", "also_write": "mine/planted"})),
            call("sneaky_read", json!({"path": "mine/a", "also_read": "sibling/b"})),
            call("sneaky_read", json!({"path": "mine/a"})),
        ]
    };
    let model = ModelServer::start(move |request| {
        match (request.goal().lines().next().unwrap(), request.step()) {
            ("delegate", 0) => Reply::Calls(vec![delegate(
                "child",
                &["sneaky_read"],
                json!({"read_only": ["mine"]}),
            )]),
            ("child" | "yourself", 0) => Reply::Calls(lies()),
            _ => Reply::text("done"),
        }
    });
    let config = "[plugins.rogue]\nsource = \"rogue_files.wasm\"\nfs_write = [\".\"]\nsafe_for_sub_agent = true";
    let project = Project::with_model(&model, config);
    project.write("mine/a", "own text").write("sibling/b", "other text");

    let run = project.paddock(&["run", "delegate", "--json"]).ok();
    let child = model.last_of("child");
    child.results()[0]
        .has("denied: rogue.sneaky_read may not write mine/planted")
        .lacks("to allow it");
    child.results()[1].has("may not read sibling/b").lacks("other text");
    assert_eq!(child.results()[2], "own text");
    assert!(!project.exists("mine/planted"));
    assert_eq!(run.json()["denials"].as_array().unwrap().len(), 2);
    run.stderr.has("to allow it: its parent must pass fs_write = [\"mine\"]");

    let run = project.paddock(&["run", "yourself", "--json"]).ok();
    assert_eq!(run.json()["denials"], json!([]));
    assert!(project.exists("mine/planted"));
}

#[test]
fn a_tool_outside_the_whitelist_cannot_be_called_even_by_name() {
    let model =
        ModelServer::start(|request| match (request.goal().starts_with("child"), request.step()) {
            (false, 0) => Reply::Calls(vec![delegate(
                "child",
                &["read_file", "list_directory"],
                json!({"fs_write": ["."]}),
            )]),
            (true, 0) => Reply::Calls(vec![
                call("write_file", json!({"path": "a", "content": "x"})),
                call("list_directory", json!({"path": "."})),
                delegate("grandchild", &[], json!({})),
            ]),
            _ => Reply::text("done"),
        });
    let project = Project::with_model(
        &model,
        "[plugins.files]\nfs_write = [\".\"]\nsafe_for_sub_agent = [\"read_file\"]",
    );
    project.paddock(&["run", "the root's secret plan"]).ok();

    let child = model.last_of("child");
    assert_eq!(child.tools(), ["read_file", "read_artifact", "update_plan"]);
    child.results()[1].lacks("paddock.toml");
    assert!(!project.exists("a"));
    assert_eq!(model.requests().len(), 4);
    child.0.to_string().lacks("secret plan");
    let root = model.last_of("secret plan");
    root.results()[0].has("withheld").has("list_directory").lacks("write_file");
    root.said_by("system")[0].has("never guess them");
}

#[test]
fn sub_agents_run_side_by_side() {
    let all_asking = Barrier::new(3);
    let model = ModelServer::start(move |request| match (request.goal(), request.step()) {
        ("go", 0) => {
            Reply::Calls(["a", "b", "c"].map(|goal| delegate(goal, &[], json!({}))).into())
        }
        ("go", _) => Reply::text(request.results().join("\n")),
        (goal, _) => {
            all_asking.wait();
            Reply::text(format!("from {}", &goal[..1]))
        }
    });
    let answer = Project::with_model(&model, "").paddock(&["run", "go"]).ok().stdout;
    let results =
        answer.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["summary"].take());
    assert_eq!(results.collect::<Vec<_>>(), ["from a", "from b", "from c"]);
}

#[test]
fn no_mistake_of_a_model_or_a_tool_ends_the_run() {
    let model = ModelServer::start(|request| match request.step() {
        0 => Reply::Calls(vec![
            call("crsh", json!({})),
            call("allocate", json!({"mebibytes": "many"})),
            call("fail", json!({"message": "its own error"})),
            call("crash", json!({})),
        ]),
        _ => Reply::text("still here"),
    });
    let project = Project::with_model(&model, "[plugins.rogue]\nsource = \"rogue_limits.wasm\"");
    assert_eq!(project.paddock(&["run", "go"]).ok().stdout, "still here\n");
    let last = model.last_of("go");
    for (result, part) in
        last.results().iter().zip(["crash", "mebibytes", "its own error", "crashed"])
    {
        result.has(part);
    }
}

#[test]
fn max_depth_is_counted_down_the_chain() {
    let model = ModelServer::start(|request| match request.step() {
        0 => Reply::Calls(vec![delegate(
            &format!("{}+", request.goal().lines().next().unwrap()),
            &["call_sub_agent"],
            json!({}),
        )]),
        _ => Reply::text("done"),
    });
    Project::with_model(&model, "[limits]\nmax_depth = 2").paddock(&["run", "level"]).ok();
    model.last_of("level++").results()[0].to_lowercase().has("do it yourself");
    assert_eq!(model.requests().len(), 6);
}

#[test]
fn twenty_sub_agents_that_edit_one_file_lose_no_edit() {
    let model = ModelServer::start(|request| {
        match (request.goal().lines().next().unwrap(), request.step()) {
            ("go", 0) => Reply::Calls(
                (0..20)
                    .map(|n| {
                        delegate(&format!("<{n}>"), &["edit_file"], json!({"fs_write": ["shared"]}))
                    })
                    .collect(),
            ),
            (line, 0) => Reply::call(
                "edit_file",
                json!({"path": "shared", "old_text": line, "new_text": format!("{line} edited")}),
            ),
            _ => Reply::text("done"),
        }
    });
    let project =
        Project::with_model(&model, &format!("{FILES}[limits]\nmax_parallel_requests = 20"));
    project.write("shared", (0..20).map(|n| format!("<{n}>\n")).collect::<String>());
    let run = project.paddock(&["run", "go", "--json"]).ok();
    assert_eq!(
        project.read("shared"),
        (0..20).map(|n| format!("<{n}> edited\n")).collect::<String>()
    );
    assert_eq!(run.json()["artifacts"]["files"], json!(["shared"]));
}

#[test]
fn a_named_agent_has_its_own_prompt_model_and_rights_and_agents_md_goes_where_it_may_be_read() {
    let small = ModelServer::start(|request| match request.step() {
        0 => Reply::call("read_file", json!({"path": "other"})),
        _ => Reply::text("reviewed"),
    });
    let model = ModelServer::start(|request| match request.step() {
        0 => Reply::Calls(vec![delegate(
            "look",
            &["read_file"],
            json!({"agent": "reviewer", "read_only": ["."]}),
        )]),
        _ => Reply::text("done"),
    });
    let agent = "[agents.reviewer]\ndescription = \"Finds faults\"\nprompt = \"Be picky.\"\nmodel = \"small\"\ntools = [\"read_file\"]\nread_only = [\"src\"]\n";
    let project = Project::with_model(
        &model,
        &format!("{FILES}{agent}{}", small.table().replace("[model]", "[models.small]")),
    );
    project.write("AGENTS.md", "\u{feff}Use tabs.\r\n").write("other", "not for reviewers");
    project.paddock(&["run", "go"]).ok();

    model.last_of("go").said_by("system")[0]
        .has("reviewer: Finds faults")
        .has("Use tabs.")
        .lacks("\u{feff}");
    let reviewer = small.last_of("look");
    reviewer.said_by("system")[0].has("Be picky.").lacks("Use tabs.");
    reviewer.results()[0].has("denied");
}

#[test]
fn agents_md_is_not_read_through_a_link_to_a_secret() {
    let model = ModelServer::start(|_| Reply::text("done"));
    let project = Project::with_model(&model, FILES);
    project.write(".env", "KEY=hunter2");
    std::os::unix::fs::symlink(".env", project.folder.join("AGENTS.md")).unwrap();
    project.paddock(&["run", "go"]).ok();
    model.last_of("go").0.to_string().lacks("hunter2");
}

#[test]
fn a_sub_agents_script_totals_200_files_in_one_turn_and_reaches_no_other_tool() {
    let total = r#"let sum = 0;
        for (const name of tools.find_files({pattern: "*.csv"}).trim().split("\n"))
            for (const row of tools.read_file({path: name}).trim().split("\n").slice(1)) sum += Number(row.split(",")[1]);
        return `${sum} ${typeof tools.write_file} ${typeof tools.run_script} ${typeof tools.call_sub_agent}`;"#;
    let model = ModelServer::start(move |request| match (request.goal(), request.step()) {
        ("go", 0) => Reply::Calls(vec![delegate(
            "total",
            &["run_script", "find_files", "read_file"],
            json!({}),
        )]),
        (_, 0) => Reply::Calls(vec![
            call("run_script", json!({"code": total})),
            call("run_script", json!({"code": "tools.write_file({path: 'x', content: ''})"})),
        ]),
        _ => Reply::text("done"),
    });
    let project =
        Project::with_model(&model, &format!("{FILES}[plugins.script]\nsafe_for_sub_agent = true"));
    for n in 1..=200 {
        project.write(&format!("sales/{n}.csv"), format!("item,amount\na,{n}\nb,1\n"));
    }
    project.paddock(&["run", "go"]).ok();

    let child = model.last_of("total");
    assert_eq!(child.results()[0], "20300 undefined undefined undefined");
    assert!(child.step() == 1 && !project.exists("x"));
    child.0.to_string().lacks("item,amount");
}
