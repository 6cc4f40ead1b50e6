//! Reads a request's body, within a size and a time.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    extract::{Request, State},
    http::StatusCode,
    middleware::Next,
    response::Response,
};
use futures::StreamExt;
use tokio::time::timeout;

use super::Refusal;

const BODY_TIME: Duration = Duration::from_secs(30);
const DRAIN_TIME: Duration = Duration::from_secs(2);

pub(super) async fn read(
    State(most): State<usize>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let (parts, body) = request.into_parts();
    let late = || Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time");
    let body = timeout(BODY_TIME, collect(body, most)).await.map_err(|_| late())??;
    Ok(next.run(Request::from_parts(parts, body.into())).await)
}

async fn collect(body: Body, most: usize) -> Result<Vec<u8>, Refusal> {
    let declared = body.size_hint().lower();
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while declared <= most as u64 && bytes.len() <= most {
        let Some(chunk) = chunks.next().await else { return Ok(bytes) };
        let broken = |error| Refusal::bad_request(format!("cannot read the body: {error}"));
        bytes.extend_from_slice(&chunk.map_err(broken)?);
    }
    // Closing with unread data resets the connection, and the client would never see why.
    tokio::spawn(timeout(
        DRAIN_TIME,
        async move { while let Some(Ok(_)) = chunks.next().await {} },
    ));
    Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {most} bytes")))
}
