//! The one guard in front of both HTTP servers: who may ask, from where, and how much.

use std::{
    env,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, ensure};
use axum::{
    Json, Router,
    body::{Body, HttpBody},
    extract::{DefaultBodyLimit, Request, State},
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header, uri::Authority},
    middleware::{Next, from_fn_with_state, map_response},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use futures::StreamExt;
use serde_json::json;
use subtle::ConstantTimeEq;
use tokio::{net::TcpListener, time::timeout};

const TOKEN_VARIABLE: &str = "PADDOCK_TOKEN";
/// A browser's WebSocket can set no header but its subprotocols, so one of them carries the token.
const TOKEN_PROTOCOL: &str = "bearer.";
const BODY_TIME: Duration = Duration::from_secs(30);
const DRAIN_TIME: Duration = Duration::from_secs(2);
/// Trusted Types make the browser itself refuse any string that a script offers as markup.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

/// Reads `PORT`, `localhost:PORT` or `IP:PORT`. The first two mean loopback.
pub fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let port = text.strip_prefix("localhost:").unwrap_or(text).parse();
    (port.map(|port| SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port)))
        .or_else(|_| text.parse())
        .map_err(|_| "expected a port, or an address such as 127.0.0.1:7780".to_owned())
}

/// A bound socket whose requests will be guarded.
pub struct Endpoint {
    listener: TcpListener,
    address: SocketAddr,
    rules: Rules,
    token_is_new: bool,
}

struct Rules {
    token: String,
    is_loopback: bool,
    host_names: Vec<String>,
}

/// An answer of `{"error": message}`.
#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub message: String,
}

impl Endpoint {
    /// Takes the token from `PADDOCK_TOKEN`, or makes one. Requests may name the server as
    /// `localhost`, by its IP address or by one of `host_names`.
    pub async fn bind(address: SocketAddr, host_names: Vec<String>) -> anyhow::Result<Self> {
        let given = env::var_os(TOKEN_VARIABLE).filter(|token| !token.is_empty());
        let token_is_new = given.is_none();
        let token = given.map_or_else(random_token, |token| Ok(token.to_string_lossy().into()))?;
        ensure!(
            token.bytes().all(|byte| byte.is_ascii_graphic()),
            "{TOKEN_VARIABLE} may hold only ASCII letters, digits and punctuation"
        );
        let listener = TcpListener::bind(address).await;
        let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
        let rules = Rules { token, is_loopback: address.ip().is_loopback(), host_names };
        Ok(Self { address: listener.local_addr()?, listener, rules, token_is_new })
    }

    /// `http://IP:PORT`, as a client on this machine reaches it.
    pub fn url(&self) -> String {
        let ip = match self.address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        format!("http://{}", SocketAddr::new(ip, self.address.port()))
    }

    /// The token, if it was made here and so has to be shown. The user's own is never shown.
    pub fn new_token(&self) -> Option<&str> {
        self.token_is_new.then_some(&self.rules.token)
    }

    /// What to tell a user who has opened the server to other machines.
    pub fn warning(&self) -> Option<String> {
        let address = self.address;
        (!self.rules.is_loopback).then(|| {
            format!("other machines can reach {address}, and plain HTTP does not hide the token")
        })
    }

    /// Serves until the future is dropped. Every request passes the Host and Origin checks; all
    /// but those for a `public` route need the token, and a body of at most `max_body` bytes.
    pub async fn serve(
        self,
        public: Router,
        private: Router,
        max_body: usize,
    ) -> std::io::Result<()> {
        let rules = Arc::new(self.rules);
        let private = private
            .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "there is no such path"))
            .layer(DefaultBodyLimit::disable())
            .layer(from_fn_with_state(max_body, read_body))
            .layer(from_fn_with_state(rules.clone(), check_token));
        let app = public
            .fallback_service(private)
            .layer(from_fn_with_state(rules, check_source))
            .layer(map_response(harden));
        axum::serve(self.listener.tap_io(|stream| drop(stream.set_nodelay(true))), app).await
    }
}

fn random_token() -> anyhow::Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).context("cannot make a token")?;
    Ok(hex::encode(bytes))
}

impl Rules {
    /// A stranger's page can point a name of its own at this machine, but not an IP address. Any
    /// port will do, so that tunnels work.
    fn knows_host(&self, host: &str) -> bool {
        let authority = host.parse::<Authority>().ok().filter(|_| !host.contains('@'));
        authority.as_ref().map(Authority::host).is_some_and(|name| {
            let mut names = self.host_names.iter().map(String::as_str).chain(["localhost"]);
            let ip = name.trim_matches(['[', ']']).parse::<IpAddr>();
            names.any(|known| known.eq_ignore_ascii_case(name))
                || ip.is_ok_and(|ip| ip.is_loopback() || !self.is_loopback)
        })
    }

