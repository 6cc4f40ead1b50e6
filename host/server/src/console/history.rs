//! Answers from journals, and so alike for past runs, live ones and those of other processes.

use std::num::NonZero;

use axum::{
    Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use paddock_runtime::{
    ApprovalRequest, CallId, Limits, Session,
    history::{RunStatus, RunSummary},
};
use serde::{Deserialize, Serialize};

use super::{
    Console, blocking,
    extract::{InPath, InQuery, NamedRun},
};
use crate::access::Refusal;

const PAGE_RUNS: usize = 50;

type Reply = Result<Response, Refusal>;

/// A run's summary, and what only this server knows of it.
#[derive(Serialize)]
pub(super) struct RunInfo {
    #[serde(flatten)]
    summary: RunSummary,
    /// This server is driving it, and so can cancel it and answer its approvals.
    is_hosted: bool,
    approvals: Vec<WaitingCall>,
}

#[derive(Serialize)]
struct WaitingCall {
    call_id: CallId,
    trace_id: String,
    tool: String,
    arguments: String,
}

impl From<ApprovalRequest> for WaitingCall {
    fn from(ApprovalRequest { call, trace_id, tool, arguments }: ApprovalRequest) -> Self {
        Self { call_id: call, trace_id, tool, arguments }
    }
}

#[derive(Serialize)]
struct RunDetails {
    #[serde(flatten)]
    info: RunInfo,
    limits: Option<Limits>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Page {
    limit: Option<NonZero<usize>>,
    before: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Patience {
    #[serde(default)]
    wait: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Subtree {
    agent: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Agent {
    agent: String,
}

impl Console {
    pub(super) fn info(&self, summary: RunSummary) -> RunInfo {
        let is_running = summary.status == RunStatus::Running;
        let hosted = self.hosted.get(&summary.run_id).filter(|_| is_running);
        let approvals = hosted.iter().flat_map(Session::approvals).map(WaitingCall::from).collect();
        RunInfo { summary, is_hosted: hosted.is_some(), approvals }
    }
}

pub(super) async fn list(State(console): State<Console>, InQuery(page): InQuery<Page>) -> Reply {
    read(move || {
        let runs = console.paddock.runs().list()?.into_iter();
        let runs = runs
            .filter(|run| page.before.as_deref().is_none_or(|before| run.id() < before))
            // A journal that does not say where it worked belongs to no workspace's list.
            .filter_map(|run| run.summary().ok())
            .filter(|summary| summary.workspace == console.paddock.config().workspace())
            .take(page.limit.map_or(PAGE_RUNS, NonZero::get));
        Ok(Vec::from_iter(runs.map(|summary| console.info(summary))))
    })
    .await
}

pub(super) async fn show(State(console): State<Console>, NamedRun(saved): NamedRun) -> Reply {
    read(move || {
        let limits = saved.limits()?;
        Ok(RunDetails { info: console.info(saved.summary()?), limits })
    })
    .await
}

pub(super) async fn result(
    State(console): State<Console>,
    NamedRun(saved): NamedRun,
    InQuery(Patience { wait }): InQuery<Patience>,
) -> Reply {
    if let Some(run) = console.hosted.get(saved.id()).filter(|_| wait) {
        return Ok(Json(run.wait().await?).into_response());
    }
    read(move || {
        let why = if saved.is_live() { "is still running" } else { "was interrupted; resume it" };
        let missing = || Refusal::new(StatusCode::CONFLICT, format!("run {} {why}", saved.id()));
        saved.replay(|_, _| ())?.ok_or_else(missing)
    })
    .await
}

pub(super) async fn diff(
    NamedRun(saved): NamedRun,
    InQuery(Subtree { agent }): InQuery<Subtree>,
) -> Reply {
    read(move || Ok(saved.diff(agent.as_deref())?)).await
}

pub(super) async fn agents(NamedRun(saved): NamedRun) -> Reply {
    read(move || Ok(Vec::from_iter(saved.tree()?.agents().cloned()))).await
}

pub(super) async fn grant(
    State(console): State<Console>,
    NamedRun(saved): NamedRun,
    InPath(Agent { agent }): InPath<Agent>,
) -> Reply {
    read(move || Ok(console.paddock.reach(&saved, &agent)?)).await
}

pub(super) async fn transcript(
    NamedRun(saved): NamedRun,
    InPath(Agent { agent }): InPath<Agent>,
) -> Reply {
    read(move || Ok(saved.transcript(&agent)?)).await
}

/// An answer may be as long as the journal, so it is also encoded off the async threads.
async fn read<T: Serialize>(work: impl FnOnce() -> Result<T, Refusal> + Send + 'static) -> Reply {
    blocking(|| Ok(Json(work()?).into_response())).await
}
