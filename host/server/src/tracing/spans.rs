//! Turns one run's events into spans: an agent's holds its requests and calls, and a
//! `call_sub_agent` call's holds the child's.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use opentelemetry::{
    Context, KeyValue,
    trace::{Span as _, SpanBuilder, SpanKind, Status, TraceContextExt},
};
use opentelemetry_sdk::trace::{SdkTracer, Span};
use paddock_runtime::{
    AgentResult, CallId, Event, EventKind, TaskState,
    history::{AgentView, TreeView},
};

use super::attributes::{Content, count, request_usage, subtree_usage, word};

pub(super) struct Spans {
    tracer: SdkTracer,
    run: String,
    parent: Context,
    content: Content,
    /// By `trace_id`. Ended agents stay, since a follow-up may wake them.
    agents: HashMap<Arc<str>, Agent>,
}

#[derive(Default)]
struct Agent {
    name: String,
    attributes: Vec<KeyValue>,
    /// When it was created, until its span is opened.
    waiting_since: Option<SystemTime>,
    launched_by: Option<Context>,
    span: Option<Span>,
    request: Option<Span>,
    calls: HashMap<CallId, Span>,
}

impl Spans {
    pub fn new(tracer: SdkTracer, run: String, parent: Context, content: Content) -> Self {
        Self { tracer, run, parent, content, agents: HashMap::new() }
    }

    /// Learns who an agent is, from an event that may be from before a resume.
    pub fn recall(&mut self, earlier: &TreeView) {
        for AgentView { trace_id, goal, depth, agent, model, .. } in earlier.agents() {
            self.add_agent(trace_id, goal, *depth, agent.as_deref(), model);
        }
    }

    fn add_agent(
        &mut self,
        trace_id: &Arc<str>,
        goal: &str,
        depth: u32,
        name: Option<&str>,
        model: &str,
    ) {
        let name = name.unwrap_or(if depth == 0 { "root" } else { "sub_agent" });
        let mut attributes = vec![
            KeyValue::new("gen_ai.agent.name", name.to_owned()),
            KeyValue::new("gen_ai.request.model", model.to_owned()),
            count("paddock.depth", depth),
        ];
        attributes.extend(self.content.goal(goal));
        let agent = self.agents.entry(trace_id.clone()).or_default();
        (agent.name, agent.attributes) = (name.to_owned(), attributes);
    }

    pub fn record(&mut self, event: &Event) {
        if let EventKind::TaskCreated { goal, depth, agent, model, .. } = &event.kind {
            self.add_agent(&event.trace_id, goal, *depth, agent.as_deref(), model);
        }
        // Out of the map while its parent or child is looked up.
        let Some(mut agent) = self.agents.remove(&event.trace_id) else { return };
        let now = time(event);
        match &event.kind {
            EventKind::TaskCreated { .. } => agent.waiting_since = Some(now),
            EventKind::TaskStarted {} => self.open(&mut agent, event),
            EventKind::TaskCompleted(result)
            | EventKind::TaskFailed(result)
            | EventKind::TaskCancelled(result) => {
                if agent.waiting_since.is_some() {
                    self.open(&mut agent, event);
                }
                agent.close(result, self.content, now);
            }
            EventKind::SubAgentLaunched { call_id, child, .. } => {
                let call = agent.calls.get(call_id).map(context);
                self.agents.entry(child.clone()).or_default().launched_by = call;
            }
            EventKind::ModelRequested { model, provider, .. } => {
                self.open(&mut agent, event);
                let provider = match provider.as_str() {
                    "" => "_OTHER",
                    "gemini" => "gcp.gemini",
                    "mistral" => "mistral_ai",
                    "xai" => "x_ai",
                    same => same,
                };
                let attributes = [
                    KeyValue::new("gen_ai.request.model", model.clone()),
                    KeyValue::new("gen_ai.provider.name", provider.to_owned()),
                ];
                let span = self.span("chat", model, event, attributes).with_kind(SpanKind::Client);
                let earlier = agent.request.replace(self.start(span, agent.span.as_ref()));
                end(earlier, Some(("cancelled", None)), now);
            }
            EventKind::ToolCallStarted { call_id, tool, arguments, .. } => {
                self.open(&mut agent, event);
                let attributes = [
                    KeyValue::new("gen_ai.tool.name", tool.clone()),
                    KeyValue::new("gen_ai.tool.type", "function"),
                    KeyValue::new("gen_ai.tool.call.id", word(call_id)),
                ];
                let arguments = self.content.attribute("gen_ai.tool.call.arguments", arguments);
                let attributes = attributes.into_iter().chain(arguments);
                let span = self.span("execute_tool", tool, event, attributes);
                agent.calls.insert(*call_id, self.start(span, agent.span.as_ref()));
            }
            other => agent.update(other, self.content, now),
        }
        self.agents.insert(event.trace_id.clone(), agent);
    }

