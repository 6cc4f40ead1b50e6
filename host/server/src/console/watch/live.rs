//! Follows a run that this server is driving.

use std::time::Duration;

use anyhow::Result;
use paddock_runtime::{Event, EventKind, Notice, Session};
use tokio::time::{sleep, timeout};

use super::{
    journal::JournalCursor,
    socket::{BATCH_EVENTS, EventSocket, PING_TIME, SocketMessage},
    texts::SubAgentTexts,
};

/// The wait that lets a busy run's events gather into one message.
const GATHER_TIME: Duration = Duration::from_millis(15);

pub(super) async fn follow(
    socket: &mut EventSocket,
    mut cursor: JournalCursor,
    run: &Session,
) -> Result<()> {
    let (mut listener, mut seq, mut restart) = (run.listen().brief(), run.earlier_events(), true);
    let mut sub_agents = SubAgentTexts::default();
    cursor = cursor.send_up_to(socket, seq).await?;
    loop {
        let Ok(notices) = timeout(PING_TIME, listener.take(BATCH_EVENTS)).await else {
            socket.ping().await?;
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
                    events.extend((seq > socket.after()).then_some(event));
                    if event.restarts_text() {
                        (text, restart) = (String::new(), true);
                    }
                    sub_agents.apply(event);
                    compiling.take_if(|_| ends_call(event));
                }
                Notice::Text(more) => text.push_str(more),
                Notice::SubAgentText { trace_id, text } => sub_agents.add(trace_id, text),
                Notice::Compiling { plugin } => compiling = Some(plugin),
                Notice::SetAside(copy) => {
                    socket.send(&SocketMessage::Note { note: copy.to_string() }).await?
                }
                Notice::Waiting(note) => {
                    socket.send(&SocketMessage::Note { note: note.clone() }).await?
                }
                _ => {}
            }
        }
        if cursor.has_details() {
            // An event is in the journal before a listener gets it, and its details are only there.
            cursor = cursor.send_up_to(socket, seq).await?;
        } else {
            socket.send_events(&events).await?;
        }
        if restart || !text.is_empty() {
            socket
                .send(&SocketMessage::Text { text: &text, restart: std::mem::take(&mut restart) })
                .await?;
        }
        let texts = sub_agents.take();
        if !texts.is_empty() {
            socket.send(&SocketMessage::SubAgentText { texts }).await?;
        }
        if let Some(plugin) = compiling {
            socket.send(&SocketMessage::Compiling { plugin }).await?;
        }
        if notices.len() < BATCH_EVENTS {
            sleep(GATHER_TIME).await;
        }
    }
}

fn ends_call(event: &Event) -> bool {
    matches!(event.kind, EventKind::ToolCallFinished { .. } | EventKind::ToolError { .. })
}
