//! Logs, as one JSON object to a line. The functions and the local service write the same.

use tracing::{Level, Metadata, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::registry::LookupSpan;

/// The target of events that are metrics and no log lines.
pub const METRICS: &str = "metrics";

pub fn json_logs<S, W>(level: Level, out: W) -> impl Layer<S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    W: for<'a> MakeWriter<'a> + 'static,
{
    let wanted = move |about: &Metadata<'_>| {
        let ours = about.target().starts_with("squadpost");
        if about.is_span() {
            // At any level, a warning should carry its request's id.
            ours || about.target().starts_with("lambda_runtime")
        } else {
            // Below warnings, libraries log whole requests, with users' text in them.
            about.target() != METRICS
                && *about.level() <= if ours { level } else { level.min(Level::WARN) }
        }
    };
    tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_current_span(false)
        // It would report a failed write on standard error, and panic if that failed too.
        .log_internal_errors(false)
        .with_writer(out)
        .with_filter(filter_fn(wanted))
}
