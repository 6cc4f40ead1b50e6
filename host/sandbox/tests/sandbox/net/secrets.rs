//! Secrets reach their origin and nothing else.

use base64::{Engine, prelude::BASE64_STANDARD};
use paddock_sandbox::{CallLimits, net::Secret};
use serde_json::json;

use super::{
    rogue::{Rogue, assert_denied, error_in, response_in},
    server::{Server, ok, response},
};

const TOKEN: &str = "s3cr3t/T0ken+<x>=";

fn secret(origin: &str, value: &str) -> Secret {
    let (origin, header) = (origin.parse().unwrap(), "Authorization".into());
    Secret { origin, header, value: value.into(), hidden: vec![TOKEN.into()] }
}

fn with_secret(server: &Server) -> Rogue {
    let secrets = vec![secret(&server.origin(), &format!("Bearer id=7;{TOKEN}"))];
    Rogue::with(&[&server.origin()], secrets, CallLimits::default()).unwrap()
}

/// What the guest sees when the origin of its secret answers with `answer`.
async fn seen_of(answer: String) -> String {
    let server = Server::start(move |_| answer.clone()).await;
    response_in(&with_secret(&server).get(&server.url("/")).await)
}

#[tokio::test]
async fn a_secret_replaces_the_guests_own_header() {
    let server = Server::hello().await;
    let headers = json!([["authorization", "mine"], ["authorization", "mine too"]]);
    let request = json!({ "method": "GET", "url": server.url("/"), "headers": headers });
    with_secret(&server).send(request).await;

    let head = &server.seen().heads[0];
    assert!(head.contains(&format!("authorization: Bearer id=7;{TOKEN}\r\n")), "{head}");
    assert!(!head.contains("mine"), "{head}");
}

#[tokio::test]
async fn a_secret_goes_to_no_other_host_or_port() {
    let (server, other) = (Server::hello().await, Server::hello().await);
    let sub_domain = server.origin().replace("site", "sub.site");
    let rogue = with_secret(&server).under(&[&sub_domain, &other.origin()]);
    for (origin, target) in [(sub_domain, &server), (other.origin(), &other)] {
        rogue.get(&format!("{origin}/")).await;
        assert!(!target.seen().heads[0].contains("authorization"));
    }
}

#[tokio::test]
async fn a_secret_does_not_grant_its_origin() {
    let server = Server::hello().await;
    assert_denied(&with_secret(&server).under(&[]).get(&server.url("/")).await, "no network");
}

#[tokio::test]
async fn a_secret_is_blanked_out_of_the_body() {
    let server = Server::start(ok).await;
    let seen = response_in(&with_secret(&server).get(&server.url("/")).await);
    let stars = "*".repeat("Bearer id=7;".len() + TOKEN.len());
    assert!(seen.contains(&format!("authorization: {stars}\r\n")), "{seen}");
}

#[tokio::test]
async fn a_secret_is_blanked_out_of_headers() {
    let headers = format!("location: /?t={TOKEN}\r\n{}: 1\r\n", hex::encode(TOKEN));
    let seen = seen_of(response("302 Found", &headers, "")).await;
    assert_eq!(seen, format!("302\nlocation: /?t={}\ncontent-length: 0\n\n", "*".repeat(17)));
}

#[tokio::test]
async fn a_secret_is_blanked_across_chunks_and_trailers_are_dropped() {
    let chunks: String = format!("({TOKEN})").chars().map(|c| format!("1\r\n{c}\r\n")).collect();
    let head = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\ntrailer: x-t\r\n\r\n";
    let seen = seen_of(format!("{head}{chunks}0\r\nx-t: {TOKEN}\r\n\r\n")).await;
    assert!(seen.ends_with(&format!("\n\n({})", "*".repeat(TOKEN.len()))), "{seen}");
}

