use serde_json::json;

use crate::support::{Counter, Has, Project};

const CONFIG: &str = r#"hide = ["*.pem"]
[plugins.files]
read_only = ["src", "docs"]
fs_write = ["out"]
safe_for_sub_agent = ["read_file"]
[plugins.web]
network = ["*.example.com/api/*"]
safe_for_sub_agent = true
approve = true
[agents.reader]
tools = ["read_file", "write_file", "fetch_url"]
read_only = ["src/core", "elsewhere"]
network = ["GET a.example.com"]
"#;

#[test]
fn audit_shows_what_all_layers_together_allow_and_needs_no_trust() {
    let project = Project::new();
    project.write("paddock.toml", CONFIG);
    let audit = project.paddock(&["audit", "--json"]).ok().json();
    let reader =
        audit["agents"].as_array().unwrap().iter().find(|agent| agent["name"] == "reader").unwrap();
    let tools = reader["tools"].as_array().unwrap();
    let reach: Vec<_> = tools
        .iter()
        .map(|tool| json!([tool["name"], tool["read"], tool["write"], tool["network"]]))
        .collect();
    assert_eq!(
        reach,
        [
            json!(["read_file", ["src/core"], [], []]),
            json!(["fetch_url", [], [], ["GET a.example.com/api/*"]])
        ]
    );
    assert_eq!(audit["warnings"], json!([]));
}

#[test]
fn audit_warns_of_a_leak_and_of_a_way_round_an_approval() {
    let project = Project::configured(&CONFIG.replace("approve = true", ""));
    project
        .paddock(&["audit"])
        .ok()
        .stdout
        .has("warning: root holds private data and an open network");
    let web = "[plugins.web]\nnetwork = [\"*\"]\nsafe_for_sub_agent = true\n";
    let by_child = "[plugins.files]\nread_only = [\".\"]\n[agents.root]\ntools = [\"read_file\"]\nmay_delegate = [\"fetch_url\"]";
    for (rest, private) in
        [(by_child, "can read . with"), ("env = { K = \"${KEY}\" }", "the variable KEY")]
    {
        project.configure(&format!("{web}{rest}"));
        project.paddock(&["audit"]).ok().stdout.has("root holds private data").has(private);
    }
    let other = "[plugins.other]\nsource = \"rogue_net.wasm\"\nnetwork = [\"b.example.com\"]";
    project.configure(&format!("{CONFIG}{other}"));
    project
        .paddock(&["audit"])
        .ok()
        .stdout
        .has("must ask before fetch_url")
        .has("b.example.com/api/* without approval");
}

#[test]
fn check_fails_only_when_a_right_has_grown() {
    let project = Project::configured(CONFIG);
    project.write("saved.json", project.paddock(&["audit", "--json"]).ok().stdout);
    let check = |from: &str, to: &str| {
        project.write("paddock.toml", CONFIG.replace(from, to));
        project.paddock(&["audit", "--check", "saved.json"])
    };
    check("\"docs\"", "\"docs/public\"").ok();
    check("*.example.com/api/*", "GET *.example.com/api/v1").ok();
    for (from, to, growth) in [
        ("\"docs\"", "\".\"", "may now read ."),
        ("\"docs\"", "\"docs\", \"docs/.env\"", "may now read docs/.env"),
        ("[\"out\"]", "[\"src\"]", "may now write src"),
        ("/api/*", "", "may now reach *.example.com"),
        ("*.example.com/api/*", "a.example.com/api/v1", "api/v1 even at a private address"),
        ("approve = true", "", "no longer needs approval"),
        ("approve = true", "approve = true\nenv = { A = \"${TOKEN}\" }", "now gets TOKEN"),
        ("= [\"read_file\"]", "= true", "search_files is new"),
        ("\"*.pem\"", "", "no longer hidden"),
    ] {
        check(from, to).exits(1).stderr.has(growth);
    }
}

/// Saves the audit of `before`, and checks `after` against it.
fn check_edit(before: &str, after: &str) -> (Project, crate::support::Finished) {
    let project = Project::configured(before);
    project.write("saved.json", project.paddock(&["audit", "--json"]).ok().stdout);
    project.configure(after);
    let checked = project.paddock(&["audit", "--check", "saved.json"]);
    (project, checked)
}

