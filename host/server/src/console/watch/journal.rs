//! Replays a journal, and again as it grows while another process drives the run.

use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use paddock_runtime::{Event, history::SavedRun};
use tokio::{task::spawn_blocking, time::sleep};

use super::feed::{Feed, PING_TIME};

const POLL_TIME: Duration = Duration::from_millis(300);
/// File systems round the time of a change.
const FILE_CLOCK_STEP: Duration = Duration::from_secs(2);

pub(super) async fn follow(feed: &mut Feed, saved: &SavedRun) -> Result<()> {
    let (mut read_at, mut pinged) = (None, Instant::now());
    loop {
        let (saved, after, began) = (saved.clone(), feed.after(), Instant::now());
        let since = read_at.replace(SystemTime::now());
        let (is_live, events) = spawn_blocking(move || read_news(&saved, after, since)).await??;
        // A long journal is read less often, so that watching takes a small share of one core.
        let pause = POLL_TIME.max(began.elapsed() * 4);
        feed.send_events(&events).await?;
        if !is_live {
            return Ok(());
        } else if pinged.elapsed() > PING_TIME {
            pinged = Instant::now();
            feed.ping().await?;
        }
        sleep(pause).await;
    }
}

/// Whether the run is live, and its events past `after`, unless nothing has happened `since`.
fn read_news(
    saved: &SavedRun,
    after: usize,
    since: Option<SystemTime>,
) -> Result<(bool, Vec<Event>)> {
    // Asked first, so that a run which ends during the replay is read once more.
    let is_live = saved.is_live();
    let changed = saved.last_active()? + FILE_CLOCK_STEP;
    let (mut events, mut seq) = (Vec::new(), 0);
    if !is_live || since.is_none_or(|since| changed > since) {
        saved.replay(|event| {
            seq += 1;
            events.extend((seq > after).then_some(event));
        })?;
    }
    Ok((is_live, events))
}
