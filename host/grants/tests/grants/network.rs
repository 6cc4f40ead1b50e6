//! Pure functions: nothing here opens a socket.

use paddock_grants::{AddressScope, NetRule, is_public};

use super::*;

fn reach(rules: &[&str], request: &str) -> Option<AddressScope> {
    let (method, url) = request.split_once(' ').unwrap();
    call(plugin(&[], &[], rules)).check_request(method, &url.parse().unwrap()).ok()
}

#[test]
fn an_entry_allows_only_what_it_spells() {
    for (rule, request, allowed) in [
        ("example.com", "POST https://EXAMPLE.com./a?b", true),
        ("example.com", "GET http://example.com/", false),
        ("example.com", "GET https://example.com:8443/", false),
        ("example.com", "GET https://www.example.com/", false),
        ("example.com", "GET https://example.com@other.example/", false),
        ("*.example.com", "GET https://a.b.example.com/", true),
        ("*.example.com", "GET https://example.com/", false),
        ("*.example.com", "GET https://notexample.com/", false),
        ("get http://example.com:81", "GET http://example.com:81/", true),
        ("GET example.com", "PUT https://example.com/", false),
        ("example.com/a/*", "GET https://example.com/a/b/c", true),
        ("example.com/a/*", "GET https://example.com/a/%2e%2e/b", false),
        ("example.com/a/*", "GET https://example.com/a/..%2Fb", false),
        ("example.com/a/*", "GET https://example.com/a/..;/b", false),
        ("example.com/a", "GET https://example.com/a/b", false),
        ("bücher.example/é*", "GET https://xn--bcher-kva.example/%C3%A9t", true),
        ("*", "DELETE http://example.com:81/", true),
        ("*", "GET ftp://example.com/", false),
    ] {
        assert_eq!(reach(&[rule], request).is_some(), allowed, "{rule} for {request}");
    }
}

#[test]
fn a_prefix_refuses_every_spelling_of_a_parent_segment() {
    let allows = |rest| {
        reach(&["example.com/ok/*"], &format!("GET https://example.com/ok/{rest}")).is_some()
    };
    for rest in [
        "..%20/no",
        "%20../no",
        "..%09/no",
        "..%0d%0a/no",
        ".%09./no",
        "..+/no",
        "..%00/no",
        "..%00x/no",
        "..%3f/no",
        "..%23/no",
        "..;x/no",
        "..%5cno",
        ".../no",
        "..%20./no",
        "..%20",
        "%252e%252e/no",
        "%25252e%25252e/no",
        "%25252525252e%25252525252e/no",
        "%c0%ae%c0%ae/no",
        "..%c0%afno",
        "%u002e%U002E/no",
        "．．/no",
        "‥/no",
        "..%c2%a0/no",
    ] {
        assert!(!allows(rest), "{rest}");
    }
    for rest in
        ["a..b", "main...topic", "..a", ".hidden", "a%20b/", "100%25", "a%2Fb", "a?b=../c", "é"]
    {
        assert!(allows(rest), "{rest}");
    }
}

#[test]
fn every_spelling_of_a_method_in_the_query_must_be_granted() {
    let allows = |query| {
        reach(&["POST example.com"], &format!("POST https://example.com/?{query}")).is_some()
    };
    for query in [
        "_method=DELETE",
        "_METHOD=DELETE",
        "x=1;_method=DELETE",
        "x=1&%5Fmethod=delete",
        ".method=DELETE",
        "+_method=DELETE",
        "_method[]=DELETE",
        "_method%00x=DELETE",
        "_method=POST&_method=DELETE",
        "_HttpMethod=DELETE",
        "$httpMethod=DELETE",
        "X-HTTP-Method-Override=DELETE",
    ] {
        assert!(!allows(query), "{query}");
    }
    for query in ["_method=post", "method=search", "payment_method=card", "q=_method", "a=1;b=2"] {
        assert!(allows(query), "{query}");
    }
    let overridden = "GET http://localhost:81/?_method=DELETE";
    assert_eq!(
        reach(&["*", "GET http://localhost:81"], overridden),
        Some(AddressScope::PublicOnly)
    );
}

