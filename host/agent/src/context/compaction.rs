//! Making a conversation shorter. It costs no request, and every result stays readable by handle.

use crate::{
    Message, Text,
    budget::estimate::weigh,
    context::{
        conversation::{Conversation, PINNED},
        handles::{Handles, POINTER},
        prompts,
        text::clip,
    },
};

/// What is left of an old result.
const STUB: u64 = POINTER + 30;
/// What is left of something said in a dropped turn.
const SAID: u64 = 150;

/// Weights for the whole prompt.
pub(crate) struct Targets {
    /// Old turns are cut or removed down to here, so that the next compaction is many steps off.
    pub after: u64,
    /// The newest results are cut to stay under this.
    pub budget: u64,
    /// Even the newest turn is reduced to notes to stay under this.
    pub most: u64,
}

struct Compactor<'a> {
    messages: Vec<Message>,
    weight: u64,
    pinned: u64,
    conversation: &'a mut Conversation,
    handles: &'a mut Handles,
}

/// Returns whether the newest turn is still there.
pub(crate) fn compact(
    conversation: &mut Conversation,
    handles: &mut Handles,
    targets: &Targets,
) -> bool {
    let pinned = conversation.pinned_weight();
    let notes_room = targets.budget.saturating_sub(pinned) / 5;
    let (messages, weight) = (conversation.messages().to_vec(), conversation.weight());
    let mut work = Compactor { messages, weight, pinned, conversation, handles };
    for at in PINNED..work.newest_turn() {
        if work.weight > targets.after {
            work.shorten_result(at, STUB);
        }
    }
    // Stubs are cheap, so turns go only when it is they that fill the context.
    let newest = work.result_weights(work.newest_turn());
    let yet_to_cut: u64 = newest.iter().map(|weight| weight.saturating_sub(STUB)).sum();
    if work.weight - yet_to_cut > targets.after {
        work.drop_turns(work.newest_turn(), targets.after.saturating_sub(notes_room), notes_room);
    }
    work.share_among_newest(targets.budget);
    let keeps_newest = work.weight <= targets.most || !work.drop_newest(targets.most, notes_room);
    if work.messages != work.conversation.messages() {
        work.conversation.rewrite(work.messages);
    }
    keeps_newest
}

