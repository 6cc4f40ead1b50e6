//! Checks the Host and Origin headers, and the token.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderName, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use subtle::ConstantTimeEq;

use super::HttpError;

/// A browser's WebSocket can set no header but its subprotocols, so one of them carries the token.
const TOKEN_PROTOCOL: &str = "bearer.";

pub(super) struct AccessRules {
    pub token: String,
    pub is_loopback: bool,
    pub host_names: Vec<String>,
}

impl AccessRules {
    /// Unknown names are refused against DNS rebinding, which cannot forge an IP address. Any
    /// port is accepted, so that tunnels work.
    fn knows_host(&self, host: &str) -> bool {
        let authority = host.parse::<Authority>().ok().filter(|_| !host.contains('@'));
        authority.as_ref().map(Authority::host).is_some_and(|name| {
            let mut names = self.host_names.iter().map(String::as_str).chain(["localhost"]);
            let ip = name.trim_matches(['[', ']']).parse::<IpAddr>();
            names.any(|known| known.eq_ignore_ascii_case(name))
                || ip.is_ok_and(|ip| ip.is_loopback() || !self.is_loopback)
        })
    }

    fn check_source(&self, headers: &HeaderMap) -> Result<(), HttpError> {
        let forbid = |message| Err(HttpError::new(StatusCode::FORBIDDEN, message));
        let host = values(headers, header::HOST).next().unwrap_or_default();
        if !self.knows_host(host) {
            return forbid("the Host header does not name this server; see --allow-host");
        }
        let is_own = |origin: &str| {
            let authority =
                origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
            authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host))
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

pub(super) async fn check_source(
    State(rules): State<Arc<AccessRules>>,
    request: Request,
    next: Next,
) -> Response {
    match rules.check_source(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(error) => error.into_response(),
    }
}

pub(super) async fn check_token(
    State(rules): State<Arc<AccessRules>>,
    request: Request,
    next: Next,
) -> Response {
    if rules.has_token(request.headers()) {
        return next.run(request).await;
    }
    let message = "the token is missing or wrong; send `Authorization: Bearer TOKEN`";
    let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
    (challenge, HttpError::new(StatusCode::UNAUTHORIZED, message)).into_response()
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    fn rules(is_loopback: bool) -> AccessRules {
        AccessRules { token: "a+b/c=".into(), is_loopback, host_names: vec!["paddock.test".into()] }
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
}
