//! The messages that a listener gets, and the socket that takes them.

use std::{borrow::Borrow, time::Duration};

use anyhow::Result;
use axum::extract::ws::{Message, WebSocket};
use futures::{SinkExt, stream::SplitSink};
use paddock_runtime::Event;
use serde::Serialize;
use tokio::time::{sleep, timeout};

use crate::console::history::RunInfo;

pub(super) const BATCH_EVENTS: usize = 500;
/// Pings keep proxies from closing a quiet socket, and find listeners that have vanished.
pub(super) const PING_TIME: Duration = Duration::from_secs(20);
/// A listener that takes no message for this long is dropped, and can come back.
const SEND_TIME: Duration = Duration::from_secs(30);

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Update<'a> {
    Events { events: &'a [Numbered<'a>] },
    Text { text: &'a str, restart: bool },
    Compiling { plugin: &'a str },
    Note { note: String },
    End { run: RunInfo },
    Error { error: String },
}

#[derive(Serialize)]
pub(super) struct Numbered<'a> {
    seq: usize,
    #[serde(flatten)]
    event: &'a Event,
}

pub(super) struct Feed {
    socket: SplitSink<WebSocket, Message>,
    after: usize,
}

impl Feed {
    pub fn new(socket: SplitSink<WebSocket, Message>, after: usize) -> Self {
        Self { socket, after }
    }

    /// The last `seq` that the client has.
    pub fn after(&self) -> usize {
        self.after
    }

    /// Sends the events that come next after [`after`](Self::after).
    pub async fn send_events(&mut self, events: &[impl Borrow<Event>]) -> Result<()> {
        let mut numbered = Vec::new();
        for event in events {
            self.after += 1;
            numbered.push(Numbered { seq: self.after, event: event.borrow() });
        }
        for events in numbered.chunks(BATCH_EVENTS) {
            self.send(&Update::Events { events }).await?;
        }
        Ok(())
    }

    pub async fn send(&mut self, update: &Update<'_>) -> Result<()> {
        self.send_message(Message::text(serde_json::to_string(update)?)).await
    }

    pub async fn ping(&mut self) -> Result<()> {
        self.send_message(Message::Ping(Default::default())).await
    }

    /// Sends `last`, closes the socket, and gives the client time to read both.
    pub async fn close(&mut self, last: &Update<'_>) {
        if self.send(last).await.is_ok() && self.send_message(Message::Close(None)).await.is_ok() {
            sleep(SEND_TIME).await;
        }
    }

    async fn send_message(&mut self, message: Message) -> Result<()> {
        Ok(timeout(SEND_TIME, self.socket.send(message)).await??)
    }
}
