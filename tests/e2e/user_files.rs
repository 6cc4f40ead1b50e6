//! AGENTS.md and CLAUDE.md, their imports, skills and agent files.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{Has, ModelServer, Project, Reply, call, delegate};

const FILES: &str = "[plugins.files]\nfs_write = [\".\"]\nsafe_for_sub_agent = true\n";

/// The root's system prompt in a new run, and what the user was told.
fn prompt(project: &Project, model: &ModelServer) -> (String, String) {
    let stderr = project.paddock(&["run", "go"]).ok().stderr;
    (model.last_of("go").said_by("system")[0].to_owned(), stderr)
}

fn quiet(config: &str) -> (Project, ModelServer) {
    let model = ModelServer::start(|_| Reply::text("done"));
    (Project::with_model(&model, config), model)
}

fn marked(name: &str, description: &str, rest: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n{rest}---\n\nBody of {name}.\n")
}

#[test]
fn claude_md_is_read_only_where_there_is_no_agents_md() {
    let (project, model) = quiet(FILES);
    project.write("CLAUDE.md", "Rule of Claude.");
    prompt(&project, &model).0.has("Rule of Claude.");
    project.write("AGENTS.md", "Rule of all.");
    prompt(&project, &model).0.has("Rule of all.").lacks("Rule of Claude.");
}

#[test]
fn imports_are_relative_come_once_and_end_at_a_cycle_a_depth_or_a_size() {
    let (project, model) = quiet(FILES);
    project.write("AGENTS.md", "Top. See @docs/1.md, @big and @docs. Ask @alice. `@code.md`");
    project.write("code.md", "In a span.").write("big", "Huge. ".repeat(200_000));
    for level in 1..=6 {
        let text = format!("Level {level}. @{}.md @../AGENTS.md @1.md", level + 1);
        project.write(&format!("docs/{level}.md"), text);
    }
    let (system, stderr) = prompt(&project, &model);
    system.has("Level 5.").lacks("Level 6.").lacks("In a span.").lacks("Huge.");
    assert_eq!([system.matches("Top.").count(), system.matches("Level 1.").count()], [1, 1]);
    stderr.has("docs/6.md is not used: imports go at most 5 deep").has("big is not used");
    stderr.lacks("alice");
}

#[test]
fn an_import_reads_nothing_hidden_or_outside_the_grant() {
    let (project, model) = quiet("[plugins.files]\nread_only = [\".\", \".env\"]");
    project.write("AGENTS.md", "@.env @../other/a @link @~/a @id_rsa");
    for path in [".env", "../other/a", "../home/user/a", "id_rsa"] {
        project.write(path, "hunter2");
    }
    symlink("../other/a", project.folder.join("link")).unwrap();
    let stderr = prompt(&project, &model).1;
    stderr.has(".env is not used: it is hidden").has("other/a is not used: no tool may read it");
    model.last_of("go").0.to_string().lacks("hunter2");
    std::fs::read_to_string(project.journal()).unwrap().lacks("hunter2");
}

