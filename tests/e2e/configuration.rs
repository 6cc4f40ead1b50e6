use crate::support::{Has, ModelServer, Project, Reply};

#[test]
fn a_mistake_exits_2_with_its_file_line_and_cure() {
    let project = Project::new();
    project.add_guest("echo").write("notes.wasm", "just text");
    for (config, line, cure) in [
        ("\n[plugins.files]\nreadonly = [\".\"]", 3, "did you mean `read_only`?"),
        ("[limit]", 1, "`limits`"),
        ("[model]\nname = \"x\"\nprotocol = \"openai-chta\"", 3, "`openai-chat`"),
        ("[limits]\nmax_steps = 0", 2, "above 0"),
        ("[plugins.files]\nread_only = \".\"", 2, "expected a list"),
        ("[limits]\nmax_steps =\u{a0}10", 2, "U+00A0"),
        ("[plugins.files]\nfs_write = [\"\"]", 2, "a path is empty"),
        ("[agents.a]\nread_only = [\"src/*.rs\"]", 2, "no `*`"),
        ("hide = [\"*.{pem,key}\"]", 1, "braces"),
        ("[plugins.files.tools.read-file]\n[plugins.files.tools.read_file]", 1, "two tables"),
        ("[plugins.files]\ntimeout = 30", 2, "\"30s\""),
        ("[plugins.web]\nnetwork = [\"ftp://a\"]", 2, "only http and https"),
        ("[plugins.files]\n\napprove = [\"wrte_file\"]", 3, "`write_file`"),
        ("[plugins.files]\n[plugins.files.tools.red_file]", 2, "`read_file`"),
        ("[plugins.files]\n[agents.a]\ntools = [\"read_fle\"]", 3, "read_file"),
        ("[plugins.file]", 1, "`files`"),
        ("hide = [\"[\"]", 1, "bad hide pattern"),
        ("[plugins.a]\nsource = \"notes.wasm\"", 2, "notes.wasm"),
        ("[plugins.a]\nsource = \"missing.wasm\"", 2, "missing.wasm"),
        (
            "[plugins.a]\nsource = \"echo.wasm\"\n[plugins.b]\nsource = \"echo.wasm\"",
            3,
            "prefix = \"b\"",
        ),
        ("hide = [", 1, "]"),
        ("[limits]\nhide = []", 2, "at the top"),
        ("model = \"ollama/qwen3\"", 1, "write [model]"),
        ("limits = 3", 1, "expected a table"),
        ("[agents.a]\nmodel = \"fast\"", 2, "PROVIDER/MODEL"),
        ("[models.fast]\nname = \"ollama/a\"\n[agents.a]\nmodel = \"fats\"", 4, "`fast`?"),
        ("[agents.a]\nmodel = \"b\"\n[models.b]\nname = \"olama/a\"", 3, "`ollama`?"),
    ] {
        project.write("my.toml", config);
        let refusal = project.paddock(&["tools", "--config", "my.toml"]).exits(2);
        refusal.stderr.has(&format!("my.toml:{line}:")).has(cure);
    }
    project.paddock(&["tools", "--config", "absent.toml"]).exits(2).stderr.has("absent.toml");
}

#[test]
fn a_mistake_on_a_line_that_may_hold_a_key_does_not_repeat_the_line() {
    let project = Project::new();
    for line in [
        "api_key = 'sk-hidden'",
        "headers = { Authorization = 'sk-hidden }",
        "base_url = https://user:sk-hidden@example.com",
        "headers = 'sk-hidden'",
        "[plugins.files.env]\nTOKEN = sk-hidden",
        "[plugins.files]\nsecrets = ['sk-hidden']",
    ] {
        project.write("paddock.toml", format!("[model]\nname = 'ollama/a'\n{line}"));
        project
            .paddock(&["tools"])
            .exits(2)
            .stderr
            .has(&format!("paddock.toml:{}:", 2 + line.lines().count()))
            .lacks("sk-hidden");
    }
}

#[test]
fn a_script_of_replies_reads_the_same_however_it_was_saved_or_is_refused() {
    let project = Project::new();
    let run = || project.paddock(&["run", "go", "--model", "scripted/replies.toml"]);
    let text = "\u{feff}[[ agents ]]\r\n\treplies=[ {text='café 名前'} ]\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        project.write("replies.toml", bytes);
        assert_eq!(run().ok().stdout, "café 名前\n");
    }
    project.write("replies.toml", b"[[agents]]\nreplies = [{ text = 'caf\xe9' }]");
    run().exits(2).stderr.has("replies.toml").has("save it as UTF-8");
}

#[test]
fn each_file_that_users_write_names_a_character_that_looks_like_another() {
    let project = Project::new();
    project.write("ok.toml", "[[agents]]\nreplies = [{ text = '{}' }]");
    for (text, arguments) in [
        ("hide =\u{a0}[]", &["tools", "--config", "file"][..]),
        ("agents =\u{a0}[]", &["run", "go", "-m", "scripted/file"]),
        ("{\u{a0}}", &["run", "go", "-m", "scripted/ok.toml", "--output-schema", "file"]),
    ] {
        project.write("file", text).paddock(arguments).exits(2).stderr.has("file:1:").has("U+00A0");
        let unmarked =
            text.replace('\u{a0}', " ").bytes().flat_map(|it| [it, 0]).collect::<Vec<_>>();
        project.write("file", unmarked).paddock(arguments).exits(2).stderr.has("UTF-16");
    }
}

