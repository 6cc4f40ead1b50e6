//! The standard variables that the OpenTelemetry crates leave to their caller.

use std::{collections::HashMap, env};

use anyhow::bail;
use opentelemetry::{Context, Key, KeyValue, propagation::TextMapPropagator};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig};
use opentelemetry_sdk::{
    Resource,
    propagation::TraceContextPropagator,
    resource::{EnvResourceDetector, ResourceDetector},
    trace::{BatchConfigBuilder, BatchSpanProcessor, SdkTracerProvider},
};

use super::attributes::ContentCapture;

/// The SDK's 2,048 would lose spans when hundreds of agents work at once.
const QUEUE_SIZE: usize = 32_768;

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn lowercase_variable(name: &str) -> Option<String> {
    variable(name).map(|value| value.to_ascii_lowercase())
}

pub(super) fn is_on() -> bool {
    let is_asked_for = match lowercase_variable("OTEL_TRACES_EXPORTER") {
        Some(exporters) => exporters.split(',').any(|exporter| exporter.trim() == "otlp"),
        None => variable("OTEL_EXPORTER_OTLP_ENDPOINT")
            .or_else(|| variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"))
            .is_some(),
    };
    is_asked_for && lowercase_variable("OTEL_SDK_DISABLED").as_deref() != Some("true")
}

pub(super) fn content_capture() -> ContentCapture {
    let capture = lowercase_variable("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
    ContentCapture::new(matches!(capture.as_deref(), Some("true" | "span_only" | "span_and_event")))
}

/// The span that runs go under. A value that is not valid is ignored, as the standard asks.
pub(super) fn parent(traceparent: Option<String>) -> Context {
    let (parent, state) = match traceparent {
        Some(parent) => (Some(parent), None),
        None => (variable("TRACEPARENT"), variable("TRACESTATE")),
    };
    let carrier: HashMap<String, String> = [("traceparent", parent), ("tracestate", state)]
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?)))
        .collect();
    TraceContextPropagator::new().extract(&carrier)
}

pub(super) fn provider() -> anyhow::Result<SdkTracerProvider> {
    let protocol = lowercase_variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL")
        .or_else(|| lowercase_variable("OTEL_EXPORTER_OTLP_PROTOCOL"));
    let protocol = match protocol.as_deref() {
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some("http/json") => Protocol::HttpJson,
        Some(other) => bail!("the OTLP protocol must be http/protobuf or http/json, not {other}"),
    };
    let exporter = SpanExporter::builder().with_http().with_protocol(protocol).build()?;
    let mut batches = BatchConfigBuilder::default();
    if variable("OTEL_BSP_MAX_QUEUE_SIZE").is_none() {
        batches = batches.with_max_queue_size(QUEUE_SIZE);
    }
    let processor = BatchSpanProcessor::builder(exporter).with_batch_config(batches.build());
    let provider = SdkTracerProvider::builder().with_span_processor(processor.build());
    Ok(provider.with_resource(resource()).build())
}

fn resource() -> Resource {
    let given = EnvResourceDetector::new().detect().get(&Key::new("service.name"));
    let name = variable("OTEL_SERVICE_NAME").map(Into::into).or(given);
    Resource::builder()
        .with_service_name(name.unwrap_or("paddock".into()))
        .with_attribute(KeyValue::new("paddock.version", env!("CARGO_PKG_VERSION")))
        .build()
}
