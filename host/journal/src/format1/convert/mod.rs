//! Turns format 1's inputs into events and facts, by working out whose each request and call was.
//!
//! Requests were numbered in the order in which agents became ready, and calls in the order in
//! which they started. Following that order attributes every input, unless a budget or a context
//! window came into play: then an agent may have waited, or ended with no request, and the journal
//! does not say so. `limits` tells where that is possible. If what follows does not settle it, the
//! inputs from there on form a `gap`, and go to an agent named [`UNATTRIBUTED`].

mod agent;
mod batch;
mod calls;
mod ending;
mod gap;
mod limits;
mod lookahead;
mod replies;
mod requests;
mod resume;
mod rights;
mod unattributed;
mod usage;
mod wording;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet, VecDeque},
    sync::Arc,
};

use paddock_agent::{Fact, RunConfig};
use paddock_protocol::{AgentId, AgentResult, BodyId, Event, EventKind, StopReason, TokenUsage};

use self::{
    agent::OldAgent, calls::StartedCall, gap::JournalGap, lookahead::Lookahead,
    requests::SentRequest, usage::Meter,
};
use super::records::{OldInput, OldOutcome};

/// The `trace_id` that has the records whose agent is not known.
pub const UNATTRIBUTED: &str = "root/unattributed";
const ROOT: usize = 0;
/// Each pass may find one more place where a gap must begin. After so many, the last gap
/// goes on to the end.
const MOST_PASSES: usize = 16;

/// A run as format 2 records it.
#[derive(Default)]
pub struct Converted {
    /// Each with its time.
    pub steps: Vec<(u64, Vec<NewEntry>)>,
    /// The root's, if it has ended.
    pub result: Option<AgentResult>,
    pub usage: TokenUsage,
}

pub enum NewEntry {
    Event(Event),
    /// The event that ends a call, and the body of its result.
    CallEnd(Event, Option<BodyId>),
    Fact(AgentId, Fact),
    /// The place of this call's changes in the run's order.
    Changes(u64),
}

/// The moment at which a request is sent: the index of the input before it, and its number.
type SendPoint = (usize, u64);

/// What earlier passes have found out.
#[derive(Default)]
struct Findings {
    gap_starts: BTreeSet<SendPoint>,
    /// What to multiply estimates of input and output by, to arrive at the run's known total.
    rates: Option<[f64; 2]>,
}

/// One pass over the inputs. Agents are named by their index in `agents`.
struct Converter<'a> {
    ahead: &'a Lookahead<'a>,
    findings: &'a Findings,
    /// The calls whose changes have no place in `steps` yet.
    unplaced_changes: BTreeSet<u64>,
    steps: Vec<(u64, Vec<NewEntry>)>,
    /// The index and the time of the present input.
    at: usize,
    time: u64,
    /// The time in which the run was working.
    elapsed_ms: u64,
    config: Arc<RunConfig>,
    meter: Meter,

    agents: Vec<OldAgent>,
    /// The live agents that wait for no sub-agent.
    working: usize,
    to_advance: VecDeque<usize>,
    ready: VecDeque<usize>,
    requests: BTreeMap<u64, SentRequest>,
    calls: BTreeMap<u64, StartedCall<'a>>,
    /// How many were numbered. `None` if a gap may hide some.
    sub_agents_made: Option<u64>,
    requests_made: u64,
    calls_made: u64,
    /// A gap may hide some calls, so `calls_made` may be too low.
    must_recount_calls: bool,
    /// No reply to the root has yet shown that they were counted right again.
    is_after_gap: bool,
    /// What was taken back, and may have been answered all the same.
    aborted_requests: HashSet<u64>,
    aborted_approvals: HashSet<u64>,
    follow_ups: Vec<&'a str>,
    halted: Option<StopReason>,
    /// `max_duration` is near, so no call starts.
    is_closing: bool,
    /// The run was killed and is being resumed, so the endings of its agents are not shown.
    is_interrupting: bool,

    /// The first request since the root was last answered.
    unchecked: Option<SendPoint>,
    /// The first of those from which on the order may have been another.
    doubt: Option<SendPoint>,
    /// A sub-agent was refused since then, so counting the endings proves nothing.
    has_refusal_in_doubt: bool,
    gap: Option<JournalGap>,
    /// The agent that gets what is in gaps.
    unattributed: Option<usize>,
    /// This pass has gone too far: a gap should have begun here.
    missed_gap: Option<SendPoint>,
}

