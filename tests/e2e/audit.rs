use serde_json::json;

use crate::support::{Has, Project};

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
    check("*.example.com/api/*", "GET a.example.com/api/v1").ok();
    for (from, to, growth) in [
        ("\"docs\"", "\".\"", "may now read ."),
        ("\"docs\"", "\"docs\", \"docs/.env\"", "may now read docs/.env"),
        ("[\"out\"]", "[\"src\"]", "may now write src"),
        ("/api/*", "", "may now reach *.example.com"),
        ("approve = true", "", "no longer needs approval"),
        ("approve = true", "approve = true\nenv = { A = \"${TOKEN}\" }", "now gets TOKEN"),
        ("= [\"read_file\"]", "= true", "search_files is new"),
        ("\"*.pem\"", "", "no longer hidden"),
    ] {
        check(from, to).exits(1).stderr.has(growth);
    }
}