#[tokio::test]
async fn a_secret_is_blanked_in_the_usual_encodings() {
    let mut spellings = vec![
        TOKEN.to_uppercase(),
        r"s3cr3t\/T0ken+<x>=".into(),
        r"s3cr3t/T0ken+\u003cx\u003e=".into(),
        "s3cr3t%2FT0ken%2B%3Cx%3E%3D".into(),
        "s3cr3t%2fT0ken%2b%3cx%3e%3d".into(),
        "s3cr3t/T0ken+&lt;x&gt;=".into(),
        "s3cr3t/T0ken&#43;&lt;x&gt;=".into(),
        "s3cr3t/T0ken+&lt;x&gt;&#x3D;".into(),
        hex::encode(TOKEN),
    ];
    spellings.extend(["", "a", "ab"].map(|lead| BASE64_STANDARD.encode(format!("{lead}{TOKEN}"))));
    let seen = seen_of(ok(&spellings.join("\n"))).await;
    let lines: Vec<_> = seen.split_once("\n\n").unwrap().1.lines().collect();
    assert_eq!(lines.len(), spellings.len());
    for line in lines {
        // In base64, the letters at each end also hold bits of what lies next to the secret.
        assert!(line.trim_end_matches('=').replace('*', "").len() <= 4, "{line}");
    }
}

#[tokio::test]
async fn the_password_inside_basic_credentials_is_blanked() {
    let server = Server::start(|_| ok("bot has the password hunter22")).await;
    let value = format!("Basic {}", BASE64_STANDARD.encode("bot:hunter22"));
    let secrets = vec![secret(&server.origin(), &value)];
    let rogue = Rogue::with(&[&server.origin()], secrets, CallLimits::default()).unwrap();
    assert!(
        response_in(&rogue.get(&server.url("/")).await).ends_with("bot has the password ********")
    );
}

#[tokio::test]
async fn a_trailing_dot_on_the_host_does_not_escape_blanking() {
    let server = Server::start(|_| ok(TOKEN)).await;
    let url = server.url("/").replace(".test", ".test.");
    assert!(response_in(&with_secret(&server).get(&url).await).ends_with("****"));
}

#[tokio::test]
async fn trace_is_refused_where_a_secret_is_sent() {
    let server = Server::hello().await;
    for method in ["TRACE", "track"] {
        let request = json!({ "method": method, "url": server.url("/") });
        assert_denied(&with_secret(&server).send(request).await, "secret");
    }
}

#[tokio::test]
async fn ranges_and_compression_are_not_asked_for_where_a_secret_is_sent() {
    let server = Server::hello().await;
    let headers = json!([["range", "bytes=0-1"], ["accept-encoding", "gzip"], ["te", "gzip"]]);
    let request = json!({ "method": "GET", "url": server.url("/"), "headers": headers });
    with_secret(&server).send(request.clone()).await;
    Rogue::new(&[&server.origin()]).send(request).await;

    let [with, without] = &server.seen().heads[..] else { panic!("expected two requests") };
    assert!(!with.contains("range") && !with.contains("gzip"), "{with}");
    assert!(without.contains("range") && without.contains("accept-encoding: gzip"), "{without}");
}

#[tokio::test]
async fn a_response_that_is_compressed_anyway_is_refused() {
    for answer in [
        response("200 OK", "content-encoding: gzip\r\n", "x"),
        "HTTP/1.1 200 OK\r\ntransfer-encoding: gzip, chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n".into(),
    ] {
        let server = Server::start(move |_| answer.clone()).await;
        assert!(error_in(&with_secret(&server).get(&server.url("/")).await).contains("compressed"));
    }
}

#[tokio::test]
async fn a_secret_is_blanked_out_of_urls_and_denials() {
    let server = Server::hello().await;
    let rogue = with_secret(&server);
    let url = server.url(&format!("/{}", hex::encode(TOKEN)));
    assert!(rogue.get(&url).await.urls[0].ends_with("****"));
    assert!(rogue.under(&[]).get(&url).await.denials[0].target.ends_with("****"));
}

#[test]
fn a_secret_that_cannot_work_is_refused_without_showing_it() {
    for (origin, value, cause) in [
        ("https://site.test/v1", TOKEN, "no path"),
        ("https://site.test", &format!("{TOKEN}\nx: y"), "line break"),
        ("https://site.test", "", "empty"),
    ] {
        let secret = secret(origin, value);
        assert!(!format!("{secret:?}").contains(TOKEN));
        let error =
            Rogue::with(&[], vec![secret], CallLimits::default()).err().unwrap().to_string();
        assert!(error.contains(cause) && !error.contains(TOKEN), "{error}");
    }
}
