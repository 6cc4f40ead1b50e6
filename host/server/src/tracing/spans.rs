//! Turns one run's events into spans. An agent's span is the parent of its requests and calls, and
//! the span of a `call_sub_agent` call is the parent of the child's.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use opentelemetry::{
    Context, KeyValue,
    trace::{Span as _, SpanBuilder, SpanKind, TraceContextExt},
};
use opentelemetry_sdk::trace::{SdkTracer, Span};
use paddock_runtime::{
    Event, EventKind,
    history::{AgentView, TreeView},
};

use super::{
    agent::AgentSpans,
    attributes::{ContentCapture, count, serialized},
};

pub(super) struct RunSpans {
    tracer: SdkTracer,
    run: String,
    parent: Context,
    content: ContentCapture,
    /// By `trace_id`. Ended agents stay, since a follow-up may resume them.
    agents: HashMap<Arc<str>, AgentSpans>,
}

impl RunSpans {
    pub fn new(tracer: SdkTracer, run: String, parent: Context, content: ContentCapture) -> Self {
        Self { tracer, run, parent, content, agents: HashMap::new() }
    }

    /// Learns the agents that were created before a resume.
    pub fn add_earlier_agents(&mut self, earlier: &TreeView) {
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
        (agent.name, agent.model, agent.attributes) =
            (name.to_owned(), model.to_owned(), attributes);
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
            EventKind::TaskStarted {} | EventKind::RunResumed { .. } => {
                self.open(&mut agent, event)
            }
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
                agent.cancel_request(now);
                (agent.model, agent.provider) = (model.clone(), provider.clone());
                self.start_request(&mut agent, event);
            }
            // The request was lost in a crash, and its span with it. This one carries its usage.
            lost @ EventKind::ModelUnanswered { .. } if agent.request.is_none() => {
                self.start_request(&mut agent, event);
                agent.update(lost, self.content, now);
                agent.cancel_request(now);
            }
            // The attempt that failed has a usage of its own, so the next needs another span.
            retry @ EventKind::ModelRetrying { reason, .. } if agent.unanswered_at.is_some() => {
                agent.end_request(Some(("provider_error", self.content.text(reason))), now);
                self.start_request(&mut agent, event);
                agent.update(retry, self.content, now);
            }
            EventKind::ToolCallStarted { call_id, tool, arguments, .. } => {
                self.open(&mut agent, event);
                let attributes = [
                    KeyValue::new("gen_ai.tool.name", tool.clone()),
                    KeyValue::new("gen_ai.tool.type", "function"),
                    KeyValue::new("gen_ai.tool.call.id", serialized(call_id)),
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

    /// Starts the span of one attempt at a request to the agent's model.
    fn start_request(&self, agent: &mut AgentSpans, event: &Event) {
        let provider = match agent.provider.as_str() {
            "" => "_OTHER",
            "gemini" => "gcp.gemini",
            "mistral" => "mistral_ai",
            "xai" => "x_ai",
            same => same,
        };
        let attributes = [
            KeyValue::new("gen_ai.request.model", agent.model.clone()),
            KeyValue::new("gen_ai.provider.name", provider.to_owned()),
        ];
        let span = self.span("chat", &agent.model, event, attributes).with_kind(SpanKind::Client);
        let parent = agent.span.as_ref().or_else(|| self.agents.get("root")?.span.as_ref());
        agent.request = Some(self.start(span, parent));
    }

    /// Opens an agent's span, unless it is open.
    fn open(&self, agent: &mut AgentSpans, event: &Event) {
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

fn context(span: &Span) -> Context {
    Context::new().with_remote_span_context(span.span_context().clone())
}

fn time(event: &Event) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(event.ts)
}
