//! Telling when a request leaves this machine, which the HTTP client does not report.
//!
//! On its first poll a request either takes an open connection or starts a new one. So it has
//! left if that poll started none, and otherwise once the new connection is made.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

tokio::task_local! {
    /// The request that is being polled.
    static CURRENT: Arc<Departure>;
}

struct Departure {
    is_connecting: AtomicBool,
    on_sent: Box<dyn Fn() + Send + Sync>,
}

/// Awaits `request`, and calls `on_sent` as soon as it has a connection, perhaps more than once.
/// Its client must pass each new connection through [`watch_connecting`].
pub(super) async fn watch_request<T>(
    request: impl Future<Output = reqwest::Result<T>>,
    on_sent: impl Fn() + Send + Sync + 'static,
) -> reqwest::Result<T> {
    let departure = Arc::new(Departure { is_connecting: false.into(), on_sent: Box::new(on_sent) });
    let mut request = pin!(CURRENT.scope(departure.clone(), request));
    let mut is_first_poll = true;
    let answer = poll_fn(|context| {
        let poll = request.as_mut().poll(context);
        if std::mem::take(&mut is_first_poll)
            && poll.is_pending()
            && !departure.is_connecting.load(Ordering::Relaxed)
        {
            (departure.on_sent)();
        }
        poll
    });
    let answer = answer.await;
    // Another request may have freed a connection before this one's own was made.
    if answer.as_ref().err().is_none_or(|error| !error.is_connect() && !error.is_builder()) {
        (departure.on_sent)();
    }
    answer
}

/// Wraps the making of a connection, with its name lookup, proxy tunnel and TLS handshake.
pub(super) fn watch_connecting<T, E>(
    connecting: impl Future<Output = Result<T, E>>,
) -> impl Future<Output = Result<T, E>> {
    let departure = CURRENT.try_with(Arc::clone).ok();
    if let Some(departure) = &departure {
        departure.is_connecting.store(true, Ordering::Relaxed);
    }
    async move {
        let connection = connecting.await?;
        if let Some(departure) = departure {
            (departure.on_sent)();
        }
        Ok(connection)
    }
}
