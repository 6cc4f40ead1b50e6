//! One call, from its start to its result.

use std::collections::BTreeSet;

use paddock_agent::{CALL_SUB_AGENT, Fact, ToolInfo};
use paddock_grants::Grant;
use paddock_protocol::{CallId, EventKind};

use super::{
    Converter, NewEntry,
    batch::SlotAnswer,
    rights,
    wording::{self, clip},
};
use crate::format1::records::OldResult;

/// A result listed this many different denials.
const MOST_DENIALS: usize = 100;

pub struct StartedCall<'a> {
    pub agent: usize,
    pub tool: String,
    maker: Maker,
    progress: Progress<'a>,
    /// The open calls that its guest made.
    nested: BTreeSet<u64>,
    is_repeatable: bool,
}

#[derive(Clone, Copy)]
pub enum Maker {
    /// The agent's model, in this slot of its batch.
    Model(usize),
    /// The guest of this call.
    Guest(u64),
}

#[derive(Clone, Copy)]
enum Progress<'a> {
    /// The run answers it, at once or when a sub-agent ends.
    Internal,
    AwaitingApproval,
    Running,
    Aborting,
    /// The guest has ended, and the calls that it made have yet to. `None` if it was interrupted.
    Draining(Option<&'a OldResult>),
}

impl StartedCall<'_> {
    pub fn is_running(&self) -> bool {
        matches!(self.progress, Progress::Running | Progress::Aborting)
    }
}

impl<'a> Converter<'a> {
    /// A call that `leaves_the_run` goes to the user or the sandbox, so the journal will name it.
    pub(super) fn open_call(
        &mut self,
        agent: usize,
        maker: Maker,
        tool: &str,
        arguments: &str,
        leaves_the_run: bool,
    ) -> u64 {
        self.calls_made = self.calls_made.saturating_add(1);
        if leaves_the_run && std::mem::take(&mut self.must_recount_calls) {
            self.calls_made =
                self.calls_made.max(self.ahead.after(self.at).first_call.unwrap_or(0));
        }
        let (id, tool) = (self.calls_made, clip(tool, 256));
        let caller = if let Maker::Guest(caller) = maker { Some(CallId(caller)) } else { None };
        let (call_id, arguments) = (CallId(id), arguments.to_owned());
        self.emit(
            agent,
            EventKind::ToolCallStarted { call_id, tool: tool.clone(), arguments, caller },
        );
        match maker {
            Maker::Model(slot) => self.record(agent, Fact::Dispatched { call: call_id, slot }),
            Maker::Guest(caller) => self.update_call(caller, |it| _ = it.nested.insert(id)),
        }
        let (progress, nested) = (Progress::Internal, BTreeSet::new());
        self.calls
            .insert(id, StartedCall { agent, tool, maker, progress, nested, is_repeatable: true });
        id
    }

    pub(super) fn nested_call(&mut self, caller: u64, name: &str, arguments: &str) -> Option<()> {
        let outer = self.calls.get(&caller).filter(|call| call.is_running())?;
        rights::tool(&self.config, &outer.tool).filter(|tool| tool.calls_tools)?;
        if matches!(outer.progress, Progress::Aborting) {
            return Some(());
        }
        let agent = outer.agent;
        let allowed: Vec<_> = self.nested_tools(agent).map(|tool| tool.spec.name.clone()).collect();
        let is_allowed = allowed.iter().any(|known| known == name);
        let id = self.open_call(agent, Maker::Guest(caller), name, arguments, is_allowed);
        if is_allowed {
            self.submit(id, arguments);
        } else {
            self.fail_call(id, &wording::unknown_tool(name, &allowed), false);
        }
        Some(())
    }

    /// Notes that the call went to the sandbox, or first to the user.
    pub(super) fn submit(&mut self, id: u64, arguments: &str) {
        let StartedCall { agent, tool, .. } = &self.calls[&id];
        if !rights::tool(&self.config, tool).is_some_and(|tool| tool.needs_approval) {
            return self.run_call(id);
        }
        let (call_id, tool, arguments) = (CallId(id), tool.clone(), arguments.to_owned());
        self.emit(*agent, EventKind::ApprovalRequested { call_id, tool, arguments });
        self.update_call(id, |call| call.progress = Progress::AwaitingApproval);
    }