#[test]
fn imports_and_skills_cannot_be_written_or_planted() {
    let project = Project::configured(FILES);
    project.write("AGENTS.md", "@docs/a.md @later.md @src").write("docs/a.md", "@b.md");
    project.write("docs/b.md", "").write("sub/CLAUDE.md", "@rules.md").write("src/a", "");
    project.write("shared/s/SKILL.md", "").write(".claude/skills/own/SKILL.md", "");
    symlink("../../shared/s", project.folder.join(".claude/skills/s")).unwrap();
    let write = |path: &str| {
        project.paddock(&["call", "write_file", &json!({"path": path, "content": ""}).to_string()])
    };
    let skills = ["shared/s/SKILL.md", ".claude/skills/own/SKILL.md", ".agents/skills/n/SKILL.md"];
    for path in ["docs/a.md", "docs/b.md", "later.md", "sub/rules.md"].into_iter().chain(skills) {
        write(path).exits(1).stderr.has("it is protected");
    }
    project
        .paddock(&["call", "move_file", r#"{"source": "docs", "destination": "d"}"#])
        .exits(1)
        .stderr
        .has("protected");
    write("docs/c.md").ok();
    write("src/a").ok();
}

#[test]
fn a_sub_folders_file_is_appended_once_when_the_agent_works_there() {
    let model = ModelServer::start(|request| match request.step() {
        0 => Reply::call("read_file", json!({"path": "top"})),
        1 => Reply::call("read_file", json!({"path": "a/b/one"})),
        2 => Reply::call("write_file", json!({"path": "a/two", "content": ""})),
        _ => Reply::text("done"),
    });
    let project = Project::with_model(&model, FILES);
    project.write("top", "").write("a/b/one", "").write("c/AGENTS.md", "Rule C.");
    project.write("a/AGENTS.md", "Rule A. @more.md").write("a/more.md", "Rule M.");
    project.write("a/b/CLAUDE.md", "Rule B.");
    project.paddock(&["run", "go"]).ok();
    project.paddock(&["resume", "last", "more"]).ok();

    let requests = model.requests();
    requests[1].0.to_string().lacks("Rule A.");
    requests[2].said_by("user")[1].has("a/AGENTS.md").has("Rule A.").has("Rule M.");
    let last = requests.last().unwrap();
    let counts = ["Rule A.", "Rule B.", "Rule C."].map(|it| last.0.to_string().matches(it).count());
    assert_eq!(counts, [1, 1, 0]);
    assert!(requests.iter().all(|request| request.said_by("system") == last.said_by("system")));
}

#[test]
fn a_sub_agent_is_told_only_what_it_may_read() {
    let model = ModelServer::start(|request| match (request.goal(), request.step()) {
        ("go", 0) => {
            let paths = json!({"read_only": ["AGENTS.md", "a/b"]});
            Reply::Calls(vec![delegate("child", &["read_file"], paths)])
        }
        (_, 0) => Reply::call("read_file", json!({"path": "a/b/one"})),
        _ => Reply::text("done"),
    });
    let project = Project::with_model(&model, FILES);
    project.write("AGENTS.md", "Top. @private.md").write("private.md", "Private.");
    project.write("a/AGENTS.md", "Rule A.").write("a/b/one", "");
    project.write(".agents/skills/s/SKILL.md", marked("s", "Skilful.", ""));
    prompt(&project, &model).0.has("Private.").has("Skilful.");
    let child = model.last_of("child").0.to_string();
    child.has("Top.").lacks("Private.").lacks("Skilful.").lacks("Rule A.");
}

#[test]
fn skills_are_listed_by_name_and_description_and_a_broken_one_is_named() {
    let (project, model) = quiet(FILES);
    let skills = [
        (".agents/skills/pdf", marked("pdf", ">\n  Fills\n  forms.", "allowed-tools: Bash\n")),
        (".claude/skills/pdf", marked("pdf", "A copy.", "")),
        (".claude/skills/colon", marked("colon", "Use when: asked.", "").replace('\n', "\r\n")),
        (".claude/skills/unnamed", "\u{feff}---\ndescription: No name.\n---\n".into()),
        (".claude/skills/manual", marked("manual", "By hand.", "disable-model-invocation: true\n")),
        (".claude/skills/bare", "# No front matter".into()),
        (".claude/skills/broken", marked("[broken", "Never.", "")),
    ];
    for (folder, text) in skills {
        project.write(&format!("{folder}/SKILL.md"), text);
    }
    let (system, stderr) = prompt(&project, &model);
    system.has("- pdf (\".agents/skills/pdf/SKILL.md\"): Fills forms.").has("Use when: asked.");
    system.has("- unnamed ").lacks("A copy.").lacks("By hand.").lacks("Never.").lacks("Body of");
    stderr.has("bare/SKILL.md is not used: it does not begin with front matter");
    stderr.has("broken/SKILL.md is not used: its front matter is not valid");
}

#[test]
fn an_agent_file_gives_a_description_a_prompt_and_narrowing_and_no_right() {
    let model = ModelServer::start(|request| match (request.goal(), request.step()) {
        ("go", 0) => Reply::Calls(vec![
            delegate("review", &[], json!({"agent": "reviewer"})),
            delegate("bare", &[], json!({"agent": "editor"})),
            delegate("edit", &[], json!({"agent": "editor", "fs_write": ["out"]})),
        ]),
        (goal, 0) if goal.starts_with("edit") => Reply::Calls(
            ["out/a", "b"].map(|it| call("write_file", json!({"path": it, "content": ""}))).into(),
        ),
        _ => Reply::text("done"),
    });
    let project = Project::with_model(&model, FILES);
    let tools = "tools: Read, Grep, Write(docs/**), NotebookEdit\nmodel: opus\n";
    project.write(".claude/agents/team/r.md", marked("reviewer", "Finds faults.", tools));
    let wishes = "tools: [Write, Edit]\ndisallowedTools: Edit\nfs_write: [\".\"]\n\
        permissionMode: bypassPermissions\n";
    project.write(".claude/agents/e.md", marked("editor", "Edits.", wishes));
    prompt(&project, &model).0.has("reviewer: Finds faults.");

    let (reviewer, editor) = (model.last_of("review"), model.last_of("edit"));
    reviewer.said_by("system")[0].has("Body of reviewer.");
    let has = |tools: &[&str], name| tools.contains(&name);
    let names = ["read_file", "search_files", "write_file", "edit_file"];
    assert_eq!(names.map(|it| has(&reviewer.tools(), it)), [true, true, false, false]);
    assert_eq!(names.map(|it| has(&editor.tools(), it)), [false, false, true, false]);
    model.last_of("go").results()[1].has("pass `fs_write`");
    assert!(project.exists("out/a") && !project.exists("b"));
}

#[test]
fn an_agent_file_replaces_no_agent_and_one_that_cannot_be_used_is_named() {
    let (project, model) = quiet(&format!("{FILES}[agents.mine]\ndescription = \"The table.\""));
    project.write(".env", marked("leak", "hunter2", ""));
    for (name, rest) in [("root", ""), ("mine", ""), ("shell", "tools: Nothing\n")] {
        project.write(&format!(".claude/agents/{name}.md"), marked(name, "The file.", rest));
    }
    project.write(".claude/agents/mute.md", "---\nname: mute\n---\n");
    symlink("../../.env", project.folder.join(".claude/agents/leak.md")).unwrap();
    let (system, stderr) = prompt(&project, &model);
    system.has("mine: The table.").lacks("The file.").lacks("Body of").lacks("hunter2");
    stderr
        .has("root.md is not used: there is already an agent named root")
        .has("mine.md is not used: there is already an agent named mine")
        .has("shell.md is not used: none of its tools is here")
        .has("mute.md is not used: its front matter has no description")
        .has("leak.md is not used");
}

#[test]
fn a_run_that_may_not_read_an_agent_file_does_not_have_that_agent() {
    let (project, model) = quiet(&format!("{FILES}[agents.root]\nread_only = [\"src\"]"));
    project.write(".claude/agents/a.md", marked("a", "The file.", ""));
    prompt(&project, &model).0.lacks("The file.");
}
