use paddock_grants::{Access, LinkTargets, NetRule};
use proptest::{collection::vec, option, prelude::*, sample::select, test_runner::RngSeed};
use url::Url;

use super::*;

fn path() -> impl Strategy<Value = PathBuf> {
    vec(select(&["a", "ab", "b", ".env", ".git"][..]), 0..4).prop_map(|names| at(&names.join("/")))
}

fn rule() -> impl Strategy<Value = NetRule> {
    let hosts = &["*", "*.test", "*.a.test", "a.test", "b.a.test", "[::1]"][..];
    let paths = &["", "/a", "/a*", "/a/*", "/a/b"][..];
    (
        select(&["", "GET ", "POST "][..]),
        select(&["", "http://", "https://"][..]),
        select(hosts),
        select(&["", ":443", ":81"][..]),
        select(paths),
    )
        .prop_map(|parts| <[&str; 5]>::from(parts).concat().parse().unwrap())
}

fn request() -> impl Strategy<Value = (&'static str, Url)> {
    let url = (
        select(&["http://", "https://"][..]),
        select(&["a.test", "b.a.test", "c.test", "[::1]"][..]),
        select(&["", ":81"][..]),
        select(&["/", "/a", "/ab", "/a/b"][..]),
    );
    (
        select(&["GET", "POST"][..]),
        url.prop_map(|parts| <[&str; 4]>::from(parts).concat().parse().unwrap()),
    )
}

fn rights() -> impl Strategy<Value = Rights> {
    (option::of(vec(path(), 0..3)), option::of(vec(path(), 0..3)), option::of(vec(rule(), 0..4)))
        .prop_map(|(read_only, fs_write, network)| Rights {
            read_only,
            fs_write,
            network,
            programs: None,
        })
}

fn grant() -> impl Strategy<Value = Grant> {
    (vec(path(), 0..3), vec(path(), 0..3), vec(rule(), 0..4), vec(rights(), 0..3)).prop_map(
        |(read, write, rules, layers)| {
            let rights = Rights {
                read_only: Some(read),
                fs_write: Some(write),
                network: Some(rules),
                programs: None,
            };
            let top = Grant::default().narrow(Layer { origin: Origin::Plugin("p".into()), rights });
            layers.into_iter().fold(top, |grant, rights| grant.narrow(child(rights)))
        },
    )
}

/// Names that one safeguard or another in [`guarded_workspace`] goes by.
fn guarded_name() -> impl Strategy<Value = &'static str> {
    select(
        &[
            "a",
            "ab",
            "b",
            ".env",
            ".ENV",
            ".ſsh",
            ".git",
            "refs",
            "config",
            "objects",
            ".docker",
            "config.json",
            "x.key",
            "x.log",
            "é",
        ][..],
    )
}

fn guarded_workspace() -> Workspace {
    let mut workspace = Workspace::new(at("."));
    ["*.log", "b/ab"].iter().for_each(|pattern| workspace.hide(pattern).unwrap());
    workspace.hide_path(&at("a/config"));
    workspace.mark_public(&at("x.key"));
    workspace.wall_off(&at("refs"));
    workspace.add_links(&[at("c/.env"), at("c/.docker")], |link| LinkTargets {
        paths: vec![at(if link.ends_with(".env") { "a/b" } else { "ab" })],
        folder_links: Vec::new(),
    });
    workspace
}

fn access() -> impl Strategy<Value = Access> {
    select(&[Access::Read, Access::Write][..])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn neither_narrowing_nor_intersecting_allows_what_was_refused(
        parent in grant(), rights in rights(), other in grant(),
        path in path(), access in access(), (method, url) in request(),
    ) {
        let before = call(parent.clone());
        for after in [parent.narrow(child(rights)), parent.intersect(&other), other.intersect(&parent)].map(call) {
            prop_assert!(before.allows_path(&path, access) || !after.allows_path(&path, access));
            let (was, is) = (before.check_request(method, &url).ok(), after.check_request(method, &url).ok());
            prop_assert!(is.is_none() || is == was || was == Some(paddock_grants::AddressScope::AnyAddress));
        }
    }

    #[test]
    fn the_summary_of_a_grant_allows_exactly_what_its_layers_do(
        grant in grant(), path in path(), access in access(), (method, url) in request(),
    ) {
        let by_roots = grant.roots(access).unwrap().iter().any(|root| path.starts_with(root));
        prop_assert_eq!(by_roots, grant.refuses_path(&path, access).is_none());
        let by_rules = grant.network().unwrap().iter().any(|rule| rule.allows(method, &url));
        prop_assert_eq!(by_rules, grant.refuses_request(method, &url).is_none());
    }

    #[test]
    fn the_quick_check_agrees_with_the_one_that_explains(grant in grant(), path in path(), access in access()) {
        let grant = call(grant);
        prop_assert_eq!(grant.allows_path(&path, access), grant.check_path(&path, access).is_ok());
    }

    #[test]
    fn the_entries_of_a_folder_are_judged_as_their_paths_are(
        grant in prop_oneof![grant(), Just(plugin(&["/"], &[], &[]))],
        folder in vec(guarded_name(), 0..3), names in vec(guarded_name(), 20),
    ) {
        let grant = CallGrant::new("p.tool".into(), grant, Arc::new(guarded_workspace()));
        let folder = at(&folder.join("/"));
        let mut entries = grant.readable_entries(&folder);
        for name in names {
            let is_allowed = grant.allows_path(&folder.join(name), Access::Read);
            prop_assert_eq!(entries.allows(name.as_ref()), is_allowed, "{}", name);
        }
    }

    #[test]
    fn a_grant_reads_back_from_json_unchanged(grant in grant()) {
        prop_assert_eq!(serde_json::from_str::<Grant>(&serde_json::to_string(&grant).unwrap()).unwrap(), grant);
    }

    #[test]
    fn any_entry_that_parses_prints_as_itself(text in "(GET )?(https?://)?[a-c*.:/%é\\[\\]0-9]{0,12}") {
        if let Ok(rule) = text.parse::<NetRule>() {
            prop_assert_eq!(rule.to_string().parse::<NetRule>().unwrap(), rule);
        }
    }
}
