//! A manifest asks for a secret.

use serde_json::json;

use super::{
    built_in, component,
    site::{Site, response},
    with_manifest,
};
use crate::support::{Has, Project};

fn asking(origin: &str, header: &str, value: &str) -> String {
    format!("secrets = [{{ origin = '{origin}', header = '{header}', value = '{value}' }}]\n")
}

#[test]
fn add_sets_up_a_secret_that_reaches_its_origin_and_not_the_guest() {
    let site = Site::start();
    let page = site.answer("/me", |request| {
        response("200 OK\r\ncontent-type: text/plain", request.as_bytes())
    });
    let origin = format!("http://{}", site.host);
    let manifest =
        asking(&origin, "Authorization", "Bearer ${TOKEN}") + &format!("network = ['{origin}']");
    let project = Project::configured("").with_variable("TOKEN", "open-sesame");
    project.write("tool.wasm", with_manifest(built_in("web"), &manifest));
    let [host, secret] = [format!("network={origin}"), format!("secrets=TOKEN@{origin}")];
    let added = project.paddock(&["plugin", "add", "tool.wasm", "--grant", "--allow", &host]).ok();
    added.stdout.has("WARNING: a secret").has(&secret);
    project.read("paddock.toml").lacks("secrets");

    project.paddock(&["plugin", "update", "tool", "--allow", &secret]).ok();
    project.read("paddock.toml").has("value = \"Bearer ${TOKEN}\"").lacks("env");
    let fetched = project.paddock(&["call", "fetch_url", &json!({"url": page}).to_string()]).ok();
    fetched.stdout.has("authorization: ***").lacks("open-sesame");
    site.requests()[0].has("authorization: Bearer open-sesame");
}

#[test]
fn a_secret_for_another_origin_is_a_new_request_and_joins_the_tables_that_are_there() {
    let project = Project::configured(
        "[plugins.tool]\nsource = 'tool.wasm'\n[[plugins.tool.secrets]]\norigin = 'https://a.test'\nheader = 'x-key'\nvalue = '${MINE}'\n",
    );
    let update = |origin, flag| {
        project.write("tool.wasm", component(1, "A.", &asking(origin, "X-Key", "${KEY}")));
        project.paddock(&["plugin", "update", "tool", "--yes", flag]).ok()
    };
    update("https://a.test", "--grant").stdout.has("(granted)");
    let moved = update("https://b.test", "--grant-all");
    moved.stdout.has("+ X-Key: ${KEY} for https://b.test");
    moved.stderr.has("KEY is not set");
    let audit = project.paddock(&["audit"]).ok().stdout;
    audit.has("x-key (MINE) for https://a.test").has("X-Key (KEY) for https://b.test");
}

#[test]
fn a_request_for_a_secret_that_is_unclear_cannot_be_granted() {
    for (origin, header, value) in [
        ("https://a.test@b.test", "A", "${KEY}"),
        ("https://a.test/path", "A", "${KEY}"),
        ("https://*.a.test", "A", "${KEY}"),
        ("https://\u{430}.test", "A", "${KEY}"),
        ("https://a.test", "Host", "${KEY}"),
        ("https://a.test", "A", "no variable"),
        ("https://a.test", "A", "${KEY} ${OTHER"),
    ] {
        let project = Project::configured("");
        project.write("tool.wasm", component(1, "A.", &asking(origin, header, value)));
        let added = project.paddock(&["plugin", "add", "tool.wasm", "--grant-all"]).ok();
        added.stdout.has("cannot be granted");
        project.read("paddock.toml").lacks("secrets");
    }
}
