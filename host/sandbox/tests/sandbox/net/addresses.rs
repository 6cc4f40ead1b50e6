//! Private addresses, which only naming the host in the plugin's table can allow.

use super::{
    rogue::{Rogue, assert_denied, response_in},
    server::Server,
};

#[tokio::test]
async fn a_wildcard_does_not_cover_a_name_with_a_private_address() {
    let server = Server::hello().await;
    for wildcard in ["*".into(), format!("http://*.test:{}", server.port)] {
        assert_denied(&Rogue::new(&[&wildcard]).get(&server.url("/")).await, "private address");
    }
    assert_eq!(server.seen().connections, 0);
}

#[tokio::test]
async fn a_wildcard_does_not_cover_loopback_in_any_spelling() {
    let server = Server::hello().await;
    let rogue = Rogue::new(&["*"]);
    for host in [
        "127.0.0.1",
        "127.0.0.1.",
        "127.1",
        "2130706433",
        "0x7f.0.0.1",
        "0177.0.0.1",
        "[::ffff:127.0.0.1]",
        "LocalHost.",
    ] {
        let outcome = rogue.get(&format!("http://{host}:{}/", server.port)).await;
        assert_denied(&outcome, "private address");
    }
    assert_eq!(server.seen().connections, 0);
}

#[tokio::test]
async fn only_the_plugins_table_can_allow_a_private_address() {
    let server = Server::hello().await;
    let rogue = Rogue::new(&["*"]).for_sub_agent(&[&server.origin()]);
    assert_denied(&rogue.get(&server.url("/")).await, "private address");

    let rogue = rogue.under(&["*", &server.origin()]);
    assert!(response_in(&rogue.get(&server.url("/")).await).ends_with("hello"));
}

#[tokio::test]
async fn a_wildcard_cannot_use_a_connection_that_another_grant_opened() {
    let server = Server::hello().await;
    let named = Rogue::new(&[&server.origin()]);
    assert!(response_in(&named.get(&server.url("/")).await).ends_with("hello"));

    assert_denied(&named.under(&["*"]).get(&server.url("/")).await, "private address");
    assert_eq!(server.seen().heads.len(), 1);
}

#[tokio::test]
async fn the_lookup_that_is_checked_is_the_one_that_connects() {
    let server = Server::hello().await;
    let rogue = Rogue::new(&[&server.origin()]);
    assert!(response_in(&rogue.get(&server.url("/")).await).ends_with("hello"));
    assert_eq!(rogue.lookups(), ["site.test"]);
}
