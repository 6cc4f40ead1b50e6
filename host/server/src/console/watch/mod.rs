//! A run's events over WebSocket.
//!
//! An event's `seq` is its place in the run's record, so it is the same whether it comes from a
//! live run or from a replay. Each listener reads at its own pace, and no run waits for one.

mod feed;
mod journal;
mod live;

use axum::{
    extract::{
        State,
        ws::{WebSocket, WebSocketUpgrade, rejection::WebSocketUpgradeRejection},
    },
    response::Response,
};
use futures::StreamExt;
use paddock_runtime::history::SavedRun;
use serde::Deserialize;
use tokio::task::spawn_blocking;

use self::feed::{Feed, Update};
use super::{
    Console,
    extract::{InQuery, NamedRun},
    history::RunInfo,
};
use crate::access::Refusal;

const PROTOCOL: &str = "paddock";
/// Clients have nothing to say but pings and a farewell.
const MAX_INCOMING_BYTES: usize = 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Place {
    #[serde(default)]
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
    let mut feed = Feed::new(socket, after);
    let tell = async {
        let last = match follow(&mut feed, console, saved).await {
            Ok(run) => Update::End { run },
            Err(error) => Update::Error { error: error.to_string() },
        };
        feed.close(&last).await;
    };
    let client_left = async { while let Some(Ok(_)) = incoming.next().await {} };
    tokio::select! {
        () = tell => {}
        () = client_left => {}
    }
}

/// Sends all that the run says, and gives how it ended.
async fn follow(feed: &mut Feed, console: Console, saved: SavedRun) -> anyhow::Result<RunInfo> {
    match console.hosted.get(saved.id()) {
        Some(run) => live::follow(feed, &run, &saved).await?,
        None => journal::follow(feed, &saved).await?,
    }
    Ok(console.info(spawn_blocking(move || saved.summary()).await??))
}