impl Compactor<'_> {
    fn newest_turn(&self) -> usize {
        self.messages.iter().rposition(is_assistant).unwrap_or(self.messages.len())
    }

    fn result_weights(&self, from: usize) -> Vec<u64> {
        let weights = self.messages[from..].iter().filter_map(|message| match message {
            Message::Tool { content, .. } => Some(content.weight()),
            _ => None,
        });
        weights.collect()
    }

    fn shorten_result(&mut self, at: usize, weight: u64) {
        if let Message::Tool { content, .. } = &mut self.messages[at] {
            // With some slack, so that a stub is not cut again by every compaction.
            if content.weight() > weight + POINTER / 4 {
                let short = self.handles.shorten(content, weight);
                self.weight = self.weight + short.weight() - content.weight();
                *content = short;
            }
        }
    }

    fn share_among_newest(&mut self, budget: u64) {
        let newest = self.newest_turn();
        let weights = self.result_weights(newest);
        let others = self.weight - weights.iter().sum::<u64>();
        let share = fair_share(weights, budget.saturating_sub(others));
        if self.weight > budget {
            for at in newest..self.messages.len() {
                self.shorten_result(at, share.saturating_sub(POINTER / 4));
            }
        }
    }

    /// Only if each of its calls keeps a note: a model would repeat a call that left no trace.
    fn drop_newest(&mut self, most: u64, notes_room: u64) -> bool {
        let newest = entries(&self.messages, self.newest_turn(), self.conversation.follow_up);
        let needed = newest.iter().map(Note::note_weight).sum::<u64>().max(notes_room);
        let heading = Message::User(prompts::COMPACTED.into()).weight();
        let fits = !newest.is_empty() && self.pinned + heading + needed <= most;
        if fits {
            self.drop_turns(self.messages.len(), 0, needed);
        }
        fits
    }

    /// Replaces whole turns before `end`, oldest first, by a line for each thing said or called.
    fn drop_turns(&mut self, end: usize, target: u64, notes_room: u64) {
        let first = PINNED + usize::from(!self.conversation.notes.is_empty());
        let follow_up = self.conversation.follow_up;
        let (mut cut, mut weight) = (first, self.weight);
        while cut < end && (weight > target || !is_assistant(&self.messages[cut])) {
            if follow_up != Some(cut) {
                weight -= self.messages[cut].weight();
            }
            cut += 1;
        }
        let notes = &mut self.conversation.notes;
        let lines = entries(&self.messages[..cut], first, follow_up);
        if lines.is_empty() {
            return;
        }
        for Note { label, content, is_result } in lines {
            let content = if is_result {
                self.handles.shorten(&content, POINTER)
            } else {
                content.head(SAID)
            };
            notes.push_back(Text::from(label).and(content));
        }
        let mut notes_weight: u64 = notes.iter().map(Text::weight).sum();
        while notes_weight > notes_room && notes.len() > 1 {
            notes_weight -= notes.pop_front().map_or(0, |note| note.weight());
        }
        let recalled = notes.iter().cloned().fold(Text::from(prompts::COMPACTED), Text::and);
        let mut kept = vec![Message::User(recalled)];
        kept.extend(follow_up.filter(|at| *at < cut).map(|at| self.messages[at].clone()));
        self.conversation.follow_up =
            follow_up.map(|at| if at < cut { PINNED + 1 } else { at - cut + PINNED + kept.len() });
        self.weight += kept.iter().map(Message::weight).sum::<u64>();
        self.weight -=
            self.messages.splice(PINNED..cut, kept).map(|gone| gone.weight()).sum::<u64>();
    }
}

fn is_assistant(message: &Message) -> bool {
    matches!(message, Message::Assistant { .. })
}

/// Something said, or a call with its result, as plain text.
pub(crate) struct Note {
    pub label: String,
    pub content: Text,
    pub is_result: bool,
}

impl Note {
    /// About the most that it weighs as a note.
    fn note_weight(&self) -> u64 {
        let most = if self.is_result { POINTER } else { SAID };
        weigh(&self.label) + self.content.weight().min(most) + POINTER / 4
    }
}

/// The messages from `first` on, except the one at `skipped`.
pub(crate) fn entries(messages: &[Message], first: usize, skipped: Option<usize>) -> Vec<Note> {
    let mut calls = [].iter();
    let wanted = messages.iter().enumerate().skip(first).filter(|(at, _)| Some(*at) != skipped);
    let entries = wanted.filter_map(|(_, message)| {
        let (label, content) = match message {
            Message::System(text) | Message::User(text) => ("told".to_owned(), text.clone()),
            Message::Assistant { text, calls: made, .. } => {
                calls = made.iter();
                ("said".to_owned(), Some(text.trim()).filter(|text| !text.is_empty())?.into())
            }
            Message::Tool { name, content, is_error, .. } => {
                let arguments = calls.next().map_or("", |call| &call.arguments);
                let failed = if *is_error { " failed" } else { "" };
                (format!("{} {}{failed}", clip(name, 100), clip(arguments, 100)), content.clone())
            }
        };
        let is_result = matches!(message, Message::Tool { .. });
        Some(Note { label: format!("\n- {label}: "), content, is_result })
    });
    entries.collect()
}

/// The highest cap under which `weights` add up to no more than `room`.
pub(crate) fn fair_share(mut weights: Vec<u64>, mut room: u64) -> u64 {
    weights.sort_unstable();
    for (at, &weight) in weights.iter().enumerate() {
        let share = room / (weights.len() - at) as u64;
        if weight > share {
            return share;
        }
        room -= weight;
    }
    u64::MAX
}
