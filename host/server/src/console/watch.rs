//! A run's events over WebSocket.
//!
//! An event's `seq` is its place in the run's record, so it is the same whether it comes from a
//! live run or from a replay. Each listener reads at its own pace, and no run waits for one.

use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use axum::{
    extract::{
        State,
        ws::{Message, WebSocket, WebSocketUpgrade, rejection::WebSocketUpgradeRejection},
    },
    response::Response,
};
use futures::{SinkExt, StreamExt, stream::SplitSink};
use paddock_runtime::{Event, EventKind, Notice, RunHandle, history::SavedRun};
use serde::{Deserialize, Serialize};
use tokio::{
    task::spawn_blocking,
    time::{sleep, timeout},
};

use super::{
    Console,
    extract::{InQuery, NamedRun},
    history::RunInfo,
};
use crate::access::Refusal;

const PROTOCOL: &str = "paddock";
/// Clients have nothing to say but pings and a farewell.
const MAX_INCOMING_BYTES: usize = 1024;
const BATCH_EVENTS: usize = 500;
/// The wait that lets a busy run's events gather into one message.
const GATHER_TIME: Duration = Duration::from_millis(15);
/// A listener that takes no message for this long is dropped, and can come back.
const SEND_TIME: Duration = Duration::from_secs(30);
/// Pings keep proxies from closing a quiet socket, and find listeners that have vanished.
const PING_TIME: Duration = Duration::from_secs(20);
const POLL_TIME: Duration = Duration::from_millis(300);
/// File systems round the time of a change.
const FILE_CLOCK_STEP: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Place {
    #[serde(default)]
    after: usize,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Update<'a> {
    Events { events: &'a [Numbered<'a>] },
    Text { text: &'a str, restart: bool },
    Compiling { plugin: &'a str },
    End { run: RunInfo },
    Error { error: String },
}

#[derive(Serialize)]
struct Numbered<'a> {
    seq: usize,
    #[serde(flatten)]
    event: &'a Event,
}

struct Feed {
    socket: SplitSink<WebSocket, Message>,
    /// The last `seq` that the client has.
    after: usize,
}

pub(super) async fn upgrade(
    State(console): State<Console>,
    NamedRun(saved): NamedRun,
    InQuery(Place { after }): InQuery<Place>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Refusal> {
    let upgrade =
        upgrade.map_err(|bad| Refusal::bad_request(format!("this path is a WebSocket: {bad}")))?;
    let upgrade = upgrade.max_message_size(MAX_INCOMING_BYTES).max_frame_size(MAX_INCOMING_BYTES);
    let listeners = console.listeners.clone();
    let listen = move |socket| listeners.track_future(listen(console, saved, after, socket));
    Ok(upgrade.protocols([PROTOCOL]).on_upgrade(listen))
}

async fn listen(console: Console, saved: SavedRun, after: usize, socket: WebSocket) {
    let (socket, mut incoming) = socket.split();
    let mut feed = Feed { socket, after };
    let tell = async {
        let last = feed.follow(console, saved).await;
        let last = last.map_or_else(
            |error| Update::Error { error: error.to_string() },
            |run| Update::End { run },
        );
        if feed.send(&last).await.is_ok() && feed.send_message(Message::Close(None)).await.is_ok() {
            // The client's own farewell ends this sooner.
            sleep(SEND_TIME).await;
        }
    };
    tokio::select! {
        () = tell => {}
        () = async { while let Some(Ok(_)) = incoming.next().await {} } => {}
    }
}

impl Feed {
    /// Sends all that the run says, and gives how it ended.
    async fn follow(&mut self, console: Console, saved: SavedRun) -> Result<RunInfo> {
        match console.hosted.get(saved.id()) {
            Some(run) => self.follow_live(&run.handle).await?,
            None => self.follow_journal(&saved).await?,
        }
        Ok(console.info(spawn_blocking(move || saved.summary()).await??))
    }

    async fn follow_live(&mut self, run: &RunHandle) -> Result<()> {
        let mut listener = run.listen_from_start();
        let (mut seq, mut restart) = (0, true);
        loop {
            let Ok(notices) = timeout(PING_TIME, listener.take(BATCH_EVENTS)).await else {
                self.ping().await?;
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
                        events.extend((seq > self.after).then_some(Numbered { seq, event }));
                        if restarts_text(event) {
                            (text, restart) = (String::new(), true);
                        }
                        compiling.take_if(|_| ends_call(event));
                    }
                    Notice::Text(more) => text.push_str(more),
                    Notice::Compiling { plugin } => compiling = Some(plugin),
                }
            }
            self.send_events(&events).await?;
            if restart || !text.is_empty() {
                self.send(&Update::Text { text: &text, restart: std::mem::take(&mut restart) })
                    .await?;
            }
            if let Some(plugin) = compiling {
                self.send(&Update::Compiling { plugin }).await?;
            }
            if notices.len() < BATCH_EVENTS {
                sleep(GATHER_TIME).await;
            }
        }
    }

    /// Replays the journal, and again as it grows while another process drives the run.
    async fn follow_journal(&mut self, saved: &SavedRun) -> Result<()> {
        let (mut read_at, mut pinged) = (None, Instant::now());
        loop {
            let (saved, after, began) = (saved.clone(), self.after, Instant::now());
            let since = read_at.replace(SystemTime::now());
            let (is_live, events) =
                spawn_blocking(move || read_news(&saved, after, since)).await??;
            // A long journal is read less often, so that watching takes a small share of one core.
            let pause = POLL_TIME.max(began.elapsed() * 4);
            let events: Vec<_> = events
                .iter()
                .zip(after..)
                .map(|(event, last)| Numbered { seq: last + 1, event })
                .collect();
            self.send_events(&events).await?;
            if !is_live {
                return Ok(());
            } else if pinged.elapsed() > PING_TIME {
                pinged = Instant::now();
                self.ping().await?;
            }
            sleep(pause).await;
        }
    }

    async fn send_events(&mut self, events: &[Numbered<'_>]) -> Result<()> {
        for events in events.chunks(BATCH_EVENTS) {
            self.send(&Update::Events { events }).await?;
        }
        self.after += events.len();
        Ok(())
    }

    async fn send(&mut self, update: &Update<'_>) -> Result<()> {
        self.send_message(Message::text(serde_json::to_string(update)?)).await
    }

    async fn ping(&mut self) -> Result<()> {
        self.send_message(Message::Ping(Default::default())).await
    }

    async fn send_message(&mut self, message: Message) -> Result<()> {
        Ok(timeout(SEND_TIME, self.socket.send(message)).await??)
    }
}

fn ends_call(event: &Event) -> bool {
    matches!(event.kind, EventKind::ToolCallFinished { .. } | EventKind::ToolError { .. })
}

fn restarts_text(event: &Event) -> bool {
    matches!(event.kind, EventKind::ModelRequested { .. } | EventKind::ModelRetrying { .. })
        && !event.trace_id.contains('/')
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
