//! Token services, credential helpers and proxies, which Debian's registry does not bring.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use super::{
    answer, fresh, plain,
    site::{Site, response},
};
use crate::support::{Has, Project};

/// `me:hunter2`
const LOGIN: &str = "bWU6aHVudGVyMg==";
const ADDRESS: &str = "oci://site.test/acme/tool:1";

/// A registry at https://site.test that wants a token from `realm`, and a project whose proxy
/// leads there.
fn registry(realm: impl Fn(&Site) -> String, docker_config: serde_json::Value) -> (Site, Project) {
    let (site, project) = (Site::start(), fresh());
    let challenge = format!(
        "401 Unauthorized\r\nwww-authenticate: Bearer realm=\"{}\",service=\"s\"",
        realm(&site)
    );
    project.write("tool.wasm", plain(5)).write("docker/config.json", docker_config.to_string());
    let digest =
        project.paddock(&["plugin", "inspect", "tool.wasm", "--json"]).ok().json()["digest"].take();
    let layer = json!({"mediaType": "application/wasm", "digest": digest, "size": plain(5).len()});
    let manifest =
        json!({"schemaVersion": 2, "config": layer, "layers": [layer]}).to_string().into_bytes();
    let storage = format!("307 Moved\r\nlocation: https://{}/storage", site.host);
    for (path, answer) in [
        ("manifests/1".to_owned(), response("200 OK", &manifest)),
        (format!("blobs/{}", digest.as_str().unwrap()), response(&storage, b"")),
    ] {
        let refusal = response(&challenge, b"");
        site.answer(&format!("/v2/acme/tool/{path}"), move |request| {
            if request.contains("Bearer pass") { answer.clone() } else { refusal.clone() }
        });
    }
    site.file("/storage", plain(5));
    site.answer("/token", |request| {
        let is_known = request.contains(LOGIN) || request.contains("refresh_token=identity");
        match is_known && request.contains("scope=repository%3Aacme%2Ftool%3Apull") {
            true => response("200 OK", br#"{"access_token": "pass"}"#),
            false => response("401 Unauthorized", b""),
        }
    });
    let docker = project.folder.join("docker").display().to_string();
    let project = project
        .with_variable("HTTPS_PROXY", &format!("http://{}", site.host))
        .with_variable("SSL_CERT_FILE", site.certificate.path().to_str().unwrap())
        .with_variable("DOCKER_CONFIG", &docker)
        .with_variable("PATH", &format!("{docker}:/usr/bin:/bin"));
    (site, project)
}

fn own_realm(_: &Site) -> String {
    "https://site.test/token".into()
}

#[test]
fn each_kind_of_docker_login_gets_a_token_that_only_the_registry_sees() {
    for config in [
        json!({"auths": {"site.test": {"auth": LOGIN}}}),
        json!({"auths": {"site.test": {"identitytoken": "identity"}}}),
        json!({"credHelpers": {"site.test": "test"}}),
    ] {
        let (site, project) = registry(own_realm, config);
        let helper = "docker/docker-credential-test";
        project.write(helper, "#!/bin/sh\n[ \"$(cat)\" = site.test ] && echo '{\"Username\": \"me\", \"Secret\": \"hunter2\"}'\n");
        fs::set_permissions(project.folder.join(helper), fs::Permissions::from_mode(0o755))
            .unwrap();
        project.paddock(&["plugin", "add", ADDRESS]).ok();
        assert_eq!(answer(&project), 5);
        site.requests()[0].has("CONNECT site.test:443");
        site.requests().last().unwrap().has("GET /storage").lacks("authorization");
    }
}

#[test]
fn a_missing_or_wrong_login_says_how_to_log_in() {
    for (config, cause) in [
        (json!({}), "wants a login"),
        (json!({"auths": {"site.test": {"auth": "bWU6d3Jvbmc="}}}), "refused your Docker login"),
        (json!({"credsStore": "absent"}), "credential helper"),
    ] {
        let (_site, project) = registry(own_realm, config);
        project
            .paddock(&["plugin", "add", ADDRESS])
            .exits(2)
            .stderr
            .has(cause)
            .has("docker login site.test");
    }
}

#[test]
fn a_password_is_not_sent_to_a_token_service_without_https() {
    let plain_realm = |site: &Site| format!("http://{}/token", site.host);
    let (site, project) = registry(plain_realm, json!({"auths": {"site.test": {"auth": LOGIN}}}));
    project.paddock(&["plugin", "add", ADDRESS]).exits(2).stderr.has("which is not HTTPS");
    site.requests().concat().lacks(LOGIN);
}
