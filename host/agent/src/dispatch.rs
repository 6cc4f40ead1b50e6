//! The one path that every call takes, whether a model or a guest made it: admission, approval,
//! the sandbox, and its result.

use crate::{
    Action, Admitted, AgentId, ApprovalRequest, CALL_SUB_AGENT, CallId, EventKind, READ_ARTIFACT,
    ToolOutcome, ToolRequest, UnknownTool, text::clip, tree::Tree, turn::Answer,
};

/// Room for the longest name that a component can export, behind a long prefix.
const MOST_NAME_BYTES: usize = 256;
const UNKNOWN_OUTCOME: &str = "interrupted, and its outcome is unknown: it may have taken effect, in whole or in part. \
    Check before you repeat it.";
const NO_EFFECT: &str = "interrupted before it finished; it changed nothing";

/// A call that has started and has no result yet.
#[derive(Debug)]
pub(crate) struct Call {
    pub agent: AgentId,
    source: Source,
    tool: String,
    stage: Stage,
    /// The open calls that its guest made.
    nested: Vec<CallId>,
    /// A call that its guest made has done what cannot be rolled back, or may have.
    has_lasting_effect: bool,
}

#[derive(Debug, Clone, Copy)]
enum Source {
    /// A place in its agent's turn.
    Slot(usize),
    Guest(CallId),
}

#[derive(Debug)]
enum Stage {
    /// The run answers it, at once or when a sub-agent ends.
    Internal,
    AwaitingApproval {
        arguments: String,
    },
    Running,
    Aborting,
    /// The guest has ended, and the calls that it made have yet to. `None` if it was interrupted.
    Draining(Option<ToolOutcome>),
}

/// What the event at the end of a call tells.
#[derive(Default)]
pub(crate) struct Shown {
    pub error: Option<String>,
    pub files: Vec<String>,
    pub urls: Vec<String>,
}

impl Tree {
    /// Starts the call in a slot of the agent's turn.
    pub fn dispatch(&mut self, agent: AgentId, at: usize) {
        let slot = &self.agents[agent].turn.slots[at];
        let (name, arguments, fault) =
            (slot.call.name.clone(), slot.call.arguments.clone(), slot.fault.clone());
        let id = self.open_call(agent, Source::Slot(at), &name, &arguments);
        let started = match (fault, name.as_str()) {
            (Some(fault), _) => Err(fault),
            (None, CALL_SUB_AGENT) if self.toolbox(agent).delegates() => {
                self.delegate(id, agent, at, &arguments)
            }
            (None, READ_ARTIFACT) => {
                let page = self.agents[agent].handles.read(&arguments, self.result_room(agent));
                page.map(|page| self.close_call(id, Answer::new(page, false), Shown::default()))
            }
            (None, _) => self.submit(id, arguments, false).map_err(|_| {
                let offered =
                    self.agents[agent].conversation.tools.iter().map(|tool| tool.name.as_str());
                UnknownTool::new(&name, offered).to_string()
            }),
        };
        if let Err(error) = started {
            self.fail_call(id, error, false);
        }
    }

    pub fn nested_call(&mut self, caller: CallId, name: String, arguments: String) {
        let Some(call) = self.calls.get(&caller) else { return };
        let (agent, allowed) = match call.stage {
            Stage::Running => {
                (call.agent, self.admit(call).map(|call| call.nested_tools).unwrap_or_default())
            }
            Stage::Aborting => {
                let content = "not run: its caller is being stopped".into();
                return self.actions.push(Action::AnswerNested { caller, content, is_error: true });
            }
            _ => return,
        };
        let id = self.open_call(agent, Source::Guest(caller), &name, &arguments);
        self.calls.entry(caller).and_modify(|caller| caller.nested.push(id));
        let submitted = if allowed.contains(&name) {
            self.submit(id, arguments, false)
        } else {
            Err(UnknownTool::new(&name, allowed.iter().map(String::as_str)))
        };
        if let Err(error) = submitted {
            self.fail_call(id, error.to_string(), false);
        }
    }

    fn open_call(&mut self, agent: AgentId, source: Source, tool: &str, arguments: &str) -> CallId {
        self.calls_made += 1;
        let (call_id, tool) = (CallId(self.calls_made), clip(tool, MOST_NAME_BYTES));
        self.emit(
            agent,
            EventKind::ToolCallStarted { call_id, tool: tool.clone(), arguments: arguments.into() },
        );
        let call = Call {
            agent,
            source,
            tool,
            stage: Stage::Internal,
            nested: Vec::new(),
            has_lasting_effect: false,
        };
        self.calls.insert(call_id, call);
        call_id
    }

    fn admit(&self, call: &Call) -> Result<Admitted, UnknownTool> {
        self.toolbox(call.agent).admit(&call.tool)
    }

    fn set_stage(&mut self, id: CallId, stage: Stage) {
        self.calls.entry(id).and_modify(|call| call.stage = stage);
    }

    /// Hands a call to the driver: to run, or first to ask the user.
    fn submit(
        &mut self,
        id: CallId,
        arguments: String,
        is_approved: bool,
    ) -> Result<(), UnknownTool> {
        let Some(call) = self.calls.get(&id) else { return Ok(()) };
        let Admitted { tool: info, grant, nested_tools } = self.admit(call)?;
        let (agent, tool) = (call.agent, call.tool.clone());
        let caller = if let Source::Guest(caller) = call.source { Some(caller) } else { None };
        if info.needs_approval && !is_approved {
            self.set_stage(id, Stage::AwaitingApproval { arguments: arguments.clone() });
            let asked = EventKind::ApprovalRequested {
                call_id: id,
                tool: tool.clone(),
                arguments: arguments.clone(),
            };
            self.emit(agent, asked);
            let trace_id = self.agents[agent].trace_id.to_string();
            self.actions.push(Action::AskUser(ApprovalRequest {
                call: id,
                trace_id,
                tool,
                arguments,
            }));
            return Ok(());
        }
        if let Some(caller) = caller.filter(|_| grant.can_send()) {
            self.calls.entry(caller).and_modify(|caller| caller.has_lasting_effect = true);
        }
        self.set_stage(id, Stage::Running);
        self.actions.push(Action::CallTool(ToolRequest {
            id,
            agent,
            tool,
            arguments,
            grant,
            caller,
            nested_tools,
        }));
        Ok(())
    }

