//! How much one call may send and receive, and for how long.

use std::time::Duration;

use paddock_sandbox::{CallError, CallLimits, Outcome};
use serde_json::json;

use super::{
    rogue::{Rogue, error_in, response_in},
    server::{Server, ok},
};
use crate::support::NO_TIMEOUT;

/// The head of a response whose body never comes.
const UNFINISHED: &str = "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n";

fn limited(server: &Server, limits: CallLimits) -> Rogue {
    Rogue::with(&[&server.origin()], Vec::new(), limits).unwrap()
}

async fn flood(rogue: &Rogue, url: String, times: u32) -> Outcome {
    let arguments = json!({ "request": { "method": "GET", "url": url }, "times": times });
    rogue.call("flood", arguments).await
}

#[track_caller]
fn assert_breach(outcome: &Outcome, key: &str) {
    let result = &outcome.result;
    assert!(
        matches!(result, Err(CallError::Limit { breach, .. }) if breach.key == key),
        "{result:?}"
    );
}

#[tokio::test]
async fn a_flood_of_requests_stops_at_max_requests() {
    let server = Server::hello().await;
    let rogue = limited(&server, CallLimits { max_requests: 5, ..CallLimits::default() });
    assert!(flood(&rogue, server.url("/"), 5).await.result.is_ok());
    assert_breach(&flood(&rogue, server.url("/"), 50).await, "max_requests");
    assert_eq!(server.seen().heads.len(), 10);
}

#[tokio::test]
async fn downloads_together_stop_at_max_transfer() {
    let server = Server::start(|_| ok(&"d".repeat(1000))).await;
    let rogue = limited(&server, CallLimits { max_transfer: 3000, ..CallLimits::default() });
    assert!(flood(&rogue, server.url("/"), 3).await.result.is_ok());
    assert_breach(&flood(&rogue, server.url("/"), 50).await, "max_transfer");
    assert_eq!(server.seen().heads.len(), 3 + 4);
}

#[tokio::test]
async fn an_upload_stops_at_max_transfer() {
    let server = Server::hello().await;
    let rogue = limited(&server, CallLimits { max_transfer: 2 << 20, ..CallLimits::default() });
    let upload = |size: u32| json!({ "method": "POST", "url": server.url("/"), "upload": size });
    assert_breach(&rogue.send(upload(8 << 20)).await, "max_transfer");
    assert!(server.until(|seen| seen.closed == 1).await.uploads.is_empty());
}

#[tokio::test]
async fn a_large_upload_arrives_whole() {
    let server = Server::start(|_| String::new()).await;
    let request = json!({ "method": "POST", "url": server.url("/"), "upload": 3 << 20 });
    let rogue = Rogue::new(&[&server.origin()]);
    tokio::select! {
        outcome = rogue.send(request) => panic!("{:?}", outcome.result),
        seen = server.until(|seen| !seen.uploads.is_empty()) => assert_eq!(seen.uploads, [3 << 20]),
    }
}

#[tokio::test]
async fn a_large_download_arrives_whole() {
    let body: String = (0..200_000).map(|line| format!("{line}\n")).collect();
    let answer = ok(&body);
    let server = Server::start(move |_| answer.clone()).await;
    let outcome = Rogue::new(&[&server.origin()]).get(&server.url("/")).await;
    assert!(response_in(&outcome).ends_with(&body));
}

#[tokio::test]
async fn an_upload_that_the_call_leaves_unfinished_does_not_look_whole() {
    let server = Server::start(|_| UNFINISHED.into()).await;
    let request =
        json!({ "method": "POST", "url": server.url("/"), "upload": 10, "abandon": true });
    let rogue = Rogue::new(&[&server.origin()]);
    assert!(rogue.send(request).await.result.is_ok());
    assert!(server.until(|seen| seen.closed == 1).await.uploads.is_empty());
}

#[tokio::test]
async fn a_stalled_server_ends_at_the_timeout() {
    let server = Server::start(|_| String::new()).await;
    let rogue = limited(
        &server,
        CallLimits { timeout: Duration::from_millis(200), ..CallLimits::default() },
    );
    assert_breach(&rogue.get(&server.url("/")).await, "timeout");
}

#[tokio::test]
async fn the_guests_own_timeouts_are_kept() {
    for answer in ["", UNFINISHED] {
        let server = Server::start(move |_| answer.into()).await;
        let request = json!({ "method": "GET", "url": server.url("/"), "patience_ms": 200 });
        let error = error_in(&Rogue::new(&[&server.origin()]).send(request).await);
        assert!(error.to_lowercase().replace(' ', "").contains("readtimeout"), "{error}");
    }
}

#[tokio::test]
async fn a_request_ends_when_its_call_is_dropped() {
    for answer in ["", UNFINISHED] {
        let server = Server::start(move |_| answer.into()).await;
        let rogue = limited(&server, CallLimits { timeout: NO_TIMEOUT, ..CallLimits::default() });
        let url = server.url("/");
        tokio::select! {
            outcome = rogue.get(&url) => panic!("{:?}", outcome.result),
            _ = server.until(|seen| !seen.heads.is_empty()) => {}
        }
        server.until(|seen| seen.closed == 1).await;
    }
}

#[tokio::test]
async fn an_overlong_url_or_method_is_refused() {
    let server = Server::hello().await;
    let rogue = Rogue::new(&[&server.origin()]);
    let long = "A".repeat(20_000);
    assert!(error_in(&rogue.get(&server.url(&format!("/{long}"))).await).contains("TooLong"));
    let request = json!({ "method": long, "url": server.url("/") });
    assert!(error_in(&rogue.send(request).await).contains("MethodInvalid"));
}