/// `changed` holds the calls whose writes stand, by their saved copies.
pub fn convert(
    inputs: &[(u64, OldInput)],
    outcome: Option<OldOutcome>,
    changed: &BTreeSet<u64>,
) -> Converted {
    let Some((time, OldInput::Start { goal, config })) = inputs.first() else {
        let changes = changed.iter().map(|call| NewEntry::Changes(*call)).collect();
        return Converted { steps: vec![(0, changes)], ..Converted::default() };
    };
    let (ahead, mut findings) = (Lookahead::new(inputs, outcome), Findings::default());
    loop {
        let mut pass = Converter::new(&ahead, &findings, *time, config, changed);
        pass.start(goal);
        pass.read_all();
        if let Some(point) = pass.missed_gap {
            findings.gap_starts.insert(point);
        } else if let Some(rates) = pass.rates_to_apply() {
            findings.rates = Some(rates);
        } else {
            let root = &mut pass.agents[ROOT];
            return Converted { result: root.result.take(), usage: root.usage, steps: pass.steps };
        }
    }
}

impl Converted {
    /// The calls that changed files, in the order in which they did.
    pub fn changes_order(&self) -> Vec<u64> {
        let entries = self.steps.iter().flat_map(|(_, entries)| entries);
        let call =
            |entry: &NewEntry| if let NewEntry::Changes(call) = entry { Some(*call) } else { None };
        entries.filter_map(call).collect()
    }
}

impl<'a> Converter<'a> {
    fn new(
        ahead: &'a Lookahead<'a>,
        findings: &'a Findings,
        time: u64,
        config: &Arc<RunConfig>,
        changed: &BTreeSet<u64>,
    ) -> Self {
        Self {
            ahead,
            findings,
            unplaced_changes: changed.clone(),
            steps: vec![(time, Vec::new())],
            at: 0,
            time,
            elapsed_ms: 0,
            config: config.clone(),
            meter: Meter::default(),
            agents: Vec::new(),
            working: 0,
            to_advance: VecDeque::new(),
            ready: VecDeque::new(),
            requests: BTreeMap::new(),
            calls: BTreeMap::new(),
            sub_agents_made: Some(0),
            requests_made: 0,
            calls_made: 0,
            must_recount_calls: false,
            is_after_gap: false,
            aborted_requests: HashSet::new(),
            aborted_approvals: HashSet::new(),
            follow_ups: Vec::new(),
            halted: None,
            is_closing: false,
            is_interrupting: false,
            unchecked: None,
            doubt: None,
            has_refusal_in_doubt: false,
            gap: None,
            unattributed: None,
            missed_gap: None,
        }
    }

    fn read_all(&mut self) {
        for (at, (time, input)) in self.ahead.inputs.iter().enumerate() {
            if at > 0 {
                self.steps.push((*time, Vec::new()));
            }
            if !matches!(input, OldInput::Resume { .. }) && !self.has_ended() {
                self.elapsed_ms = self.elapsed_ms.saturating_add(time.saturating_sub(self.time));
            }
            (self.at, self.time) = (at, *time);
            self.read(input);
            self.watch_deadline();
            self.settle();
            if self.missed_gap.is_some() {
                return;
            }
        }
        self.finish();
    }

