//! Noticing that an agent goes round in circles.

use serde_json::Value;

use crate::calls::batch::Slot;

/// The most turns that a cycle can have and still be noticed.
const LONGEST_CYCLE: usize = 6;

/// How often an agent's latest turns have come round, with the same calls and the same answers.
#[derive(Debug, Default)]
pub(crate) struct Repeats {
    /// The digests of the latest batches, newest first.
    latest: [Option<u32>; LONGEST_CYCLE],
    /// For each length of cycle, the batches in a row that matched the one a cycle before.
    matches: [u32; LONGEST_CYCLE],
}

impl Repeats {
    pub fn add(&mut self, batch: &[Slot]) {
        // A sum, so that the order of the calls makes no difference.
        let digest = Some(batch.iter().map(digest).fold(0, u32::wrapping_add));
        for (matches, earlier) in self.matches.iter_mut().zip(self.latest) {
            *matches = if earlier == digest { *matches + 1 } else { 0 };
        }
        self.latest.rotate_right(1);
        self.latest[0] = digest;
    }

    /// How many times in a row the latest cycle has been gone through.
    pub fn count(&self) -> u32 {
        self.matches.iter().zip(1..).map(|(matches, length)| 1 + matches / length).fold(1, u32::max)
    }
}

/// The same whatever the order of the arguments' keys and the spaces between them.
fn digest(Slot { call, answer, .. }: &Slot) -> u32 {
    let mut arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    arguments.sort_all_objects();
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(call.name.as_bytes());
    hasher.update(arguments.to_string().as_bytes());
    if let Some(answer) = answer {
        answer.repeat_key.as_ref().unwrap_or(&answer.content).hash_into(&mut hasher);
    }
    hasher.finalize()
}
