//! Carrying a trace from one process to the next, as a W3C `traceparent`.

use std::collections::HashMap;

use opentelemetry::global::get_text_map_propagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

pub const TRACE_HEADER: &str = "traceparent";

/// Of the current span. None unless this process exports traces.
pub fn current_trace() -> Option<String> {
    let (context, mut fields) = (Span::current().context(), HashMap::new());
    get_text_map_propagator(|propagator| propagator.inject_context(&context, &mut fields));
    fields.remove(TRACE_HEADER)
}

/// The span as a child of one in another process, or no span if there is no such trace.
pub fn continue_trace(parent: Option<&str>, span: impl FnOnce() -> Span) -> Span {
    let Some(parent) = parent else { return Span::none() };
    let (span, fields) = (span(), HashMap::from([(TRACE_HEADER.to_owned(), parent.to_owned())]));
    // It fails only where traces are not exported.
    let _ = span.set_parent(get_text_map_propagator(|propagator| propagator.extract(&fields)));
    span
}