    fn run_call(&mut self, id: u64) {
        self.update_call(id, |call| call.progress = Progress::Running);
        if self.grant_of(&self.calls[&id]).is_some_and(|grant| grant.can_send()) {
            self.mark_unrepeatable(id);
        }
    }

    pub(super) fn approval_answered(
        &mut self,
        id: u64,
        approved: bool,
        reason: Option<&str>,
    ) -> Option<()> {
        if self.end_approval(id, approved).is_none() {
            return self.aborted_approvals.contains(&id).then_some(());
        } else if approved {
            self.run_call(id);
        } else {
            let reason = reason.unwrap_or("the user refused it");
            self.fail_call(
                id,
                &format!("the call was not approved, so it did not run: {reason}"),
                false,
            );
        }
        Some(())
    }

    fn end_approval(&mut self, id: u64, approved: bool) -> Option<()> {
        let call =
            self.calls.get(&id).filter(|it| matches!(it.progress, Progress::AwaitingApproval))?;
        let (call_id, tool) = (CallId(id), call.tool.clone());
        self.emit(call.agent, EventKind::ApprovalAnswered { call_id, tool, approved });
        Some(())
    }

    pub(super) fn abort_call(&mut self, id: u64) {
        if self.end_approval(id, false).is_some() {
            self.aborted_approvals.insert(id);
            self.fail_call(id, "not run: it was stopped while it waited for approval", true);
        } else if self.calls.get(&id).is_some_and(StartedCall::is_running) {
            self.update_call(id, |call| call.progress = Progress::Aborting);
        }
    }

    pub(super) fn tool_finished(&mut self, id: u64, result: &'a OldResult) -> Option<()> {
        let call =
            self.calls.get(&id).filter(|call| call.is_running() && self.fits(call, result))?;
        let (agent, has_nested) = (call.agent, !call.nested.is_empty());
        self.place_changes(id);
        self.note_effects(agent, id, result);
        if !result.files.is_empty() || has_nested && !result.aborted {
            self.mark_unrepeatable(id);
        }
        self.guest_ended(id, Some(result).filter(|result| !result.aborted));
        Some(())
    }

    /// Whether the call could have written what the result lists, and been refused as it says.
    fn fits(&self, call: &StartedCall<'_>, result: &OldResult) -> bool {
        let trace_id = &*self.agents[call.agent].trace_id;
        let mut named = result.denials.iter().filter_map(|denial| {
            denial
                .reason
                .split_once("sub-agent ")?
                .1
                .split(' ')
                .next()
                .filter(|it| it.starts_with("root/"))
        });
        named.all(|name| trace_id.starts_with(name))
            && (result.files.is_empty() || self.grant_of(call).is_some_and(|it| it.can_write()))
    }

    pub(super) fn note_effects(&mut self, agent: usize, call: u64, result: &OldResult) {
        self.update_ancestry(agent, |agent| {
            agent.files.extend(result.files.iter().cloned());
            agent.urls.extend(result.urls.iter().cloned());
            for denial in &result.denials {
                if agent.denials.len() < MOST_DENIALS && !agent.denials.contains(denial) {
                    agent.denials.push(denial.clone());
                }
            }
        });
        for denial in result.denials.iter().cloned() {
            let (call_id, message) = (CallId(call), denial.to_string());
            self.emit(agent, EventKind::CapabilityDenied { call_id, message, denial });
        }
    }

    pub(super) fn guest_ended(&mut self, id: u64, result: Option<&'a OldResult>) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        call.progress = Progress::Draining(result);
        call.nested.clone().into_iter().for_each(|nested| self.abort_call(nested));
        self.close_if_drained(id);
    }

