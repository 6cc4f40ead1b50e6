//! The agent that stands for whoever made the requests and calls in a gap.

use paddock_agent::{AgentRights, Body, Fact, Message, ToolCall};
use paddock_grants::{Grant, Layer, Origin, Rights};
use paddock_protocol::{CallId, EventKind, StopReason};

use super::{Converter, ROOT, UNATTRIBUTED, agent::OldAgent, usage::TextSize, wording};
use crate::format1::records::{OldCall, OldInput, OldResult};

/// The journal does not name the tool of a result.
const UNKNOWN_TOOL: &str = "unknown";

impl Converter<'_> {
    pub(super) fn record_unattributed(&mut self, input: &OldInput) {
        match input {
            OldInput::ModelReplied { request, reply } => {
                let id = self.unattributed_agent();
                self.agents[id].steps += 1;
                self.emit_requested(id, *request);
                self.emit_step(id, *request, reply);
                let calls = reply.calls.iter().map(|OldCall { id, name, arguments }| ToolCall {
                    id: id.clone(),
                    name: name.clone(),
                    arguments: arguments.clone(),
                });
                let (text, calls) = (reply.text.clone(), calls.collect());
                self.add_unattributed(
                    Message::Assistant { text, calls, reasoning: None },
                    TextSize::of_reply(reply),
                );
            }
            OldInput::ModelRetrying { request, billed: billed @ Some(_), .. } => {
                let id = self.unattributed_agent();
                self.charge_billed(id, *request, *billed);
            }
            OldInput::ModelFailed { request, error } => {
                let id = self.unattributed_agent();
                self.emit_requested(id, *request);
                self.emit_failed(id, *request, error);
            }
            OldInput::NestedCall { name, arguments, .. } => {
                let call = ToolCall {
                    id: String::new(),
                    name: name.clone(),
                    arguments: arguments.clone(),
                };
                let (text, calls) = ("[A script made this call.]".to_owned(), vec![call]);
                self.add_unattributed(
                    Message::Assistant { text, calls, reasoning: None },
                    TextSize::default(),
                );
            }
            OldInput::ToolFinished { call, outcome } => {
                self.unattributed_call(*call, Some(outcome))
            }
            _ => {}
        }
    }

    /// Without a `result`, only its saved copies show that the call was made.
    pub(super) fn unattributed_call(&mut self, call: u64, result: Option<&OldResult>) {
        let id = self.unattributed_agent();
        let (call_id, tool, arguments) = (CallId(call), UNKNOWN_TOOL.to_owned(), "{}".to_owned());
        self.emit(id, EventKind::ToolCallStarted { call_id, tool, arguments, caller: None });
        self.place_changes(call);
        let error =
            result.map_or(Some(wording::NO_RESULT.to_owned()), |result| result.error.clone());
        if let Some(result) = result {
            self.note_effects(id, call, result);
            let (call_id, name, is_error) =
                (call.to_string(), UNKNOWN_TOOL.to_owned(), error.is_some());
            let content = (&Body::from(result.content)).into();
            self.add_unattributed(
                Message::Tool { call_id, name, content, is_error },
                TextSize::of_body(result.content),
            );
        }
        self.emit_call_end(id, call, UNKNOWN_TOOL.to_owned(), error, result, 0);
    }

    fn add_unattributed(&mut self, message: Message, size: TextSize) {
        let (id, sharers) =
            (self.unattributed_agent(), self.gap.as_ref().map_or(1, |gap| gap.sharers));
        self.agents[id].prompt.messages += size.shared_by(sharers);
        self.record(id, Fact::Message(message));
    }

    pub(super) fn end_unattributed(&mut self) {
        if let Some(id) = self.unattributed.filter(|id| self.agents[*id].result.is_none()) {
            self.end_as_unknown(id);
        }
    }

    pub(super) fn end_as_unknown(&mut self, id: usize) {
        self.set_result(id, StopReason::Unknown, String::new(), None);
    }

    /// The agent that gets the gap's records. It has no rights, and never runs.
    pub(super) fn unattributed_agent(&mut self) -> usize {
        let id = self.unattributed.unwrap_or_else(|| {
            let grant =
                Grant::default().narrow(Layer { origin: Origin::Run, rights: Rights::only(&[]) });
            let rights = AgentRights { grant, ..AgentRights::default() };
            let (trace_id, task_id) = (UNATTRIBUTED.into(), "task_unattributed".into());
            let agent = OldAgent {
                trace_id,
                task_id,
                parent: Some(ROOT),
                depth: 1,
                rights,
                ..Default::default()
            };
            self.announce(agent, wording::GAP_GOAL)
        });
        self.unattributed = Some(id);
        if self.agents[id].result.take().is_some() || !self.agents[id].has_started {
            let (agent, gap) = (&mut self.agents[id], self.gap.as_ref());
            agent.prompt.messages = gap.map(|gap| gap.prompt).unwrap_or_default();
            self.mark_running(id);
        }
        id
    }
}
