//! Accepts connections. `axum::serve` gives hyper no timer, and so would keep idle ones for ever.

use std::time::Duration;

use axum::{Router, serve::Listener};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::net::TcpListener;

/// For a request's headers, from the connection's start or from the end of its last answer.
const HEADERS_TIME: Duration = Duration::from_secs(30);

pub(super) async fn serve(mut listener: TcpListener, app: Router) -> ! {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADERS_TIME);
    loop {
        // This `accept` retries after errors, such as having no descriptor left.
        let (stream, _) = Listener::accept(&mut listener).await;
        let _ = stream.set_nodelay(true);
        let service = TowerToHyperService::new(app.clone());
        tokio::spawn(http.serve_connection(TokioIo::new(stream), service).with_upgrades());
    }
}
