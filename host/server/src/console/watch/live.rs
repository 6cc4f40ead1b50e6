//! Follows a run that this server is driving.

use std::time::Duration;

use anyhow::Result;
use paddock_runtime::{Event, EventKind, Notice, Session, history::SavedRun};
use tokio::time::{sleep, timeout};

use super::{
    feed::{BATCH_EVENTS, Feed, PING_TIME, Update},
    journal::Cursor,
};

/// The wait that lets a busy run's events gather into one message.
const GATHER_TIME: Duration = Duration::from_millis(15);

pub(super) async fn follow(feed: &mut Feed, run: &Session, saved: &SavedRun) -> Result<()> {
    let (mut listener, mut seq, mut restart) = (run.listen().brief(), run.earlier_events(), true);
    Cursor::open(saved).await?.send_up_to(feed, seq).await?;
    loop {
        let Ok(notices) = timeout(PING_TIME, listener.take(BATCH_EVENTS)).await else {
            feed.ping().await?;
            continue;
        };
        if notices.is_empty() {
            run.wait().await?;
            return Ok(());
        }
        let (mut events, mut text, mut compiling) = (Vec::new(), String::new(), None);
        for notice in &notices {
            match &**notice {
                Notice::Event(event) => {
                    seq += 1;
                    events.extend((seq > feed.after()).then_some(event));
                    if event.restarts_text() {
                        (text, restart) = (String::new(), true);
                    }
                    compiling.take_if(|_| ends_call(event));
                }
                Notice::Text(more) => text.push_str(more),
                Notice::Compiling { plugin } => compiling = Some(plugin),
                Notice::SetAside(copy) => {
                    feed.send(&Update::Note { note: copy.to_string() }).await?
                }
                Notice::Waiting(note) => feed.send(&Update::Note { note: note.clone() }).await?,
                _ => {}
            }
        }
        feed.send_events(&events).await?;
        if restart || !text.is_empty() {
            feed.send(&Update::Text { text: &text, restart: std::mem::take(&mut restart) }).await?;
        }
        if let Some(plugin) = compiling {
            feed.send(&Update::Compiling { plugin }).await?;
        }
        if notices.len() < BATCH_EVENTS {
            sleep(GATHER_TIME).await;
        }
    }
}

fn ends_call(event: &Event) -> bool {
    matches!(event.kind, EventKind::ToolCallFinished { .. } | EventKind::ToolError { .. })
}