    fn check_source(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let forbid = |message| Err(Refusal::new(StatusCode::FORBIDDEN, message));
        let host = values(headers, header::HOST).next().unwrap_or_default();
        if !self.knows_host(host) {
            return forbid("the Host header does not name this server; see --allow-host");
        }
        let is_own = |origin: &str| {
            let place = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
            place.is_some_and(|place| place.eq_ignore_ascii_case(host))
        };
        if !values(headers, header::ORIGIN).all(is_own) {
            return forbid("the Origin header names another site");
        }
        Ok(())
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let bearer = values(headers, header::AUTHORIZATION)
            .filter_map(|value| value.split_once(' '))
            .find(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| token.trim().as_bytes().to_vec());
        let offered = bearer.or_else(|| {
            values(headers, header::SEC_WEBSOCKET_PROTOCOL)
                .flat_map(|protocols| protocols.split(','))
                .find_map(|protocol| {
                    hex::decode(protocol.trim().strip_prefix(TOKEN_PROTOCOL)?).ok()
                })
        });
        offered.is_some_and(|offered| offered.ct_eq(self.token.as_bytes()).into())
    }
}

/// A value that is not text counts as empty, and so matches nothing.
fn values(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    headers.get_all(name).into_iter().map(|value| value.to_str().unwrap_or_default())
}

async fn check_source(State(rules): State<Arc<Rules>>, request: Request, next: Next) -> Response {
    match rules.check_source(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    }
}

async fn check_token(State(rules): State<Arc<Rules>>, request: Request, next: Next) -> Response {
    if rules.has_token(request.headers()) {
        return next.run(request).await;
    }
    let message = "the token is missing or wrong; send `Authorization: Bearer TOKEN`";
    let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
    (challenge, Refusal::new(StatusCode::UNAUTHORIZED, message)).into_response()
}

async fn read_body(
    State(most): State<usize>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let (parts, body) = request.into_parts();
    let late = || Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time");
    let body = timeout(BODY_TIME, collect(body, most)).await.map_err(|_| late())??;
    Ok(next.run(Request::from_parts(parts, body.into())).await)
}

async fn collect(body: Body, most: usize) -> Result<Vec<u8>, Refusal> {
    let declared = body.size_hint().lower();
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while declared <= most as u64 && bytes.len() <= most {
        let Some(chunk) = chunks.next().await else { return Ok(bytes) };
        let broken = |error| Refusal::bad_request(format!("cannot read the body: {error}"));
        bytes.extend_from_slice(&chunk.map_err(broken)?);
    }
    // Closing with unread data resets the connection, and the client would never see why.
    tokio::spawn(timeout(
        DRAIN_TIME,
        async move { while let Some(Ok(_)) = chunks.next().await {} },
    ));
    Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {most} bytes")))
}

async fn harden(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(json!({ "error": self.message }))).into_response()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(is_loopback: bool) -> Rules {
        Rules { token: "a+b/c=".into(), is_loopback, host_names: vec!["paddock.test".into()] }
    }

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        let pair = |&(name, value): &(&'static str, &str)| {
            (HeaderName::from_static(name), HeaderValue::from_bytes(value.as_bytes()).unwrap())
        };
        pairs.iter().map(pair).collect()
    }

    #[test]
    fn a_host_is_known_only_by_its_whole_name_or_a_fitting_address() {
        for host in ["localhost", "LocalHost:9", "127.0.0.1:9", "[::1]:9", "paddock.test"] {
            assert!(rules(true).knows_host(host), "{host}");
        }
        for host in ["", "other.test", "localhost.other.test", "other.test@localhost", "a b"] {
            assert!(!rules(true).knows_host(host) && !rules(false).knows_host(host), "{host}");
        }
        assert!(!rules(true).knows_host("192.0.2.1:9"));
        assert!(rules(false).knows_host("192.0.2.1:9"));
    }

    #[test]
    fn an_origin_must_be_the_server_itself_down_to_the_port() {
        let passes = |origin| {
            let headers = headers(&[("host", "localhost:9"), ("origin", origin)]);
            rules(true).check_source(&headers).is_ok()
        };
        assert!(passes("http://localhost:9") && passes("https://localhost:9"));
        for origin in ["http://localhost:90", "http://localhost", "http://other.test", "null", "é"]
        {
            assert!(!passes(origin), "{origin}");
        }
    }

    #[test]
    fn the_token_counts_only_when_whole() {
        let passes = |name, value: &str| rules(true).has_token(&headers(&[(name, value)]));
        assert!(passes("authorization", "bearer a+b/c="));
        let protocols = format!("paddock, bearer.{}", hex::encode("a+b/c="));
        assert!(passes("sec-websocket-protocol", &protocols));
        assert!(!passes("sec-websocket-protocol", "paddock, bearer."));
        for value in ["Bearer a+b/c", "Bearer a+b/c==", "Bearer ", "Basic a+b/c=", "a+b/c="] {
            assert!(!passes("authorization", value), "{value}");
        }
    }

    #[test]
    fn a_bare_port_means_loopback() {
        assert_eq!(parse_address("9").unwrap().to_string(), "127.0.0.1:9");
        assert_eq!(parse_address("localhost:9"), parse_address("127.0.0.1:9"));
        assert!(parse_address("70000").is_err());
    }
}
