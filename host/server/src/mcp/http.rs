//! Streamable HTTP, behind the guard in [`access`](crate::access).

use std::{io, sync::Arc};

use axum::{
    Router,
    body::{Body, HttpBody},
    extract::{Request, State},
    http::request::Parts,
    middleware::{Next, from_fn_with_state},
    response::Response,
};
use futures::StreamExt;
use paddock_runtime::CancellationToken;
use rmcp::{
    RoleServer,
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
    },
};

use super::{MAX_MESSAGE_BYTES, Server};
use crate::access::Endpoint;

/// Cancelled when nobody can read a request's response any more.
#[derive(Clone)]
struct ClientGone(CancellationToken);

impl Server {
    /// Serves `/mcp` until [`stop`](Self::stop) is called.
    pub async fn serve_http(&self, endpoint: Endpoint) -> io::Result<()> {
        // The endpoint checks Host and Origin, for names that rmcp does not know of too.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_max_request_body_bytes(MAX_MESSAGE_BYTES);
        let (server, sessions) = (self.clone(), Arc::new(LocalSessionManager::default()));
        let service = StreamableHttpService::new(move || Ok(server.clone()), sessions, config);
        let router = Router::new()
            .route_service("/mcp", service)
            .layer(from_fn_with_state(self.0.stop.clone(), watch_client));
        let serving = endpoint.serve(Router::new(), router, MAX_MESSAGE_BYTES);
        let served = self.0.stop.run_until_cancelled(serving).await;
        self.wind_down().await;
        served.unwrap_or(Ok(()))
    }
}

pub(super) fn client_gone(context: &RequestContext<RoleServer>) -> Option<&CancellationToken> {
    let ClientGone(token) = context.extensions.get::<Parts>()?.extensions.get()?;
    Some(token)
}

/// Left to itself, rmcp lets the calls of a session go on after their client has vanished.
async fn watch_client(
    State(stop): State<CancellationToken>,
    mut request: Request,
    next: Next,
) -> Response {
    let gone = stop.child_token();
    request.extensions_mut().insert(ClientGone(gone.clone()));
    let guard = gone.drop_guard();
    next.run(request).await.map(|body| match body.size_hint().exact() {
        Some(_) => body,
        None => Body::from_stream(body.into_data_stream().inspect(move |_| {
            let _held = &guard;
        })),
    })
}
