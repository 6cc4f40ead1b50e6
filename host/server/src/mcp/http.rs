//! Streamable HTTP, behind the checks in [`access`](crate::access).

use std::{io, sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, HttpBody},
    extract::{Query, Request, State},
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
use serde::Deserialize;

use super::{MAX_MESSAGE_BYTES, Server, clients::Connection, has_sessions};
use crate::access::HttpListener;

/// Far above rmcp's five minutes, since a session that ends forgets what its client has read.
const SESSION_IDLE_TIME: Duration = Duration::from_secs(24 * 60 * 60);

/// Cancelled when nobody can read a request's response any more.
#[derive(Clone)]
struct ClientGone(CancellationToken);

impl Server {
    /// Serves `/mcp` until [`stop`](Self::stop) is called.
    pub async fn serve_http(&self, listener: HttpListener) -> io::Result<()> {
        // The listener checks Host and Origin, and knows the names of `--allow-host`.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_max_request_body_bytes(MAX_MESSAGE_BYTES);
        let (server, mut sessions) = (self.clone(), LocalSessionManager::default());
        sessions.session_config.keep_alive = Some(SESSION_IDLE_TIME);
        let connect = move || Ok(Connection::new(server.clone()));
        let service = StreamableHttpService::new(connect, Arc::new(sessions), config);
        let router = Router::new()
            .route_service("/mcp", service)
            .layer(from_fn_with_state(self.0.stop.clone(), watch_client));
        let serving = listener.serve(Router::new(), router, MAX_MESSAGE_BYTES);
        let served = self.0.stop.run_until_cancelled(serving).await;
        self.shut_down().await;
        served.unwrap_or(Ok(()))
    }
}

pub(super) fn client_gone(context: &RequestContext<RoleServer>) -> Option<&CancellationToken> {
    let ClientGone(token) = context.extensions.get::<Parts>()?.extensions.get()?;
    Some(token)
}

/// Whether the request came over HTTP, outside any session.
pub(super) fn is_stateless(context: &RequestContext<RoleServer>) -> bool {
    let request = context.extensions.get::<Parts>();
    request.is_some_and(|it| !has_sessions(context) || !it.headers.contains_key("mcp-session-id"))
}

/// The `LABEL` of `/mcp?client=LABEL`.
pub(super) fn client_label(context: &RequestContext<RoleServer>) -> Option<String> {
    #[derive(Deserialize)]
    struct ClientQuery {
        client: String,
    }
    let query = Query::<ClientQuery>::try_from_uri(&context.extensions.get::<Parts>()?.uri);
    query.ok().map(|query| query.0.client)
}

/// Notices a dropped connection. Without this, rmcp would let a session's calls go on.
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