    fn close_if_drained(&mut self, id: u64) {
        let Some(call) = self.calls.get(&id).filter(|call| call.nested.is_empty()) else { return };
        match call.progress {
            Progress::Draining(Some(result)) => {
                let answer = SlotAnswer::body(result.content, result.error.is_some());
                self.close_call(id, answer, result.error.clone(), Some(result));
            }
            Progress::Draining(None) if call.is_repeatable => {
                self.fail_call(id, wording::NO_EFFECT, true)
            }
            Progress::Draining(None) => self.fail_call(id, wording::UNKNOWN_OUTCOME, false),
            _ => {}
        }
    }

    pub(super) fn fail_call(&mut self, id: u64, error: &str, is_provisional: bool) {
        let answer = SlotAnswer::text(error, true).provisional(is_provisional);
        self.close_call(id, answer, Some(error.to_owned()), None);
    }

    pub(super) fn close_call(
        &mut self,
        id: u64,
        answer: SlotAnswer,
        error: Option<String>,
        result: Option<&OldResult>,
    ) {
        let Some(StartedCall { agent, tool, maker, .. }) = self.calls.remove(&id) else { return };
        let is_interrupted = self.is_interrupting && tool == CALL_SUB_AGENT;
        let error = if is_interrupted { Some("interrupted".to_owned()) } else { error };
        self.emit_call_end(agent, id, tool, error, result, answer.size.bytes as usize);
        match maker {
            Maker::Model(slot) => {
                self.set_answer(agent, slot, answer);
                self.agents[agent].batch.running -= 1;
                self.to_advance.push_back(agent);
            }
            Maker::Guest(caller) => {
                self.update_call(caller, |call| _ = call.nested.remove(&id));
                self.close_if_drained(caller);
            }
        }
    }

    /// `bytes` is the length of an answer that is no `result` of the sandbox.
    pub(super) fn emit_call_end(
        &mut self,
        agent: usize,
        id: u64,
        tool: String,
        error: Option<String>,
        result: Option<&OldResult>,
        bytes: usize,
    ) {
        let (files, urls) =
            result.map(|it| (it.files.clone(), it.urls.clone())).unwrap_or_default();
        let (call_id, diffs) = (CallId(id), Vec::new());
        let bytes = result.map_or(bytes, |result| result.content.bytes);
        let kind = match error {
            Some(error) => EventKind::ToolError { call_id, tool, error, files, urls, diffs },
            None => EventKind::ToolCallFinished {
                call_id,
                tool,
                bytes,
                files,
                urls,
                result: None,
                diffs,
            },
        };
        self.push(NewEntry::CallEnd(self.event(agent, kind), result.map(|it| it.content.id)));
    }

    /// Marks the call, and the one whose guest made it.
    pub(super) fn mark_unrepeatable(&mut self, id: u64) {
        let Some(call) = self.calls.get_mut(&id).filter(|call| call.is_repeatable) else { return };
        call.is_repeatable = false;
        let StartedCall { agent, maker, .. } = *call;
        self.record(agent, Fact::Unrepeatable(CallId(id)));
        if let Maker::Guest(caller) = maker {
            self.mark_unrepeatable(caller);
        }
    }

    /// Whether a call of `name` could change a file, itself or through the tools that it calls.
    pub(super) fn can_write(&self, agent: usize, name: &str) -> bool {
        let rights = &self.agents[agent].rights;
        let writes = |tool: &ToolInfo| tool.grant.intersect(&rights.grant).can_write();
        let tool =
            rights::tool(&self.config, name).filter(|it| rights.tools.contains(&it.spec.name));
        tool.is_some_and(|tool| {
            writes(tool) || tool.calls_tools && self.nested_tools(agent).any(writes)
        })
    }

    fn nested_tools(&self, agent: usize) -> impl Iterator<Item = &ToolInfo> {
        let names = self.agents[agent].rights.tools.iter();
        names.filter_map(|name| rights::tool(&self.config, name)).filter(|tool| !tool.calls_tools)
    }

    fn grant_of(&self, call: &StartedCall<'_>) -> Option<Grant> {
        let tool = rights::tool(&self.config, &call.tool)?;
        Some(tool.grant.intersect(&self.agents[call.agent].rights.grant))
    }

    fn update_call(&mut self, id: u64, update: impl FnOnce(&mut StartedCall<'a>)) {
        self.calls.entry(id).and_modify(update);
    }
}
