//! Starts, steers and stops runs.

use std::path::PathBuf;

use axum::{Json, extract::State, http::StatusCode};
use paddock_runtime::{
    AgentResult, CallId, NetRule, Rights, RunOptions, Session, history::SavedRun,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Console,
    extract::{InPath, JsonBody, NamedRun},
};
use crate::access::Refusal;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Start {
    goal: String,
    agent: Option<String>,
    read_only: Option<Vec<PathBuf>>,
    fs_write: Option<Vec<PathBuf>>,
    network: Option<Vec<NetRule>>,
    output_schema: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Resume {
    message: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Answer {
    approved: bool,
}

#[derive(Deserialize)]
pub(super) struct Call {
    call: CallId,
}

pub(super) async fn describe(State(Console { paddock, .. }): State<Console>) -> Json<Value> {
    let agents = paddock.agents().iter();
    let agents =
        agents.map(|(name, agent)| json!({ "name": name, "description": agent.description }));
    Json(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "workspace": paddock.config().workspace().to_string_lossy(),
        "agents": Vec::from_iter(agents),
        "is_scripted": paddock.is_scripted(),
    }))
}

pub(super) async fn start(
    State(Console { paddock, hosted, .. }): State<Console>,
    JsonBody(Start { goal, agent, read_only, fs_write, network, output_schema }): JsonBody<Start>,
) -> Result<(StatusCode, Json<Value>), Refusal> {
    let rights = Rights { read_only, fs_write, network };
    let launch = async move |approver| {
        paddock.start(&goal, RunOptions { agent, rights, output_schema, approver }).await
    };
    Ok((StatusCode::CREATED, Json(json!({ "run_id": hosted.launch(launch).await? }))))
}

pub(super) async fn resume(
    State(Console { paddock, hosted, .. }): State<Console>,
    NamedRun(saved): NamedRun,
    JsonBody(Resume { message }): JsonBody<Resume>,
) -> Result<Json<Value>, Refusal> {
    let launch = async move |approver| paddock.resume(saved, message.as_deref(), approver).await;
    Ok(Json(json!({ "run_id": hosted.launch(launch).await? })))
}

pub(super) async fn cancel(
    State(console): State<Console>,
    NamedRun(saved): NamedRun,
) -> Result<Json<AgentResult>, Refusal> {
    let run = steerable(&console, &saved)?;
    run.cancel();
    Ok(Json(run.wait().await?))
}

pub(super) async fn answer(
    State(console): State<Console>,
    NamedRun(saved): NamedRun,
    InPath(Call { call }): InPath<Call>,
    JsonBody(Answer { approved }): JsonBody<Answer>,
) -> Result<Json<Value>, Refusal> {
    if !steerable(&console, &saved)?.approve(call, approved) {
        let message = format!("call {call} is not waiting for approval");
        return Err(Refusal::new(StatusCode::CONFLICT, message));
    }
    Ok(Json(json!({ "call_id": call, "approved": approved })))
}

fn steerable(console: &Console, saved: &SavedRun) -> Result<Session, Refusal> {
    console.hosted.get(saved.id()).ok_or_else(|| {
        let message = format!("run {} has ended, or another process is driving it", saved.id());
        Refusal::new(StatusCode::CONFLICT, message)
    })
}