    /// Opens an agent's span, unless it is open.
    fn open(&self, agent: &mut Agent, event: &Event) {
        if agent.span.is_some() {
            return;
        }
        let parent = agent.launched_by.take().or_else(|| {
            let (parent, _) = event.trace_id.rsplit_once('/')?;
            self.agents.get(parent)?.span.as_ref().map(context)
        });
        let span = self
            .span("invoke_agent", &agent.name, event, agent.attributes.clone())
            .with_start_time(agent.waiting_since.take().unwrap_or(time(event)));
        let parent = parent.as_ref().unwrap_or(&self.parent);
        agent.span = Some(span.start_with_context(&self.tracer, parent));
    }

    fn span(
        &self,
        operation: &'static str,
        subject: &str,
        event: &Event,
        attributes: impl IntoIterator<Item = KeyValue>,
    ) -> SpanBuilder {
        let common = [
            KeyValue::new("gen_ai.operation.name", operation),
            KeyValue::new("gen_ai.conversation.id", self.run.clone()),
            KeyValue::new("paddock.agent", event.trace_id.clone()),
        ];
        SpanBuilder::from_name(format!("{operation} {subject}"))
            .with_start_time(time(event))
            .with_attributes(common.into_iter().chain(attributes))
    }

    fn start(&self, span: SpanBuilder, parent: Option<&Span>) -> Span {
        span.start_with_context(&self.tracer, parent.map(context).as_ref().unwrap_or(&self.parent))
    }
}

impl Agent {
    /// Ends a request's or a call's span, or notes what happened during one.
    fn update(&mut self, kind: &EventKind, content: Content, now: SystemTime) {
        let (span, name, attributes) = match kind {
            EventKind::LoopStep { usage, .. } => {
                if let Some(request) = &mut self.request {
                    request.set_attributes(request_usage(usage));
                }
                return end(self.request.take(), None, now);
            }
            EventKind::ModelFailed { error, .. } => {
                let failure = ("provider_error", content.text(error));
                return end(self.request.take(), Some(failure), now);
            }
            EventKind::ToolCallFinished { call_id, bytes, .. } => {
                if let Some(call) = self.calls.get_mut(call_id) {
                    call.set_attribute(count("paddock.result_bytes", *bytes));
                }
                return end(self.calls.remove(call_id), None, now);
            }
            EventKind::ToolError { call_id, error, .. } => {
                let failure = ("tool_error", content.text(error));
                return end(self.calls.remove(call_id), Some(failure), now);
            }
            EventKind::ModelRetrying { delay_ms, .. } => {
                (self.request.as_mut(), "model.retrying", vec![count("delay_ms", *delay_ms)])
            }
            EventKind::CapabilityDenied { call_id, message, denial } => {
                let mut attributes = vec![KeyValue::new("access", word(denial.access))];
                attributes.extend(content.attribute("message", message));
                (self.calls.get_mut(call_id), "capability.denied", attributes)
            }
            EventKind::ApprovalRequested { call_id, .. } => {
                (self.calls.get_mut(call_id), "approval.requested", Vec::new())
            }
            EventKind::ApprovalAnswered { call_id, approved, .. } => {
                let attributes = vec![KeyValue::new("approved", *approved)];
                (self.calls.get_mut(call_id), "approval.answered", attributes)
            }
            EventKind::ContextCompacted { before, after } => {
                let attributes = vec![count("before", *before), count("after", *after)];
                (self.span.as_mut(), "context.compacted", attributes)
            }
            EventKind::BudgetExhausted { limit } => {
                (self.span.as_mut(), "budget.exhausted", vec![KeyValue::new("limit", word(limit))])
            }
            _ => return,
        };
        if let Some(span) = span {
            span.add_event_with_timestamp(name, now, attributes);
        }
    }

    fn close(&mut self, result: &AgentResult, content: Content, now: SystemTime) {
        // A request that is cancelled has no event of its own.
        end(self.request.take(), Some(("cancelled", None)), now);
        let Some(mut span) = self.span.take() else { return };
        let (reason, has_failed) =
            (word(result.stop_reason), result.status != TaskState::Succeeded);
        span.set_attribute(KeyValue::new("paddock.stop_reason", reason.clone()));
        span.set_attributes(subtree_usage(&result.token_usage));
        span.set_attributes(
            content.answer(&result.summary, if has_failed { "error" } else { "stop" }),
        );
        let message = result.error.as_deref().and_then(|error| content.text(error));
        end(Some(span), has_failed.then_some((&reason, message)), now);
    }
}

/// `failure` is an `error.type`, and a message if content is captured.
fn end(span: Option<Span>, failure: Option<(&str, Option<String>)>, now: SystemTime) {
    let Some(mut span) = span else { return };
    if let Some((kind, message)) = failure {
        span.set_attribute(KeyValue::new("error.type", kind.to_owned()));
        span.set_status(Status::error(message.unwrap_or_default()));
    }
    span.end_with_timestamp(now);
}

fn context(span: &Span) -> Context {
    Context::new().with_remote_span_context(span.span_context().clone())
}

fn time(event: &Event) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(event.ts)
}
