//! When to send a request again.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::{Duration, SystemTime},
};

use reqwest::header::{HeaderMap, RETRY_AFTER};
use tokio::time::Instant;
use url::Url;

pub(super) const DEFAULT_RETRIES: u32 = 6;
/// A server that has never been reached is more likely misconfigured than briefly away.
pub(super) const RETRIES_IF_NEVER_REACHED: u32 = 2;
/// A server that asks for a longer wait is treated as unavailable.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// Half a second, doubling up to 32 s, with up to a quarter more so that agents spread out.
pub(super) fn backoff(retries_so_far: u32) -> Duration {
    let millis = 500 << retries_so_far.min(6);
    Duration::from_millis(millis + fastrand::u64(..=millis / 4))
}

/// How long the server asked us to wait.
pub(super) fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000).or_else(|| {
        let value = header(RETRY_AFTER.as_str())?;
        let date = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
        seconds(value).or_else(date)
    })
}

/// A wait that all requests to one provider keep, so that a busy server is left alone.
#[derive(Default)]
pub(super) struct SharedPause(Mutex<Option<(Instant, String)>>);

impl SharedPause {
    /// The pause of the models that are served at the origin of `url` under one key.
    pub fn of(url: &Url, key_env: Option<&str>) -> Arc<Self> {
        static PAUSES: Mutex<BTreeMap<String, Weak<SharedPause>>> = Mutex::new(BTreeMap::new());
        let account =
            format!("{} {}", url.origin().ascii_serialization(), key_env.unwrap_or_default());
        let mut pauses = PAUSES.lock().unwrap_or_else(PoisonError::into_inner);
        let known = pauses.entry(account).or_default();
        let pause = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&pause);
        pause
    }

    pub fn extend(&self, until: Instant, reason: &str) {
        let mut pause = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if pause.as_ref().is_none_or(|(end, _)| *end < until) {
            *pause = Some((until, reason.to_owned()));
        }
    }

    /// Its end and its reason, while it lasts.
    pub fn current(&self) -> Option<(Instant, String)> {
        let mut pause = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        pause.take_if(|(end, _)| *end <= Instant::now());
        pause.clone()
    }
}
