//! Performs a `Run`'s actions on this machine. It holds no rule of its own.
//!
//! Each round takes all that has happened, journals it, and only then starts what the run asks
//! for, so no effect ever runs ahead of the record.

mod flight;
mod happening;

use std::{
    collections::{BTreeMap, HashMap},
    time::SystemTime,
};

use paddock_agent::{Action, AgentId, AgentResult, Input, RequestId, Run};
use paddock_models::{Conversation, Model, Prepared};
use tokio::sync::mpsc;

pub(crate) use self::{
    flight::Flight,
    happening::{Due, Happening, has_effects},
};
use crate::{
    Approver, Error, Notice, Paddock, Result, bus::Bus, error::Doing, history::SavedRun,
    journal::Journal,
};

pub(crate) struct Driver {
    run: Run,
    journal: Journal,
    models: BTreeMap<String, Model>,
    conversations: HashMap<AgentId, Conversation>,
    flight: Flight,
    inbox: mpsc::UnboundedReceiver<Happening>,
    round: Round,
}

/// What waits for this round's records to be written.
#[derive(Default)]
struct Round {
    effects: Vec<Effect>,
    due: Due,
}

enum Effect {
    Ask { id: RequestId, agent: AgentId, model: Model, prepared: Prepared },
    AnswerNested { caller: paddock_agent::CallId, answer: Result<String, String> },
    Other(Action),
}

/// What a driver starts from.
pub(crate) struct Start {
    pub paddock: Paddock,
    pub saved: SavedRun,
    pub run: Run,
    pub journal: Journal,
    pub bus: Bus,
    pub approver: Approver,
}

pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as u64)
}

pub(crate) fn unknown_model(key: &str) -> Error {
    Error::Usage(format!("the configuration has no model `{key}`"))
}

impl Driver {
    /// The driver, and a way to tell it things from outside.
    pub async fn new(start: Start) -> Result<(Self, mpsc::UnboundedSender<Happening>)> {
        let Start { paddock, saved, run, journal, bus, approver } = start;
        let models = paddock.models().await?.clone();
        let (sender, inbox) = mpsc::unbounded_channel();
        let flight = Flight::new(paddock, saved, bus, approver, sender.clone());
        let (conversations, round) = Default::default();
        Ok((Self { run, journal, models, conversations, flight, inbox, round }, sender))
    }

    /// Applies the first input and puts it on record, so that the run exists once this returns.
    pub fn begin(&mut self, first: Input) -> Result<()> {
        self.apply(first)?;
        self.journal.flush()
    }

    /// Drives the run to its end. If it cannot be recorded, all is stopped and a resume goes on.
    pub async fn drive(mut self) -> Result<AgentResult> {
        let result = self.rounds().await;
        match &result {
            Ok(result) => self.flight.saved.note_outcome(result),
            Err(_) => self.flight.abandon(&mut self.inbox).await,
        }
        result
    }

    async fn rounds(&mut self) -> Result<AgentResult> {
        let mut happenings = Vec::new();
        loop {
            if let Some(result) = self.perform()? {
                return Ok(result);
            }
            self.inbox.recv_many(&mut happenings, usize::MAX).await;
            for happening in &mut happenings {
                self.flight.land(happening);
            }
            let mut taken = Ok(());
            for happening in happenings.drain(..) {
                let Self { flight, journal, round, .. } = self;
                let input = happening.into_input(&flight.paddock, journal, &mut round.due);
                taken = taken.and(input.and_then(|input| self.apply(input)));
            }
            if taken.is_err() {
                // The rest of the round has been paid for, so keep it if that can be done.
                let _ = self.round.due.write(&mut self.journal);
            }
            taken?;
        }
    }

    fn apply(&mut self, input: Input) -> Result<()> {
        let time = now();
        self.journal.record(time, &input)?;
        for action in self.run.step(time, input) {
            let effect = self.effect_for(action)?;
            self.round.effects.push(effect);
        }
        Ok(())
    }

    /// Does the part of `action` that needs the run as it stands after this very step.
    fn effect_for(&mut self, action: Action) -> Result<Effect> {
        let reading = || "read the journal".to_owned();
        Ok(match action {
            Action::AskModel(request) => {
                let model = self.models.get(&request.model).cloned();
                let model = model.ok_or_else(|| unknown_model(&request.model))?;
                let conversation = self.conversations.entry(request.agent).or_default();
                let prompt = self.run.prompt(request.agent);
                let prepared =
                    model.prepare(conversation, &request, prompt, &self.journal).doing(reading)?;
                Effect::Ask { id: request.id, agent: request.agent, model, prepared }
            }
            Action::AnswerNested { caller, content, is_error } => {
                let text = content.resolve(&self.journal).doing(reading)?;
                Effect::AnswerNested { caller, answer: if is_error { Err(text) } else { Ok(text) } }
            }
            other => {
                if let Action::CallTool(request) = &other {
                    self.round.due.needs_sync |= has_effects(request);
                }
                Effect::Other(other)
            }
        })
    }

    fn perform(&mut self) -> Result<Option<AgentResult>> {
        self.round.due.write(&mut self.journal)?;
        self.round.due.turns.clear();
        let mut finished = None;
        for effect in self.round.effects.drain(..) {
            match effect {
                Effect::Ask { id, agent, model, prepared } => {
                    self.flight.ask_model(id, agent, model, prepared)
                }
                Effect::AnswerNested { caller, answer } => {
                    self.flight.answer_nested(caller, answer)
                }
                Effect::Other(Action::CallTool(request)) => self.flight.call_tool(request, None),
                Effect::Other(Action::AskUser(request)) => self.flight.ask_user(request),
                Effect::Other(Action::AbortRequest(id)) => self.flight.abort_request(id),
                Effect::Other(Action::AbortCall(id)) => self.flight.abort_call(id),
                Effect::Other(Action::AbortApproval(id)) => self.flight.abort_approval(id),
                Effect::Other(Action::SetTimer(delay)) => self.flight.set_timer(delay),
                Effect::Other(Action::Release(agent)) => drop(self.conversations.remove(&agent)),
                Effect::Other(Action::Emit(event)) => self.flight.bus.publish(Notice::Event(event)),
                Effect::Other(Action::Finish(result)) => finished = Some(result),
                Effect::Other(Action::AskModel(_) | Action::AnswerNested { .. }) => {}
            }
        }
        Ok(finished)
    }
}
