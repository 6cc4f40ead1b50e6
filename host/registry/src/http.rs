//! The one way in which this crate sends requests and reads answers.

use std::{
    sync::OnceLock,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use paddock_grants::is_loopback;
use reqwest::{Client, Method, RequestBuilder, Response, redirect};
use url::Url;

const USER_AGENT: &str = concat!("paddock/", env!("CARGO_PKG_VERSION"));
const MAX_REDIRECTS: usize = 10;
/// Of a manifest, a token or an error. Registries accept no larger manifest.
const MAX_DOCUMENT_BYTES: u64 = 4 << 20;
const DOCUMENT_TIME: Duration = Duration::from_secs(60);
const SILENCE: Duration = Duration::from_secs(30);
/// Long enough to move the largest component at 1 Mbit/s.
pub(crate) const TRANSFER_TIME: Duration = Duration::from_secs(20 * 60);

#[derive(Default)]
pub(crate) struct HttpClients {
    local: OnceLock<Client>,
    remote: OnceLock<Client>,
}

impl HttpClients {
    /// A request to `url`. `from` is the address whose response pointed to it, if any.
    pub fn request(&self, method: Method, from: Option<&Url>, url: &Url) -> Result<RequestBuilder> {
        check_https(from, url)?;
        let local = is_loopback(url);
        let slot = if local { &self.local } else { &self.remote };
        let client = match slot.get() {
            Some(client) => client,
            None => {
                let client = client(local).context("cannot set up HTTPS")?;
                slot.get_or_init(|| client)
            }
        };
        Ok(client.request(method, url.clone()))
    }
}

fn client(local: bool) -> reqwest::Result<Client> {
    let redirects = redirect::Policy::custom(|attempt| {
        match check_https(attempt.previous().last(), attempt.url()) {
            Ok(()) if attempt.previous().len() > MAX_REDIRECTS => {
                attempt.error("too many redirects")
            }
            Ok(()) => attempt.follow(),
            Err(error) => attempt.error(error),
        }
    });
    let builder = Client::builder().user_agent(USER_AGENT).redirect(redirects).referer(false);
    let builder = builder.connect_timeout(SILENCE).no_decompression();
    // A proxy's loopback is not ours, and it would see a local registry's password in the clear.
    if local { builder.no_proxy() } else { builder }.build()
}

/// Allows plain HTTP only to this machine, and never after a redirect from HTTPS.
pub(crate) fn check_https(from: Option<&Url>, to: &Url) -> Result<()> {
    if to.scheme() == "https" {
        return Ok(());
    }
    let origin = to.origin().ascii_serialization();
    let was_secure = from.is_some_and(|from| from.scheme() == "https");
    ensure!(!was_secure, "an HTTPS address leads to {origin}, which is not HTTPS");
    ensure!(
        to.scheme() == "http" && is_loopback(to),
        "{origin} is not HTTPS; plain HTTP is only for this machine (localhost)"
    );
    Ok(())
}

pub(crate) async fn send(request: RequestBuilder) -> Result<Response> {
    let (client, request) = request.build_split();
    let request = request?;
    let timeout = if request.method() == Method::PUT { TRANSFER_TIME } else { SILENCE };
    within(timeout, client.execute(request)).await
}

/// A redirect's address may hold a signature, so errors leave it out.
async fn within<T>(time: Duration, work: impl Future<Output = reqwest::Result<T>>) -> Result<T> {
    let silent = |_| anyhow!("the server was silent for {}", humantime::format_duration(time));
    Ok(tokio::time::timeout(time, work)
        .await
        .map_err(silent)?
        .map_err(reqwest::Error::without_url)?)
}

/// Hands the body to `sink` piece by piece, and stops as soon as it is known to be over `limit`.
/// It may take `time` in all, so that a slow server cannot hold it open for ever.
pub(crate) async fn receive(
    mut response: Response,
    limit: u64,
    time: Duration,
    mut sink: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let promised = response.content_length();
    check_size(promised.unwrap_or(0), limit)?;
    let (start, mut received) = (Instant::now(), 0);
    while let Some(piece) =
        within(SILENCE, response.chunk()).await.with_context(|| cut_short(received, promised))?
    {
        received += piece.len() as u64;
        check_size(received, limit)?;
        sink(&piece)?;
        ensure!(
            start.elapsed() < time,
            "{}: it took more than {}",
            cut_short(received, promised),
            humantime::format_duration(time)
        );
    }
    Ok(())
}

pub(crate) fn cut_short(received: u64, promised: Option<u64>) -> String {
    let of = promised.map(|promised| format!(" of {promised}")).unwrap_or_default();
    format!("the download was cut short after {received}{of} bytes")
}

pub(crate) fn check_size(size: u64, limit: u64) -> Result<()> {
    if size > limit {
        bail!("it is over the limit of {}", ByteSize(limit));
    }
    Ok(())
}

pub(crate) async fn document(response: Response) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    let keep = |piece: &[u8]| {
        body.extend_from_slice(piece);
        Ok(())
    };
    receive(response, MAX_DOCUMENT_BYTES, DOCUMENT_TIME, keep).await?;
    Ok(body)
}

#[cfg(test)]
mod tests {
    use futures::{StreamExt, stream};

    use super::*;

    #[tokio::test]
    async fn a_body_that_trickles_is_given_up_when_its_time_is_over() {
        let drops = stream::repeat(()).then(async |()| {
            tokio::time::sleep(Duration::from_millis(5)).await;
            std::io::Result::Ok("x")
        });
        let response = axum::http::Response::new(reqwest::Body::wrap_stream(drops)).into();
        let error =
            receive(response, 100, Duration::from_millis(20), |_| Ok(())).await.unwrap_err();
        assert!(format!("{error:#}").ends_with("it took more than 20ms"), "{error:#}");
    }

    #[test]
    fn plain_http_never_leaves_this_machine_nor_follows_https() {
        let allows = |from: &str, to: &str| {
            check_https(from.parse().ok().as_ref(), &to.parse().unwrap()).is_ok()
        };
        assert!(allows("", "https://a.test") && allows("https://a.test", "https://b.test"));
        assert!(allows("", "http://localhost") && allows("http://127.0.0.1", "http://[::1]"));
        assert!(allows("http://localhost", "https://a.test"));
        assert!(!allows("", "http://a.test") && !allows("", "http://localhost.a.test"));
        assert!(!allows("http://localhost", "http://a.test") && !allows("", "ftp://localhost"));
        assert!(
            !allows("https://a.test", "http://a.test")
                && !allows("https://a.test", "http://localhost")
        );
    }
}