    /// Ends the wait for an approval, and gives the arguments that it was asked for.
    fn end_approval(&mut self, id: CallId, approved: bool) -> Option<String> {
        let call = self.calls.get_mut(&id)?;
        let Stage::AwaitingApproval { arguments } = &mut call.stage else { return None };
        let (arguments, agent, tool) = (std::mem::take(arguments), call.agent, call.tool.clone());
        self.emit(agent, EventKind::ApprovalAnswered { call_id: id, tool, approved });
        Some(arguments)
    }

    pub fn approval_answered(&mut self, id: CallId, approved: bool, reason: Option<String>) {
        let Some(arguments) = self.end_approval(id, approved) else { return };
        if !approved {
            let reason = reason.as_deref().unwrap_or("the user refused it");
            self.fail_call(
                id,
                format!("the call was not approved, so it did not run: {reason}"),
                false,
            );
        } else if let Err(error) = self.submit(id, arguments, true) {
            self.fail_call(id, error.to_string(), false);
        }
    }

    pub fn abort_call(&mut self, id: CallId) {
        if self.end_approval(id, false).is_some() {
            self.actions.push(Action::AbortApproval(id));
            self.fail_call(id, "not run: it was stopped while it waited for approval".into(), true);
        } else if self.calls.get(&id).is_some_and(|call| matches!(call.stage, Stage::Running)) {
            self.set_stage(id, Stage::Aborting);
            self.actions.push(Action::AbortCall(id));
        }
    }

    pub fn tool_finished(&mut self, id: CallId, outcome: ToolOutcome) {
        let Some(call) = self.calls.get(&id).filter(|call| call.is_with_driver()) else { return };
        let (agent, source) = (call.agent, call.source);
        self.agents[agent].record.add(&outcome.files, &outcome.urls, &outcome.denials);
        for denial in &outcome.denials {
            let message = denial.to_string();
            self.emit(
                agent,
                EventKind::CapabilityDenied { call_id: id, message, denial: denial.clone() },
            );
        }
        if let (Source::Guest(caller), false) = (source, outcome.files.is_empty()) {
            self.calls.entry(caller).and_modify(|caller| caller.has_lasting_effect = true);
        }
        self.guest_ended(id, Some(outcome).filter(|outcome| !outcome.aborted));
    }

    /// The driver is gone, and with it every guest.
    pub fn lose_calls(&mut self) {
        let lost = self.calls.iter().filter(|(_, call)| call.is_with_driver());
        for id in lost.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.guest_ended(id, None);
        }
    }

    fn guest_ended(&mut self, id: CallId, outcome: Option<ToolOutcome>) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        call.stage = Stage::Draining(outcome);
        for nested in call.nested.clone() {
            self.abort_call(nested);
        }
        self.close_if_drained(id);
    }

    fn close_if_drained(&mut self, id: CallId) {
        let Some(call) = self.calls.get_mut(&id).filter(|call| call.nested.is_empty()) else {
            return;
        };
        let Stage::Draining(outcome) = &mut call.stage else { return };
        if let Some(ToolOutcome { content, error, files, urls, .. }) = outcome.take() {
            let answer = Answer::new(&content, error.is_some());
            return self.close_call(id, answer, Shown { error, files, urls });
        }
        let is_repeatable = self.is_repeatable(id);
        self.fail_call(
            id,
            if is_repeatable { NO_EFFECT } else { UNKNOWN_OUTCOME }.into(),
            is_repeatable,
        );
    }

    pub fn is_repeatable(&self, id: CallId) -> bool {
        self.calls.get(&id).is_some_and(|call| {
            !call.has_lasting_effect && self.admit(call).is_ok_and(|call| !call.grant.can_send())
        })
    }

    fn fail_call(&mut self, id: CallId, error: String, is_provisional: bool) {
        self.close_call(
            id,
            Answer { is_provisional, ..Answer::new(error.as_str(), true) },
            Shown { error: Some(error), ..Shown::default() },
        );
    }

    /// Gives a call its result.
    pub fn close_call(
        &mut self,
        call_id: CallId,
        answer: Answer,
        Shown { error, files, urls }: Shown,
    ) {
        let Some(Call { agent, source, tool, .. }) = self.calls.remove(&call_id) else { return };
        let bytes = answer.content.len();
        let event = match error {
            None => EventKind::ToolCallFinished { call_id, tool, bytes, files, urls },
            Some(error) => EventKind::ToolError { call_id, tool, error, files, urls },
        };
        self.emit(agent, event);
        match source {
            Source::Slot(at) => {
                self.agents[agent].turn.answer(at, answer);
                self.to_advance.push_back(agent);
            }
            Source::Guest(caller) => {
                let Some(call) = self.calls.get_mut(&caller) else { return };
                call.nested.retain(|nested| *nested != call_id);
                if call.is_with_driver() {
                    let Answer { content, is_error, .. } = answer;
                    self.actions.push(Action::AnswerNested { caller, content, is_error });
                }
                self.close_if_drained(caller);
            }
        }
    }
}

impl Call {
    fn is_with_driver(&self) -> bool {
        matches!(self.stage, Stage::Running | Stage::Aborting)
    }
}
