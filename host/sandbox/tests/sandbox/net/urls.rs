//! Which requests are listed in a call's `urls`.

use std::time::Duration;

use paddock_sandbox::{CallError, CallLimits};
use serde_json::json;
use tokio::{io::AsyncReadExt, net::TcpListener};

use super::{
    rogue::Rogue,
    server::{Server, ok},
};
use crate::support::NO_TIMEOUT;

/// Answers every request but those for `/silent`.
async fn server() -> Server {
    Server::start(|head| if head.contains("/silent") { String::new() } else { ok("hello") }).await
}

#[tokio::test]
async fn a_request_is_listed_when_its_call_is_cancelled_on_a_new_or_a_kept_connection() {
    for is_kept in [false, true] {
        let server = server().await;
        let limits = CallLimits { timeout: NO_TIMEOUT, ..CallLimits::default() };
        let rogue = Rogue::with(&[&server.origin()], Vec::new(), limits).unwrap();
        if is_kept {
            rogue.get(&server.url("/")).await.result.unwrap();
        }
        let url = server.url("/silent");
        let call = rogue.request("send", json!({"request": {"method": "GET", "url": url}}));
        let cancel = call.cancel.clone();
        let cancelling = async {
            server.until(|seen| seen.heads.iter().any(|head| head.contains("/silent"))).await;
            cancel.cancel();
        };
        let (outcome, ()) = tokio::join!(rogue.plugin.call(call), cancelling);
        assert!(matches!(outcome.result, Err(CallError::Cancelled)));
        assert_eq!(outcome.urls, [url]);
    }
}

#[tokio::test]
async fn a_request_is_listed_when_the_call_or_the_guest_gives_up_waiting() {
    for (timeout, patience_ms) in [(Duration::from_secs(2), None), (NO_TIMEOUT, Some(2000))] {
        let server = server().await;
        let limits = CallLimits { timeout, ..CallLimits::default() };
        let rogue = Rogue::with(&[&server.origin()], Vec::new(), limits).unwrap();
        let url = server.url("/silent?token=1");
        let outcome =
            rogue.send(json!({"method": "GET", "url": url, "patience_ms": patience_ms})).await;
        assert!(outcome.result.is_err());
        assert_eq!(outcome.urls, [server.url("/silent")]);
    }
}

#[tokio::test]
async fn a_request_is_listed_when_the_server_hangs_up_or_a_limit_stops_the_guest() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://site.test:{}/", listener.local_addr().unwrap().port());
    let hanging_up = async { listener.accept().await.unwrap().0.read_u8().await.unwrap() };
    let rogue = Rogue::new(&[&url]);
    let (outcome, _) = tokio::join!(rogue.get(&url), hanging_up);
    assert!(outcome.result.is_err());
    assert_eq!(outcome.urls, [url]);

    let server = server().await;
    let limits = CallLimits { max_transfer: 2 << 20, ..CallLimits::default() };
    let rogue = Rogue::with(&[&server.origin()], Vec::new(), limits).unwrap();
    let url = server.url("/silent");
    let outcome = rogue.send(json!({"method": "POST", "url": url, "upload": 8 << 20})).await;
    assert!(matches!(outcome.result, Err(CallError::Limit { .. })));
    assert_eq!(outcome.urls, [url]);
}

#[tokio::test]
async fn a_request_that_never_left_is_not_listed() {
    // A port that is bound but not listening refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let refusing = format!("http://site.test:{}/", socket.local_addr().unwrap().port());
    // Nothing accepts here, so the TLS handshake never ends.
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let stalling = format!("https://site.test:{}/", listener.local_addr().unwrap().port());
    for url in [&refusing, &stalling, "http://missing.test/"] {
        let request = json!({"method": "GET", "url": url, "patience_ms": 500});
        let outcome = Rogue::new(&[url]).send(request).await;
        assert!(outcome.result.is_err() && outcome.denials.is_empty(), "{url}");
        assert_eq!(outcome.urls, [""; 0], "{url}");
    }
}
