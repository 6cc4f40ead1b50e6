//! Temporal's usual settings for TLS and API keys.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use axum::{Router, http::HeaderMap};
use rcgen::{CertifiedKey, KeyPair, generate_simple_self_signed};
use rustls::{RootCertStore, ServerConfig, crypto::aws_lc_rs, server::WebPkiClientVerifier};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    runtime::Runtime,
};
use tokio_rustls::TlsAcceptor;

use super::temporal::Temporal;
use crate::support::{Has, ModelServer, Project, Reply, Server};

type Identity = CertifiedKey<KeyPair>;

/// The development server has no TLS, so this stands before it, and lets in `client` alone.
fn with_tls(runtime: &Runtime, behind: String, own: &Identity, client: &Identity) -> SocketAddr {
    let (provider, mut clients) = (Arc::new(aws_lc_rs::default_provider()), RootCertStore::empty());
    clients.add(client.cert.der().clone()).unwrap();
    let verifier = WebPkiClientVerifier::builder_with_provider(clients.into(), provider.clone());
    let key = own.signing_key.serialize_der().try_into().unwrap();
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier.build().unwrap())
        .with_single_cert(vec![own.cert.der().clone()], key)
        .unwrap();
    config.alpn_protocols = vec![b"h2".into()];
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (accepted, behind) = (acceptor.accept(stream), behind.clone());
            tokio::spawn(async move {
                let mut outer = accepted.await?;
                copy_bidirectional(&mut outer, &mut TcpStream::connect(behind).await?).await
            });
        }
    });
    address
}

#[test]
#[ignore = "needs temporal"]
fn a_run_goes_over_tls_with_a_client_certificate_and_only_to_a_server_that_is_trusted() {
    let [own, client, stranger] =
        [(); 3].map(|()| generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let (temporal, runtime) = (Temporal::start(), Runtime::new().unwrap());
    let address = with_tls(&runtime, temporal.address.clone(), &own, &client).to_string();
    let (run, refused) = (["run", "go", "--cluster", &address], "cannot use the Temporal server");
    let model = ModelServer::start(|_| Reply::text("done"));
    let trusting = |project: Project, server: &Identity| {
        project.with_variable("TEMPORAL_TLS_SERVER_CA_CERT_DATA", &server.cert.pem())
    };

    let project = trusting(Project::with_model(&model, ""), &own);
    project.paddock(&run).exits(2).stderr.has(refused);
    let project = trusting(project, &stranger)
        .with_variable("TEMPORAL_TLS_CLIENT_CERT_DATA", &client.cert.pem())
        .with_variable("TEMPORAL_TLS_CLIENT_KEY_DATA", &client.signing_key.serialize_pem());
    project.paddock(&run).exits(2).stderr.has(refused).has("certificate");

    let project = trusting(project, &own);
    let worker = project.start(&["worker", "--cluster", &address]);
    worker.wait_for_stderr("waiting for work");
    project.paddock(&run).ok().stdout.has("done");
}

#[test]
fn the_api_key_reaches_the_server_and_not_the_screen() {
    let keys = Arc::<Mutex<Vec<_>>>::default();
    let seen = keys.clone();
    let server = Server::start(Router::new().fallback(async move |headers: HeaderMap| {
        seen.lock().unwrap().extend(headers.get("authorization").cloned());
        [("content-type", "application/grpc"), ("grpc-status", "16"), ("grpc-message", "wrong-key")]
    }));
    let project = Project::with_model(&ModelServer::start(|_| Reply::text("done")), "")
        .with_variable("TEMPORAL_API_KEY", "hidden")
        .with_variable("TEMPORAL_TLS", "false");
    let failed = project.paddock(&["run", "go", "--cluster", &server.address.to_string()]).exits(2);
    failed.stderr.has("wrong-key").lacks("hidden");
    assert_eq!(keys.lock().unwrap()[0], "Bearer hidden");
}
