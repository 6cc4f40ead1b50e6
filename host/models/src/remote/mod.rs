//! A model behind HTTP: one attempt, and the retries around it.

mod body;
mod credentials;
mod retry;
mod sse;

use std::{
    error::Error,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use paddock_agent::{ModelError, ModelErrorKind};
use reqwest::{Client, Method, Response, header::LOCATION};
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use url::{Position, Url};

use self::{body::Body, credentials::Credentials, retry::Pause};
use crate::{
    Answer, ModelConfig, Progress, SetupError,
    config::Server,
    model::Listener,
    wire::{Cause, Codec, Failure, Flow, OnText, Request, Turn},
};

/// Reasoning models, and local ones reading a long prompt, are silent for minutes.
const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(300);
/// A reply may last this many idle timeouts, so that keep-alives cannot hold it open for ever.
const IDLE_TIMEOUTS_PER_REPLY: u32 = 12;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// How long to wait, after the last event, for the end that makes the connection reusable.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(100);
/// A reply may take this many bytes, and [`BYTES_PER_TOKEN`] more for each token it was allowed.
const BASE_REPLY_BYTES: u64 = 32 << 20;
const BYTES_PER_TOKEN: u64 = 512;
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_MESSAGE_CHARS: usize = 1500;

pub(crate) struct Remote {
    pub codec: Codec,
    client: Client,
    url: Url,
    credentials: Credentials,
    key_env: Option<String>,
    idle_timeout: Duration,
    max_retries: u32,
    pause: Arc<Pause>,
    was_reached: AtomicBool,
}

/// `is_local` is plain HTTP on loopback, which needs neither proxies nor certificates.
pub(crate) fn client(is_local: bool) -> Result<Client, SetupError> {
    // A redirect would carry the key, or at least the prompt, to an address nobody configured.
    let builder = Client::builder().redirect(reqwest::redirect::Policy::none());
    let builder = if is_local {
        builder.no_proxy().tls_certs_only([]).tcp_keepalive(None)
    } else {
        builder.connect_timeout(CONNECT_TIMEOUT)
    };
    builder
        .build()
        .map_err(|error| SetupError(format!("cannot set up HTTP: {}", root_cause(error))))
}

impl Remote {
    pub fn new(
        config: &ModelConfig,
        server: &Server,
        key: Option<String>,
    ) -> Result<Self, SetupError> {
        let codec = Codec::new(config, server);
        let mut url = server.base_url.clone();
        let base = url.path().trim_end_matches('/');
        url.set_path(&format!("{}{}", base.trim_end_matches(codec.path()), codec.path()));
        let client = client(paddock_grants::is_loopback(&url) && url.scheme() == "http")?;
        let mut credentials = Credentials::new(config, server, key)?;
        // The builder moves a user and password from the address into a header.
        let mut template = (client.post(url).build()).map_err(|error| {
            SetupError(format!("base_url cannot be used: {}", root_cause(error)))
        })?;
        credentials.headers.extend(std::mem::take(template.headers_mut()));
        Ok(Self {
            codec,
            client,
            url: template.url().clone(),
            credentials,
            key_env: server.key_env.map(str::to_owned),
            idle_timeout: config.idle_timeout()?.unwrap_or(DEFAULT_IDLE_TIMEOUT),
            max_retries: config.max_retries.unwrap_or(retry::DEFAULT_RETRIES),
            pause: Pause::of(template.url(), server.key_env),
            was_reached: AtomicBool::new(false),
        })
    }

    pub async fn send(
        &self,
        request: &Request,
        progress: &mut Listener<'_>,
    ) -> Result<Answer, ModelError> {
        let mut retries = 0;
        loop {
            while let Some((end, reason)) = self.pause.current() {
                progress(Progress::Retrying { delay: end - Instant::now(), reason, billed: None });
                sleep_until(end).await;
            }
            let mut shown = 0;
            let mut on_text = |text: &str| {
                if !text.is_empty() {
                    shown += text.len();
                    progress(Progress::Text(text));
                }
            };
            let failure = match self.attempt(request, &mut on_text).await {
                Ok(turn) => {
                    let answer = self.codec.answer(turn, request);
                    if let Some(rest) = answer.reply.text.get(shown..).filter(|s| !s.is_empty()) {
                        progress(Progress::Text(rest));
                    }
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            let Some(delay) = self.delay_after(&failure, retries) else {
                return Err(self.give_up(&failure, retries));
            };
            retries += 1;
            let (end, reason) = (Instant::now() + delay, self.describe(&failure));
            if failure.cause == Cause::Busy {
                self.pause.extend(end, &reason);
            }
            progress(Progress::Retrying { delay, reason, billed: failure.billed });
            sleep_until(end).await;
        }
    }

    async fn attempt(&self, request: &Request, on_text: OnText<'_>) -> Result<Turn, Failure> {
        let may_reuse = self.was_reached.load(Ordering::Relaxed);
        let response = match self.post(request).await {
            // Servers close idle connections unannounced, llama.cpp after every stream. That is
            // no fault to wait out or to show.
            Err(failure) if may_reuse && failure.cause == Cause::Dropped => {
                self.post(request).await
            }
            other => other,
        }?;
        self.was_reached.store(true, Ordering::Relaxed);
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }
        let mut body = Body::new(self.codec.reader());
        let read = self.read(response, &mut body, request.max_output_tokens, on_text).await;
        let turn = body.finish(read)?;
        turn.stop.check().map_err(|failure| Failure {
            billed: Some(turn.usage.unwrap_or_default()),
            ..failure
        })?;
        Ok(turn)
    }

    async fn post(&self, request: &Request) -> Result<Response, Failure> {
        let mut http = reqwest::Request::new(Method::POST, self.url.clone());
        *http.headers_mut() = self.credentials.headers.clone();
        *http.body_mut() = Some(request.bytes().into());
        let response = timeout(self.idle_timeout, self.client.execute(http)).await;
        response.map_err(|_| self.silence())?.map_err(broken)
    }

    /// Feeds the response to `body`, and gives what interrupted it, if anything did.
    async fn read(
        &self,
        mut response: Response,
        body: &mut Body,
        max_output_tokens: u64,
        on_text: OnText<'_>,
    ) -> Result<Option<Failure>, Failure> {
        let max_bytes =
            max_output_tokens.saturating_mul(BYTES_PER_TOKEN).saturating_add(BASE_REPLY_BYTES);
        let deadline = Instant::now() + self.idle_timeout * IDLE_TIMEOUTS_PER_REPLY;
        let mut received = 0;
        loop {
            let now = Instant::now();
            if now >= deadline {
                return Err(Failure::new(Cause::Endless, "the reply did not end in time"));
            }
            let chunk = match timeout_at(now + self.idle_timeout, response.chunk()).await {
                Ok(Ok(Some(chunk))) => chunk,
                Ok(Ok(None)) => return body.close(on_text).map(|()| None),
                Ok(Err(error)) => return Ok(Some(broken(error))),
                Err(_) => return Ok(Some(self.silence())),
            };
            received += chunk.len() as u64;
            if received > max_bytes {
                let message = format!("the reply was stopped after {} MiB", max_bytes >> 20);
                return Err(Failure::new(Cause::Endless, message));
            }
            if body.feed(&chunk, on_text)? == Flow::End {
                let drain = async { while let Ok(Some(_)) = response.chunk().await {} };
                let _ = timeout(DRAIN_TIMEOUT, drain).await;
                return Ok(None);
            }
        }
    }

    async fn refusal(&self, mut response: Response) -> Failure {
        let status = response.status();
        if status.is_redirection() {
            let target = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
            let target = target.and_then(|target| target.split('?').next()).unwrap_or("nowhere");
            return Failure::new(Cause::Redirect, format!("HTTP {status}, to {target}"));
        }
        let mut bytes = Vec::new();
        let read = async {
            while bytes.len() < MAX_ERROR_BYTES
                && let Ok(Some(chunk)) = response.chunk().await
            {
                bytes.extend_from_slice(&chunk);
            }
        };
        let _ = timeout(self.idle_timeout.min(CONNECT_TIMEOUT), read).await;
        let mut failure = Failure::reported(Some(status), &String::from_utf8_lossy(&bytes));
        failure.wait = retry::requested_wait(response.headers()).or(failure.wait);
        failure
    }

    fn silence(&self) -> Failure {
        let time = humantime::format_duration(self.idle_timeout);
        Failure::new(Cause::Silent, format!("the server sent nothing for {time}"))
    }

    /// `None` if the request should not be sent again.
    fn delay_after(&self, failure: &Failure, retries: u32) -> Option<Duration> {
        let limit = match failure.cause {
            Cause::Unreachable if !self.was_reached.load(Ordering::Relaxed) => {
                self.max_retries.min(retry::RETRIES_IF_NEVER_REACHED)
            }
            cause if cause.kind() == ModelErrorKind::Unavailable => self.max_retries,
            _ => 0,
        };
        let delay = failure.wait.unwrap_or_else(|| retry::backoff(retries));
        (retries < limit && delay <= retry::LONGEST_WAIT).then_some(delay)
    }

    /// The only way from a failure to text that leaves this crate.
    fn describe(&self, failure: &Failure) -> String {
        let server = &self.url[Position::BeforeHost..Position::AfterPort];
        // Blanked before it is cut, or half a key could stay.
        let message = self.credentials.blank(&failure.message);
        let message = message.chars().map(|c| if c.is_control() && c != '\n' { ' ' } else { c });
        format!("{server}: {}", message.take(MAX_MESSAGE_CHARS).collect::<String>())
    }

    fn give_up(&self, failure: &Failure, retries: u32) -> ModelError {
        let mut message = self.describe(failure);
        if let Some(wait) = failure.wait.filter(|wait| *wait > retry::LONGEST_WAIT) {
            message += &format!(" (it asks for a wait of {} minutes)", wait.as_secs() / 60);
        } else if retries > 0 {
            message += &format!(" (tried {} times)", retries + 1);
        }
        if let Some(cure) = failure.cause.cure(self.key_env.as_deref()) {
            message += &format!("\n  to fix it: {cure}");
        }
        ModelError { kind: failure.cause.kind(), message, billed: failure.billed }
    }
}

fn broken(error: reqwest::Error) -> Failure {
    if error.is_connect() {
        Failure::new(Cause::Unreachable, format!("cannot connect: {}", root_cause(error)))
    } else {
        Failure::new(Cause::Dropped, format!("the connection broke: {}", root_cause(error)))
    }
}

/// The innermost cause says the most. The address is left out, since it may hold a key.
fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}
