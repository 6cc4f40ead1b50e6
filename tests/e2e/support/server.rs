use std::{
    net::{SocketAddr, TcpListener},
    sync::{Arc, Mutex},
};

use axum::{Router, http::Uri};
use tokio::runtime::Runtime;

/// Serves on a free loopback port until it is dropped.
pub struct Server {
    pub address: SocketAddr,
    runtime: Option<Runtime>,
}

impl Server {
    pub fn start(router: Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap();
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        runtime.spawn(async {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await
        });
        Self { address, runtime: Some(runtime) }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

/// Counts requests by their path, and never answers those for `/hang`.
pub struct Counter {
    pub origin: String,
    paths: Arc<Mutex<Vec<String>>>,
    _server: Server,
}

impl Counter {
    pub fn start() -> Self {
        let paths = Arc::<Mutex<Vec<String>>>::default();
        let seen = paths.clone();
        let server = Server::start(Router::new().fallback(move |uri: Uri| async move {
            seen.lock().unwrap().push(uri.path().to_owned());
            if uri == "/hang" {
                std::future::pending::<()>().await;
            }
        }));
        Self { origin: format!("http://{}", server.address), paths, _server: server }
    }

    pub fn count(&self, path: &str) -> usize {
        self.paths.lock().unwrap().iter().filter(|seen| *seen == path).count()
    }
}