#[test]
fn a_remedy_opens_no_more_of_an_origin_than_the_request_where_part_of_it_is_granted() {
    let remedy = |rule| {
        let url = "https://example.com/b/1?key=secret".parse().unwrap();
        call(plugin(&[], &[], &[rule])).check_request("PUT", &url).unwrap_err().remedy.unwrap()
    };
    assert!(
        remedy("GET example.com/a/*").contains(r#"["GET example.com/a/*", "PUT example.com/b/1"]"#)
    );
    assert!(remedy("other.example").contains(r#"["other.example", "example.com"]"#));
}

#[test]
fn an_entry_that_cannot_be_read_is_refused() {
    for entry in [
        "",
        "a b c",
        "ftp://a",
        "a:port",
        "a.*.com",
        "*.127.0.0.1",
        "a/*/b",
        "a/b?c",
        "a/../b",
        "u@a",
        "a.example,b.example",
        "%2a.example",
        "a%2cb",
        "%2e",
    ] {
        assert!(entry.parse::<NetRule>().is_err(), "{entry}");
    }
}

#[test]
fn a_hosts_last_dot_is_dropped_in_every_spelling() {
    for entry in ["a.example.", "a.example%2e", "a.example。"] {
        assert_eq!(entry.parse::<NetRule>().unwrap().to_string(), "a.example");
    }
}

#[test]
fn a_path_that_holds_a_url_or_ends_in_a_dot_is_kept_as_written() {
    for entry in ["a.example/copy/https://b.example/*", "a.example/a/.*"] {
        assert_eq!(entry.parse::<NetRule>().unwrap().to_string(), entry);
    }
}

#[test]
fn private_addresses_are_known_in_every_spelling() {
    for host in [
        "127.0.0.1",
        "127.1",
        "2130706433",
        "0x7f.1",
        "0177.0.0.1",
        "0.0.0.0",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.0.1",
        "169.254.0.1",
        "100.64.0.1",
        "224.0.0.1",
        "[::1]",
        "[::]",
        "[fe80::1]",
        "[fd00::1]",
        "[::ffff:10.0.0.1]",
        "[::127.0.0.1]",
        "[64:ff9b::7f00:1]",
        "[2002:a00:1::]",
    ] {
        assert_eq!(reach(&["*"], &format!("GET http://{host}/")), None, "{host}");
    }
    for address in ["1.2.3.4", "172.32.0.1", "2600::1", "::ffff:1.2.3.4"] {
        assert!(is_public(address.parse().unwrap()), "{address}");
    }
}

#[test]
fn only_a_plugins_table_that_names_a_host_lets_it_be_private() {
    let url = "http://localhost:81/".parse().unwrap();
    assert_eq!(
        reach(&["http://localhost:81"], "GET http://localhost:81/"),
        Some(AddressScope::AnyAddress)
    );

    let named =
        Rights { network: Some(vec!["http://localhost:81".parse().unwrap()]), ..Rights::default() };
    let by_child = plugin(&[], &[], &["*"]).narrow(child(named));
    let after_resume =
        plugin(&[], &[], &["*"]).intersect(&plugin(&[], &[], &["http://localhost:81"]));
    for grant in [by_child, after_resume] {
        assert_eq!(call(grant).check_request("GET", &url), Ok(AddressScope::PublicOnly));
    }
}

#[test]
fn a_denial_leaves_out_passwords_and_queries() {
    let url = "https://me:hunter2@example.com/a?token=abc".parse().unwrap();
    let denial = call(plugin(&[], &[], &[])).check_request("GET", &url).unwrap_err();
    assert_eq!(denial.target, "GET https://example.com/a");
}