const TEAM: &str = r#"[plugins.files]
fs_write = ["."]
safe_for_sub_agent = true
[plugins.web]
network = ["example.test"]
safe_for_sub_agent = true
[agents.lead]
tools = ["read_file"]
fs_write = ["out"]
"#;

#[test]
fn what_an_agent_can_hand_down_is_part_of_its_reach() {
    let (project, checked) = check_edit(TEAM, &format!("{TEAM}may_delegate = ['fetch_url']"));
    checked.exits(1).stderr.has("lead, by handing down: fetch_url is new");
    let shown = project.paddock(&["audit"]).ok().stdout;
    shown.has("it can hand down:\n    fetch_url  reaches example.test");
    shown.has("warning: lead holds private data and the network");

    let writers = format!("{TEAM}may_delegate = ['write_file']\n");
    let (_, checked) = check_edit(&writers, &writers.replace("\"out\"", "\"src\""));
    checked.exits(1).stderr.has("lead, by handing down: write_file may now write src");

    let shallow = format!("{writers}[limits]\nmax_depth = 1");
    check_edit(&writers, &shallow).1.ok();
    check_edit(&shallow, &writers).1.exits(1).stderr.has("by handing down: write_file is new");
}

#[test]
fn naming_a_private_address_beside_a_wildcard_is_a_new_right() {
    let server = Counter::start();
    let origin = &server.origin;
    let config = |named: &str| {
        format!("[plugins.web]\nnetwork = ['*', {named}]\n[agents.root]\nnetwork = ['{origin}']")
    };
    let fetch = ["call", "fetch_url", &json!({"url": format!("{origin}/a")}).to_string()];
    let before = Project::configured(&config(""));
    before.paddock(&fetch).exits(1).stderr.has("a private address");
    before.paddock(&["audit"]).ok().stdout.has(&format!("{origin} (only at a public address)"));

    let (after, checked) = check_edit(&config(""), &config(&format!("'{origin}'")));
    checked.exits(1).stderr.has(&format!("may now reach {origin} even at a private address"));
    after.paddock(&["audit"]).ok().stdout.has(&format!("{origin} (private)"));
    after.paddock(&fetch);
    assert_eq!(server.count("/a"), 1);

    let wide = "[plugins.web]\nnetwork = ['*']";
    let (_, checked) = check_edit(wide, &wide.replace("'*'", "'*', 'wiki.example.test'"));
    checked.exits(1).stderr.has("wiki.example.test even at a private address");
}

#[test]
fn a_hidden_path_that_an_agent_narrows_further_is_still_a_new_right() {
    let before = "[plugins.files]\nread_only = ['.']\n";
    let after =
        "[plugins.files]\nread_only = ['.', '.ssh']\n[agents.root]\nread_only = ['.ssh/config']";
    check_edit(before, after).1.exits(1).stderr.has("may now read .ssh/config");
}

#[test]
fn a_report_of_format_1_still_checks_what_it_holds_and_says_what_it_lacks() {
    let web = "[plugins.web]\nnetwork = ['example.test']\nsafe_for_sub_agent = true\n";
    let project = Project::configured(&format!("{web}[agents.lead]\ntools = []\n"));
    let fetch = json!({"name": "fetch_url", "plugin": "web", "read": [], "write": [],
        "network": ["example.test"], "unlocked": [], "needs_approval": false, "calls_tools": false});
    let agents = json!([{"name": "root", "tools": [fetch]},
        {"name": "(any sub-agent)", "tools": [fetch]}, {"name": "lead", "tools": []}]);
    let report = json!({"agents": agents, "plugins": {}, "hide": [], "warnings": []});
    let check = ["audit", "--check", "old.json"];
    project.write("old.json", report.to_string());
    project.paddock(&check).ok().stderr.has("earlier Paddock").has("audit --json > old.json");
    project.configure(&(project.read("paddock.toml") + "may_delegate = ['fetch_url']"));
    project.paddock(&check).exits(1).stderr.has("by handing down").has("earlier Paddock");
    project.write("old.json", r#"{"format": 3}"#).paddock(&check).exits(2).stderr.has("format 3");
}
