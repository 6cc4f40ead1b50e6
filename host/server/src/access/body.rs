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

use super::HttpError;

const BODY_TIME: Duration = Duration::from_secs(30);
const DRAIN_TIME: Duration = Duration::from_secs(2);

pub(super) async fn read(
    State(max_bytes): State<usize>,
    request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    let (parts, body) = request.into_parts();
    let late = || HttpError::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time");
    let body = timeout(BODY_TIME, collect(body, max_bytes)).await.map_err(|_| late())??;
    Ok(next.run(Request::from_parts(parts, body.into())).await)
}

async fn collect(body: Body, max_bytes: usize) -> Result<Vec<u8>, HttpError> {
    let declared = body.size_hint().lower();
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while declared <= max_bytes as u64 && bytes.len() <= max_bytes {
        let Some(chunk) = chunks.next().await else { return Ok(bytes) };
        let broken = |error| HttpError::bad_request(format!("cannot read the body: {error}"));
        bytes.extend_from_slice(&chunk.map_err(broken)?);
    }
    // Closing with unread data resets the connection, and the client would never see why.
    tokio::spawn(timeout(
        DRAIN_TIME,
        async move { while let Some(Ok(_)) = chunks.next().await {} },
    ));
    Err(HttpError::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!("the body is over {max_bytes} bytes"),
    ))
}
