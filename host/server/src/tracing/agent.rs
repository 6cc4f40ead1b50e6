//! The open spans of one agent, and the events that end them or add to them.

use std::{collections::HashMap, time::SystemTime};

use opentelemetry::{
    Context, KeyValue,
    trace::{Span as _, Status},
};
use opentelemetry_sdk::trace::Span;
use paddock_runtime::{AgentResult, CallId, EventKind, TaskState};

use super::attributes::{ContentCapture, count, request_usage, serialized, subtree_usage};

/// An `error.type`, and a message if content is captured.
type SpanError<'a> = (&'a str, Option<String>);

#[derive(Default)]
pub(super) struct AgentSpans {
    pub name: String,
    /// The model and the provider of its latest request.
    pub model: String,
    pub provider: String,
    pub attributes: Vec<KeyValue>,
    /// When it was created, until its span is opened.
    pub waiting_since: Option<SystemTime>,
    pub launched_by: Option<Context>,
    pub span: Option<Span>,
    pub request: Option<Span>,
    /// When `request` ended with no answer. The agent's next event says why, and ends the span.
    pub unanswered_at: Option<SystemTime>,
    pub calls: HashMap<CallId, Span>,
}

impl AgentSpans {
    /// Ends a request's or a call's span, or notes what happened during one.
    pub fn update(&mut self, kind: &EventKind, content: ContentCapture, now: SystemTime) {
        let (span, name, attributes) = match kind {
            EventKind::LoopStep { usage, .. } => {
                if let Some(request) = &mut self.request {
                    request.set_attributes(request_usage(usage));
                }
                return self.end_request(None, now);
            }
            EventKind::ModelUnanswered { usage, .. } => {
                if let Some(request) = &mut self.request {
                    request.set_attributes(request_usage(usage));
                    self.unanswered_at = Some(now);
                }
                return;
            }
            EventKind::ModelFailed { error, .. } => {
                let failure = ("provider_error", content.text(error));
                return self.end_request(Some(failure), now);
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
                let mut attributes = vec![KeyValue::new("access", serialized(denial.access))];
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
            EventKind::BudgetExhausted { limit } => (
                self.span.as_mut(),
                "budget.exhausted",
                vec![KeyValue::new("limit", serialized(limit))],
            ),
            _ => return,
        };
        if let Some(span) = span {
            span.add_event_with_timestamp(name, now, attributes);
        }
    }

    pub fn end_request(&mut self, failure: Option<SpanError<'_>>, now: SystemTime) {
        end(self.request.take(), failure, self.unanswered_at.take().unwrap_or(now));
    }

    pub fn cancel_request(&mut self, now: SystemTime) {
        self.end_request(Some(("cancelled", None)), now);
    }

    pub fn close(&mut self, result: &AgentResult, content: ContentCapture, now: SystemTime) {
        self.cancel_request(now);
        let Some(mut span) = self.span.take() else { return };
        let (reason, has_failed) =
            (serialized(result.stop_reason), result.status != TaskState::Succeeded);
        span.set_attribute(KeyValue::new("paddock.stop_reason", reason.clone()));
        span.set_attributes(subtree_usage(&result.token_usage));
        span.set_attributes(
            content.answer(&result.summary, if has_failed { "error" } else { "stop" }),
        );
        let message = result.error.as_deref().and_then(|error| content.text(error));
        end(Some(span), has_failed.then_some((&reason, message)), now);
    }
}

fn end(span: Option<Span>, failure: Option<SpanError<'_>>, now: SystemTime) {
    let Some(mut span) = span else { return };
    if let Some((kind, message)) = failure {
        span.set_attribute(KeyValue::new("error.type", kind.to_owned()));
        span.set_status(Status::error(message.unwrap_or_default()));
    }
    span.end_with_timestamp(now);
}
