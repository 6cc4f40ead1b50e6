use std::fs::File;

use super::{
    answer, component, fresh, plain,
    site::{Site, response},
};
use crate::support::Has;

#[test]
fn a_bad_component_or_download_is_refused_with_its_cause_and_changes_nothing() {
    let (site, project) = (Site::start(), fresh());
    project.write("tool.wasm", plain(1)).paddock(&["plugin", "add", "tool.wasm"]).ok();
    let importing =
        wat::parse_str(r#"(component (import "acme:db/query" (instance (export "run" (func)))))"#);
    project
        .write("native.wasm", b"\x7fELF\x02\x01\x01")
        .write("importing.wasm", importing.unwrap());
    project
        .write("page.wasm", "<html>")
        .write("half.wasm", &plain(1)[..40])
        .write("manifest.wasm", component(1, "A.", "root = true"));
    project.write("empty.wasm", wat::parse_str("(component)").unwrap());
    let outside = tempfile::tempdir().unwrap();
    let large = outside.path().join("large.wasm");
    File::create(&large).unwrap().set_len((128 << 20) + 1).unwrap();
    let cut = site.answer("/cut.wasm", |_| response("200 OK", &plain(2))[..100].to_vec());
    let vast = site
        .answer("/vast.wasm", |_| b"HTTP/1.1 200 OK\r\ncontent-length: 134217729\r\n\r\n".into());
    let (good, zeros) = (site.file("/good.wasm", plain(2)), format!("sha256:{}", "0".repeat(64)));

    let before = project.snapshot();
    for (source, cause) in [
        (&[&good, "--digest", &zeros][..], "wrong digest"),
        (&["tool.wasm", "--digest", &zeros], "wrong digest"),
        (&[&cut], "cut short"),
        (&[&vast], "over the limit of 128.0 MiB"),
        (&[large.to_str().unwrap()], "over the limit of 128.0 MiB"),
        (&["native.wasm"], "precompiled"),
        (&["importing.wasm"], "imports acme:db/query"),
        (&["page.wasm"], "not a WebAssembly component"),
        (&["half.wasm"], "not a WebAssembly component"),
        (&["manifest.wasm"], "manifest"),
        (&["empty.wasm"], "no tools"),
        (&["absent.wasm"], "No such file"),
        (&[&format!("http://{}/absent.wasm", site.host)], "404"),
    ] {
        for command in [
            &["plugin", "add", "--prefix", "p"][..],
            &["plugin", "update", "tool", "--yes", "--source"],
        ] {
            project.paddock(&[command, source].concat()).exits(2).stderr.has(cause);
            assert!(project.snapshot() == before, "{command:?} {source:?}");
        }
    }
    project
        .paddock(&["plugin", "push", "native.wasm", &format!("oci://{}/a", site.host)])
        .exits(2)
        .stderr
        .has("precompiled");
    assert_eq!(answer(&project), 1);
}

#[test]
fn https_needs_a_known_certificate_and_never_goes_on_without_one() {
    let site = Site::start();
    let plain_address = site.file("/tool.wasm", plain(1));
    let secure = plain_address.replace("http:", "https:");
    fresh().paddock(&["plugin", "add", &secure]).exits(2).stderr.has("certificate");

    let project = fresh().with_variable("SSL_CERT_FILE", site.certificate.path().to_str().unwrap());
    let down = site.answer("/down.wasm", move |_| {
        response(&format!("302 Found\r\nlocation: {plain_address}"), b"")
    });
    project
        .paddock(&["plugin", "add", &down.replace("http:", "https:")])
        .exits(2)
        .stderr
        .has("which is not HTTPS");
    assert_eq!(site.requests().len(), 1);
    project.paddock(&["plugin", "add", &secure]).ok();
    assert_eq!(answer(&project), 1);
}
