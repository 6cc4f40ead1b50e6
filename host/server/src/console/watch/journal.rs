//! Reads a run's events from its journal, which another process may be adding to.

use std::time::{Duration, Instant};

use anyhow::Result;
use paddock_runtime::history::{EventReader, SavedRun};
use tokio::{task::spawn_blocking, time::sleep};

use super::feed::{Feed, PING_TIME};

const POLL_TIME: Duration = Duration::from_millis(300);

/// A journal's events, and how many of them have been read.
pub(super) struct Cursor {
    reader: EventReader,
    seq: usize,
}

pub(super) async fn follow(feed: &mut Feed, saved: &SavedRun) -> Result<()> {
    let (mut cursor, mut pinged) = (Cursor::open(saved).await?, Instant::now());
    loop {
        // Asked first, so that a run which ends during the reading is read once more.
        let is_live = saved.is_live();
        cursor = cursor.send_up_to(feed, usize::MAX).await?;
        if !is_live {
            return Ok(());
        } else if pinged.elapsed() > PING_TIME {
            pinged = Instant::now();
            feed.ping().await?;
        }
        sleep(POLL_TIME).await;
    }
}

impl Cursor {
    pub async fn open(saved: &SavedRun) -> Result<Self> {
        let saved = saved.clone();
        Ok(Self { reader: spawn_blocking(move || saved.events()).await??, seq: 0 })
    }

    /// Sends the events that the client lacks, up to number `last` or the journal's end.
    pub async fn send_up_to(mut self, feed: &mut Feed, last: usize) -> Result<Self> {
        while self.seq < last {
            let events;
            (events, self) = spawn_blocking(move || (self.reader.read_more(), self)).await?;
            let events = events?;
            if events.is_empty() {
                break;
            }
            let (skipped, count) = (feed.after().saturating_sub(self.seq), events.len());
            let wanted = events.iter().take(last - self.seq).skip(skipped);
            feed.send_events(&Vec::from_iter(wanted.map(|(event, _)| event))).await?;
            self.seq += count;
        }
        Ok(self)
    }
}