    fn read(&mut self, input: &'a OldInput) {
        if self.gap.is_some() {
            self.read_in_gap(input);
        } else if self.attribute(input).is_none() {
            self.decline(self.doubt.into_iter().chain(self.unchecked).min());
            self.read_in_gap(input);
        }
    }

    /// `None` if the input does not fit what came before it. Then nothing was recorded.
    fn attribute(&mut self, input: &'a OldInput) -> Option<()> {
        if input.request().is_some_and(|request| self.aborted_requests.contains(&request)) {
            return Some(());
        }
        match input {
            OldInput::Start { .. } | OldInput::TimerFired => {}
            OldInput::Resume { config, message } => self.resume(config, message.as_deref()),
            OldInput::ModelReplied { request, reply } => self.model_replied(*request, reply)?,
            OldInput::ModelRetrying { request, delay, reason, billed } => {
                self.model_retrying(*request, *delay, reason, *billed)?;
            }
            OldInput::ModelFailed { request, error } => self.model_failed(*request, error)?,
            OldInput::ToolFinished { call, outcome } => self.tool_finished(*call, outcome)?,
            OldInput::NestedCall { caller, name, arguments } => {
                self.nested_call(*caller, name, arguments)?;
            }
            OldInput::ApprovalAnswered { call, approved, reason } => {
                self.approval_answered(*call, *approved, reason.as_deref())?;
            }
            OldInput::Cancel => self.halt(StopReason::Cancelled),
        }
        Some(())
    }

    /// Follows all that happened before the next input.
    fn settle(&mut self) {
        while self.gap.is_none() && self.missed_gap.is_none() {
            let has_room =
                self.requests.len() < self.config.limits.max_parallel_requests.max(1) as usize;
            if let Some(agent) = self.to_advance.pop_front() {
                self.advance(agent);
            } else if has_room && let Some(agent) = self.ready.pop_front() {
                self.serve(agent);
            } else {
                return;
            }
        }
    }

    /// Deals with what the journal's end leaves open.
    fn finish(&mut self) {
        let is_unexplained = |call: &u64| !self.calls.contains_key(call);
        let has_lost_records = self.unplaced_changes.iter().any(is_unexplained);
        let has_unexplained_end = self.ahead.outcome.is_some() && !self.has_ended();
        if has_unexplained_end {
            self.decline(self.doubt.into_iter().chain(self.unchecked).min());
        } else if self.doubt.is_some() || has_lost_records && !self.has_ended() {
            self.decline(self.doubt);
        }
        if self.missed_gap.is_some() {
            return;
        }
        for call in self.unplaced_changes.clone() {
            if self.calls.contains_key(&call) {
                self.place_changes(call);
                // The kill came between its writes and its record, and the writes stand.
                self.mark_unrepeatable(call);
            } else {
                self.unattributed_call(call, None);
            }
        }
        self.finish_gap();
        self.reserve_handles();
    }

    fn place_changes(&mut self, call: u64) {
        if self.unplaced_changes.remove(&call) {
            self.push(NewEntry::Changes(call));
        }
    }

    fn has_ended(&self) -> bool {
        self.agents[ROOT].result.is_some()
    }

    fn event(&self, agent: usize, kind: EventKind) -> Event {
        let OldAgent { trace_id, task_id, .. } = &self.agents[agent];
        let agent_id = trace_id.rsplit('/').next().unwrap_or_default().into();
        Event {
            kind,
            agent_id,
            task_id: task_id.clone(),
            trace_id: trace_id.clone(),
            ts: self.time,
        }
    }

    fn emit(&mut self, agent: usize, kind: EventKind) {
        self.push(NewEntry::Event(self.event(agent, kind)));
    }

    fn record(&mut self, agent: usize, fact: Fact) {
        self.push(NewEntry::Fact(AgentId(agent as u64), fact));
    }

    fn push(&mut self, entry: NewEntry) {
        if let Some((_, entries)) = self.steps.last_mut() {
            entries.push(entry);
        }
    }
}
