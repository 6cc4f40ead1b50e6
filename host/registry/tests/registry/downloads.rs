use std::sync::{Arc, Mutex};

use axum::{Router, body::Body, response::Redirect, routing::get};
use paddock_registry::{PluginAddress, PluginDigest};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use crate::{Cache, LIMIT, assert_says, awkward_text, serve};

async fn site() -> String {
    let endless = || futures::stream::repeat_with(|| std::io::Result::Ok(vec![0u8; 4096]));
    let router = Router::new()
        .route("/tool.wasm", get("component"))
        .route("/moved", get(Redirect::temporary("/tool.wasm")))
        .route("/circle", get(Redirect::temporary("/circle")))
        .route("/largest", get(vec![0u8; LIMIT as usize]))
        .route("/endless", get(async move || Body::from_stream(endless())));
    format!("http://{}", serve(router).await)
}

/// Answers one request with exactly these bytes, and hangs up.
async fn answer_once(response: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}/tool.wasm", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let (mut connection, _) = listener.accept().await.unwrap();
        assert!(connection.read(&mut [0; 4096]).await.unwrap() > 0);
        connection.write_all(response.as_bytes()).await.unwrap();
    });
    address
}

#[tokio::test]
async fn a_download_follows_redirects_reports_progress_and_is_kept_under_its_digest() {
    let (cache, address) = (Cache::new(), format!("{}/moved", site().await).parse().unwrap());
    let last = Arc::new(Mutex::new((0, None)));
    let seen = last.clone();
    let progress = Arc::new(move |done, of| *seen.lock().unwrap() = (done, of));
    let digest = cache.store.fetch(&address, None, progress).await.unwrap();
    assert_eq!(digest, PluginDigest::of(b"component"));
    assert_eq!(std::fs::read(cache.store.path(&digest)).unwrap(), b"component");
    assert_eq!(*last.lock().unwrap(), (9, Some(9)));
}

#[tokio::test]
async fn a_wrong_digest_is_refused_and_both_are_named() {
    let expected = PluginDigest::of(b"another");
    let error = Cache::new().refusal(&format!("{}/tool.wasm", site().await), Some(&expected)).await;
    assert_says(
        &error,
        &format!("expected {expected}, but got {}", PluginDigest::of(b"component")),
    );
}

#[tokio::test]
async fn a_cut_download_is_refused() {
    let sized = answer_once("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\npart").await;
    assert_says(&Cache::new().refusal(&sized, None).await, "cut short after 4 of 100 bytes");
    let chunked =
        answer_once("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n").await;
    assert_says(&Cache::new().refusal(&chunked, None).await, "cut short after 4 bytes");
}

#[tokio::test]
async fn the_size_limit_holds_whether_or_not_the_size_is_announced() {
    let site = site().await;
    assert_eq!(Cache::new().fetch(&format!("{site}/largest")).await.len() as u64, LIMIT);
    assert_says(
        &Cache::new().refusal(&format!("{site}/endless"), None).await,
        "over the limit of 64.0 KiB",
    );
    let announced = answer_once("HTTP/1.1 200 OK\r\nContent-Length: 65537\r\n\r\n").await;
    assert_says(&Cache::new().refusal(&announced, None).await, "over the limit");
}

#[tokio::test]
async fn an_error_page_or_a_circle_of_redirects_is_not_a_download() {
    let site = site().await;
    assert_says(&Cache::new().refusal(&format!("{site}/none"), None).await, "404 Not Found");
    assert_says(&Cache::new().refusal(&format!("{site}/circle"), None).await, "too many redirects");
}

#[test]
fn a_bad_address_is_refused_with_its_cause() {
    for (address, cause) in [
        ("http://example.test/a.wasm", "plain HTTP is only for this machine"),
        ("ftp://example.test/a.wasm", "https:// or oci://"),
        ("oci://acme/tool", "needs a registry"),
        ("oci://ghcr.io", "needs a registry"),
        ("oci://ghcr.io/Acme/tool", "lower case"),
        ("https://me:hunter2@example.test/a.wasm", "cannot hold a login"),
    ] {
        let error = format!("{:#}", address.parse::<PluginAddress>().unwrap_err());
        assert_says(&error, cause);
        assert!(!error.contains("hunter2"));
    }
}

#[test]
fn no_text_panics_the_parsers_or_passes_for_a_digest() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let start =
            random.choice(["", "oci://", "oci://a.test/", "https://", "https://a.test/"]).unwrap();
        if let Ok(address) =
            format!("{start}{}", awkward_text(&mut random)).parse::<PluginAddress>()
        {
            assert!(!address.last_part().contains(['/', '\n', '\u{1b}']), "{address:?}");
        }
        let digest = PluginDigest::of(&random.u64(..).to_le_bytes());
        assert_eq!(digest.to_string().parse::<PluginDigest>().unwrap(), digest);
        assert!(format!("{digest}/{}", awkward_text(&mut random)).parse::<PluginDigest>().is_err());
    }
}
