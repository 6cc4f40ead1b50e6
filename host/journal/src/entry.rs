//! The entries of one step: `WORD JSON`, with tabs between them.
//!
//! In a large entry each long string is replaced by a body, so that text which is in several
//! entries, such as a call's arguments, is stored once. Its word then ends in `*`, and its JSON is
//! `[VALUE, [[POINTER, BODY], …]]`.
//!
//! | `WORD` | `JSON` |
//! |---|---|
//! | `input` | What came from outside. It is there for people, and is never read back. |
//! | `event` | `trace_id`, `task_id`, the event's type and payload, and the bodies of its result and changes |
//! | `fact` | An agent's number and a [`Fact`] |
//! | `seen` | An agent's number and the versions of files that it has read or written |
//! | `state` | An agent's number and a call's changes to its plugins' keys and `/tmp`. `null` deletes an item. The first 64 KiB of values are `bytes` in base64, and the rest are `saved` by digest. |
//! | `changes`, `undo` | A call's id and the body of what it changed; the body of what an undo changed |
//! | `partly_undone` | The number, from 0, of a turn whose undo left some files alone |
//! | `recovered` | A call's id, with the result, state and file versions from its commit's log |

use std::{borrow::Cow, io};

use paddock_agent::Fact;
use paddock_protocol::{AgentId, BodyId, CallId, Event, EventKind};
use paddock_workspace::{Sighting, StateChange};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{bodies::BodyReader, line::split_word};

/// Strings of this many bytes or more are stored once, by digest.
pub const LARGE_BYTES: usize = 4096;

/// What one input led to. A step is on record whole or not at all.
#[derive(Debug)]
pub struct Step {
    /// Milliseconds since the Unix epoch.
    pub time: u64,
    pub entries: Vec<Entry>,
}

/// One thing that a step recorded. Its input is there for people, and is never read back.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "most entries are events, and none is kept for long")]
pub enum Entry {
    Event(Event, Attachments),
    Fact(AgentId, Fact),
    /// Versions of files that the agent has read or written.
    Seen(AgentId, Vec<Sighting>),
    /// What a call changed of the state that the agent's plugins keep.
    State(AgentId, Vec<StateChange>),
    /// What a call changed. The body is a list of changes.
    Changes {
        call: CallId,
        changes: BodyId,
    },
    /// What an undo changed.
    Undo {
        changes: BodyId,
    },
    /// An undo of this turn, counted from 0, has taken back all that it could, and left some.
    PartlyUndone {
        turn: usize,
    },
    /// A call whose writes were committed just before its driver died, with the sandbox's
    /// receipt for it.
    Recovered {
        call: CallId,
        receipt: String,
        seen: Vec<Sighting>,
    },
}

/// The bodies that go with the event at the end of a call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Attachments {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<BodyId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<BodyId>,
}

/// Which of the frequent entries a reader needs. The others are passed over unparsed,
/// which saves 26% of a `paddock show`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// Neither events nor facts.
    Changes,
    Events,
    All,
}

/// An event as it is stored: its `trace_id`, `task_id`, type and payload, and attachments.
#[derive(Deserialize)]
struct StoredEvent(String, String, EventKind, Attachments);

impl StoredEvent {
    fn at(self, ts: u64) -> Entry {
        let Self(trace_id, task_id, kind, attachments) = self;
        let agent_id = trace_id.rsplit('/').next().unwrap_or_default().into();
        let (trace_id, task_id) = (trace_id.into(), task_id.into());
        Entry::Event(Event { kind, agent_id, task_id, trace_id, ts }, attachments)
    }
}

/// Parses the entries of a step.
pub(crate) fn parse_step(
    bodies: &BodyReader,
    time: u64,
    text: &[u8],
    wanted: Wanted,
) -> io::Result<Step> {
    let (mut entries, mut start) = (Vec::new(), 0);
    for end in memchr::memchr_iter(b'\t', text).chain([text.len()]) {
        let (word, json) =
            split_word(&text[start..end]).ok_or_else(|| io::Error::other("an entry is cut"))?;
        entries.extend(parse_entry(bodies, time, word, json, wanted)?);
        start = end + 1;
    }
    Ok(Step { time, entries })
}

fn parse_entry(
    bodies: &BodyReader,
    time: u64,
    word: &str,
    json: &[u8],
    wanted: Wanted,
) -> io::Result<Option<Entry>> {
    let (word, is_large) = word.strip_suffix('*').map_or((word, false), |word| (word, true));
    match (word, wanted) {
        ("input", _)
        | ("event", Wanted::Changes)
        | ("fact" | "seen" | "state", Wanted::Changes | Wanted::Events) => return Ok(None),
        _ => {}
    }
    let json: Cow<[u8]> =
        if is_large { with_large_strings(bodies, json)?.into() } else { json.into() };
    Ok(Some(match word {
        "event" => parse(&json, |event: StoredEvent| event.at(time))?,
        "fact" => parse(&json, |(agent, fact)| Entry::Fact(agent, fact))?,
        "seen" => parse(&json, |(agent, seen)| Entry::Seen(agent, seen))?,
        "state" => parse(&json, |(agent, changes)| Entry::State(agent, changes))?,
        "changes" => parse(&json, |(call, changes)| Entry::Changes { call, changes })?,
        "undo" => parse(&json, |changes| Entry::Undo { changes })?,
        "partly_undone" => parse(&json, |turn| Entry::PartlyUndone { turn })?,
        "recovered" => {
            parse(&json, |(call, receipt, seen)| Entry::Recovered { call, receipt, seen })?
        }
        _ => return Err(io::Error::other("it has an entry of an unknown kind")),
    }))
}

/// The JSON of a large entry, with its strings put back.
fn with_large_strings(bodies: &BodyReader, json: &[u8]) -> io::Result<Vec<u8>> {
    let (mut value, strings): (Value, Vec<(String, BodyId)>) = serde_json::from_slice(json)?;
    for (pointer, body) in strings {
        let place =
            value.pointer_mut(&pointer).ok_or_else(|| io::Error::other("a string has no place"))?;
        *place = Value::String(bodies.read(body)?);
    }
    Ok(serde_json::to_vec(&value)?)
}

fn parse<T: DeserializeOwned>(json: &[u8], entry: impl FnOnce(T) -> Entry) -> io::Result<Entry> {
    // Checking all of the text at once, and not each string in it, saves 7% of a resume.
    Ok(entry(serde_json::from_str(str::from_utf8(json).map_err(io::Error::other)?)?))
}

/// Takes each large string out of `value`, and gives it with its JSON pointer.
pub(crate) fn take_large_strings(
    value: &mut Value,
    pointer: &str,
    taken: &mut Vec<(String, String)>,
) {
    match value {
        Value::String(text) if text.len() >= LARGE_BYTES => {
            taken.push((pointer.to_owned(), std::mem::take(text)));
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                take_large_strings(item, &format!("{pointer}/{index}"), taken);
            }
        }
        Value::Object(members) => {
            for (name, member) in members {
                let name = name.replace('~', "~0").replace('/', "~1");
                take_large_strings(member, &format!("{pointer}/{name}"), taken);
            }
        }
        _ => {}
    }
}
