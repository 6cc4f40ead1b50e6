//! OpenTelemetry export.
