//! What the earlier release told its models, and what stands in for text that it did not record.

use paddock_protocol::StopReason;

pub const CUT_OFF: &str = "Your reply was cut off by the output limit, and none of its calls ran. \
    Give it again, whole but more briefly, or work in smaller steps.";
pub const GO_ON: &str = "Go on with the task.";
pub const INTERRUPTED: &str = "(interrupted)";
pub const NO_EFFECT: &str = "interrupted before it finished; it changed nothing";
pub const UNKNOWN_OUTCOME: &str = "interrupted, and its outcome is unknown: it may have taken \
    effect, in whole or in part. Check before you repeat it.";

pub const NO_SYSTEM_PROMPT: &str = "[The system prompt was not recorded.]";
pub const NO_PAGE: &str =
    "[This page was not recorded. The result that it is from is given whole.]";
pub const NO_HANDLE: &str =
    "[This handle is from before Paddock was upgraded, and its text was not kept under this name.]";
pub const NO_RESULT: &str = "[The record does not show how this call ended. It may have taken \
    effect, in whole or in part. Check before you repeat it.]";
pub const GAP_GOAL: &str = "Not an agent: these records cannot be attributed to one, because the \
    release that made this run did not write down whose they were";
pub const GAP_NOTES: &str =
    "[The record does not show which agent, you or a sub-agent, said and did the following.]";

pub fn wrap_up(reason: StopReason) -> String {
    let why = reason.explain();
    format!("Stop now: {why}. Use no tools. Briefly report what you found and what is left undone.")
}

pub fn repair(faults: &str) -> String {
    let cure = "Answer again with only the corrected JSON.";
    format!("Your answer does not fit the JSON Schema: {faults}. {cure}")
}

pub fn no_report(reason: StopReason) -> String {
    format!("Stopped with no report: {}.", reason.explain())
}

pub fn unknown_tool<'a>(name: &str, known: impl IntoIterator<Item = &'a String>) -> String {
    let name = clip(name, 100);
    format!("unknown tool `{name}`; {}", paddock_text::hint(&name, known))
}

pub fn clip(text: &str, bytes: usize) -> String {
    let start = &text[..text.floor_char_boundary(bytes)];
    if start.len() < text.len() { format!("{start}…") } else { text.to_owned() }
}

/// The first 20 of `items`, and how many more there are.
pub fn first_few(items: impl ExactSizeIterator<Item = impl ToString>) -> Vec<String> {
    let more = items.len().saturating_sub(20);
    let shown = items.take(20).map(|item| clip(&item.to_string(), 300));
    shown.chain((more > 0).then(|| format!("and {more} more"))).collect()
}