#[test]
fn standard_input_in_another_encoding_is_refused_and_not_mangled() {
    let project = Project::new();
    project.write("../call.json", b"{\"path\": \"file\", \"content\": \"caf\xe9\"}");
    let refused = project.shell("$0 call write_file - --allow-write . < ../call.json").exits(2);
    refused.stderr.has("standard input").has("UTF-8");
    assert!(!project.exists("file"));
}

#[test]
fn a_wrong_model_in_the_environment_is_blamed_on_its_variable() {
    let project = Project::new().with_variable("PADDOCK_MODEL", "nonsense");
    project.paddock(&["run", "go"]).exits(2).stderr.has("PADDOCK_MODEL: ");
}

#[test]
fn a_configuration_reads_the_same_however_it_was_saved() {
    let project = Project::new();
    project.write("мои данные/a", "found");
    let text = "\u{feff}# 設定\r\n[plugins.files]\r\n\tread_only=[ 'мои данные' ]\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        project.write("paddock.toml", bytes);
        assert_eq!(
            project.paddock(&["call", "read_file", r#"{"path": "мои данные/a"}"#]).ok().stdout,
            "found"
        );
    }
    project.write("paddock.toml", b"# caf\xe9");
    project.paddock(&["tools"]).exits(2).stderr.has("save it as UTF-8");
}

#[test]
fn grants_are_relative_to_the_files_folder_or_to_the_workspace_flag() {
    let project = Project::new();
    project
        .write("conf/p.toml", "[plugins.files]\nread_only = [\".\"]")
        .write("conf/a", "beside")
        .write("work/a", "elsewhere");
    let read = ["call", "read_file", r#"{"path": "a"}"#, "--config", "conf/p.toml"];
    assert_eq!(project.paddock(&read).ok().stdout, "beside");
    assert_eq!(
        project.paddock(&[&read[..], &["--workspace", "work"]].concat()).ok().stdout,
        "elsewhere"
    );
}

#[test]
fn with_no_file_the_home_and_root_folders_are_refused() {
    let project = Project::new();
    project.paddock(&["tools", "--workspace", "/"]).exits(2).stderr.has("all of /");
    let folder = project.folder.to_str().unwrap().to_owned();
    project.with_variable("HOME", &folder).paddock(&["tools"]).exits(2).stderr.has("--workspace");
}

#[test]
fn a_missing_model_or_key_exits_2_and_says_how_to_set_one() {
    let project = Project::new();
    project.paddock(&["run", "go"]).exits(2).stderr.has("--model").has("PADDOCK_MODEL");
    project
        .paddock(&["run", "go", "--model", "anthropic/x"])
        .exits(2)
        .stderr
        .has("ANTHROPIC_API_KEY");
    project.paddock(&["runs"]).ok().stderr.has("no runs");
}

#[test]
fn the_model_comes_from_the_flag_the_project_the_variable_or_the_user_in_that_order() {
    let users = ModelServer::start(|_| Reply::text("user"));
    let project = Project::new();
    for name in ["flag", "project", "variable"] {
        project.write(name, format!("[[agents]]\nreplies = [{{ text = \"{name}\" }}]"));
    }
    project.write("../home/config/config.toml", users.table());
    assert_eq!(project.paddock(&["run", "go"]).ok().stdout, "user\n");
    let project = project.with_variable("PADDOCK_MODEL", "scripted/variable");
    assert_eq!(project.paddock(&["run", "go"]).ok().stdout, "variable\n");
    project.write("paddock.toml", "[model]\nname = \"scripted/project\"");
    assert_eq!(project.paddock(&["run", "go"]).ok().stdout, "project\n");
    assert_eq!(project.paddock(&["run", "go", "--model", "scripted/flag"]).ok().stdout, "flag\n");
}

#[test]
fn init_writes_a_file_that_works_as_it_is_and_with_every_example_turned_on() {
    let project = Project::new();
    project.paddock(&["init"]).ok();
    project.paddock(&["tools"]).ok().stdout.has("read_file(path)");
    let written = project.read("paddock.toml");
    project.paddock(&["init"]).exits(2).stderr.has("exists");

    let is_setting = |line: &str| line.starts_with('[') || line.split(' ').nth(1) == Some("=");
    let lines = written
        .lines()
        .map(|line| line.strip_prefix("# ").filter(|rest| is_setting(rest)).unwrap_or(line));
    project.configure(&lines.collect::<Vec<_>>().join("\n"));
    project.paddock(&["audit"]).ok().stdout.has("reviewer").has("fetch_url").has("run_script");
}

#[test]
fn a_lock_that_links_into_another_project_is_not_written() {
    let project = Project::configured("");
    project.add_guest("echo").write("../theirs/paddock.lock", "version = 1\n");
    std::os::unix::fs::symlink("../theirs/paddock.lock", project.folder.join("paddock.lock"))
        .unwrap();
    project
        .paddock(&["plugin", "add", "echo.wasm"])
        .exits(2)
        .stderr
        .has("link into another folder");
    assert_eq!(project.read("../theirs/paddock.lock"), "version = 1\n");
}
