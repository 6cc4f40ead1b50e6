//! Gathers what sub-agents' models are writing, so that many pieces go out in one message.

use std::{
    collections::{BTreeMap, HashSet},
    mem,
    sync::Arc,
};

use paddock_runtime::{Event, EventKind};
use serde::Serialize;

#[derive(Default)]
pub(super) struct SubAgentTexts {
    unsent: BTreeMap<Arc<str>, TextPiece>,
    /// The agents whose latest request has streamed some text.
    writing: HashSet<Arc<str>>,
}

#[derive(Serialize)]
pub(super) struct TextPiece {
    trace_id: Arc<str>,
    text: String,
    /// It replaces the agent's text so far.
    restart: bool,
}

impl SubAgentTexts {
    pub fn add(&mut self, trace_id: &Arc<str>, text: &str) {
        let restart = self.writing.insert(trace_id.clone());
        let piece = || TextPiece { trace_id: trace_id.clone(), text: String::new(), restart };
        self.unsent.entry(trace_id.clone()).or_insert_with(piece).text.push_str(text);
    }

    /// Clears an agent's text when its model is asked again.
    pub fn apply(&mut self, Event { kind, trace_id, .. }: &Event) {
        if matches!(kind, EventKind::ModelRequested { .. } | EventKind::ModelRetrying { .. })
            && self.writing.remove(trace_id)
        {
            let empty =
                TextPiece { trace_id: trace_id.clone(), text: String::new(), restart: true };
            self.unsent.insert(trace_id.clone(), empty);
        }
    }

    pub fn take(&mut self) -> Vec<TextPiece> {
        mem::take(&mut self.unsent).into_values().collect()
    }
}
