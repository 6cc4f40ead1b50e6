//! Runs as OpenTelemetry traces, sent by OTLP when the standard variables name a collector.

mod agent;
mod attributes;
mod settings;
mod spans;

use std::{
    sync::{LazyLock, OnceLock},
    thread,
    time::Duration,
};

use anyhow::{Context, anyhow};
use futures::executor::block_on;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use paddock_runtime::Session;
use tokio::{sync::oneshot, time::timeout};
use tokio_util::task::TaskTracker;

use self::spans::RunSpans;

const FLUSH_TIME: Duration = Duration::from_secs(2);
/// Events carry their own times, so they are read in batches, with fewer wake-ups.
const READ_INTERVAL: Duration = Duration::from_millis(10);

static PROVIDER: OnceLock<anyhow::Result<SdkTracerProvider>> = OnceLock::new();
static FOLLOWERS: LazyLock<TaskTracker> = LazyLock::new(|| {
    // A closed tracker still takes tasks, and `wait` ends whenever it has none.
    let followers = TaskTracker::new();
    followers.close();
    followers
});

/// Traces a run that was just started or resumed. Does nothing if no collector is set.
pub fn follow(run: &Session) {
    follow_under(run, None);
}

/// Like [`follow`], below the span that `traceparent` names in place of the environment's.
pub(crate) fn follow_under(run: &Session, traceparent: Option<String>) {
    if !settings::is_on() {
        return;
    }
    let (id, mut listener, earlier) =
        (run.id().to_owned(), run.listen().brief(), run.earlier_tree());
    let counted = FOLLOWERS.token();
    thread::spawn(move || {
        let _counted = counted;
        let Ok(provider) = PROVIDER.get_or_init(settings::provider) else { return };
        let parent = settings::parent(traceparent);
        let mut spans =
            RunSpans::new(provider.tracer("paddock"), id, parent, settings::content_capture());
        spans.add_earlier_agents(&earlier);
        while let notices @ [_, ..] = &block_on(listener.take(usize::MAX))[..] {
            notices
                .iter()
                .filter_map(|notice| notice.event())
                .for_each(|event| spans.record(event));
            thread::sleep(READ_INTERVAL);
        }
    });
}

/// Sends the spans of the runs that have ended. Call it before exit; it waits two seconds at most.
pub async fn flush() -> anyhow::Result<()> {
    if !settings::is_on() {
        return Ok(());
    }
    let flushing = async {
        FOLLOWERS.wait().await;
        let provider = match PROVIDER.get() {
            None => return Ok(()),
            Some(provider) => provider.as_ref().map_err(|error| anyhow!("{error}"))?,
        };
        let (done, flushed) = oneshot::channel();
        thread::spawn(|| done.send(provider.force_flush()));
        anyhow::Ok(flushed.await??)
    };
    let late = |_| Err(anyhow!("the collector did not take it in {} s", FLUSH_TIME.as_secs()));
    timeout(FLUSH_TIME, flushing).await.unwrap_or_else(late).context("cannot export the trace")
}
