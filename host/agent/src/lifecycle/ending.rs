//! The end of an agent: its result. It keeps its conversation, for a resume or a follow-up.

use crate::{
    Action, AgentId, AgentResult, Artifacts, EventKind, StopReason, TaskState,
    agent::{Agent, Phase},
    context::{
        conversation::PINNED,
        notes::{Note, entries},
        text::clip,
    },
    tree::Tree,
};

impl Tree {
    /// Ends an agent that gave no answer, with its wrap-up or else a summary written here.
    pub fn end_unreported(&mut self, id: AgentId, reason: StopReason, detail: Option<&str>) {
        if self.agents[id].wrap_up_at.is_none() {
            self.note_exhausted(id, reason);
        }
        let agent = &mut self.agents[id];
        let summary = agent.last_report.clone().unwrap_or_else(|| host_summary(agent, reason));
        self.end(id, reason, summary, detail);
    }

    /// The agent has no open call, so every agent below it has already ended.
    pub fn end(&mut self, id: AgentId, reason: StopReason, summary: String, detail: Option<&str>) {
        self.record_handles(id);
        let result = self.set_result(id, reason, summary, detail);
        let parent = self.agents[id].parent;
        let event = match result.status {
            TaskState::Succeeded => EventKind::TaskCompleted,
            TaskState::Cancelled => EventKind::TaskCancelled,
            _ => EventKind::TaskFailed,
        };
        self.emit(id, event(Box::new(result.clone())));
        self.actions.push(Action::Release(id));
        match parent {
            Some(parent) => {
                self.agents[id].conversation.shrink_to_fit();
                self.report_to_parent(id, parent, &result);
            }
            None => self.actions.push(Action::Finish(result)),
        }
    }

    /// Marks the agent as ended, and tells nobody.
    pub fn set_result(
        &mut self,
        id: AgentId,
        reason: StopReason,
        summary: String,
        detail: Option<&str>,
    ) -> AgentResult {
        let agent = &mut self.agents[id];
        let error = (reason != StopReason::Finished).then(|| match detail {
            Some(detail) => format!("{}: {detail}", reason.explain()),
            None => reason.explain().to_owned(),
        });
        let result = AgentResult {
            status: reason.status(),
            stop_reason: reason,
            summary,
            artifacts: Artifacts {
                files: agent.effects.files.iter().cloned().collect(),
                urls: agent.effects.urls.iter().cloned().collect(),
                handles: agent.handles.names(),
            },
            denials: agent.effects.denials.clone(),
            token_usage: agent.usage,
            error,
        };
        (agent.phase, agent.task.state, agent.task.result) =
            (Phase::Ended, result.status, Some(result.clone()));
        self.ledger.set_live(&agent.account, false);
        result
    }
}

/// The latest things that the agent said and called. The run cannot read a tool's result, so it
/// gives the handle, which the parent can.
fn host_summary(agent: &mut Agent, reason: StopReason) -> String {
    const MOST_ENTRIES: usize = 8;
    let messages = agent.conversation.messages();
    let work = &messages[..agent.wrap_up_at.unwrap_or(messages.len())];
    let entries =
        entries(work, agent.conversation.latest_follow_up().map_or(PINNED, |at| at + 1), &[]);
    let mut summary = format!("Stopped with no report: {}.", reason.explain());
    if !entries.is_empty() {
        summary += " Its last steps, as recorded by the host:";
    }
    for Note { label, content, .. } in &entries[entries.len().saturating_sub(MOST_ENTRIES)..] {
        summary += label;
        summary += &match content.inline() {
            Some(words) => clip(&words, 1000),
            None => format!("see handle {}", agent.handles.keep(content)),
        };
    }
    summary
}
