//! Plays a journal's inputs through a new `Run`, with no model and no tool.

use std::collections::BTreeMap;

use paddock_agent::{Action, AgentId, AgentResult, CallId, Event, Input, Run};
use paddock_grants::Grant;

use super::SavedRun;
use crate::{Error, Result, journal::Reader, tree::Tree};

pub(crate) struct Replayed {
    pub run: Run,
    /// The calls that changed files, in the order in which they ended.
    pub writes: Vec<(CallId, AgentId)>,
    /// Calls that were under way when the journal ends.
    pub unfinished: BTreeMap<CallId, Grant>,
}

impl SavedRun {
    /// Gives the run's events again, and the root's result if it had ended.
    pub fn replay(&self, on_event: impl FnMut(Event)) -> Result<Option<AgentResult>> {
        let (mut reader, _) = Reader::open(&self.journal())?;
        Ok(replay(&mut reader, on_event, |_| ())?.run.result().cloned())
    }

    /// The run as far as its journal goes.
    pub(crate) fn replayed(&self) -> Result<Replayed> {
        replay(&mut Reader::open(&self.journal())?.0, |_| (), |_| ())
    }

    /// The run's agents, as far as it got.
    pub fn tree(&self) -> Result<Tree> {
        let mut tree = Tree::default();
        self.replay(|event| tree.apply(&event))?;
        Ok(tree)
    }
}

pub(crate) fn replay(
    reader: &mut Reader,
    mut on_event: impl FnMut(Event),
    mut after_step: impl FnMut(&Run),
) -> Result<Replayed> {
    let (mut run, mut writes, mut open) = (Run::default(), Vec::new(), BTreeMap::new());
    while let Some((time, input)) = reader.next_input()? {
        match &input {
            Input::ToolFinished { call, outcome } => {
                let agent = open.remove(call).filter(|_| !outcome.files.is_empty());
                writes.extend(agent.map(|(agent, _)| (*call, agent)));
            }
            Input::Resume { .. } => open.clear(),
            _ => {}
        }
        for action in run.step(time, input) {
            match action {
                Action::Emit(event) => on_event(event),
                Action::CallTool(request) => {
                    drop(open.insert(request.id, (request.agent, request.grant)))
                }
                _ => {}
            }
        }
        after_step(&run);
    }
    let unfinished = open.into_iter().map(|(call, (_, grant))| (call, grant)).collect();
    Ok(Replayed { run, writes, unfinished })
}

/// Whether `name` is the agent at `trace_id`: that whole path, or its last part.
pub(super) fn is_named(trace_id: &str, name: &str) -> bool {
    trace_id == name || trace_id.rsplit('/').next() == Some(name)
}

/// The agent that `name` stands for.
pub(super) fn find_agent(run: &Run, name: &str) -> Result<AgentId> {
    let found =
        run.tasks().map(|(agent, _)| agent).find(|agent| is_named(run.trace_id(*agent), name));
    found.ok_or_else(|| {
        Error::Usage(format!("the run has no agent `{name}`; `paddock show` lists them"))
    })
}
