//! Certificates and proxies. They come from the environment, so each test starts its servers and
//! then runs once more in a child process that has the variables set.

use std::{env, sync::Arc, thread};

use tempfile::NamedTempFile;
use tokio::process::Command;
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, crypto::aws_lc_rs, pki_types::PrivateKeyDer},
};

use super::{
    rogue::{Rogue, assert_denied, error_in, response_in},
    server::Server,
};

/// In the child, the origin of the site.
fn site_in_child() -> Option<String> {
    env::var("TEST_SITE").ok()
}

struct Site {
    server: Server,
    certificate: NamedTempFile,
}

impl Site {
    async fn start() -> Self {
        let made = rcgen::generate_simple_self_signed(["site.test".into()]).unwrap();
        let certificate = NamedTempFile::new().unwrap();
        std::fs::write(&certificate, made.cert.pem()).unwrap();
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![made.cert.der().clone()], key)
            .unwrap();
        Self { server: Server::tls(TlsAcceptor::from(Arc::new(config))).await, certificate }
    }

    /// Runs the current test in a child that trusts this site, unless `variables` say otherwise.
    async fn run_child(&self, variables: &[(&str, &str)]) {
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap()])
            .env_clear()
            .env("TEST_SITE", format!("https://site.test:{}", self.server.port))
            .env("SSL_CERT_FILE", self.certificate.path())
            .envs(variables.iter().copied())
            .output();
        let printed = String::from_utf8(output.await.unwrap().stdout).unwrap();
        assert!(printed.contains("1 passed"), "{printed}");
    }
}

async fn get(origin: &str) -> paddock_sandbox::Outcome {
    Rogue::new(&[origin]).get(&format!("{origin}/")).await
}

#[tokio::test]
async fn a_certificate_in_ssl_cert_file_is_trusted_for_its_own_name_only() {
    let Some(site) = site_in_child() else { return Site::start().await.run_child(&[]).await };
    assert!(response_in(&get(&site).await).ends_with("hello over TLS"));
    assert!(error_in(&get(&site.replace("site", "other")).await).contains("TlsCertificateError"));
}

#[tokio::test]
async fn a_certificate_from_an_unknown_authority_is_refused() {
    let Some(site) = site_in_child() else {
        let (site, other) = (Site::start().await, Site::start().await);
        return site
            .run_child(&[("SSL_CERT_FILE", other.certificate.path().to_str().unwrap())])
            .await;
    };
    assert!(error_in(&get(&site).await).contains("TlsCertificateError"));
}

#[tokio::test]
async fn plain_http_needs_no_certificates() {
    if site_in_child().is_none() {
        return Site::start().await.run_child(&[("SSL_CERT_FILE", "/dev/null")]).await;
    }
    assert!(response_in(&get(&Server::hello().await.origin()).await).ends_with("hello"));
}

#[tokio::test]
async fn https_proxy_is_used_with_its_credentials() {
    let Some(site) = site_in_child() else {
        let site = Site::start().await;
        let proxy = Server::proxy_to(&site.server).await;
        let address = format!("http://user:word@proxy.test:{}", proxy.port);
        site.run_child(&[("HTTPS_PROXY", &address)]).await;
        let head = &proxy.seen().heads[0];
        assert!(head.starts_with("CONNECT site.test:") && head.contains("dXNlcjp3b3Jk"), "{head}");
        return assert!(!site.server.seen().heads[0].contains("dXNlcjp3b3Jk"));
    };
    let rogue = Rogue::new(&[&site]);
    assert!(response_in(&rogue.get(&format!("{site}/")).await).ends_with("hello over TLS"));
    assert_eq!(rogue.lookups(), ["proxy.test"]);
}

#[tokio::test]
async fn a_host_in_no_proxy_is_reached_directly_and_still_checked() {
    let Some(site) = site_in_child() else {
        let site = Site::start().await;
        let proxy = Server::proxy_to(&site.server).await;
        site.run_child(&[("HTTPS_PROXY", &proxy.origin()), ("NO_PROXY", "site.test")]).await;
        return assert_eq!(proxy.seen().connections, 0);
    };
    assert!(response_in(&get(&site).await).ends_with("hello over TLS"));
    assert_denied(&Rogue::new(&["*"]).get(&format!("{site}/")).await, "private address");
}

#[tokio::test]
async fn behind_a_proxy_a_wildcards_host_must_resolve_to_a_public_address() {
    let Some(site) = site_in_child() else {
        let site = Site::start().await;
        let proxy = Server::proxy_to(&site.server).await;
        site.run_child(&[("HTTPS_PROXY", &proxy.origin())]).await;
        return assert_eq!(proxy.seen().connections, 0);
    };
    let rogue = Rogue::new(&["*"]);
    assert_denied(&rogue.get(&format!("{site}/")).await, "private address");
    let unknown = rogue.get(&format!("{}/", site.replace("site", "missing"))).await;
    assert!(error_in(&unknown).contains("behind a proxy"));
}
