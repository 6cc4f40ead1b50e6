//! A named agent as a tool: one call is one run.

use paddock_runtime::{AgentResult, CallOptions, Notice, RunOptions, TaskState};
use rmcp::model::{CallToolResult, ContentBlock};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Server;
use crate::tracing;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AgentArguments {
    goal: String,
}

pub(super) fn input_schema() -> Value {
    let goal = "What to do and what to return. The agent sees nothing else of this conversation.";
    json!({
        "type": "object",
        "properties": {"goal": {"type": "string", "description": goal}},
        "required": ["goal"],
        "additionalProperties": false,
    })
}

/// Runs `agent` to its end, and returns the run's id and result.
pub(super) async fn run(
    server: &Server,
    agent: String,
    arguments: &str,
    CallOptions { cancel, approver }: CallOptions,
    traceparent: Option<String>,
) -> anyhow::Result<(String, AgentResult)> {
    let AgentArguments { goal } = serde_json::from_str(arguments)?;
    let options = RunOptions { agent: Some(agent), approver, ..RunOptions::default() };
    let run = server.0.paddock.start(&goal, options).await?;
    tracing::follow_under(&run, traceparent);
    let mut notices = run.listen().brief();
    let report_waits = async {
        while let Some(notice) = notices.next().await {
            if let Notice::Waiting(note) = &*notice {
                (server.0.report)(&[], note);
            }
        }
    };
    if cancel.run_until_cancelled(report_waits).await.is_none() {
        run.cancel();
    }
    Ok((run.id().to_owned(), run.wait().await?))
}

/// The answer, then a block with the run's id, its changed files and its denials.
pub(super) fn reply(run: &str, result: AgentResult) -> CallToolResult {
    let has_succeeded = result.status == TaskState::Succeeded;
    let mut record = vec![format!("run {run}")];
    if !has_succeeded {
        let cause = result.error.as_deref().unwrap_or("it was cancelled");
        record.push(format!("the agent did not finish: {cause}"));
    }
    record.extend(result.artifacts.files.iter().map(|file| format!("changed: {file}")));
    record.extend(result.denials.iter().map(ToString::to_string));
    let texts = [result.summary, record.join("\n")].into_iter().filter(|text| !text.is_empty());
    let content = texts.map(ContentBlock::text).collect();
    if has_succeeded { CallToolResult::success(content) } else { CallToolResult::error(content) }
}
