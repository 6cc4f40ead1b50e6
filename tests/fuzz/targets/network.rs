//! Network entries keep their meaning when printed and when combined. Nothing is sent.
//!
//! The input is four lines: two entries, a method and a URL.
#![no_main]

use libfuzzer_sys::fuzz_target;
use paddock_grants::NetRule;
use percent_encoding::percent_decode_str;
use url::Url;

fuzz_target!(|input: &str| {
    let [a, b, method, url] = input.split('\n').collect::<Vec<_>>()[..] else { return };
    let (Ok(a), Ok(b)) = (a.parse::<NetRule>(), b.parse::<NetRule>()) else { return };
    let both = a.intersect(&b);
    for rule in [&a, &b].into_iter().chain(&both) {
        // Journals, locks and audits hold the printed form.
        assert_eq!(rule.to_string().parse::<NetRule>().ok().as_ref(), Some(rule), "{rule}");
    }

    let Ok(url) = Url::parse(url) else { return };
    let allows = |rule: &NetRule| rule.allows(method, &url);
    assert_eq!(both.as_ref().is_some_and(allows), allows(&a) && allows(&b));
    assert!(!(a.contains(&b) && allows(&b)) || allows(&a));

    let fixed: NetRule = "GET *.example.com/ok/*".parse().unwrap();
    if allows(&fixed) {
        assert_eq!((method, url.scheme(), url.port()), ("GET", "https", None));
        assert!(url.host_str().unwrap().trim_end_matches('.').ends_with(".example.com"));
        // As a server reads it that decodes the path before it resolves `..`.
        let path = percent_decode_str(url.path()).decode_utf8_lossy();
        assert!(Url::parse(&format!("https://host{path}")).unwrap().path().starts_with("/ok/"));
    }
});
